"""Custom::EcsTask: how soon it answers after a task has stopped, in virtual time."""

from statistics import mean

from benchmarks.harness import Json, Row, Tools
from benchmarks.harness.virtual import simulation
from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.ecs import Script
from tests.simulation.stack import Declared

SHORT = range(0, 181, 3)
LONG = [minutes(40)] * 5
TARGET = 5


def measure(tools: Tools) -> Json:
    return {"short": _summary(list(SHORT)), "long": _summary(LONG)}


def rows(figures: Json) -> list[Row]:
    short, long = figures["short"], figures["long"]
    return [
        Row(
            f"From STOPPED to the answer, {short['tasks']} tasks of up to 3 min (virtual time)",
            {"cfn-settle": "mean {mean:.1f} s, worst {worst:.1f} s".format_map(short)},
            f"{TARGET} s",
            short["ran_once"] == short["tasks"] and short["worst"] <= TARGET,
        ),
        Row(
            "A task of 40 min (virtual time)",
            {
                "cfn-settle": "{ran_once} of {tasks} ran once and succeeded, in {invocations:.0f} "
                "invocations, answered at worst {worst:.1f} s after STOPPED".format_map(long)
            },
            "all",
            long["ran_once"] == long["tasks"],
        ),
    ]


def _summary(lengths: list[float]) -> Json:
    runs = [_run(seconds, seed) for seed, seconds in enumerate(lengths)]
    return {
        "tasks": len(runs),
        "ran_once": sum(run["ran_once"] for run in runs),
        "mean": mean(run["delay"] for run in runs),
        "worst": max(run["delay"] for run in runs),
        "invocations": mean(run["invocations"] for run in runs),
    }


def _run(seconds: float, seed: int) -> Json:
    with simulation(seed) as cloud:
        ecs = cloud.aws.ecs
        ecs.add_cluster("main")
        ecs.add_task_definition("job:1")
        ecs.runs.script("job:1", Script(seconds=seconds))
        declared = Declared("Custom::EcsTask", {"Cluster": "main", "TaskDefinition": "job:1"})
        operation = cloud.stack().deploy({"Migrate": declared})
        cloud.settle()
    answered_at = operation.exchanges[0].issued_at + operation.answer.took
    return {
        "ran_once": operation.answer.succeeded and len(ecs.runs.ran) == 1,
        "delay": answered_at - ecs.runs.ran[-1]["stoppedAt"],
        "invocations": len(cloud.functions.invocations),
    }
