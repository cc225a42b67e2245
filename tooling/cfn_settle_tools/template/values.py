"""Values that only a deployment gives, in a form that can still be compared."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

from cfn_settle.core.schema import Unresolved


@dataclass(frozen=True)
class Unknown:
    """Two unknowns with one key have the same value. With different keys they still may, unless
    `identifies` shows them to be the ids of different resources."""

    key: str
    sources: frozenset[str]
    is_text: bool = False
    may_be_blank: bool = False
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

    @property
    def only(self) -> Unknown | None:
        first, *rest = self.parts
        return first if isinstance(first, Unknown) and not rest else None

    @property
    def is_text(self) -> bool:
        return self.only is None or self.only.is_text


def concatenate(pieces: Sequence[str]) -> str:
    if not any(isinstance(piece, Deferred) for piece in pieces):
        return "".join(pieces)
    # Known text is kept by the character, so that common ends are easy to strip.
    return Deferred(*chain.from_iterable(getattr(piece, "parts", piece) for piece in pieces))


def derived(function: str, arguments: Any, *, is_text: bool = False) -> Deferred:
    """A function's result stays the same for as long as its arguments do."""
    key = json.dumps([function, arguments], sort_keys=True)
    return Deferred(Unknown(key, sources_of(arguments) or frozenset({function}), is_text))


def unknowns_in(value: Any) -> Iterator[Unknown]:
    if isinstance(value, Deferred):
        yield from (part for part in value.parts if isinstance(part, Unknown))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from unknowns_in(item)


def sources_of(value: Any) -> frozenset[str]:
    return frozenset(source for unknown in unknowns_in(value) for source in unknown.sources)


def same(old: Any, new: Any) -> bool | None:
    """None if that depends on an unknown. A missing value is given as None."""
    if old == new:
        return True
    if isinstance(old, Deferred) or isinstance(new, Deferred):
        return False if _distinct(old, new) else None
    if isinstance(old, dict) and isinstance(new, dict):
        answers = {same(old.get(key), new.get(key)) for key in old | new}
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        answers = set(map(same, old, new))
    else:
        return False
    return False if False in answers else None if None in answers else True


def _distinct(old: Any, new: Any) -> bool:
    if not (isinstance(old, str) and isinstance(new, str)):
        # A blank reads as missing, but a resource's id is never blank.
        parts = (old if isinstance(old, Deferred) else new).parts
        return None in (old, new) and any(isinstance(p, str) or p.identifies for p in parts)
    left, right = ([*(text.parts if isinstance(text, Deferred) else text)] for text in (old, new))
    for end in (0, -1):
        while left and right and left[end] == right[end]:
            del left[end], right[end]
    match left, right:
        case [Unknown(identifies=(kind, one))], [Unknown(identifies=(other_kind, other))]:
            return kind == other_kind and one != other
        case _, [Unknown(replaces=str(old_id))] if left == [*old_id]:
            return True
        case [*_, str()], [*_, str()]:
            # Different endings prove it. Different beginnings do not: one may be the other's ARN.
            return True
    return not (left and right) and any(isinstance(part, str) for part in left + right)
