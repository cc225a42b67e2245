"""Pages through a stack's events, and keeps what it has read."""

import math
from collections.abc import Callable

from cfn_settle.core import clock
from cfn_settle.core.decision import always
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT
from cfn_settle.core.stack.reader import StackReader
from cfn_settle.core.stack.records import Record

# Says of an event that no older one is needed.
Reach = Callable[[Record], bool]

# Fifty calls. A target that is older than these events is not shown to be ours.
MAX_EVENTS = 5000
# Seconds for which a read is acted on.
_FRESH = 1


def since(moment: float) -> Reach:
    return lambda event: event.at < moment


def around(moment: float) -> Reach:
    """Far enough back to hold the start of any attempt that was under way at `moment`."""
    return since(moment - MAX_SERVICE_TIMEOUT)


class EventLog:
    """`events` are newest first, and are only ever added to: a stale read takes none away."""

    def __init__(self, stack_id: str, issued_at: float) -> None:
        self.events: list[Record] = []
        self.read_at = -math.inf
        self._stack_id = stack_id
        self._issued_at = issued_at
        self._older = ""

    @property
    def complete_since(self) -> float:
        return self.events[-1].at if self._older and self.events else 0

    def read(self, reader: StackReader, back_to: Reach = always) -> list[Record]:
        """Back to when the stack was last COMPLETE before the request, and further `back_to`."""
        self._read_newer(reader)
        while self._older and not self._reaches(back_to):
            page, self._older = reader.events(self._stack_id, self._older)
            self.events = list(dict.fromkeys(self.events + page))
        self._read_newer(reader)  # Throttled pages take long.
        return self.events

    def expire(self) -> None:
        self.read_at = -math.inf

    def _read_newer(self, reader: StackReader) -> None:
        while clock.now() - self.read_at > _FRESH:
            page, token = reader.events(self._stack_id)
            read_at = clock.now()
            if self.events:
                self._merge(reader, page, token)
            else:
                self.events, self._older = page, token
            self.read_at = read_at

    def _merge(self, reader: StackReader, read: list[Record], token: str) -> None:
        newest, oldest = self.events[0], self.events[-1]
        while token and not any(event == newest or event.at < newest.at for event in read):
            page, token = reader.events(self._stack_id, token)
            read = read + page
        # Resources are worked on in parallel, so an event may show after a newer one.
        merged = [event for event in read if event.at >= oldest.at] + self.events
        self.events = sorted(dict.fromkeys(merged), key=lambda event: -event.at)

    def _reaches(self, back_to: Reach) -> bool:
        before = (each for each in self.events if each.of_stack and each.at < self._issued_at)
        was_complete = any(event.status.endswith("_COMPLETE") for event in before)
        return was_complete and (len(self.events) >= MAX_EVENTS or any(map(back_to, self.events)))
