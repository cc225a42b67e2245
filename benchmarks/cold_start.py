"""CPU time from the start of the interpreter to the first request, and to the first change."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import median

from benchmarks.functions import Artifact
from benchmarks.scenarios import PROFILE, SERVICE, Scenario
from benchmarks.stage import Stage
from cfn_settle_tools.local_aws.base import Call, Json
from cfn_settle_tools.local_aws.server import Server

# CPython keeps frames in chunks of 16 KiB, and maps one anew each time a call crosses into it.
# So the same import costs tens of milliseconds more at an unlucky depth. These span a chunk.
DEPTHS = range(0, 162, 2)


def measure(artifacts: Mapping[str, Artifact]) -> Json:
    """The artifacts take turns, so that a busy spell on the machine falls on all alike."""
    results = {}
    for type_name in (SERVICE, PROFILE):
        rounds = [
            {name: _once(replace(each, depth=depth), type_name) for name, each in artifacts.items()}
            for depth in DEPTHS
        ]
        results[type_name] = {
            name: {mark: median(each[name][mark] for each in rounds) for mark in rounds[0][name]}
            for name in artifacts
        }
    return results


def _once(artifact: Artifact, type_name: str) -> dict[str, float]:
    stage = Stage(Scenario("cold-start", type_name, rollouts=(0,)))
    stage.ec2.associate_time = 0
    marks: dict[str, float] = {}
    with Server(stage) as server, artifact(stage, server) as stack:
        apply = stack.plan(stage.template)
        (function,) = stack.functions.values()

        def mark(call: Call) -> None:
            marks.setdefault("first_request", function.cpu())
            if call.operation in {"CreateService", "AssociateIamInstanceProfile"}:
                marks.setdefault("first_change", function.cpu())

        stage.on_call = mark
        (outcome,) = apply().values()
    if not outcome.succeeded:
        raise RuntimeError(f"The cold start of {artifact.folder.name} failed: {outcome.reason}")
    return marks
