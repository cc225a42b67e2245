"""A log driver's option values, such as a splunk-token, which are never shown or logged."""

from typing import Any

KEY = "options"
MASK = "****"


def masked(value: Any) -> Any:
    """Settings or properties, with the name of each option and not its value."""
    if isinstance(value, list):
        return [masked(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _mask(item) if str(key).lower() == KEY else masked(item) for key, item in value.items()
    }


def values_in(value: Any) -> set[str]:
    """The option values anywhere in settings, properties or one of ECS's answers."""
    if isinstance(value, list):
        return {found for item in value for found in values_in(item)}
    if not isinstance(value, dict):
        return set()
    options = value.get(KEY, value.get(KEY.capitalize()))
    own = options.values() if isinstance(options, dict) else ()
    return {*map(str, own), *values_in([*value.values()])} - {""}


def _mask(options: Any) -> Any:
    return dict.fromkeys(options, MASK) if isinstance(options, dict) else MASK
