"""Evaluated properties as a person reads them: what differs, and what only a deploy can tell.

A value is "open" if only the deploy gives it, like the ARN of a role that is still to be made.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cfn_settle.core.arn import Arn, name_in
from cfn_settle_tools.template.values import lone_unknown, same, sources_of

HIDDEN = "(not shown)"
# How a Deferred's unknown part is spelt once it is inside other text.
_PLACEHOLDER = re.compile(r"\$\{[0-9a-f]{16}\}")
# A log driver's options and a container's environment and command often hold credentials.
_SENSITIVE = re.compile(r"\b(Options|Environment|Command)\b(?!\[\d+\]\.Name$)", re.IGNORECASE)


class CannotTell(Exception):
    """A check cannot be made. The message says why."""


class Edit(NamedTuple):
    path: str
    old: str
    new: str


def is_open(value: Any) -> bool:
    """Also true of text, a list or a map with an open part."""
    return bool(sources_of(value) or _PLACEHOLDER.search(str(value)))


def known(value: Any, what: str = "Its name") -> str:
    if is_open(value):
        raise CannotTell(f"{what} is not known until the deploy.")
    return str(value)


def if_known(value: str | None) -> str:
    return value if value and not is_open(value) else ""


def readable(text: str) -> str:
    return _PLACEHOLDER.sub("(known after deploy)", text)


def edits(old: Any, new: Any, path: str = "") -> Iterator[Edit]:
    if same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from edits(old.get(name), new.get(name), f"{path}.{name}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from edits(*pair, f"{path}[{index}]")
    else:
        yield Edit(readable(path), _shown(_redacted(old, path)), _shown(_redacted(new, path)))


def _redacted(value: Any, path: str) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(item, f"{path}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, f"{path}[{index}]") for index, item in enumerate(value)]
    return HIDDEN if value is not None and _SENSITIVE.search(path) else value


def _shown(value: Any) -> str:
    if value is None:
        return "(not set)"
    if lone_unknown(value):
        return f"(from {'; '.join(sorted(sources_of(value)))})"
    if isinstance(value, str) and Arn.parse(value).resource.startswith("task-definition/"):
        return readable(name_in(value))
    plain = isinstance(value, str) and value
    return readable(value if plain else json.dumps(value, ensure_ascii=False))
