"""One reading of the stack. Each part is read when a decision first asks for it."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile, tee
from typing import TypeVar

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.request import Request
from cfn_settle.core.rules import Pace, Wait
from cfn_settle.core.stack.reads import Record, Stack, Summary

T = TypeVar("T")


@dataclass(frozen=True)
class Unsure:
    """The verdict of any decision that needs a later snapshot."""

    why: str


BEHIND = Unsure("The stack does not show this request yet.")
STACK_BEHIND = Wait(name="stack-behind", advice="Deploy again.", pace=Pace(1, 1 / 4, 8))


class Watermark:
    """Reads differ in their lag, so a later one can show an earlier state. It is read again.

    An event was stamped before it was read, which bounds `events_lag`.
    """

    def __init__(self, request: Request) -> None:
        self._lag = request.lag_allowance
        self._newest: dict[str, tuple[float, float]] = {}
        self.events_lag = math.inf

    def check(self, part: str, read: Record) -> None:
        newest, read_at = self._newest.get(part, (read.at, 0))
        if read.at < newest and clock.now() < read_at + self._lag:
            raise NotYet(STACK_BEHIND, f"An earlier read of the {part} was fresher.")
        self._newest[part] = (read.at, clock.now())

    def check_events(self, newest: Record) -> None:
        self.check("events", newest)
        self.events_lag = min(self.events_lag, clock.now() - newest.at)


class Snapshot:
    """A part that IAM denies reads as empty, and `denied` holds the error.

    `caught_up` says that even the slowest read would show the request by now.
    """

    def __init__(self, stack: Stack, request: Request, watermark: Watermark) -> None:
        self.taken_at = clock.now()
        self.caught_up = self.taken_at >= request.issued_at + request.lag_allowance
        self.denied: AwsError | None = None
        self._stack = stack
        self._request = request
        self._watermark = watermark
        self._record_read_at: float | None = None
        self._record: Record | None = None
        [self._events] = tee(self._all_events(), 1)
        [self._resources] = tee(self._rows(stack.resources), 1)

    @property
    def record(self) -> Record | None:
        if self._record_read_at is None:
            self._record = self._read(self._stack.record)
            self._record_read_at = clock.now()
            if self._record:
                self._watermark.check("resource", self._record)
        return self._record

    def expire_record(self, seconds: float) -> bool:
        """Have the record read again if it is older than this. Returns whether it was."""
        if self._record_read_at is None or clock.now() - self._record_read_at <= seconds:
            return False
        self._record_read_at = None
        return True

    @cached_property
    def summary(self) -> Summary | None:
        return self._read(self._stack.summary)

    @cached_property
    def root(self) -> Summary | None:
        """None unless the stack is nested."""
        root_id = self.summary.root_id if self.summary else ""
        return self._read(lambda: self._stack.summary(root_id)) if root_id else None

    def siblings(self, limit: int | None = None) -> list[Record]:
        records = islice(copy(self._resources), limit)
        return [record for record in records if record.logical_id != self._request.logical_id]

    def events(self, since: float, limit: int | None = None) -> Iterator[Record]:
        """This resource's, newest first. `limit` counts the events of all resources."""
        own = self._request.logical_id
        return (
            event
            for event in islice(self._since(since), limit)
            if event.logical_id == own and event.physical_id != self._request.stack_id
        )

    def stack_events(self, since: float = 0) -> Iterator[Record]:
        """Those of the stack itself, newest first."""
        return (e for e in self._since(since) if e.physical_id == self._request.stack_id)

    def events_have_reached(self, moment: float) -> bool:
        """A quiet stack has no later event to show for it, so this goes by the lag seen so far."""
        return self.taken_at - self._watermark.events_lag >= moment

    def _since(self, moment: float) -> Iterator[Record]:
        # A copy of a tee starts from the top, and shares the pages that have been read.
        return takewhile(lambda event: event.at >= moment, copy(self._events))

    def _all_events(self) -> Iterator[Record]:
        for index, event in enumerate(self._rows(self._stack.events)):
            if index == 0:
                self._watermark.check_events(event)
            yield event

    def _rows(self, listing: Callable[[], Iterator[Record]]) -> Iterator[Record]:
        rows = listing()
        while row := self._read(lambda: next(rows, None)):
            yield row

    def _read(self, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except AwsError as error:
            if error.transient:
                raise
            self.denied = error
            return None
