"""Waits until the stack's events show a request, and returns its History.

Stack reads lag, by an amount that AWS does not publish. The allowance for that is made here.
"""

from cfn_settle.core import clock
from cfn_settle.core.aws import Api
from cfn_settle.core.decision import always
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.request import MAX_STACK_LAG, Request
from cfn_settle.core.rules import Pace, Wait
from cfn_settle.core.stack.event_log import EventLog, Reach, since
from cfn_settle.core.stack.history import Attempt, History, Operation
from cfn_settle.core.stack.reader import StackReader
from cfn_settle.core.stack.records import Record, current_records, led_by_status, without_token

STACK_BEHIND = Wait(name="stack-behind", advice="Deploy again.", pace=Pace(1, 1 / 4, 8))


class Barrier:
    """A read that IAM refuses is empty, and `denied` then holds what IAM said."""

    def __init__(self, request: Request, api: Api) -> None:
        # How long to wait for the events to show the request. That takes a date to go by.
        self.allowance = min(MAX_STACK_LAG, request.service_timeout / 3) if request.dated else 0
        self.denied = ""
        self.waiting = False
        self.reader = StackReader(api.read, self._note_denial)
        self._poller = StackReader(api.without_retries().read, self._note_denial)
        self._request = request
        self._until = api.retrier.until
        self._carried = request.callback_context.setdefault("watch", {})
        self._log = EventLog(request.stack_id, request.issued_at)

    def history(
        self, back_to: Reach = always, *, as_of: float = 0, with_status: bool = False
    ) -> History:
        """The events since the stack was last COMPLETE, and further `back_to` some event.

        While the request is in progress, this waits until they are complete `as_of` that moment.
        `with_status` adds the resource's status, which can be ahead of its events.
        """
        self.waiting = True
        try:
            return self._until(lambda: self._read(self.reader, back_to, as_of, with_status))
        finally:
            self.waiting = False

    def poll(self) -> History:
        """Raises NotYet or AwsError where `history` would wait."""
        return self._read(self._poller, always, 0, False)

    def root_operation(self, operation: Operation) -> Operation:
        """A root's rollback deletes a nested stack that had finished, and only the root says so."""
        summary = self.reader.summary(self._request.stack_id)
        if not (summary and summary.root_id and operation.status == "DELETE_IN_PROGRESS"):
            return Operation()
        log = EventLog(summary.root_id, self._request.issued_at)

        def read() -> Operation:
            root = History.of(log.read(self.reader), summary.root_id, "").latest
            if not (root.deletes_all or "CLEANUP" in root.status or self._is_overdue(log)):
                raise NotYet(STACK_BEHIND, "The root stack does not show this request yet.")
            return root

        return self._until(read)

    def other_resources(self) -> list[Record]:
        """ListStackResources may be behind the events, so the latest events are laid over it."""
        request, oldest = self._request, clock.now() - self.allowance
        listed = self.reader.resources(request.stack_id)
        listed_until = max([oldest, *(record.at for record in listed)])
        start = min(listed_until, self.history(since(listed_until)).operation.first_began)
        events = [event for event in reversed(self._log.events) if event.at >= start]
        records = current_records(each for each in listed + events if not each.of_stack)
        return [record for record in records if record.logical_id != request.logical_id]

    def _read(
        self, reader: StackReader, back_to: Reach, as_of: float, with_status: bool
    ) -> History:
        request, log = self._request, self._log
        events = log.read(reader, back_to)
        history = self._history_of(events)
        shown = self._shows_request(history, as_of)
        if not (shown or self._is_overdue(log, as_of)):
            log.expire()
            raise NotYet(STACK_BEHIND, "The stack does not show this request yet.")
        if shown and not with_status:
            return history
        # Without events to go by, the stack's and the resource's status stand in for them.
        if not shown and (now := reader.summary(request.stack_id)):
            events = [now.as_event(request.stack_id), *events]
        record = reader.record(request.stack_id, request.logical_id)
        return self._history_of(led_by_status(events, record))

    def _history_of(self, events: list[Record]) -> History:
        request = self._request
        history = History.of(events, request.stack_id, request.logical_id)
        return history.split(_own_attempt(history, request), request.issued_before)._replace(
            complete_since=self._log.complete_since, denied=self.denied
        )

    def _shows_request(self, history: History, as_of: float) -> bool:
        """A retry looks just like the attempt that failed, until the events reach its date."""
        request, log = self._request, self._log
        # An event is stamped before it is read, so the lag is at most the age of the newest.
        ages = [log.read_at - newest.at for newest in log.events[:1]]
        lag = self._carried["lag"] = min([self._carried.get("lag", MAX_STACK_LAG), *ages])
        needed = request.issued_before if history.ended else max(request.issued_at, as_of)
        return history.own is not None and log.read_at - lag >= needed

    def _is_overdue(self, log: EventLog, as_of: float = 0) -> bool:
        due = max(self._request.issued_at, as_of) + self.allowance
        return bool(self.denied) or log.read_at >= due

    def _note_denial(self, error: AwsError) -> None:
        self.denied = error.detail


def _own_attempt(history: History, request: Request) -> Attempt | None:
    """Events carry no RequestId, so this is the attempt that began nearest to the URL's date."""
    old, new = (
        without_token(request.event.get(key))
        for key in ("OldResourceProperties", "ResourceProperties")
    )

    def may_be_own(attempt: Attempt) -> bool:
        in_time = attempt.began - MAX_STACK_LAG <= request.issued_at <= attempt.ended
        other_id = attempt.deletes and attempt.physical_id != request.physical_id
        # An Update and its rollback each have the other's old properties.
        reverses = attempt.properties == old != new
        return attempt.action == request.action and in_time and not (other_id or reverses)

    issued = (request.issued_at + request.issued_before) / 2
    candidates = filter(may_be_own, history.attempts)
    return min(candidates, key=lambda attempt: abs(attempt.began - issued), default=None)
