"""Which of a stack's operations is the deploy's, and how long to follow it."""

from collections.abc import Iterable

from cfn_settle.core import clock
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.supervise.cancel import Canceller
from cfn_settle_tools.supervise.child import Child
from cfn_settle_tools.supervise.report import Report
from cfn_settle_tools.watch.news import News
from cfn_settle_tools.watch.stack_events import Operation
from cfn_settle_tools.watch.watcher import POLL, Watcher

# How long the stack's events may trail its status.
_EVENTS_LAG = 20


class Supervision:
    def __init__(self, reader: Reader, stack_name: str, report: Report, *, cancel: bool) -> None:
        self.place = reader.place
        self.watcher = Watcher(reader, stack_name)
        self.canceller = Canceller(reader, self.watcher, allowed=cancel)
        self._report = report
        self.has_baseline = False
        # How many of the watcher's operations began before the command did.
        self._earlier = 0

    @property
    def own(self) -> list[Operation]:
        """A tool may first delete or roll back a stack that had failed. That is not its deploy."""
        since = self.watcher.operations[self._earlier :]
        return [each for each in since if each.action not in {"DELETE", "ROLLBACK"}] or since

    @property
    def is_on_own(self) -> bool:
        """Whether the latest operation is the command's first. Any other may be someone else's."""
        return bool(self.own) and self.own[0] is self.watcher.operations[-1]

    def take_baseline(self) -> None:
        """Before the command starts. Without a baseline, no operation is known to be its own."""
        watcher, give_up = self.watcher, clock.now() + _EVENTS_LAG
        while True:
            self._report.tell(watcher.poll())
            self.has_baseline = not (watcher.blind_since or watcher.disagrees)
            if self.has_baseline or clock.now() >= give_up:
                break
            clock.sleep(POLL)
        self._earlier = len(watcher.operations)

    def attach(self) -> Operation | None:
        def tell(news: Iterable[News]) -> None:
            self._report.tell(news)
            is_ours = len(self.watcher.operations) == 1
            self._report.tell(self.canceller.after_poll(is_ours=is_ours))

        return self.watcher.attach(tell)

    def follow(self, child: Child) -> None:
        """Past the command's end only if it succeeded, as one that does not wait for the stack."""
        watcher, give_up = self.watcher, None
        while True:
            status = child.status
            self._report.tell(watcher.poll())
            is_ours = self.has_baseline and self.is_on_own
            self._report.tell(self.canceller.after_poll(is_ours=is_ours))
            going_on = watcher.stack and watcher.stack.in_progress and not watcher.is_blind
            if status is not None and not (status == 0 and going_on and self.is_on_own):
                give_up = give_up or clock.now() + _EVENTS_LAG
                if not watcher.disagrees or clock.now() >= give_up:
                    return
            child.pause(POLL)
