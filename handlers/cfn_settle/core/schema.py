"""Property types. CloudFormation sends every scalar as a string; the declared type converts it."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NamedTuple

from cfn_settle.core.request import Json

Path = tuple[str | int, ...]


class Problem(NamedTuple):
    path: Path
    text: str

    def __str__(self) -> str:
        where = "".join(f"[{p}]" if isinstance(p, int) else f".{p[:80]}" for p in self.path)
        return f"{where.removeprefix('.') or 'Properties'} {self.text}"


class Unresolved(str):
    """Stands, in a template that is being checked, for a value that only deployment gives."""

    __slots__ = ()


class Type(ABC):
    def parse(self, value: object, path: Path, problems: list[Problem]) -> Any:
        """The converted value. None if it is blank, or if it is wrong and `problems` says why."""
        if isinstance(value, Unresolved):
            return value
        if _blank(value):
            return None
        parsed = self.convert(value, path, problems)
        if parsed is None:
            problems.append(Problem(path, f"must be {self.expects}, not {self._shown(value)}."))
        return parsed

    def _shown(self, value: object) -> str:
        """Text in place of a map or a list is not quoted: it may be JSON that holds a token."""
        if isinstance(value, dict | list):
            return "a map" if isinstance(value, dict) else "a list"
        if isinstance(value, str) and not isinstance(self, Scalar):
            return "a string"
        text = json.dumps(value, ensure_ascii=False, default=str)
        return text if len(text) <= 200 else f"{text[:200]}…"

    @property
    @abstractmethod
    def expects(self) -> str: ...

    @abstractmethod
    def convert(self, value: object, path: Path, problems: list[Problem]) -> Any: ...


class Scalar(Type):
    def convert(self, value: object, path: Path, problems: list[Problem]) -> Any:
        text = _as_text(value)
        return None if text is None else self.read(text.strip())

    @abstractmethod
    def read(self, text: str) -> Any: ...


@dataclass(frozen=True)
class Text(Scalar):
    pattern: str = ".*"
    described: str = "a string"

    @property
    def expects(self) -> str:
        return self.described

    def read(self, text: str) -> str | None:
        return text if re.fullmatch(self.pattern, text, re.DOTALL | re.ASCII) else None


@dataclass(frozen=True)
class Choice(Scalar):
    values: tuple[str, ...]

    @property
    def expects(self) -> str:
        return f"one of {', '.join(self.values)}"

    def read(self, text: str) -> str | None:
        return next((value for value in self.values if value.lower() == text.lower()), None)


@dataclass(frozen=True)
class Integer(Scalar):
    least: int = 0
    most: int = 2**31 - 1

    @property
    def expects(self) -> str:
        if self.most == Integer.most:
            return f"a whole number, {self.least} or more"
        return f"a whole number from {self.least} to {self.most}"

    def read(self, text: str) -> int | None:
        match = re.fullmatch(r"([+-]?[0-9]{1,12})(\.0+)?", text)
        return int(match[1]) if match and self.least <= int(match[1]) <= self.most else None


class Number(Scalar):
    expects = "a number"

    def read(self, text: str) -> float | None:
        return float(text) if re.fullmatch(r"[+-]?[0-9]{1,12}(\.[0-9]+)?", text) else None


class Boolean(Scalar):
    expects = "true or false"

    def read(self, text: str) -> bool | None:
        return {"true": True, "false": False}.get(text.lower())


class StringMap(Type):
    """Free-form: keys and values stay as written."""

    expects = "a map of strings"

    def convert(self, value: object, path: Path, problems: list[Problem]) -> Any:
        if not isinstance(value, dict):
            return None
        converted = {key: _as_text(item) for key, item in value.items()}
        return None if None in converted.values() else converted


class Document(Type):
    """Free-form JSON, as an object or as text."""

    expects = "a JSON object"

    def convert(self, value: object, path: Path, problems: list[Problem]) -> Any:
        if isinstance(value, str):
            try:
                value = json.loads(value)
            except (ValueError, RecursionError):
                return None
        return value if isinstance(value, dict) else None


@dataclass(frozen=True)
class ListOf(Type):
    item: Type
    expects = "a list"

    def convert(self, value: object, path: Path, problems: list[Problem]) -> Any:
        if not isinstance(value, list):
            return None
        # A CommaDelimitedList parameter that is left blank arrives as [""].
        items = (self.item.parse(item, (*path, i), problems) for i, item in enumerate(value))
        return [item for item in items if item is not None]


@dataclass(frozen=True)
class Property:
    type: Type
    doc: str = ""
    required: bool = False
    default: Any = None
    replaces: bool = False


@dataclass(frozen=True)
class Struct(Type):
    members: Mapping[str, Property]
    expects = "a map of properties"

    def convert(self, value: object, path: Path, problems: list[Problem]) -> Json | None:
        if not isinstance(value, dict):
            return None
        for number, name in enumerate(name for name in value if name not in self.members):
            # Looking for near names is slow, and only the first few are ever read.
            hint = suggestion(name, self.members) if number < 10 else ""
            problems.append(Problem((*path, name), f"is not a known property.{hint}"))
        parsed = {}
        for name, member in self.members.items():
            given = value.get(name)
            if member.required and _blank(given):
                problems.append(Problem((*path, name), "is required."))
            item = member.default
            if not _blank(given):
                item = member.type.parse(given, (*path, name), problems)
            if item is not None:
                parsed[name] = item
        return parsed


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name[:80].lower(), by_lower, n=1)
    return f" Did you mean {by_lower[nearest[0]]}?" if nearest else ""


def _blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _as_text(value: object) -> str | None:
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    if isinstance(value, str) and not re.search("[\ud800-\udfff]", value):
        return value
    return None
