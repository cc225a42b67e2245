"""Polls a stack: its events, then the services and tasks that it is waiting for."""

import re
from collections.abc import Callable, Iterator

from cfn_settle.core import clock
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_common.findings import Finding, Label
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_task import EcsTask
from cfn_settle_tools.account.reader import CannotRun, Reader
from cfn_settle_tools.account.stacks import STACK, Stack, Stacks, in_progress
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.template.pack import is_custom
from cfn_settle_tools.watch.news import Feed, News
from cfn_settle_tools.watch.operation import Operation
from cfn_settle_tools.watch.races import Races
from cfn_settle_tools.watch.services import ServiceWatch
from cfn_settle_tools.watch.stack_events import StackEvents
from cfn_settle_tools.watch.tasks import TaskWatch

Watch = ServiceWatch | TaskWatch

POLL = 5
_GIVE_UP = clock.minutes(2)
_CHANGING = {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"}
_WATCHES: dict[str, type[Watch]] = {
    EcsService.native_type: ServiceWatch,
    EcsService.type_name: ServiceWatch,
    EcsTask.type_name: TaskWatch,
}
# What CloudFormation puts around a custom resource's reason.
_WRAPPER = re.compile(r"^Received response status .*?Message returned: | \(RequestId: [\w-]+\)$")


class Watcher:
    """It may begin before the stack exists, and follows one operation after another.

    `stack` and `failing` are as of the latest poll. `failing` has the first event of each service
    whose rollout the judge fails. `unreadable_since` is None if that poll could read the stack.
    """

    def __init__(self, reader: Reader, stack_name: str, feed: Feed) -> None:
        self.reader = reader
        self.name = stack_name
        self.feed = feed
        self.stack: Stack | None = None
        self.operations: list[Operation] = []
        self.failing: list[Record] = []
        self.unreadable_since: float | None = None
        self._has_read = False
        self._events: StackEvents | None = None
        self._races = Races(reader, feed)
        self._watches: dict[tuple[str, str], Watch] = {}

    @property
    def in_progress(self) -> bool:
        """By the events, which may trail the stack's status or run ahead of it."""
        return bool(self.operations) and not self.operations[-1].ended

    @property
    def events_disagree(self) -> bool:
        """Whether the events and the stack's status differ on an operation being under way."""
        return self.in_progress != bool(self.stack and self.stack.in_progress)

    @property
    def gave_up(self) -> bool:
        """Whether the stack has been unreadable for too long to go on waiting for it."""
        return bool(self.unreadable_since and clock.now() - self.unreadable_since >= _GIVE_UP)

    def attach(self, after_poll: Callable[[], None] = lambda: None) -> Operation | None:
        """Follows the operation under way to its end. None if there is none."""
        while True:
            self.poll()
            after_poll()
            if self.operations and self.operations[0].ended:
                return self.operations[0]
            if self.gave_up:
                raise CannotRun(f"Stack {self.name} cannot be read, so its result is not known.")
            if not (self.unreadable_since or self.in_progress or self.events_disagree):
                return None
            clock.sleep(POLL)

    def poll(self) -> None:
        """A read that fails is news too, and the next poll tries it again."""
        self.failing = []
        self.unreadable_since = self.unreadable_since or clock.now()
        with self.feed.reporting_failed_reads():
            for event in self._read_events():
                self._take(event)
            self.unreadable_since = None
            self._has_read = True
            self._poll_resources()
        with self.feed.reporting_failed_reads():
            self._races.poll()
        self.feed.flush()

    def _name_or_id(self) -> str:
        """A deleted stack is found only by its id. After its last event, its name is free again."""
        if self.stack is None or (self.stack.status == "DELETE_COMPLETE" and not self.in_progress):
            return self.name
        return self.stack.id

    def _read_events(self) -> Iterator[Record]:
        self.stack = Stacks(self.reader).find(self._name_or_id()) or self.stack
        if self.stack is None:
            return
        if self._events is None or self._events.stack_id != self.stack.id:
            # All the events of a stack that was made while we watched are news.
            self._events = StackEvents(self.reader, self.stack.id, 0 if self._has_read else None)
        yield from self._events.read()

    def _take(self, event: Record) -> None:
        self._races.notice(event)
        key = event.stack_id, event.logical_id
        watch = None
        if event.of_stack:
            self._take_stack_status(event)
        elif watch := self._watches.get(key):
            watch.latest = event
            if event.status in _CHANGING:  # Its first event has been shown.
                return
            del self._watches[key]
            with self.feed.reporting_failed_reads():
                watch.end()
        elif event.status in _CHANGING and event.resource_type in _WATCHES:
            self._watches[key] = _WATCHES[event.resource_type](self.reader, self.feed, event)
        if _is_shown(event):
            self.feed.add(_in_words(event, watch))

    def _take_stack_status(self, event: Record) -> None:
        if self.in_progress:
            self.operations[-1].events.append(event)
        elif in_progress(event.status):
            self.operations.append(Operation([event]))
        if not self.in_progress:
            self._watches.clear()

    def _poll_resources(self) -> None:
        targets = Targets(self.reader)
        watches = self._watches.values()
        services = [watch for watch in watches if isinstance(watch, ServiceWatch)]
        targets.load_services(arn for service in services for arn in service.arns)
        for watch in watches:
            with self.feed.reporting_failed_reads():
                watch.poll(targets)
        self.failing = [service.first for service in services if service.is_failing]


def _is_shown(event: Record) -> bool:
    kind = event.resource_type
    return kind in {STACK, *_WATCHES} or is_custom(kind) or event.status.endswith("_FAILED")


def _in_words(event: Record, watch: Watch | None) -> News:
    """A reason is one long line. Where the same findings can be had, they are laid out instead."""
    failed = event.status.endswith("_FAILED")
    reason, _, handler_log = _WRAPPER.sub("", event.reason).partition(" Log: aws logs ")
    findings = watch.findings() if watch and failed and "cancelled" not in reason else None
    if findings is not None and event.resource_type in TYPES:
        # After its first sentence, our handlers' reason only repeats the findings.
        reason = re.split(r"(?<=\.) ", reason, maxsplit=1)[0]
    if handler_log and not findings:
        findings = (Finding(Label.LOG_COMMAND, f"aws logs {handler_log}"),)
    text = f"{event.status} {reason}".strip()
    return News(event.at, event.logical_id, text, failed, findings or ())
