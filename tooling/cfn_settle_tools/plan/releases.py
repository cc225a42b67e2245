"""Which release first took each type, property and choice of value.

`python -m tests.live.releases` keeps releases.json up to date from the handlers' schemas.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cfn_settle.core.request import Json

RECORD = Path(__file__).with_name("releases.json")


def too_new(installed: str, type_name: str, properties: Json) -> dict[str, str]:
    """What a resource uses and the installed version lacks, each with the version that has it."""
    used = {feature.lower() for feature in (type_name, *_features(properties))}
    return {
        feature: version
        for version, added in json.loads(RECORD.read_text("utf-8")).items()
        if _numbers(version) > _numbers(installed)
        for feature in added.get(type_name, [])
        if feature.lower() in used
    }


def _features(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield (inner := f"{path}.{name}".lstrip("."))
            yield from _features(member, inner)
    elif isinstance(value, list):
        yield from (feature for item in value for feature in _features(item, path))
    else:
        yield f"{path}: {value}"


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
