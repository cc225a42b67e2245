"""The core's two decisions."""

from collections.abc import Iterator, Sequence
from typing import Any

from cfn_settle.core.decision import Row
from cfn_settle.core.stack.currency import IS_CURRENT
from cfn_settle.core.stack.deletion import MAY_DELETE
from tests.reference import Table

_PLACEHOLDERS = {
    "resource": "*resource*",
    "sibling": "*name*",
    "other_stack": "*name*",
    "former_user": "*name*",
    "denied": "*what IAM said*",
    "released": "*the type's reason, such as that the target was adopted*",
}


def tables() -> Iterator[Table]:
    yield Table("lifecycle", "currency", ("Row", "Because", "Verdict"), _lines(IS_CURRENT))
    yield Table("lifecycle", "deletion", ("Row", "Because", "Verdict"), _lines(MAY_DELETE))


def _lines(rows: Sequence[Row[Any, Any]]) -> list[Sequence[str]]:
    return [(f"`{row.name}`", row.worded(_PLACEHOLDERS.get), row.verdict.value) for row in rows]
