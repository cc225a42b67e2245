"""Tags as ECS spells them, and the room that ours leave for the user's."""

import re
from collections.abc import Iterator

from cfn_settle.core.errors import Failure
from cfn_settle.core.ownership import PREFIX
from cfn_settle.core.request import Json
from cfn_settle.core.schema import Problem, Unresolved

ROOM = 45
LIMIT = f"ECS allows 50 and cfn-settle needs 5 of them, so keep to {ROOM}."


def read(holder: Json) -> dict[str, str]:
    return {tag["key"]: tag.get("value", "") for tag in holder.get("tags", []) if "key" in tag}


def listed(tags: dict[str, str]) -> list[Json]:
    return [{"key": key, "value": value} for key, value in tags.items()]


def is_reserved(key: str) -> bool:
    return bool(re.match(f"aws:|{PREFIX}", key, re.IGNORECASE))


def of_user(stack_tags: dict[str, str], declared: dict[str, str]) -> dict[str, str]:
    """The stack's tags and the template's. Raises Failure if they leave no room for ours."""
    tags = {key: value for key, value in stack_tags.items() if not is_reserved(key)} | declared
    if len(tags) > ROOM:
        raise Failure(f"Tags and the stack's tags come to {len(tags)}. {LIMIT}")
    return tags


def review(properties: Json) -> Iterator[Problem]:
    declared = properties.get("Tags")
    for index, tag in enumerate(declared if isinstance(declared, list) else []):
        if not isinstance(tag, Unresolved) and (not tag.get("Key") or is_reserved(tag["Key"])):
            text = f"is required, and may not start with aws: or {PREFIX}."
            yield Problem(("Tags", index, "Key"), text)
