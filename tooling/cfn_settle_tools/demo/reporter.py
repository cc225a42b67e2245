"""Prints stack events as they happen, and between them the races that the handlers meet."""

from dataclasses import dataclass

from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.stacks import STACK
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.demo.console import Console
from cfn_settle_tools.local_aws.base import Call
from cfn_settle_tools.sandbox import Sandbox, native

# The handler does not retry this refusal, so no later call ends the race.
_NOT_RETRIED = {"RAM refuses the leave"}
# Resources are made in parallel. These parameters tell one resource's calls from another's.
_TARGETS = ("serviceName", "services", "InstanceId", "resourceShareArns")


@dataclass
class Race:
    """`took` is None until the same call has been made without meeting it."""

    name: str
    operation: str
    began: float
    tries: int = 1
    took: float | None = None

    @property
    def result(self) -> str:
        if self.name in _NOT_RETRIED:
            return "not retried, and no failure"
        if self.took is None:
            return "not waited out"
        return f"waited out in {self.took:.0f} s, {self.tries} tries of {self.operation}"


class Reporter:
    def __init__(self, sandbox: Sandbox, console: Console) -> None:
        self.races: list[Race] = []
        self._sandbox = sandbox
        self._console = console
        self._open: dict[tuple[str, ...], Race] = {}
        self._calls_read = 0
        self._reported: set[str] = set()

    def events(self, events: list[Record]) -> None:
        """Also reads the model's new calls, and prints both in the order that they happened."""
        with self._sandbox.server.lock:
            calls = self._sandbox.aws.calls[self._calls_read :]
        timeline: list[Call | Record] = [*calls, *filter(_is_shown, events)]
        self._calls_read += len(calls)
        for item in sorted(timeline, key=lambda item: item.at):
            if not isinstance(item, Call):
                self._event(item)
            elif item.caller != native.CALLER:
                self._call(item)

    def notes(self) -> None:
        """The reasons that came with a SUCCESS, from the log: events do not show them."""
        for line in self._sandbox.handler_log():
            said = line.get("outcome") == "Succeeded" and line["message"] != "Succeeded"
            if said and line["request_id"] not in self._reported:
                self._reported.add(line["request_id"])
                self._console.detail(f"{line['logical_id']} says: {line['message']}", "yellow")

    def summary(self) -> None:
        self._console.heading("Races met" if self.races else "No race was met")
        for race in self.races:
            self._console.detail(f"{race.name:<34}{race.result}")

    def _event(self, event: Record) -> None:
        status, kind = event.status, event.resource_type
        line = f"{status:<19} {event.logical_id:<16} {kind}"
        self._console.line(line, _style(event))
        if status.endswith("_FAILED") and kind != STACK:
            self._console.detail(event.reason, "red")

    def _call(self, call: Call) -> None:
        key = (call.action, *(str(call.params.get(name)) for name in _TARGETS))
        race = self._open.get(key)
        if race:
            race.tries += 1
            if call.lag == race.name:
                return
            del self._open[key]
            race.took = call.at - race.began
            self._console.line(f"  race over: {race.name}, {race.result}", "yellow")
        if call.lag:
            race = Race(call.lag, call.operation, call.at)
            self.races.append(race)
            self._console.line(f"  race: {race.name}", "yellow")
            if race.name not in _NOT_RETRIED:
                self._open[key] = race


def _is_shown(event: Record) -> bool:
    if not event.status.endswith("_IN_PROGRESS"):
        return True
    repeated = event.reason == "Resource creation Initiated"
    return _is_prominent(event) and not repeated and "CLEANUP" not in event.status


def _is_prominent(event: Record) -> bool:
    return event.resource_type in {*TYPES, STACK, "AWS::ECS::Service"}


def _style(event: Record) -> str:
    status = event.status
    if status.endswith("_FAILED") or "ROLLBACK" in status:
        return "red"
    if not _is_prominent(event):
        return "dim"
    return "green" if status.endswith("_COMPLETE") else ""
