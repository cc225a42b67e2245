"""RunTask's settings as AWS::ECS::Service spells them, and the extras."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from cfn_settle.core import aws
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.schema import Choice, ListOf, Problem, Property, Struct, Text, Unresolved
from cfn_settle.ecs_common import shapes, tags
from cfn_settle.ecs_task import overrides

# The core waits a third of ServiceTimeout for the stack to show a request. With less than
# MAX_STACK_LAG for that, a rollback can look like the deploy that it undoes.
MIN_SERVICE_TIMEOUT = 120

# The members of RunTask that a template may set. The overrides of roles are left out on purpose:
# a task runs with the roles of a task definition that the pack's parameters allow.
_SETTINGS = {
    "CapacityProviderStrategy": "With no `LaunchType` either, the cluster's default.",
    "Cluster": "Name or ARN.",
    "EnableECSManagedTags": "",
    "EnableExecuteCommand": "",
    "LaunchType": "",
    "NetworkConfiguration": "Needed in `awsvpc` mode, and so on Fargate.",
    "PlacementConstraints": "",
    "PlacementStrategies": "",
    "PlatformVersion": "",
    "PropagateTags": "",
    "Tags": "With the stack's own tags, 45 at most.",
    "TaskDefinition": "`Ref` of the task definition, so that a new revision runs it again.",
    "VolumeConfigurations": "",
}
_TASK_DEFINITION = Text(
    r"(arn:[\w-]+:ecs:[\w-]+:\d{12}:task-definition/)?[\w-]{1,255}(:\d+)?",
    "a task definition's ARN, family:revision or family",
)

EXTRAS = {
    "Container": Property(
        Text(r"[\w-]{1,255}", "a container's name"),
        "The essential container whose exit code counts, and which the overrides go to. Needed "
        "only if there are several.",
    ),
    "Command": Property(overrides.COMMAND, "Replaces the container's command."),
    "Environment": Property(overrides.ENVIRONMENT, "Adds to the container's environment."),
    "Cpu": Property(
        Text(r"\d+|\d*\.?\d+ ?(?i:vcpu)", "CPU units, or text such as 1 vCPU"),
        "Replaces the task's CPU.",
    ),
    "Memory": Property(
        Text(r"\d+|\d*\.?\d+ ?(?i:gb)", "MiB, or text such as 2 GB"),
        "Replaces the task's memory. A container's own limit still holds.",
    ),
    "RunOn": Property(
        ListOf(Choice(("Create", "Update"))),
        "The requests that run the task.",
        default=["Create", "Update"],
    ),
    "Trigger": Property(Text(), "Any text. A change runs the task again."),
    "OnTimeout": Property(
        Choice(("Leave", "Stop")),
        "What becomes of a task that is still running at `ServiceTimeout`.",
        default="Leave",
    ),
}


@cache
def schema() -> Schema:
    members = shapes.members_of(aws.input_shape("ecs", "RunTask")) | {
        "Cluster": Property(shapes.CLUSTER, default="default"),
        "PropagateTags": Property(Choice(("TASK_DEFINITION", "NONE"))),
        "TaskDefinition": Property(_TASK_DEFINITION, required=True),
    }
    native = {name: replace(members[name], doc=doc) for name, doc in _SETTINGS.items()}
    return Schema(native | EXTRAS, _review)


def settings(properties: Json) -> Json:
    """The native properties as RunTask's parameters."""
    native = {name: schema().members[name] for name in _SETTINGS}
    return dict(shapes.to_api(properties, Struct(native)))


def _review(properties: Json) -> Iterator[Problem]:
    both = (properties.get("LaunchType"), properties.get("CapacityProviderStrategy"))
    if all(value and not isinstance(value, Unresolved) for value in both):
        yield Problem(("LaunchType",), "cannot go with CapacityProviderStrategy. Remove one.")
    timeout = properties.get("ServiceTimeout")
    if isinstance(timeout, int) and timeout < MIN_SERVICE_TIMEOUT:
        yield Problem(
            ("ServiceTimeout",),
            f"must be {MIN_SERVICE_TIMEOUT} or more for a task, to leave time to tell a deploy "
            "from its rollback.",
        )
    yield from overrides.review(properties)
    yield from tags.review(properties)
