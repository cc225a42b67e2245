"""A plan, and whether it lets a deploy go ahead."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from cfn_settle.core.errors import AwsError
from cfn_settle.ecs_service.drift import Drift
from cfn_settle_tools.template.verdict import Action

# What stops a deploy, by the name that --allow takes. As in `check`, the codes are bits.
EXIT_CODES = {"failure": 2, "replace": 4, "delete": 8}
_STOPPING = {Action.REFUSED: "failure", Action.REPLACEMENT: "replace", Action.DELETED: "delete"}


class Outcome(NamedTuple):
    """`restarts` is None where there are no tasks, or it is not known. `possible` holds what an
    unknown action may turn out to be."""

    action: Action
    reason: str = ""
    restarts: bool | None = None
    overwritten: tuple[Drift, ...] = ()
    possible: frozenset[Action] = frozenset()


class Edit(NamedTuple):
    path: str
    old: str
    new: str


class ResourcePlan(NamedTuple):
    """`name` is the logical id, after those of the nested stacks that it is in."""

    name: str
    type: str
    physical_id: str
    outcome: Outcome
    edits: tuple[Edit, ...] = ()


class Finding(NamedTuple):
    """`subject` is the name of a resource, or empty for the whole stack."""

    subject: str
    text: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}" if self.subject else self.text


class CannotTell(Exception):
    """A check cannot be made. The message says why."""


@dataclass
class StackPlan:
    """`not_judged` says how each resource of another type changes, by its name."""

    stack_name: str
    account: str
    region: str
    exists: bool
    resources: list[ResourcePlan] = field(default_factory=list)
    not_judged: dict[str, str] = field(default_factory=dict)
    failures: list[Finding] = field(default_factory=list)
    not_checked: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def fail(self, subject: str, text: str, fix: str = "") -> None:
        if (finding := Finding(subject, text, fix)) not in self.failures:
            self.failures.append(finding)

    @contextmanager
    def checking(self, subject: str, what: str) -> Iterator[None]:
        """A check that cannot be made is no failure."""
        try:
            yield
        except (AwsError, CannotTell) as error:
            why = error.cause if isinstance(error, AwsError) and error.denied else error
            if (finding := Finding(subject, f"{what}. {why}")) not in self.not_checked:
                self.not_checked.append(finding)

    def stopped_by(self, allowed: list[str]) -> list[str]:
        actions = {Action.REFUSED} if self.failures else set()
        for each in self.resources:
            actions |= {each.outcome.action, *each.outcome.possible - {Action.REFUSED}}
        return [
            kind for action, kind in _STOPPING.items() if action in actions and kind not in allowed
        ]
