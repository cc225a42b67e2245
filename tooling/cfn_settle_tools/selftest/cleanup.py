"""Deletes selftest's stacks, and says what is left."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.selftest.account import Account
from cfn_settle_tools.selftest.run import progress
from cfn_settle_tools.selftest.stack import PREFIX, TAG, Stack, Unexpected

_DRAINING = clock.minutes(10)


def stacks_in(account: Account) -> list[Stack]:
    """Those of every run. A stack is selftest's only if its name and its tag give one run's id."""
    return [
        Stack(account, row["StackName"], row["StackId"])
        for row in account.items("cloudformation", "DescribeStacks", "Stacks")
        for tag in row.get("Tags", [])
        if tag["Key"] == TAG and row["StackName"].startswith(f"{PREFIX}-{tag['Value']}-")
    ]


def describe(stack: Stack) -> str:
    return f"Stack {stack.name} in {stack.account.place}"


def clean_up(stacks: Iterable[Stack]) -> list[str]:
    """One sentence for each stack that is left. A run's base stacks go last."""
    left: dict[Stack, str] = {}
    live = [stack for stack in stacks if stack.status != "DELETE_COMPLETE"]
    _delete([stack for stack in live if not stack.name.endswith("-base")], left)
    _delete([stack for stack in live if stack.name.endswith("-base")], left)
    return [f"{describe(stack)}: {why}" for stack, why in left.items()]


def _delete(stacks: Sequence[Stack], left: dict[Stack, str]) -> None:
    deleting = []
    for stack in stacks:
        with _noting(stack, left):
            if _exists(stack):
                progress("deleting", "dim", stack.name)
                _bring_to_rest(stack)
                _delete_services(stack)
                deleting.append(stack if stack.status == "DELETE_COMPLETE" else stack.delete())
    for stack in deleting:
        with _noting(stack, left):
            # What failed on the way, such as an earlier delete, has gone with it.
            if (deletion := stack.wait()).status != "DELETE_COMPLETE":
                deletion.expect("DELETE_COMPLETE")


@contextmanager
def _noting(stack: Stack, left: dict[Stack, str]) -> Iterator[None]:
    """One stack's trouble does not keep the others."""
    try:
        yield
    except (Unexpected, AwsError, CannotRun) as error:
        left[stack] = str(error)


def _exists(stack: Stack) -> bool:
    """CreateStack may have worked, though its answer never came."""
    if not stack.id:
        ids = (found.id for found in stacks_in(stack.account) if found.name == stack.name)
        stack.id = next(ids, "")
    return bool(stack.id)


def _bring_to_rest(stack: Stack) -> None:
    """DeleteStack interrupts a create, and is refused during anything else."""
    stack.refresh()
    if stack.status == "UPDATE_IN_PROGRESS":
        with suppress(AwsError):  # The update may just have ended.
            stack.cancel()
    stack.wait(until=lambda: stack.status == "CREATE_IN_PROGRESS")


def _delete_services(stack: Stack) -> None:
    """A move retains its service, and a cluster that has one cannot be deleted."""
    account = stack.account
    for cluster in (stack.ids[k] for k, kind in stack.types.items() if kind == "AWS::ECS::Cluster"):
        asked = {"cluster": cluster, "absent": "ClusterNotFoundException"}
        arns = (account.find("ecs", "ListServices", **asked) or {}).get("serviceArns", [])
        for arn in arns:
            account.call("ecs", "DeleteService", cluster=cluster, service=arn, force=True)
        give_up_at = clock.now() + _DRAINING
        while clock.now() < give_up_at and any(_is_there(account, arn) for arn in arns):
            account.pause()


def _is_there(account: Account, arn: str) -> bool:
    return bool(account.service(arn).get("status", "INACTIVE") != "INACTIVE")
