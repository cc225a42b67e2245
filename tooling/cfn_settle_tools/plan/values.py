"""Evaluated properties as a person reads them: what differs, and what only a deploy can tell."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cfn_settle.core.arn import Arn, name_in
from cfn_settle_tools.plan.result import CannotTell, Edit
from cfn_settle_tools.template.values import Deferred, Unknown, same, sources_of

# How a Deferred's unknown part is spelt once it is inside other text.
_PLACEHOLDER = re.compile(r"\$\{[0-9a-f]{16}\}")


def is_open(value: Any) -> bool:
    return bool(sources_of(value) or _PLACEHOLDER.search(str(value)))


def known(value: Any) -> str:
    if is_open(value):
        raise CannotTell("Its name is not known until the deploy.")
    return str(value)


def readable(text: str) -> str:
    return _PLACEHOLDER.sub("(known after deploy)", text)


def hidden(parameter: str) -> Deferred:
    """Stands in for a new NoEcho value, so that it reaches no report."""
    source = f"NoEcho parameter {parameter}"
    return Deferred(Unknown(f"new value of {source}", frozenset({source})))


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
        yield Edit(readable(path), _shown(old), _shown(new))


def _shown(value: Any) -> str:
    if value is None:
        return "(not set)"
    if isinstance(value, Deferred) and value.only:
        return f"(from {'; '.join(sorted(sources_of(value)))})"
    if isinstance(value, str) and Arn.parse(value).resource.startswith("task-definition/"):
        return readable(name_in(value))
    plain = isinstance(value, str) and value
    return readable(value if plain else json.dumps(value, ensure_ascii=False))
