"""What each service event and each stopped task means for a rollout."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from cfn_settle.core import clock
from cfn_settle.ecs_service.rollout import messages
from tests.reference import Table


def tables() -> Iterator[Table]:
    heading = ("A service event says", "Verdict", "Advice")
    yield Table("rollouts", "events", heading, [*_messages(messages.EVENTS)])
    heading = ("A stopped task says", "Verdict", "Advice")
    yield Table("rollouts", "stops", heading, [*_messages(messages.STOPS)])


def _messages(table: Sequence[messages.Message]) -> Iterator[Sequence[str]]:
    """Neighbours with the same verdict and advice share a row."""
    for (kind, advice, budget), rows in groupby(table, attrgetter("kind", "advice", "budget")):
        verdict = f"lag, {clock.spell(budget)}" if budget else kind.value
        yield ", ".join(f"`{row.says}`" for row in rows), verdict, advice
