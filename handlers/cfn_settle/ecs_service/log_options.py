"""A log driver's option values, such as a splunk-token, which are never shown or logged."""

import re
from collections.abc import Collection
from typing import Any

KEY = "options"
MASK = "****"
# The members of ECS's answers that hold free text.
_TEXTS = {"message", "reason", "rolloutStateReason", "statusReason", "stoppedReason"}


def masked(value: Any, key: str = "") -> Any:
    """Settings, with the name of each option and not its value."""
    if key == KEY:
        return dict.fromkeys(value, MASK) if isinstance(value, dict) else MASK
    if isinstance(value, dict):
        return {name: masked(item, name) for name, item in value.items()}
    return [masked(item) for item in value] if isinstance(value, list) else value


def values_in(value: Any) -> set[str]:
    """The option values anywhere in settings, properties or one of ECS's answers."""
    if isinstance(value, list):
        return {found for item in value for found in values_in(item)}
    if not isinstance(value, dict):
        return set()
    options = value.get(KEY, value.get(KEY.capitalize()))
    own = options.values() if isinstance(options, dict) else ()
    return {*map(str, own), *values_in([*value.values()])} - {""}


def concealed(text: str, values: Collection[str]) -> str:
    """AWS's text without these values. One such as `us-east-1` may stay inside an ARN."""
    if not values:
        return text
    words = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{words})(?!\w)|(arn:[\w:/.-]+)", lambda m: m[1] or MASK, text)


def concealed_in(answer: Any, values: Collection[str], key: str = "") -> Any:
    """One of ECS's answers, without these values in any event or reason that is about logging."""
    if not values:
        return answer
    if isinstance(answer, dict):
        return {name: concealed_in(item, values, name) for name, item in answer.items()}
    if isinstance(answer, list):
        return [concealed_in(item, values) for item in answer]
    about_logging = key in _TEXTS and re.search(r"\b(aws)?log", str(answer), re.IGNORECASE)
    return concealed(answer, values) if about_logging else answer
