"""Which of a stack's operations is the deploy's, how long to follow it, and how it ended."""

from cfn_settle.core import clock
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.supervise.cancel import Canceller
from cfn_settle_tools.supervise.child import Child
from cfn_settle_tools.watch.operation import Operation
from cfn_settle_tools.watch.watcher import POLL, Watcher

# How long the stack's events may trail its status.
_EVENTS_LAG = 20


class Supervision:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._canceller = Canceller(watcher)
        self._has_baseline = False
        # How many of the watcher's operations began before the command did.
        self._earlier = 0

    @property
    def own(self) -> list[Operation]:
        """A tool may first delete or roll back a stack that had failed. That is not its deploy."""
        since = self._watcher.operations[self._earlier :]
        return [each for each in since if each.action not in {"DELETE", "ROLLBACK"}] or since

    @property
    def _is_on_first(self) -> bool:
        """Whether the latest operation is the command's first. Any other may be someone else's."""
        return bool(self.own) and self.own[0] is self._watcher.operations[-1]

    @property
    def _first_goes_on(self) -> bool:
        stack = self._watcher.stack
        if stack is None or self._watcher.gave_up:
            return False
        return stack.in_progress and self._is_on_first

    def take_baseline(self) -> None:
        """Before the command starts. Without a baseline, no operation is known to be its own."""
        watcher = self._watcher
        give_up_at = clock.now() + _EVENTS_LAG
        while True:
            watcher.poll()
            self._has_baseline = not (watcher.unreadable_since or watcher.events_disagree)
            if self._has_baseline or clock.now() >= give_up_at:
                break
            clock.sleep(POLL)
        self._earlier = len(watcher.operations)

    def follow(self, child: Child) -> None:
        """Until the command ends. One that succeeds without waiting, as `update-stack` does, has
        its operation followed to the end."""
        give_up_at = None
        while True:
            status = child.status
            self._watcher.poll()
            self._canceller.after_poll(is_ours=self._has_baseline and self._is_on_first)
            goes_on = status is None or (status == 0 and self._first_goes_on)
            if not goes_on:
                give_up_at = give_up_at or clock.now() + _EVENTS_LAG
                if not self._watcher.events_disagree or clock.now() >= give_up_at:
                    return
            child.pause(POLL)

    def attach(self) -> Operation:
        watcher = self._watcher

        def after_poll() -> None:
            self._canceller.after_poll(is_ours=len(watcher.operations) == 1)

        if operation := watcher.attach(after_poll):
            return operation
        stack = watcher.stack
        status = f"is {stack.status}" if stack else f"does not exist in {watcher.reader.place}"
        raise CannotRun(f"No operation is under way: stack {watcher.name} {status}.")

    def result(self, operations: list[Operation]) -> str:
        """Only the first can have been cancelled."""
        name = self._watcher.name
        said = [each.result(name) for each in operations[:1]]
        if service := self._canceller.cancelled_for:
            said.append(f"It was cancelled, as the rollout of {service} failed.")
        return " ".join(said + [each.result(name, "A later") for each in operations[1:]])

    def result_of_command(self, status: int) -> str:
        watcher = self._watcher
        exited = f"The command exited with status {status}."
        if own := self.own:
            agrees = own[-1].succeeded == (status == 0)
            return self.result(own) if agrees else f"{self.result(own)} {exited}"
        if watcher.unreadable_since or not self._has_baseline:
            return not_followed(watcher.name, status)
        if watcher.stack is None:
            return f"{exited} There is no stack {watcher.name} in {watcher.reader.place}."
        return f"{exited} It started no operation on stack {watcher.name}."


def not_followed(stack_name: str, status: int) -> str:
    return f"The command exited with status {status}. Stack {stack_name} could not be followed."
