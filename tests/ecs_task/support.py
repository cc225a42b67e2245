"""Short ways to declare a Custom::EcsTask, and to ask what ran."""

from cfn_settle_tools.local_aws.base import Call, last
from tests.simulation.stack import Declared


def task(*, retain=False, **properties):
    given = {"Cluster": "main", "TaskDefinition": "web:1"} | properties
    return Declared("Custom::EcsTask", {k: v for k, v in given.items() if v is not None}, retain)


def container(name, *, essential=True):
    options = {
        "awslogs-group": "/ecs/jobs",
        "awslogs-region": "us-east-1",
        "awslogs-stream-prefix": "ecs",
    }
    logging = {"logDriver": "awslogs", "options": options}
    return {"name": name, "essential": essential, "logConfiguration": logging}


def define(aws, script=None, fate="runs", *, name="job:1", sidecars=(), **options):
    """A task definition whose container is "app"."""
    containers = [*sidecars, container("app")]
    aws.ecs.add_task_definition(name, fate, containerDefinitions=containers, **options)
    if script:
        aws.ecs.runs.script(name, script)
    return name


def ran(aws):
    """The revisions whose container has started, in order."""
    return [last(each["taskDefinitionArn"]) for each in aws.ecs.runs.ran]


def running(aws):
    return [last(each["taskArn"]) for each in aws.ecs.runs.unfinished]


def by_hand(aws, operation, **params):
    return aws.perform(Call("ecs", operation, {"cluster": "main"} | params, "us-east-1"))
