"""The one change that `supervise` can make."""

from typing import ClassVar

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle.core.stack.records import Summary
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.account.reader import READS, CannotRun, Reader
from cfn_settle_tools.watch.news import News
from cfn_settle_tools.watch.services import ServiceWatch
from cfn_settle_tools.watch.watcher import Watcher


class CancellingReader(Reader):
    allowed: ClassVar = READS | {"cloudformation": {*READS["cloudformation"], "CancelUpdateStack"}}


class Canceller:
    """Acts on an operation's first failing native service. Our own handler fails by itself."""

    def __init__(self, reader: Reader, watcher: Watcher, *, allowed: bool) -> None:
        self.cancelled_for = ""
        self._reader = reader
        self._watcher = watcher
        self._allowed = allowed
        # How many operations there had been when it last acted.
        self._acted_at = 0

    def after_poll(self, *, is_ours: bool) -> list[News]:
        """`is_ours`: the operation under way is the one that we saw begin, or attached to."""
        watcher = self._watcher
        native = (w for w in watcher.failing if w.record.resource_type == EcsService.native_type)
        failing = next(native, None)
        has_acted = self._acted_at == len(watcher.operations)
        if has_acted or not (failing and watcher.stack) or watcher.blind_since:
            return []
        status = watcher.operations[-1].status
        if status not in {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"}:
            return []
        name, stack_id = watcher.stack.name, watcher.stack.id
        by_hand = f"--stack-name {name} --region {self._reader.region}"
        to_cancel = f"To roll it back now: aws cloudformation cancel-update-stack {by_hand}"
        if status == "CREATE_IN_PROGRESS":
            to_delete = f"To end it now: aws cloudformation delete-stack {by_hand}"
            said = f"A create cannot be cancelled. {to_delete}"
        elif not self._allowed:
            said = f"Without --cancel, the update goes on. {to_cancel}"
        elif not is_ours:
            said = f"Not cancelled: this update may not be the command's. {to_cancel}"
        elif not (said := self._cancel(stack_id, failing, to_cancel)):
            return []
        self._acted_at = len(watcher.operations)
        return [News(clock.now(), name, said)]

    def _cancel(self, stack_id: str, failing: ServiceWatch, to_cancel: str) -> str:
        """Empty if it is to be considered again after the next poll."""
        read = self._reader.read
        try:
            [row] = read("cloudformation", "DescribeStacks", StackName=stack_id)["Stacks"]
        except (AwsError, CannotRun):
            return ""
        # Events lag, so the update may have ended and another begun.
        stack = Summary.of(row)
        if stack.status != "UPDATE_IN_PROGRESS" or stack.since > failing.began:
            return ""
        if stack.root_id:
            return f"Not cancelled: this is a nested stack. Supervise {stack.root_id} instead."
        try:
            read("cloudformation", "CancelUpdateStack", StackName=stack_id)
        except (AwsError, CannotRun) as error:
            return f"Not cancelled: {error} {to_cancel}"
        self.cancelled_for = failing.record.logical_id
        return f"Cancelled the update, as the rollout of {self.cancelled_for} has failed."
