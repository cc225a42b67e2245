"""What an update does to one resource, and how the verdicts of several cases combine."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain

from cfn_settle.core.resource import Effect
from cfn_settle_tools.template.cases import Question


class Action(StrEnum):
    """The words of `check --against` and `plan`. Each group has the worst first."""

    # What happens to a resource.
    REFUSED = Effect.REFUSED.value
    REPLACEMENT = Effect.REPLACE.value
    UNKNOWN = Effect.UNKNOWN.value
    REMOVED = "removed"
    ADDED = "added"
    ADOPTED = "adopted"  # Only the account shows that an added resource's target exists.
    IN_PLACE = Effect.IN_PLACE.value
    NO_CHANGE = Effect.NONE.value
    # What happens to the target of a removed one.
    DELETED = "deleted"
    RELEASED = "released"
    RETAINED = "retained"


HARMLESS = {Action.NO_CHANGE, Action.IN_PLACE}
_RANK = list(Action).index


@dataclass(frozen=True)
class Verdict:
    """`because` names the deciding properties. `removal` is set if the resource may be removed,
    and is the worst that may then happen to its target. `possible` holds each effect and
    removal that some deployment may have."""

    effect: Action
    because: tuple[str, ...] = ()
    why: str = ""
    removal: Action | None = None
    possible: frozenset[Action] = frozenset()


# A verdict, and the answers to open questions under which it holds.
CaseVerdict = tuple[Verdict, dict[Question, bool]]


def combine(cases: list[CaseVerdict]) -> Verdict:
    """The effect is known only if all cases agree."""
    verdicts = [verdict for verdict, _ in cases] or [Verdict(Action.NO_CHANGE)]
    effects = {verdict.effect for verdict in verdicts}
    removals = {verdict.removal: verdict.why for verdict in verdicts if verdict.removal}
    effect, reasons = _summary(effects, removals, verdicts, _deciders(cases))
    possible = {effect, *effects, *removals}
    if Action.UNKNOWN in effects:
        possible.add(Action.REPLACEMENT)  # A type's plan is unknown where it may replace.
    because = _deciding_properties(verdicts, agree=len(effects) == 1)
    worst = min(removals, key=_RANK, default=None)
    return Verdict(effect, because, " ".join(reasons), worst, frozenset(possible))


def incomplete(verdict: Verdict) -> Verdict:
    """A case that was not tried may have any effect."""
    possible = verdict.possible | {Action.UNKNOWN, Action.REPLACEMENT, Action.REFUSED}
    if verdict.effect is Action.UNKNOWN:
        return replace(verdict, possible=possible)
    why = (
        f"Not all of its conditions' combinations were tried. Those tried: {verdict.effect}. "
        "Give --old-parameters to narrow them."
    )
    return replace(verdict, effect=Action.UNKNOWN, why=why, possible=possible)


def _summary(
    effects: set[Action], removals: dict[Action, str], verdicts: list[Verdict], deciders: list[str]
) -> tuple[Action, list[str]]:
    reasons = [*dict.fromkeys(verdict.why for verdict in verdicts if verdict.why)]
    depends = f"Depends on {'; '.join(deciders)}."
    if effects == HARMLESS:
        return Action.IN_PLACE, ["Or no change.", depends]
    if len(effects) > 1:
        either = [] if Action.UNKNOWN in effects else [_either(effects)]
        return Action.UNKNOWN, [*either, depends, *reasons]
    if len(removals) > 1:
        return Action.REMOVED, [_either(removals), depends, removals[min(removals, key=_RANK)]]
    return verdicts[0].effect, reasons


def _either(actions: Iterable[Action]) -> str:
    return f"{' or '.join(sorted(actions, key=_RANK))}.".capitalize()


def _deciding_properties(verdicts: list[Verdict], agree: bool) -> tuple[str, ...]:
    """Those of the serious cases. If all cases agree, only those that decide in each, if any."""
    serious = [verdict.because for verdict in verdicts if verdict.effect not in HARMLESS]
    names = dict.fromkeys(chain(*(serious or [verdict.because for verdict in verdicts])))
    in_each = [name for name in names if all(name in each for each in serious)]
    return tuple(in_each if agree and in_each else names)


def _deciders(cases: list[CaseVerdict]) -> list[str]:
    """The open values of the questions whose answer makes a difference, or else of them all."""
    outcomes: dict[Question, dict[bool, set[Action]]] = defaultdict(lambda: defaultdict(set))
    for verdict, answers in cases:
        for question, answer in answers.items():
            outcomes[question][answer].add(verdict.removal or verdict.effect)
    deciding = [
        q for q, given in outcomes.items() if len(given) == 2 and given[True] != given[False]
    ]
    return sorted({source for question in deciding or outcomes for source in question.sources})
