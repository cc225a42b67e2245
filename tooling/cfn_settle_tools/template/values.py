"""Values that only a deployment gives, in a form that can still be compared."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

from cfn_settle.core.schema import Unresolved


@dataclass(frozen=True)
class Unknown:
    """Two unknowns with one key have the same value. With different keys they still may, unless
    `identifies` shows them to be the ids of different resources."""

    key: str
    # What a report says that it depends on, such as "parameter Stage".
    sources: frozenset[str]
    is_text: bool = False
    may_be_blank: bool = False
    may_be_no_value: bool = False
    # For a physical id or an ARN: the resource's type, and a key for that one resource.
    identifies: tuple[str, str] | None = None
    # For the id of a replacement: the id that it replaces, if that is known.
    replaces: str | None = None

    def __str__(self) -> str:
        return f"${{{hashlib.sha256(self.key.encode()).hexdigest()[:16]}}}"


class Deferred(Unresolved):
    """Known text and unknowns in a row, so that a Sub equals the Join that means the same."""

    parts: tuple[str | Unknown, ...]

    def __new__(cls, *parts: str | Unknown) -> Self:
        deferred = super().__new__(cls, "".join(map(str, parts)))
        deferred.parts = parts
        return deferred


def concatenate(pieces: Sequence[str]) -> str:
    if not any(isinstance(piece, Deferred) for piece in pieces):
        return "".join(pieces)
    return Deferred(*chain.from_iterable(map(_parts, pieces)))


def unknown(key: str, source: str = "", *, is_text: bool = False) -> Deferred:
    """`source` is what a report calls it, if that is not the key."""
    return Deferred(Unknown(key, frozenset({source or key}), is_text))


def derived(
    function: str, arguments: Any, *, is_text: bool = False, may_be_no_value: bool = False
) -> Deferred:
    """A function's result stays the same for as long as its arguments do."""
    key = json.dumps([function, arguments], sort_keys=True)
    sources = sources_of(arguments) or frozenset({function})
    return Deferred(Unknown(key, sources, is_text, may_be_no_value=may_be_no_value))


def either(condition: Deferred, then: Any, otherwise: Any) -> Any:
    """The result of an Fn::If whose condition is open."""
    if then == otherwise:
        return then
    optional = _may_be_no_value(then) or _may_be_no_value(otherwise)
    return derived("Fn::If", [condition, then, otherwise], may_be_no_value=optional)


def lone_unknown(value: Any) -> Unknown | None:
    """The unknown, if the value is one and nothing else."""
    match value:
        case Deferred(parts=[Unknown() as only]):
            return only
    return None


def sources_of(value: Any) -> frozenset[str]:
    """What the unknowns in a value depend on. Empty if all of the value is known."""
    match value:
        case Unknown():
            return value.sources
        case Deferred():
            return sources_of([part for part in value.parts if isinstance(part, Unknown)])
        case dict():
            return sources_of(list(value.values()))
        case list():
            return frozenset().union(*map(sources_of, value))
    return frozenset()


def same(old: Any, new: Any) -> bool | None:
    """None if that depends on an unknown. A missing value is given as None."""
    match old, new:
        case _ if old == new:
            return True
        case dict(), dict():
            return _all_same({same(old.get(key), new.get(key)) for key in old | new})
        case list(), list() if len(old) == len(new):
            return _all_same(set(map(same, old, new)))
        case list(), list():
            shorter, longer = sorted((old, new), key=len)
            certain = [item for item in longer if not _may_be_no_value(item)]
            return False if len(certain) > len(shorter) else None
        case (Deferred() as given, None) | (None, Deferred() as given):
            # A blank reads as missing, but known text and a resource's id are never blank.
            return False if any(isinstance(p, str) or p.identifies for p in given.parts) else None
        case (Deferred(), str()) | (str(), Deferred()):
            return False if _distinct(_parts(old), _parts(new)) else None
        case (Deferred(), _) | (_, Deferred()):
            return None
    return False


def _all_same(answers: set[bool | None]) -> bool | None:
    if False in answers:
        return False
    return None if None in answers else True


def _may_be_no_value(value: Any) -> bool:
    only = lone_unknown(value)
    return only.may_be_no_value if only else value is None


def _parts(text: str) -> list[str | Unknown]:
    """Known text is kept by the character, so that common ends are easy to strip."""
    return [*getattr(text, "parts", text)]


def _distinct(left: list[str | Unknown], right: list[str | Unknown]) -> bool:
    """Whether two texts differ, whatever their unknowns come to."""
    for end in (0, -1):  # Strip the common beginning, then the common ending.
        while left and right and left[end] == right[end]:
            del left[end], right[end]
    match left, right:
        case [Unknown(identifies=(kind, one))], [Unknown(identifies=(other_kind, other))]:
            return kind == other_kind and one != other
        case _, [Unknown(replaces=str(old_id))] if left == [*old_id]:
            return True  # A replacement has another id.
        case [*_, str()], [*_, str()]:
            # Different endings prove it. Different beginnings do not: one may be the other's ARN.
            return True
        case ([], rest) | (rest, []):
            # One is longer than the other, unless all the rest is unknowns that may be blank.
            return any(isinstance(part, str) for part in rest)
    return False
