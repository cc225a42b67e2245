"""What an update does to one resource, and how the verdicts of several cases combine."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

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
    verdict = _summary(cases)
    removals = {each.removal: each.why for each, _ in cases if each.removal}
    worst = min(removals, key=_RANK, default=None)
    if worst and verdict.effect == Action.REMOVED and len(removals) > 1:
        either = " or ".join(sorted(removals, key=_RANK)).capitalize()
        why = f"{either}. Depends on {'; '.join(_deciders(cases))}. {removals[worst]}"
        verdict = replace(verdict, why=why)
    possible = {verdict.effect, *removals, *(each.effect for each, _ in cases)}
    if any(each.effect == Action.UNKNOWN for each, _ in cases):
        possible.add(Action.REPLACEMENT)  # A type's plan is unknown where it may replace.
    return replace(verdict, removal=worst, possible=frozenset(possible))


def incomplete(verdict: Verdict) -> Verdict:
    """A case that was not tried may have any effect."""
    possible = verdict.possible | {Action.UNKNOWN, Action.REPLACEMENT, Action.REFUSED}
    tried = f"Not all of its conditions' combinations were tried. Those tried: {verdict.effect}."
    why = f"{tried} Give --old-parameters to narrow them."
    why = verdict.why if verdict.effect is Action.UNKNOWN else why
    return replace(verdict, effect=Action.UNKNOWN, why=why, possible=possible)


def _summary(cases: list[CaseVerdict]) -> Verdict:
    verdicts = [verdict for verdict, _ in cases] or [Verdict(Action.NO_CHANGE)]
    effects = sorted({verdict.effect for verdict in verdicts}, key=_RANK)
    serious = [verdict for verdict in verdicts if verdict.effect not in HARMLESS]
    because = _each_once(name for verdict in serious or verdicts for name in verdict.because)
    reasons = _each_once(verdict.why for verdict in verdicts if verdict.why)
    if len(effects) == 1:
        certain = tuple(name for name in because if all(name in v.because for v in serious))
        return Verdict(effects[0], certain or because, " ".join(reasons))
    depends = f"Depends on {'; '.join(_deciders(cases))}."
    if not serious:
        return Verdict(Action.IN_PLACE, because, f"Or no change. {depends}")
    either = (
        f"{' or '.join(effect for effect in effects if effect != Action.UNKNOWN)}.".capitalize()
    )
    stated = depends if Action.UNKNOWN in effects else f"{either} {depends}"
    return Verdict(Action.UNKNOWN, because, " ".join((stated, *reasons)))


def _deciders(cases: list[CaseVerdict]) -> list[str]:
    """The open values on which the verdict depends."""
    effects: dict[Question, dict[bool, set[str]]] = {}
    for verdict, answers in cases:
        effect = verdict.removal or verdict.effect
        for question, answer in answers.items():
            effects.setdefault(question, {}).setdefault(answer, set()).add(effect)
    deciding = [
        q for q, sides in effects.items() if len(sides) == 2 and sides[True] != sides[False]
    ]
    return sorted({source for question in deciding or effects for source in question.sources})


def _each_once(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))
