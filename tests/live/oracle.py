"""What a deploy did, told from the local AWS and the requests alone. No decision is asked."""

from collections import Counter
from copy import deepcopy

from cfn_settle_tools.catalog import TYPES
from tests.support import sent

_SERVICE_TYPES = {"AWS::ECS::Service", "Custom::EcsService"}
_CHANGES_BY_ITSELF = {"deployments", "events", "pendingCount", "runningCount", "tags"}


class Snapshot:
    """`held` has the type and the target of each resource, and `targets` the state of each."""

    def __init__(self, account, name):
        stack = account.stacks.get(name)
        self.targets = deepcopy(dict(_targets(account.aws)))
        self.held = {
            logical_id: (kind, TYPES[kind].target_of(physical_id) if kind in TYPES else physical_id)
            for logical_id, row in (stack.record.resources if stack else {}).items()
            if (kind := row["ResourceType"]) in {*TYPES, *_SERVICE_TYPES}
            if row["ResourceStatus"] != "CREATE_FAILED" and "DELETE" not in row["ResourceStatus"]
            for physical_id in [row["PhysicalResourceId"]]
        }


def _targets(aws):
    runs = Counter(params["startedBy"] for params in sent(aws, "RunTask"))
    yield from ((started_by, {"runs": count}) for started_by, count in runs.items())
    for arn in aws.ecs.active():
        found = aws.ecs.find(arn)
        settings = {k: v for k, v in found.state.items() if k not in _CHANGES_BY_ITSELF}
        tags = {k: v for k, v in found.tags.items() if not k.startswith("cfn-settle:")}
        yield arn, {"deployment": found.primary["id"], "settings": settings, "tags": tags}
    for instance in map(aws.ec2.instances.get, aws.ec2.instances.names()):
        yield instance.id, {"profile": instance.profile}
    for share in map(aws.ram.shares.get, aws.ram.shares.names()):
        yield from [(share.arn, {})] * bool(share.member)
        yield from ((f"{share.arn}|{arn}", {}) for arn in share.associations if share.holds(arn))


def _action(name, before, after, operation):
    (_, old), (kind, new) = (side.held.get(name, (None, None)) for side in (before, after))
    is_task = kind == "Custom::EcsTask"  # It has a target only once it has run.
    changed = before.targets.get(new or old) != after.targets.get(new or old)
    if old and new and old != new:
        return "replace"
    if old and new and (is_task or old in before.targets):
        return "in place" if changed else "no change"
    if new:
        return "create" if changed or is_task else "adopt"
    asked = any(each.event["LogicalResourceId"] == name for each in operation.sent("Delete"))
    return "delete" if changed else "release" if asked else "retain"


def compare(said, before, after, operation):
    """Fails unless the plan gave each resource the action that the deploy then took."""
    if failed := [each for each in operation.exchanges if not each.outcome.succeeded]:
        name = failed[0].event["LogicalResourceId"]
        blamed = " ".join(each["Resource"] for each in said.json["Failures"])
        assert said.resources[name]["Action"] == "refused" or name in blamed, failed[0].outcome
        assert said.code & 2
        return
    # Of a native service, `plan` tells only that it leaves the stack.
    held = before.held | after.held
    names = [name for name in held if held[name][0] in TYPES or name not in after.held]
    done = {name: _action(name, before, after, operation) for name in names}
    assert {name: each["Action"] for name, each in said.resources.items()} == done
    for name, each in said.resources.items():
        if each["RestartsTasks"] is not None and done[name] == "in place":
            old, new = (side.targets[held[name][1]]["deployment"] for side in (before, after))
            assert each["RestartsTasks"] is (old != new)
