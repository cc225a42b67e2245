"""A decision as ordered rows. The reasons, the commands and the docs' tables all come from them."""

from collections.abc import Callable, Iterable
from string import Formatter
from typing import Generic, NamedTuple, TypeVar

F = TypeVar("F")
V = TypeVar("V")


class Row(NamedTuple, Generic[F, V]):
    """`sentence` may name attributes of the facts, as in `{cluster}`. `when` is for the docs."""

    name: str
    condition: Callable[[F], object]
    verdict: V
    sentence: str
    when: str = ""

    def worded(self, value_of: Callable[[str], object]) -> str:
        names = (name for _, name, _, _ in Formatter().parse(self.sentence) if name)
        return self.sentence.format_map({name: value_of(name) for name in names})


class Decision(NamedTuple, Generic[V]):
    name: str
    verdict: V
    sentence: str


def always(_: object) -> bool:
    return True


def first(rows: Iterable[Row[F, V]], facts: F) -> Row[F, V]:
    """The first row whose condition holds. The last row's must be `always`."""
    return next(row for row in rows if row.condition(facts))


def decide(rows: Iterable[Row[F, V]], facts: F) -> Decision[V]:
    row = first(rows, facts)
    return Decision(row.name, row.verdict, row.worded(lambda name: getattr(facts, name)))
