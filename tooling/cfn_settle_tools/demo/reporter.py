"""Prints stack events as they happen, and between them the races that the handlers meet."""

import time
from dataclasses import dataclass

from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.stacks import STACK
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.demo import console
from cfn_settle_tools.local_aws.base import Call
from cfn_settle_tools.sandbox import Sandbox, native

# The handler does not retry this refusal, so no later call ends the race.
_NOT_RETRIED = "RAM refuses the leave"
# Resources are made in parallel. These parameters tell one resource's calls from another's.
_TARGETS = ("serviceName", "services", "InstanceId", "resourceShareArns")
_PROMINENT = {*TYPES, STACK, "AWS::ECS::Service"}


@dataclass
class Race:
    name: str
    began: float
    tries: int = 1
    result: str = "not waited out"


class Reporter:
    """Events from before `shown_until` are not printed."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.races: list[Race] = []
        self.shown_until = 0.0
        self._sandbox = sandbox
        self._began = time.time()
        self._open: dict[tuple[str, ...], Race] = {}
        self._calls_read = 0
        self._reported: set[str] = set()

    def line(self, text: str, style: str = "") -> None:
        console.timed(time.time() - self._began, text, style)

    def events(self, events: list[Record]) -> None:
        """Also reads the model's new calls, and prints both in the order that they happened."""
        with self._sandbox.server.lock:
            calls = self._sandbox.aws.calls[self._calls_read :]
        self._calls_read += len(calls)
        timeline: list[Call | Record] = [*calls, *events]
        for item in sorted(timeline, key=lambda item: item.at):
            if isinstance(item, Record):
                self._event(item)
            elif item.caller != native.CALLER:
                self._call(item)

    def notes(self) -> None:
        """The reasons that came with a SUCCESS, from the log: events do not show them."""
        for line in self._sandbox.handler_log():
            said = line.get("outcome") == "Succeeded" and line["message"] != "Succeeded"
            if said and line["request_id"] not in self._reported:
                self._reported.add(line["request_id"])
                console.detail(f"{line['logical_id']} says: {line['message']}", "yellow")

    def summary(self) -> None:
        console.heading("Races met" if self.races else "No race was met")
        for race in self.races:
            console.detail(f"{race.name:<34}{race.result}")

    def _event(self, event: Record) -> None:
        status, kind = event.status, event.resource_type
        if event.at > self.shown_until and _is_shown(event):
            self.line(f"{status:<19} {event.logical_id:<16} {kind}", _style(event))
            if status.endswith("_FAILED") and kind != STACK:
                console.detail(event.reason, "red")

    def _call(self, call: Call) -> None:
        """A race lasts until the same call is made without meeting it."""
        key = (call.action, *(str(call.params.get(name)) for name in _TARGETS))
        if race := self._open.get(key):
            race.tries += 1
            if call.lag == race.name:
                return
            del self._open[key]
            took = call.at - race.began
            race.result = f"waited out in {took:.0f} s, {race.tries} tries of {call.operation}"
            self.line(f"  race over: {race.name}, {race.result}", "yellow")
        if call.lag:
            self.races.append(race := Race(call.lag, call.at))
            self.line(f"  race: {race.name}", "yellow")
            if race.name == _NOT_RETRIED:
                race.result = "not retried, and no failure"
            else:
                self._open[key] = race


def _is_shown(event: Record) -> bool:
    repeated = event.reason == "Resource creation Initiated" or "CLEANUP" in event.status
    return "IN_PROGRESS" not in event.status or (event.resource_type in _PROMINENT and not repeated)


def _style(event: Record) -> str:
    if event.status.endswith("_FAILED") or "ROLLBACK" in event.status:
        return "red"
    if event.resource_type not in _PROMINENT:
        return "dim"
    return "green" if event.status.endswith("_COMPLETE") else ""
