"""A plan, and whether it lets a deploy go ahead."""

from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from cfn_settle.core.errors import AwsError, Failure
from cfn_settle.ecs_service.drift import Drift
from cfn_settle_tools.plan.values import CannotTell, Edit
from cfn_settle_tools.template.verdict import Action, Verdict

# What stops a deploy, by the name that --allow takes. As in `check`, the codes are bits.
EXIT_CODES = {"failure": 2, "replace": 4, "delete": 8}


class Outcome(NamedTuple):
    """`restarts` is None where there are no tasks, or it is not known."""

    action: Action
    reason: str = ""
    restarts: bool | None = None
    overwritten: tuple[Drift, ...] = ()

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """What the templates alone say."""
        removal = verdict.removal if verdict.effect is Action.REMOVED else None
        return cls(removal or verdict.effect, verdict.why)


class ResourcePlan(NamedTuple):
    """`name` is the logical id, after those of the nested stacks that it is in. `possible` holds
    what an unknown action may turn out to be."""

    name: str
    type: str
    physical_id: str
    outcome: Outcome
    possible: Set[Action]
    edits: tuple[Edit, ...] = ()


class Finding(NamedTuple):
    """`subject` is the name of a resource, or empty for the whole stack."""

    subject: str
    text: str
    fix: str = ""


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

    def skip(self, subject: str, what: str, why: object) -> None:
        if (finding := Finding(subject, f"{what}. {why}")) not in self.not_checked:
            self.not_checked.append(finding)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def checking(self, subject: str, what: str) -> Iterator[None]:
        """Records how a check ends early. One that cannot be made is no failure."""
        try:
            yield
        except AwsError as error:
            self.skip(subject, what, error.cause if error.denied else error)
        except CannotTell as error:
            self.skip(subject, what, error)
        except Failure as failure:
            self.fail(subject, str(failure))

    def stopped_by(self, allowed: list[str]) -> list[str]:
        certain = {each.outcome.action for each in self.resources}
        unknown = (each for each in self.resources if each.outcome.action is Action.UNKNOWN)
        possible = certain.union(*(each.possible for each in unknown))
        found = {
            "failure": self.failures or Action.REFUSED in certain,
            "replace": Action.REPLACEMENT in possible,
            "delete": Action.DELETED in possible,
        }
        return [kind for kind in EXIT_CODES if found[kind] and kind not in allowed]
