"""Each probe tries one assumption, and says what it saw."""

import json
import re

from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.run import STALE_READS
from cfn_settle_tools.selftest.account import Account
from cfn_settle_tools.selftest.run import Observation
from cfn_settle_tools.selftest.stack import Operation, Stack

# The most that the pack expects a read of a stack to lag.
_STACK_LAG = 30


def failed_create_id(operation: Operation, logical_id: str) -> Observation:
    ids = [each.get("PhysicalResourceId", "") for each in operation.of(logical_id, "CREATE_FAILED")]
    if not ids:
        return Observation(None, "No Create failed.")
    return Observation(
        ids[0].startswith("failed-create"), f"The event's id is {ids[0] or 'empty'}."
    )


def completed_event_properties(operation: Operation, logical_id: str, **wanted: str) -> Observation:
    [*_, event] = operation.of(logical_id, "_COMPLETE")
    shown = json.loads(event.get("ResourceProperties") or "{}")
    found = {name: shown.get(name) for name in wanted}
    return Observation(found == wanted, f"The event holds {json.dumps(found)}.")


def tags_during_update(stack: Stack, key: str) -> Observation:
    """Call it once the update that adds the tag has begun."""
    shown: list[bool] = []

    def look() -> bool:
        [found] = stack.call("DescribeStacks")["Stacks"]
        if found["StackStatus"] == "UPDATE_IN_PROGRESS":
            shown.append(any(tag["Key"] == key for tag in found.get("Tags", [])))
        return bool(shown)

    stack.wait(until=look)
    if not shown:
        return Observation(None, "The update was over before it was seen in progress.")
    return Observation(shown[0], f"The new tag was {'' if shown[0] else 'not '}there.")


def found_by_id(stack: Stack, physical_id: str, logical_id: str, *, wanted: bool) -> bool:
    """Whether the lookup lists the resource, once it has had time to give the wanted answer."""
    for _ in range(_STACK_LAG // 5):
        asked = {"PhysicalResourceId": physical_id, "absent": "does not exist"}
        answer = stack.account.find("cloudformation", "DescribeStackResources", **asked) or {}
        found = any(
            (row.get("StackId"), row["LogicalResourceId"]) == (stack.id, logical_id)
            and not row["ResourceStatus"].startswith("DELETE_")
            for row in answer.get("StackResources", [])
        )
        if found == wanted:
            break
        stack.account.pause(5)
    return found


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


def rewritten_reference(operation: Operation, logical_id: str) -> Observation:
    statuses = [event["ResourceStatus"] for event in operation.of(logical_id)]
    if not statuses and operation.status != "UPDATE_COMPLETE":
        return Observation(None, "The update failed before it came to the scaling target.")
    return Observation(
        not statuses, f"The scaling target's events: {', '.join(statuses) or 'none'}."
    )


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
        operation = stack.import_resource(template, resource)
    except AwsError as error:
        if error.code != "ValidationError":
            raise
        return Observation(False, error.detail)
    seen = " ".join([f"The import ended as {operation.status}", *operation.failures])
    denied = re.search("not authorized|access ?denied", seen, re.IGNORECASE)
    return Observation(None if denied else operation.status == "IMPORT_COMPLETE", seen)


def accept_again(account: Account, invitation: str, token: str, *, works: bool) -> Observation:
    """`works` is what is assumed of accepting an accepted invitation with this client token."""
    asked = {"resourceShareInvitationArn": invitation, "clientToken": token}
    try:
        account.call("ram", "AcceptResourceShareInvitation", **asked)
    except AwsError as error:
        if error.code != "ResourceShareInvitationAlreadyAcceptedException":
            raise
        return Observation(not works, f"RAM answered {error.code}.")
    return Observation(works, "RAM accepted it again.")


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
        return Observation(
            None, reason or "The pack has RamSharingPolicyArns, or nothing was shared."
        )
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
