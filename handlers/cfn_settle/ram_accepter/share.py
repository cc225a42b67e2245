"""Reads a resource share. The commands use these reads too."""

from collections.abc import Callable, Iterable
from typing import Any

from cfn_settle.core.arn import Arn
from cfn_settle.core.errors import ignoring
from cfn_settle.core.request import Json

# A paged read of RAM in the share's region, called as ram(operation, key, **params).
Items = Callable[..., Iterable[Json]]

ABSENT = ("UnknownResourceException", "ResourceArnNotFoundException")
# A resource in a zone that this account cannot use never becomes AVAILABLE.
_USABLE = {"AVAILABLE", "ZONAL_RESOURCE_INACCESSIBLE"}


def why_refused(arn: str, account: str) -> str:
    if Arn.parse(arn).account != account:
        return ""
    return f"This account owns {arn}, so it has nothing to accept. Remove this resource."


def find(ram: Items, arn: str, owner: str = "OTHER-ACCOUNTS") -> Json | None:
    """The share, if this account is a member or, with SELF, its owner. A deleted one is listed."""
    rows = _list(ram, arn, "GetResourceShares", "resourceShares", resourceOwner=owner)
    return next((row for row in rows if row.get("status") != "DELETED"), None)


def invitations(ram: Items, arn: str) -> list[Json]:
    """Newest first. Sharing again leaves the old ones listed."""
    rows = _list(ram, arn, "GetResourceShareInvitations", "resourceShareInvitations")
    return sorted(rows, key=lambda row: row["invitationTimestamp"], reverse=True)


def pending(invited: list[Json], member: Json | None) -> list[Json]:
    """The invitations to accept. A member ignores one with receiverArn, for a role or a user."""
    rows = (row for row in invited if row["status"] == "PENDING")
    return [row for row in rows if not (member and row.get("receiverArn"))]


def resources(ram: Items, arn: str) -> list[str]:
    """The ARNs that this account can use."""
    rows = _list(
        ram, arn, "ListResources", "resources", resourceOwner="OTHER-ACCOUNTS", maxResults=500
    )
    return sorted({row["arn"] for row in rows if row.get("status", "AVAILABLE") in _USABLE})


def _list(ram: Items, arn: str, operation: str, key: str, **params: Any) -> list[Json]:
    with ignoring(*ABSENT):
        return list(ram(operation, key, resourceShareArns=[arn], **params))
    return []
