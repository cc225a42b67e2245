"""The two decisions of Custom::EcsTask."""

from collections.abc import Iterator, Sequence
from typing import Any

from cfn_settle.core.decision import Row
from cfn_settle.ecs_task.outcome import OUTCOMES
from cfn_settle.ecs_task.planning import WHETHER_TO_RUN
from tests.reference import Table


def tables() -> Iterator[Table]:
    yield Table("ecs-task", "whether-to-run", ("Case", "It", "Why"), _rows(WHETHER_TO_RUN))
    yield Table("ecs-task", "outcomes", ("Case", "Verdict", "The reason says"), _rows(OUTCOMES))


def _rows(rows: Sequence[Row[Any, Any]]) -> list[Sequence[str]]:
    return [(f"`{row.name}`", row.verdict.value, row.worded(lambda _: "…")) for row in rows]
