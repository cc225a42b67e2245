"""The properties of AWS::ECS::Service, and the extras."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from cfn_settle.core import aws
from cfn_settle.core.arn import Arn
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.core.schema import (
    Boolean,
    Choice,
    Integer,
    ListOf,
    Problem,
    Property,
    Struct,
    Text,
    Unresolved,
    suggestion,
)
from cfn_settle.ecs_common import shapes, tags

IMMUTABLE = ("Cluster", "ServiceName", "Role", "SchedulingStrategy", "LaunchType")
SHORT_ARN = (
    "has an old, short ARN, so it cannot carry the tags that record its owner. Migrate it to the "
    "long ARN format first: turn on the account setting serviceLongArnFormat, then tag it."
)

_SERVICE_NAME = Text(r"[\w-]{1,255}", "up to 255 letters, digits, hyphens and underscores")
_TYPED = r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?"
_FORCE = Struct(
    {
        "EnableForceNewDeployment": Property(Boolean(), required=True),
        "ForceNewDeploymentNonce": Property(Text()),
    }
)

_REPLACES_SOMETIMES = (
    "A change replaces a service that has a `Role` of its own, or a controller other than ECS."
)
_REMARKS = {
    "AvailabilityZoneRebalancing": "When removed, returns to `ENABLED` only where that is valid.",
    "CapacityProviderStrategy": "A change forces a deployment.",
    "DeploymentConfiguration": "Give `HookDetails` as JSON text if it holds numbers or booleans.",
    "Cluster": "Name or ARN. `default` unless given.",
    "DesiredCount": "1 on create unless given. Sent again only when the template changes it.",
    "EnableExecuteCommand": "A change forces a deployment, so that it reaches the tasks.",
    "ForceNewDeployment": "While enabled, a change of it forces a deployment.",
    "LaunchType": "See [Capacity](#capacity).",
    "LoadBalancers": _REPLACES_SOMETIMES,
    "NetworkConfiguration": "Removing it replaces the service, as ECS has no way to clear it.",
    "Role": "The service-linked role is the same as none.",
    "ServiceName": "Generated unless given. Writing out or dropping the current name is no change.",
    "ServiceRegistries": _REPLACES_SOMETIMES,
    "Tags": "With the stack's own tags, 45 at most.",
    "TaskDefinition": "Required, unless the controller is `EXTERNAL`.",
}

EXTRAS = {
    "WaitFor": Property(
        Choice(("Stable", "Serving", "Active")),
        "`Stable`: the deployment has completed, or is [going well at `ServiceTimeout`]"
        "(rollouts.md#bakes-and-the-one-hour-limit). "
        "`Serving`: it takes all production traffic, and ECS goes on with the bake; for a rolling "
        "deployment, the same as `Stable`. `Active`: the service reads back as asked.",
        default="Stable",
    ),
    "MaxFailedTasks": Property(
        Integer(),
        "Fail once this many tasks of the deployment have failed and it still is not up, whatever "
        "progress it makes. Unless given, a rollout [fails when it stops making progress]"
        "(rollouts.md). `0` turns off every early failure that is not ECS's own.",
    ),
    "FailureGracePeriod": Property(
        Integer(0, MAX_SERVICE_TIMEOUT),
        "Seconds at the start of a deployment in which failed tasks do not fail it. After them, "
        "`MaxFailedTasks` applies, or else the larger of 5 and the desired count. 120 if only "
        "`MaxFailedTasks` is given.",
    ),
    "IgnoreDrift": Property(
        ListOf(Text()),
        "Names of properties that someone else also sets, such as `TaskDefinition`. Each is sent "
        "only when the template changes it.",
        default=[],
    ),
    "ReplaceOnChange": Property(
        ListOf(Text()), "More property names whose change replaces the service.", default=[]
    ),
    "AdoptExisting": Property(
        Boolean(),
        "Take over the ACTIVE service `ServiceName`, changing only its tags. While this is "
        "`true`, Delete only releases the service and nothing replaces it.",
        default=False,
    ),
    "AdoptFrom": Property(
        Text(r"arn:[\w-]+:ecs:[\w-]+:\d{12}:service(/[\w-]+){1,2}", "a service's ARN"),
        "`Ref` of an `AWS::ECS::Service` of this stack that is retained when it is removed. While "
        "it is set, that resource stays in charge, and this one changes only its own tags.",
    ),
    "MovedFrom": Property(
        Text(r"[A-Za-z0-9]{1,255}", "a logical id as plain text, without Ref"),
        "The logical id of the `AWS::ECS::Service` that this resource takes over from. A stack "
        "that still holds that service is refused a second one.",
    ),
}


@cache
def native() -> Struct:
    members = shapes.members_of(aws.input_shape("ecs", "CreateService"))
    del members["ClientToken"]
    members |= {
        "Cluster": Property(shapes.CLUSTER),
        "ServiceName": Property(_SERVICE_NAME),
        "ForceNewDeployment": Property(_FORCE),
    }
    return Struct(
        {
            name: replace(member, doc=_REMARKS.get(name, ""), replaces=name in IMMUTABLE)
            for name, member in sorted(members.items())
        }
    )


@cache
def schema() -> Schema:
    return Schema({**native().members, **EXTRAS}, _review, unfit=untyped_hook_details)


def untyped_hook_details(raw: Json) -> Iterator[Problem]:
    """CloudFormation hands a custom resource `false` and `"false"` alike, as a string."""
    configuration = raw.get("DeploymentConfiguration")
    hooks = configuration.get("LifecycleHooks") if isinstance(configuration, dict) else None
    for index, hook in _known_items(hooks):
        details = hook.get("HookDetails") if isinstance(hook, dict) else None
        if isinstance(details, dict) and _may_be_typed(details):
            yield Problem(
                ("DeploymentConfiguration", "LifecycleHooks", index, "HookDetails"),
                "holds a number or a boolean, which CloudFormation turns into a string for a "
                """custom resource. Give it as JSON text, such as '{"retries": 3}'.""",
            )


def _may_be_typed(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_may_be_typed, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return not isinstance(value, Unresolved) and bool(re.fullmatch(_TYPED, value))
    return value is not None


def _review(properties: Json) -> Iterator[Problem]:
    yield from _review_names(properties)
    yield from _review_adoption(properties)
    controller = properties.get("DeploymentController", {"Type": "ECS"})
    needs_one = controller in ({"Type": "ECS"}, {"Type": "CODE_DEPLOY"})
    if needs_one and "TaskDefinition" not in properties:
        yield Problem(("TaskDefinition",), "is required, unless the controller is EXTERNAL.")

    for index, registry in _known_items(properties.get("ServiceRegistries")):
        arn = registry.get("RegistryArn", "")
        if not _is_arn_of(arn, "servicediscovery", "service"):
            given = "a namespace" if ":namespace/" in arn else f'"{arn}"'
            yield Problem(
                ("ServiceRegistries", index, "RegistryArn"),
                f"needs the ARN of a Cloud Map service, not {given}. "
                "Use the Arn attribute of an AWS::ServiceDiscovery::Service.",
            )
    # ECS refuses a wrong kind of ARN with "Unable to assume role", which would be retried.
    for index, balancer in _known_items(properties.get("LoadBalancers")):
        arn = balancer.get("TargetGroupArn")
        if arn and not _is_arn_of(arn, "elasticloadbalancing", "targetgroup"):
            yield Problem(
                ("LoadBalancers", index, "TargetGroupArn"),
                f'needs the ARN of a target group, not "{arn}". Use Ref of the target group.',
            )
    yield from tags.review(properties)


def _review_names(properties: Json) -> Iterator[Problem]:
    for extra in ("ReplaceOnChange", "IgnoreDrift"):
        for index, name in _known_items(properties.get(extra)):
            if name not in native().members:
                hint = suggestion(name, native().members)
                yield Problem((extra, index), f'names no property of a service: "{name}".{hint}')
            elif extra == "IgnoreDrift" and name in IMMUTABLE:
                yield Problem((extra, index), f"names {name}, which cannot change on a service.")


def _review_adoption(properties: Json) -> Iterator[Problem]:
    if properties["AdoptExisting"] is True and "ServiceName" not in properties:
        yield Problem(("AdoptExisting",), "needs ServiceName, to say which service.")
    if properties["AdoptExisting"] is True and "AdoptFrom" in properties:
        yield Problem(("AdoptFrom",), "cannot be combined with AdoptExisting. Remove one.")
    source = properties.get("AdoptFrom", "")
    if source.count("/") == 1 and not isinstance(source, Unresolved):
        yield Problem(("AdoptFrom",), f"names {source}, which {SHORT_ARN}")


def _is_arn_of(text: str, service: str, kind: str) -> bool:
    arn = Arn.parse(text)
    return isinstance(text, Unresolved) or (
        arn.service == service and arn.resource.startswith(f"{kind}/")
    )


def _known_items(items: object) -> Iterator[tuple[int, Any]]:
    listed = items if isinstance(items, list) else []
    return ((index, item) for index, item in enumerate(listed) if not isinstance(item, Unresolved))
