"""The one change that `supervise` can make."""

from typing import ClassVar

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle.core.stack.records import Record, Summary
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.account.reader import READS, CannotRun, Reader
from cfn_settle_tools.account.stacks import Stack
from cfn_settle_tools.watch.news import News
from cfn_settle_tools.watch.operation import Operation
from cfn_settle_tools.watch.watcher import Watcher


class CancellingReader(Reader):
    allowed: ClassVar = READS | {"cloudformation": {*READS["cloudformation"], "CancelUpdateStack"}}


class Canceller:
    """Acts on an operation's first failing native service. Our own handler fails by itself."""

    def __init__(self, watcher: Watcher) -> None:
        self.cancelled_for = ""
        self._watcher = watcher
        self._acted_on: Operation | None = None

    def after_poll(self, *, is_ours: bool) -> None:
        """`is_ours`: the operation under way is the one that we saw begin, or attached to."""
        watcher = self._watcher
        native = [each for each in watcher.failing if each.resource_type == EcsService.native_type]
        if not (native and watcher.stack and watcher.in_progress):
            return
        operation = watcher.operations[-1]
        if operation is self._acted_on:
            return
        if said := self._act(watcher.stack, operation.status, native[0], is_ours=is_ours):
            self._acted_on = operation
            watcher.feed.add(News(clock.now(), watcher.stack.name, said))
            watcher.feed.flush()

    def _act(self, stack: Stack, status: str, failing: Record, *, is_ours: bool) -> str:
        """What it did, or why not. Empty if it is to be considered again after the next poll."""
        reader = self._watcher.reader
        by_hand = f"--stack-name {stack.name} --region {reader.region}"
        to_cancel = f"To roll it back now: aws cloudformation cancel-update-stack {by_hand}"
        if status == "CREATE_IN_PROGRESS":
            to_delete = f"To end it now: aws cloudformation delete-stack {by_hand}"
            return f"A create cannot be cancelled. {to_delete}"
        if status != "UPDATE_IN_PROGRESS":
            return ""
        if not isinstance(reader, CancellingReader):
            return f"Without --cancel, the update goes on. {to_cancel}"
        if not is_ours:
            return f"Not cancelled: this update may not be the command's. {to_cancel}"
        return self._cancel(reader, stack.id, failing, to_cancel)

    def _cancel(self, reader: Reader, stack_id: str, failing: Record, to_cancel: str) -> str:
        try:
            [row] = reader.read("cloudformation", "DescribeStacks", StackName=stack_id)["Stacks"]
        except (AwsError, CannotRun):
            return ""
        # Events lag, so the update may have ended and another begun.
        stack = Summary.of(row)
        if stack.status != "UPDATE_IN_PROGRESS" or stack.since > failing.at:
            return ""
        if stack.root_id:
            return f"Not cancelled: this is a nested stack. Supervise {stack.root_id} instead."
        try:
            reader.read("cloudformation", "CancelUpdateStack", StackName=stack_id)
        except (AwsError, CannotRun) as error:
            return f"Not cancelled: {error} {to_cancel}"
        self.cancelled_for = failing.logical_id
        return f"Cancelled the update, as the rollout of {failing.logical_id} has failed."
