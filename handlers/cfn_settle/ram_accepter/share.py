"""Another account's resource share, as its receiver sees it."""

from typing import Any

from cfn_settle.core.arn import Arn
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding
from cfn_settle.core.run import Run
from cfn_settle.ram_accepter.rules import DEPARTURE

_ABSENT = {"UnknownResourceException", "ResourceArnNotFoundException"}
_SPENT = {
    "ResourceShareInvitationAlreadyAcceptedException",
    "ResourceShareInvitationAlreadyRejectedException",
    "ResourceShareInvitationExpiredException",
}


def membership(shares: list[Json]) -> Json | None:
    """The live one of GetResourceShares' rows for an ARN. A deleted share stays listed."""
    return next((share for share in shares if share.get("status") != "DELETED"), None)


def usable(resources: list[Json]) -> list[str]:
    """The ARNs that ListResources shows as available."""
    # A resource in a zone that this account cannot use never becomes AVAILABLE.
    statuses = {"AVAILABLE", "ZONAL_RESOURCE_INACCESSIBLE"}
    return sorted({row["arn"] for row in resources if row.get("status", "AVAILABLE") in statuses})


class Share(Holding):
    def __init__(self, run: Run, arn: str) -> None:
        self.arn = arn
        self.owner = Arn.parse(arn).account
        self._run = run
        # A share exists only in its own region, which need not be the stack's.
        self._ram = run.api("ram", Arn.parse(arn).region)

    def membership(self) -> Json | None:
        shares = self._list("GetResourceShares", "resourceShares", resourceOwner="OTHER-ACCOUNTS")
        return membership(shares)

    def invitations(self) -> list[Json]:
        """Newest first. Sharing again leaves the old ones listed."""
        found = self._list("GetResourceShareInvitations", "resourceShareInvitations")
        return sorted(found, key=lambda row: row["invitationTimestamp"], reverse=True)

    def resources(self) -> list[str]:
        found = self._list(
            "ListResources", "resources", resourceOwner="OTHER-ACCOUNTS", maxResults=500
        )
        return usable(found)

    def accept(self, invitation: Json) -> bool:
        """Whether this request accepted it, now or in an earlier delivery: RAM repeats its
        answer for the same client token, and says AlreadyAccepted for any other."""
        arn = invitation["resourceShareInvitationArn"]
        try:
            self._ram.change(
                "AcceptResourceShareInvitation",
                resourceShareInvitationArn=arn,
                clientToken=self._run.request.token("Accept", arn),
            )
        except AwsError as error:
            if error.code in _SPENT or invitation["status"] == "ACCEPTED":
                return False
            raise
        return True

    def give_up(self) -> None:
        try:
            self._ram.change(
                "DisassociateResourceShare",
                resourceShareArn=self.arn,
                principals=[self._run.home.account],
                clientToken=self._run.request.token("Leave", self.arn),
            )
        except AwsError as error:
            if error.code == "OperationNotPermittedException":
                self._run.note(
                    f"This account is still a member of {self.arn}: RAM does not let it leave. "
                    f"Only the owner, account {self.owner}, can remove it. {error.detail}"
                )
                return
            if error.code not in _ABSENT:
                raise
        self._run.until(self._departed)

    def _departed(self) -> None:
        if self._run.insist(self.membership, seconds=3):
            raise NotYet(DEPARTURE, f"RAM still lists {self.arn} for this account.")

    def _list(self, operation: str, key: str, **params: Any) -> list[Json]:
        try:
            return list(self._ram.items(operation, key, resourceShareArns=[self.arn], **params))
        except AwsError as error:
            if error.code in _ABSENT:
                return []
            raise
