"""A service's tags: the stack's, the template's and our own. Anyone else's are left alone."""

import hashlib
import re
from base64 import b32encode
from enum import Enum

from cfn_settle.core.ownership import PREFIX, Owner
from cfn_settle.core.request import Json
from cfn_settle.core.run import Run
from cfn_settle.ecs_common.tags import listed as listed
from cfn_settle.ecs_common.tags import of_user
from cfn_settle.ecs_common.tags import read as read
from cfn_settle.ecs_service import settings

ORIGIN = f"{PREFIX}origin"
# CloudFormation does not say what the stack's tags were before, so the service remembers which
# keys we set. Five characters a key lets all fifty fit in one value.
_KEYS = f"{PREFIX}tag-keys"
# Listed among those keys while the latest update is one that turned rebalancing off. ECS keeps no
# history of that setting, and there is no room for another tag.
_REBALANCING = f"{PREFIX}stopped-rebalancing"


class Scope(Enum):
    """Which tags an update sets."""

    OURS = "those that record the owner"
    EDITED = "also the stack's, and those that the template changed"
    ALL = "also the rest of the template's"


def wanted(run: Run, new: Json, owner: Owner, *, stops_rebalancing: bool = False) -> dict[str, str]:
    given = of_user(run.stack_tags(), read(settings.of(new)))
    remembered = [*given, _REBALANCING] if stops_rebalancing else given
    adopted = new["AdoptExisting"] or "AdoptFrom" in new
    ours = owner.tags() | {
        ORIGIN: "adopted" if adopted else "created",
        _KEYS: "".join(sorted(map(_fingerprint, remembered))),
    }
    return given | ours


def origin(service: Json) -> str | None:
    """Whether the owner "created" or "adopted" the service."""
    return read(service).get(ORIGIN)


def stopped_rebalancing(service: Json) -> bool:
    return _fingerprint(_REBALANCING) in _remembered(service)


def only_ours(tags: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if key.startswith(PREFIX)}


def same_owner(one: dict[str, str], other: dict[str, str]) -> bool:
    first, second = Owner.read(one), Owner.read(other)
    return bool(first and second and first.resource == second.resource)


def changes(
    scope: Scope, wanted: dict[str, str], before: Json, after: Json, service: Json
) -> tuple[dict[str, str], list[str]]:
    """The tags that the service must show, and the keys to remove."""
    if scope is Scope.OURS:
        return only_ours(wanted), []
    declared, set_by_us = read(before), _remembered(service)
    known = {key for key in read(service) if _fingerprint(key) in set_by_us} | declared.keys()
    obsolete = sorted(key for key in known - wanted.keys() if not key.startswith(PREFIX))
    unedited = declared.items() & read(after).items() if scope is Scope.EDITED else set()
    return dict(tag for tag in wanted.items() if tag not in unedited), obsolete


def _remembered(service: Json) -> set[str]:
    return set(re.findall(".{5}", read(service).get(_KEYS, "")))


def _fingerprint(key: str) -> str:
    return b32encode(hashlib.sha256(key.encode()).digest()).decode()[:5]
