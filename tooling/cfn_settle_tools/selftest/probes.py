"""Each probe tries the assumption that it is named after, and says what it saw."""

import re
from typing import NamedTuple
from uuid import uuid4

from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.run import STALE_READS
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.selftest.account import Account
from cfn_settle_tools.selftest.stack import Stack
from cfn_settle_tools.watch.driver import arguments
from cfn_settle_tools.watch.operation import Operation

# The most that the pack expects a read of a stack to lag.
_STACK_LAG = 30


class Observation(NamedTuple):
    """`holds` is None if what was seen decides nothing."""

    holds: bool | None
    seen: str


def failed_create_id(failures: list[Record]) -> Observation:
    if not failures:
        return Observation(None, "No Create failed.")
    shown = failures[0].physical_id or "empty"
    return Observation(shown.startswith("failed-create"), f"The event's id is {shown}.")


def completed_event_properties(event: Record, service_name: str) -> Observation:
    shown = (event.given or {}).get("ServiceName")
    return Observation(shown == service_name, f"The event's ServiceName is {shown}.")


def tags_during_update(stack: Stack, new_tag: Json) -> Observation:
    """Call it once the update that adds the tag has begun."""
    found: Json = {}

    def is_updating() -> bool:
        nonlocal found
        [found] = stack.call("DescribeStacks")["Stacks"]
        return bool(found["StackStatus"] == "UPDATE_IN_PROGRESS")

    if stack.wait(until=is_updating).ended:
        return Observation(None, "The update was over before it was seen in progress.")
    shown = new_tag in found.get("Tags", [])
    return Observation(shown, f"The new tag was {'' if shown else 'not '}there.")


def found_by_id(stack: Stack, physical_id: str, logical_id: str, *, wanted: bool) -> bool:
    """Whether the lookup lists the resource, once it has had time to give the wanted answer."""

    def is_listed() -> bool:
        asked = {"PhysicalResourceId": physical_id, "absent": "does not exist"}
        answer = stack.account.find("cloudformation", "DescribeStackResources", **asked) or {}
        rows = map(Record.of, answer.get("StackResources", []))
        return any(r.live and (r.stack_id, r.logical_id) == (stack.id, logical_id) for r in rows)

    return stack.account.poll(is_listed, wanted, _STACK_LAG)


def custom_id_lookup(stack: Stack, logical_id: str) -> Observation:
    found = found_by_id(stack, stack.ids[logical_id], logical_id, wanted=True)
    return Observation(found, f"The resource was {'' if found else 'not '}found.")


def native_id_lookup(stack: Stack, arn: str, logical_id: str, *, found_before: bool) -> Observation:
    """Call it once the native resource has been retained and removed."""
    if not found_before:
        return Observation(False, "The service was not found while its stack had it.")
    found = found_by_id(stack, arn, logical_id, wanted=False)
    return Observation(not found, f"It was {'still' if found else 'not'} found once retained.")


def deployments(service: Json) -> list[str]:
    return [each["id"] for each in service.get("deployments", [])]


def empty_update(account: Account, arn: str) -> Observation:
    before = account.service(arn)
    try:
        answer = account.call("ecs", "UpdateService", cluster=before["clusterArn"], service=arn)
    except AwsError as error:
        if error.code not in {"InvalidParameterException", "ClientException"}:
            raise
        return Observation(False, error.detail)
    same = deployments(answer["service"]) == deployments(before)
    return Observation(same, f"It started {'no' if same else 'a'} deployment.")


def rewritten_reference(update: Operation, logical_id: str) -> Observation:
    statuses = ", ".join(event.status for event in update.of(logical_id))
    if not (statuses or update.succeeded):
        return Observation(None, "The update failed before it came to the scaling target.")
    return Observation(not statuses, f"The scaling target's events: {statuses or 'none'}.")


def policy_change(account: Account, before: Json) -> Observation:
    account.pause(STALE_READS)
    same = deployments(account.service(before["serviceArn"])) == deployments(before)
    return Observation(same, f"The service has {'no' if same else 'a'} new deployment.")


def import_beside_custom(stack: Stack, template: Json, logical_id: str, arn: str) -> Observation:
    resource = {
        "ResourceType": "AWS::ECS::Service",
        "LogicalResourceId": logical_id,
        "ResourceIdentifier": {"ServiceArn": arn, "Cluster": arn.split("/")[1]},
    }
    try:
        ending = _import(stack, template, resource)
    except AwsError as error:
        if error.code != "ValidationError":
            raise
        ending = error.detail
    seen = f"The import ended as {ending}"
    denied = re.search("not authorized|access ?denied", ending, re.IGNORECASE)
    never_ready = ending.startswith(("CREATE_PENDING", "CREATE_IN_PROGRESS"))
    return Observation(None if denied or never_ready else ending == "IMPORT_COMPLETE", seen)


def _import(stack: Stack, template: Json, resource: Json) -> str:
    """The stack's status and failures, or the change set's if that is never ready."""
    named = {"ChangeSetName": "import"}
    asked = arguments(template) | {"ChangeSetType": "IMPORT", "ResourcesToImport": [resource]}
    stack.call("CreateChangeSet", **named, **asked)

    def change_set() -> Json:
        return stack.call("DescribeChangeSet", **named)

    ends = {"CREATE_COMPLETE", "FAILED"}
    stack.account.poll(lambda: change_set()["Status"] in ends, True, stack.longest_wait)
    if (found := change_set())["Status"] != "CREATE_COMPLETE":
        return f"{found['Status']}: {found.get('StatusReason', '')}"
    operation = stack.begin("ExecuteChangeSet", **named).wait()
    return " ".join([operation.status, *operation.failures])


def accept_same_token(account: Account, accepted: Json) -> Observation:
    """`accepted` has the parameters of the call that accepted the invitation."""
    try:
        account.call("ram", "AcceptResourceShareInvitation", **accepted)
    except AwsError as error:
        if error.code != "ResourceShareInvitationAlreadyAcceptedException":
            raise
        return Observation(False, f"RAM answered {error.code}.")
    return Observation(True, "RAM accepted it again.")


def accept_other_token(account: Account, accepted: Json) -> Observation:
    worked, seen = accept_same_token(account, accepted | {"clientToken": str(uuid4())})
    return Observation(not worked, seen)


def leave_authorization(failure: str, *, left: bool, senders: str) -> Observation:
    if "denied ram:DisassociateResourceShare" in failure:
        return Observation(False, failure)
    if not left:
        return Observation(None, "The account did not leave the share.")
    if "*" in senders:
        return Observation(None, "RamSenderAccountIds allows every account.")
    return Observation(True, "The role was allowed to leave.")


def left_share_unlisted(failure: str, *, left: bool) -> Observation:
    if "RAM still lists" in failure:
        return Observation(False, failure)
    if not left:
        return Observation(None, "The account did not leave the share.")
    return Observation(True, "RAM no longer lists the share.")


def resolver_grants(creation: Operation, logical_id: str, *, widened: bool) -> Observation:
    reason = creation.reason(logical_id)
    if re.search(r"route53resolver:[A-Z]", reason):
        return Observation(False, reason)
    if widened or not creation.of(logical_id, "CREATE_COMPLETE"):
        why = reason or "The pack has RamSharingPolicyArns, or nothing was shared."
        return Observation(None, why)
    return Observation(True, "It was shared with the role's own grants.")


def associated_twice(account: Account, share: str, resource: str) -> Observation:
    before = account.association(share, resource).get("creationTime")
    account.call("ram", "AssociateResourceShare", resourceShareArn=share, resourceArns=[resource])
    account.pause(STALE_READS)
    same = account.association(share, resource).get("creationTime") == before
    return Observation(same, f"Its creationTime {'stayed' if same else 'changed'}.")


def resolver_delete(deletion: Operation, logical_id: str) -> Observation:
    if "RSLVR-01203" in (reason := deletion.reason(logical_id)):
        return Observation(False, reason)
    if deletion.of(logical_id, "DELETE_COMPLETE"):
        return Observation(True, "The query log config was deleted straight after.")
    return Observation(None, reason or "The query log config's Delete was not reached.")
