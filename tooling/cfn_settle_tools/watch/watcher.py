"""One poll of a stack: its events, then the services and tasks that it is waiting for."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError, Failure
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_common.findings import Finding, Label
from cfn_settle.ecs_task import EcsTask
from cfn_settle_tools.account.reader import CannotRun, Reader
from cfn_settle_tools.account.stacks import STACK, Stack, Stacks, in_progress
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.template.pack import is_custom
from cfn_settle_tools.watch import services
from cfn_settle_tools.watch.news import News
from cfn_settle_tools.watch.races import Races
from cfn_settle_tools.watch.services import ServiceWatch
from cfn_settle_tools.watch.stack_events import Operation, StackEvents
from cfn_settle_tools.watch.tasks import TaskWatch

POLL = 5
_GIVE_UP = clock.minutes(2)

_CHANGING = {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"}
# What CloudFormation puts around a custom resource's reason.
_WRAPPER = re.compile(r"^Received response status .*?Message returned: | \(RequestId: [\w-]+\)$")

ResourceWatch = ServiceWatch | TaskWatch


class Watcher:
    """It may begin before the stack exists, and follows one operation after another.

    `stack` is as of the latest poll. `blind_since` dates the first of the polls that have
    failed to read the stack, and is None after one that did.
    """

    def __init__(self, reader: Reader, stack_name: str) -> None:
        self.stack: Stack | None = None
        self.operations: list[Operation] = []
        self.blind_since: float | None = None
        self._has_read = False
        self._reader = reader
        self._name = stack_name
        self._events: StackEvents | None = None
        self._races: Races | None = None
        self._changing: dict[tuple[str, str], ResourceWatch] = {}
        self._stack_ids: set[str] = set()
        self._news: list[News] = []
        self._troubles: set[str] = set()
        self._latest = 0.0

    @property
    def in_progress(self) -> bool:
        """By the events, which may trail the stack's status or run ahead of it."""
        return any(each.in_progress for each in self.operations[-1:])

    @property
    def disagrees(self) -> bool:
        """Whether the events and the stack's status differ on an operation being under way."""
        return self.in_progress != bool(self.stack and self.stack.in_progress)

    @property
    def is_blind(self) -> bool:
        """Whether the stack has been unreadable for too long to go on waiting for it."""
        return self.blind_since is not None and clock.now() - self.blind_since >= _GIVE_UP

    @property
    def failing(self) -> list[ServiceWatch]:
        """The services that the stack waits for, and whose rollout the judge fails."""
        watches = (each for each in self._changing.values() if isinstance(each, ServiceWatch))
        return [each for each in watches if each.is_failing]

    def attach(self, tell: Callable[[list[News]], None]) -> Operation | None:
        """Follows the operation under way to its end. None if there is none."""
        while True:
            tell(self.poll())
            if self.operations and not self.operations[0].in_progress:
                return self.operations[0]
            if self.is_blind:
                raise CannotRun(f"Stack {self._name} cannot be read, so its result is not known.")
            if not (self.blind_since or self.in_progress or self.disagrees):
                return None
            clock.sleep(POLL)

    def poll(self) -> list[News]:
        """What is new, in time order. A read that fails is news too, and is tried again."""
        targets = Targets(self._reader)
        self.blind_since = self.blind_since or clock.now()
        with self._reporting_trouble():
            for record in self._read_events():
                self._take(record, targets)
            self.blind_since, self._has_read = None, True
        if self.blind_since is None:
            self._follow_resources(targets)
        news, self._news = sorted(self._news, key=lambda each: each.at), []
        # An event that shows late keeps its place, and takes the time of the line before it.
        news = [each._replace(at=max(each.at, self._latest)) for each in news]
        self._latest = news[-1].at if news else self._latest
        return news

    def _read_events(self) -> Iterator[Record]:
        # By its id, a stack can still be read once it is deleted. Then its name is free again.
        known = self.stack
        by_id = known and (self.in_progress or known.status != "DELETE_COMPLETE") and known.id
        self.stack = Stacks(self._reader).find(by_id or self._name) or known
        if self.stack is None:
            return
        if self._events is None or self._events.stack_id != self.stack.id:
            # All the events of a stack that was made while we watched are news.
            self._events = StackEvents(self._reader, self.stack.id, 0 if self._has_read else None)
        yield from self._events.read()

    def _take(self, record: Record, targets: Targets) -> None:
        self._stack_ids.add(record.stack_id)
        key = record.stack_id, record.logical_id
        if record.of_stack:
            self._take_stack_status(record)
        elif record.status in _CHANGING and key in self._changing:
            self._changing[key].record = record
            return
        elif record.status in _CHANGING:
            self._begin(record)
        elif watch := self._changing.pop(key, None):
            watch.record = record
            with self._reporting_trouble():
                self._news += watch.ending(targets)
            self._news.append(_outcome(record, watch))
            return
        kind = record.resource_type
        if kind in {STACK, *services.TYPES} or is_custom(kind) or record.status.endswith("_FAILED"):
            self._news.append(_outcome(record, None))

    def _take_stack_status(self, record: Record) -> None:
        if self.in_progress:
            self.operations[-1] = self.operations[-1].after(record)
        elif operation := Operation.begun_by(record):
            self.operations.append(operation)
        if not in_progress(record.status):
            self._changing.clear()

    def _begin(self, record: Record) -> None:
        key, made = (record.stack_id, record.logical_id), (self._reader, record, self._trouble)
        if record.resource_type in services.TYPES:
            self._changing[key] = ServiceWatch(*made)
        elif record.resource_type == EcsTask.type_name:
            self._changing[key] = TaskWatch(*made)
        if record.resource_type in TYPES and self._races is None:
            self._races = Races(self._reader, record.at)

    def _follow_resources(self, targets: Targets) -> None:
        watches = list(self._changing.values())
        with self._reporting_trouble():
            for each in self.failing:
                each.is_failing = False
            targets.load_services(a for w in watches if isinstance(w, ServiceWatch) for a in w.arns)
            for watch in watches:
                with self._reporting_trouble():
                    self._news.extend(watch.progress(targets))
        if self._races:
            with self._reporting_trouble():
                self._news += self._races.news(self._stack_ids)

    @contextmanager
    def _reporting_trouble(self) -> Iterator[None]:
        try:
            yield
        except (Failure, CannotRun) as error:
            self._trouble(error)

    def _trouble(self, error: Exception) -> None:
        said = error.cause if isinstance(error, Failure) else str(error)
        if isinstance(error, AwsError) and not error.denied:
            said = str(error)
        if said not in self._troubles:
            self._troubles.add(said)
            self._news.append(
                News(clock.now(), "cfn-settle", f"Some progress is not shown. {said}")
            )


def _outcome(record: Record, watch: ResourceWatch | None) -> News:
    """A reason is one long line. Where the same findings can be had, they are laid out instead."""
    failed = record.status.endswith("_FAILED")
    reason, _, handler_log = _WRAPPER.sub("", record.reason).partition(" Log: aws logs ")
    findings = watch.findings() if watch and failed and "cancelled" not in reason else None
    if findings is not None and record.resource_type in TYPES:
        reason = re.split(r"(?<=\.) ", reason, maxsplit=1)[0]
    if handler_log and not findings:
        findings = (Finding(Label.LOG_COMMAND, f"aws logs {handler_log}"),)
    text = f"{record.status} {reason}".strip()
    return News(record.at, record.logical_id, text, failed, findings or ())
