"""Waits until the stack's events show a request, and returns its History.

Stack reads lag, by an amount that AWS does not publish. All allowance for that is made here.
"""

import math
from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import TypeVar

from cfn_settle.core import clock
from cfn_settle.core.arn import stack_name
from cfn_settle.core.aws.retrier import Retrier
from cfn_settle.core.decision import always
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Request
from cfn_settle.core.rules import Pace, Wait
from cfn_settle.core.stack.event_log import EventLog
from cfn_settle.core.stack.history import History, Operation
from cfn_settle.core.stack.matching import find_request, shows_request
from cfn_settle.core.stack.reader import StackReader
from cfn_settle.core.stack.records import Record, current_records

T = TypeVar("T")
# Says of an event that no older one is needed.
Reach = Callable[[Record], bool]

STACK_BEHIND = Wait(name="stack-behind", advice="Deploy again.", pace=Pace(1, 1 / 4, 8))
# Fifty calls. A target that is older than these events is not shown to be ours.
MAX_EVENTS = 5000


def since(moment: float) -> Reach:
    return lambda event: event.at < moment


def around(moment: float) -> Reach:
    """Far enough back to hold the start of any attempt that was under way at `moment`."""
    return since(moment - MAX_SERVICE_TIMEOUT)


class Barrier:
    """A read that IAM refuses is empty, and `denied` then holds what IAM said."""

    def __init__(self, request: Request, reader: StackReader, retrier: Retrier) -> None:
        self.denied = ""
        self.reading = False
        self._request = request
        self._reader = reader
        self._retrier = retrier
        self._carried = request.callback_context.setdefault("watch", {})
        self._log = EventLog(request.stack_id, self._carried.get("lag", math.inf))

    def latest(self) -> History:
        """The events from the request's own on, which is usually one call."""
        return self._wait(partial(self._read, self._reader, self._precedes_request))

    def poll(self) -> History:
        """Like `latest`, but it raises NotYet or AwsError where that would wait."""
        return self._read(self._reader.without_retries(), self._precedes_request)

    def history(self, back_to: Reach = always, *, through: float = 0) -> History:
        """The events since the stack was last COMPLETE, and further `back_to` some event.

        Unless the request has ended, they are awaited up to the moment `through`.
        """
        reach = self._completes(self._request.stack_id)
        return self._wait(partial(self._read, self._reader, reach, back_to, through))

    def confirmed(self, back_to: Reach, *, through: float) -> History:
        """Like `history`, for what cannot be undone: the resource's status may be further on."""
        reach = self._completes(self._request.stack_id)
        return self._wait(partial(self._read, self._reader, reach, back_to, through, confirm=True))

    @cached_property
    def express(self) -> bool:
        """Express mode reaches nested stacks, and may show on the root alone."""
        own = self._unless_denied(self._reader.summary, self._request.stack_id)
        root = own and own.root_id and self._unless_denied(self._reader.summary, own.root_id)
        return any(summary.express for summary in (own, root) if summary)

    def root_operation(self, operation: Operation) -> Operation:
        """A root's rollback deletes a nested stack that had finished, and only the root says so."""
        summary = self._unless_denied(self._reader.summary, self._request.stack_id)
        root_id = summary.root_id if summary and operation.status == "DELETE_IN_PROGRESS" else ""
        log = EventLog(root_id)

        def attempt() -> Operation:
            readable = self._unless_denied(_fill, log, self._reader, self._completes(root_id))
            root = History.of(log.events, root_id, "").latest
            deleting = root.deletes_all or root.status.endswith("_CLEANUP_IN_PROGRESS")
            if readable and not deleting and not self._overdue(log, 0):
                raise NotYet(STACK_BEHIND, "The root stack does not show this request yet.")
            return root

        return self._wait(attempt) if root_id else Operation()

    def other_resources(self) -> list[Record] | None:
        """ListStackResources may be behind the events, so the latest events are laid over it."""
        request, asked_at = self._request, clock.now()
        listed = self._unless_denied(self._reader.resources, request.stack_id)
        if listed is None:
            return None
        listed_until = max([asked_at - request.lag_allowance, *(each.at for each in listed)])
        start = min(listed_until, self.history(since(listed_until)).operation.first_began)
        events = [event for event in reversed(self._log.events) if event.at >= start]
        return [
            record
            for record in current_records([*listed, *events])
            if record.logical_id != request.logical_id and record.physical_id != request.stack_id
        ]

    def other_stack(self, physical_ids: Collection[str], types: Collection[object]) -> str:
        """The name of another stack in which a resource has one of these ids."""
        for physical_id in physical_ids:
            for record in self._unless_denied(self._reader.holders, physical_id) or []:
                unlisted = record.physical_id != physical_id
                holds = unlisted or (record.live and record.resource_type in types)
                if holds and record.stack_id != self._request.stack_id:
                    return stack_name(record.stack_id)
        return ""

    def _read(
        self,
        reader: StackReader,
        reach: Reach,
        back_to: Reach = always,
        through: float = 0,
        *,
        confirm: bool = False,
    ) -> History:
        log = self._log
        readable = self._unless_denied(_fill, log, reader, reach, back_to)
        self._carried["lag"] = min(log.lag, self._request.lag_allowance)
        history = self._history_of(log.events)
        if readable and shows_request(history, self._request, log.read_at - log.lag, through):
            return self._history_of(self._with_record(reader, log.events)) if confirm else history
        if readable and not self._overdue(log, through):
            log.read_at = -math.inf
            raise NotYet(STACK_BEHIND, "The stack does not show this request yet.")
        # With no events to go by, the stack's and the resource's status stand in for them.
        return self._history_of(self._with_record(reader, self._with_status(reader, log.events)))

    def _history_of(self, events: list[Record]) -> History:
        request = self._request
        history = find_request(History.of(events, request.stack_id, request.logical_id), request)
        return history._replace(complete_since=self._log.complete_since, denied=self.denied)

    def _with_status(self, reader: StackReader, events: list[Record]) -> list[Record]:
        stack_id = self._request.stack_id
        now = self._unless_denied(reader.summary, stack_id)
        return (
            [Record(stack_id, "", "", stack_id, now.status, now.since), *events] if now else events
        )

    def _with_record(self, reader: StackReader, events: list[Record]) -> list[Record]:
        request = self._request
        record = self._unless_denied(reader.record, request.stack_id, request.logical_id)
        own = (event for event in events if event.logical_id == request.logical_id)
        is_news = record and all(record.at > event.at for event in own)
        return [record, *events] if record and is_news else events

    def _overdue(self, log: EventLog, through: float) -> bool:
        request = self._request
        return log.read_at >= max(request.issued_at, through) + request.lag_allowance

    def _precedes_request(self, event: Record) -> bool:
        request = self._request
        if event.logical_id == request.logical_id:
            return event.at < request.issued_before
        return event.at < request.issued_at - request.lag_allowance

    def _completes(self, stack_id: str) -> Reach:
        return lambda event: (
            event.physical_id == stack_id
            and event.status.endswith("_COMPLETE")
            and event.at < self._request.issued_at
        )

    def _wait(self, attempt: Callable[[], T]) -> T:
        self.reading = True
        try:
            return self._retrier.until(attempt)
        finally:
            self.reading = False

    def _unless_denied(self, read: Callable[..., T], *arguments: object) -> T | None:
        try:
            return read(*arguments)
        except AwsError as error:
            if error.transient:
                raise
            self.denied = error.detail
            return None


def _fill(log: EventLog, reader: StackReader, reach: Reach, back_to: Reach = always) -> bool:
    log.refresh(reader)
    log.read_back(reader, reach)
    log.read_back(reader, back_to, MAX_EVENTS)
    log.refresh(reader)
    return True
