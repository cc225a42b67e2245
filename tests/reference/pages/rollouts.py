"""The rows that judge a rollout, and what each service event and stopped task means."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from cfn_settle.core.decision import Row
from cfn_settle.ecs_common.stops import STOPS, Message
from cfn_settle.ecs_service.rollout import early_failure, judge, unfinished
from cfn_settle.ecs_service.rollout.events import EVENTS
from tests.reference import Table


def tables() -> Iterator[Table]:
    yield Table("rollouts", "deployment", ("Our deployment", "Verdict"), _rows(judge.ROWS))
    yield Table("rollouts", "early-failure", ("When", "Verdict"), _rows(early_failure.ROWS))
    yield Table("rollouts", "unfinished", ("When", "Verdict"), _rows(unfinished.ROWS))
    heading = ("A service event says", "Kind", "Advice")
    yield Table("rollouts", "events", heading, [*_messages(EVENTS)])
    heading = ("A stopped task says", "Kind", "Advice")
    yield Table("rollouts", "stops", heading, [*_messages(STOPS)])


def _rows(rows: Iterable[Row[Any, Any]]) -> list[Sequence[str]]:
    return [(row.name, row.verdict.value) for row in rows]


def _messages(table: Sequence[Message]) -> Iterator[Sequence[str]]:
    """Neighbours of the same kind and advice share a row."""
    for (kind, advice), rows in groupby(table, attrgetter("kind", "advice")):
        yield ", ".join(f"`{row.says}`" for row in rows), kind.value, advice
