"""Deletes selftest's stacks, and says what is left."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError, Failure
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.selftest.account import Account
from cfn_settle_tools.selftest.run import progress
from cfn_settle_tools.selftest.stack import PREFIX, TAG, Stack

_DRAINING = clock.minutes(10)


def stacks_in(account: Account) -> list[Stack]:
    """Those of every run. A stack is selftest's only if its name and its tag give one run's id."""
    return [
        Stack(account, row["StackName"], row["StackId"])
        for row in account.items("cloudformation", "DescribeStacks", "Stacks")
        for tag in row.get("Tags", [])
        if tag["Key"] == TAG and row["StackName"].startswith(f"{PREFIX}-{tag['Value']}-")
    ]


def clean_up(stacks: Sequence[Stack]) -> list[str]:
    """One sentence for each stack that is left. A run's base stacks go last."""
    left = []

    @contextmanager
    def going_on_after_a_failure(stack: Stack) -> Iterator[None]:
        try:
            yield
        except (Failure, CannotRun) as error:
            left.append(f"{stack}: {error}")

    bases = [stack for stack in stacks if stack.name.endswith("-base")]
    others = [stack for stack in stacks if stack not in bases]
    for group in (others, bases):
        deleting = []
        for stack in group:
            with going_on_after_a_failure(stack):
                if _exists(stack):
                    deleting.append(_begin_deleting(stack))
        for stack in deleting:
            with going_on_after_a_failure(stack):
                # What failed on the way, such as an earlier delete, has gone with the stack.
                if stack.wait().status != "DELETE_COMPLETE":
                    stack.expect("DELETE_COMPLETE")
    return left


def _exists(stack: Stack) -> bool:
    """CreateStack may have worked, though its answer never came."""
    if not stack.id:
        ids = (found.id for found in stacks_in(stack.account) if found.name == stack.name)
        stack.id = next(ids, "")
    return bool(stack.id) and stack.status != "DELETE_COMPLETE"


def _begin_deleting(stack: Stack) -> Stack:
    """DeleteStack interrupts a create, and is refused during anything else."""
    progress("deleting", "dim", stack.name)
    stack.refresh()
    if stack.status == "UPDATE_IN_PROGRESS":
        with suppress(AwsError):  # The update may just have ended.
            stack.call("CancelUpdateStack")
    stack.wait(until=lambda: stack.status == "CREATE_IN_PROGRESS")
    for event in stack.events:
        if event.resource_type == "AWS::ECS::Cluster" and event.status == "CREATE_COMPLETE":
            _delete_services(stack.account, event.physical_id)
    return stack if stack.status == "DELETE_COMPLETE" else stack.delete()


def _delete_services(account: Account, cluster: str) -> None:
    """A move retains its service, and a cluster that has one cannot be deleted."""
    found = account.find("ecs", "ListServices", cluster=cluster, absent="ClusterNotFoundException")
    arns = (found or {}).get("serviceArns", [])
    for arn in arns:
        account.call("ecs", "DeleteService", cluster=cluster, service=arn, force=True)
    account.poll(lambda: all(map(account.is_deleted, arns)), True, _DRAINING)
