"""What an update and a Delete of Custom::EcsService do, from the rows that decide it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cfn_settle.core.decision import Row
from cfn_settle.ecs_service.deleting import DELETE
from cfn_settle.ecs_service.planning import UPDATE
from tests.reference import Table


def tables() -> Iterator[Table]:
    yield Table("ecs-service", "updates", ("When", "The update", "It says"), [*_rows(UPDATE)])
    yield Table("ecs-service", "deletes", ("When", "The service", "It says"), [*_rows(DELETE)])


def _rows(rows: Iterable[Row[Any, Any]]) -> Iterator[Sequence[str]]:
    for row in rows:
        yield row.when, row.verdict.value, row.worded(lambda _: "…")
