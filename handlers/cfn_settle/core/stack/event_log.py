"""Pages through a stack's events, and keeps what it has read."""

import math
from collections.abc import Callable
from itertools import takewhile

from cfn_settle.core import clock
from cfn_settle.core.stack.reader import StackReader
from cfn_settle.core.stack.records import Record

# Seconds for which a read is acted on.
FRESH = 1


class EventLog:
    """`events` are newest first, and are only ever added to: a stale read takes none away.

    An event is stamped before it is read, so `lag` is the least age that the newest one has had.
    """

    def __init__(self, stack_id: str, lag: float = math.inf) -> None:
        self.events: list[Record] = []
        self.read_at = -math.inf
        self.lag = lag
        self._stack_id = stack_id
        self._older: str | None = None

    @property
    def complete_since(self) -> float:
        if self._older is None:
            return math.inf
        return self.events[-1].at if self._older and self.events else 0

    def refresh(self, reader: StackReader) -> None:
        """Throttled pages take long, so this ends on a first page that is fresh."""
        while clock.now() - self.read_at > FRESH:
            page, token = reader.events(self._stack_id)
            read_at = clock.now()
            if self.events:
                self.events = self._unseen(reader, page, token) + self.events
            else:
                self.events, self._older = page, token
            self.read_at = read_at
            self.lag = min([self.lag, *(read_at - newest.at for newest in page[:1])])

    def read_back(
        self, reader: StackReader, to: Callable[[Record], bool], limit: float = math.inf
    ) -> None:
        page = self.events
        while self._older and len(self.events) < limit and not any(map(to, page)):
            page, self._older = reader.events(self._stack_id, self._older)
            self.events = self.events + page

    def _unseen(self, reader: StackReader, page: list[Record], token: str) -> list[Record]:
        seen, newest = set(self.events), self.events[0].at
        unseen = list(takewhile(lambda event: event.at >= newest and event not in seen, page))
        if token and len(unseen) == len(page):
            unseen += self._unseen(reader, *reader.events(self._stack_id, token))
        return unseen
