"""How a share is joined, waited for and left."""

import re

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import Failure, NotYet
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Cause, Holding, Removal, Resource, Result
from cfn_settle.core.schema import Choice, ListOf, Property, Text
from cfn_settle.ram_accepter import resolver, rules
from cfn_settle.ram_accepter.share import Share

_SHARE_ARN = r"arn:[a-z-]+:ram:[a-z0-9-]+:\d{12}:resource-share/[\w-]{1,64}"
_NO_INVITATION = "the next deploy would find no invitation"
_AFTER_A_FAILURE = {
    Cause.FAILED_CREATE: _NO_INVITATION,
    Cause.UNDO: _NO_INVITATION,
    Cause.ROLLBACK: f"this is a rollback, and {_NO_INVITATION}",
}

SCHEMA = Schema(
    {
        "ResourceShareArn": Property(
            Text(_SHARE_ARN, "the ARN of a resource share (an invitation's will not do)"),
            "The share to join, in any region.",
            required=True,
            replaces=True,
        ),
        "ExpectedResources": Property(
            ListOf(Text("arn:.+", "an ARN")), "ARNs to wait for in the share.", default=[]
        ),
        "LeaveOnDelete": Property(
            Choice(("IfAccepted", "Always", "Never")),
            "`IfAccepted`: leave only if this resource accepted the invitation. "
            "A rollback never leaves.",
            default="IfAccepted",
        ),
    }
)


class RamShareAccepter(Resource):
    """RAM has nowhere to put a tag, so the physical id ends in `|accepted` or `|adopted`."""

    type_name = "Custom::RamShareAccepter"
    rules = rules.RULES
    bulky_attribute = "Resources"
    attributes = {
        "ResourceShareArn": "The share's ARN.",
        "ShareId": "`rs-` and the last part of the ARN.",
        "ShareName": "The share's name.",
        "Status": "`ACTIVE`.",
        "SenderAccountId": "The owner's account.",
        "ReceiverAccountId": "This account.",
        "InvitationArn": "The accepted invitation. Empty if there was none, or RAM has purged it.",
        "ResourceCount": "How many resources the share held.",
        "Resources": "Their ARNs, comma-joined. Left out where it would not fit in the answer.",
    }

    @classmethod
    def schema(cls) -> Schema:
        return SCHEMA

    @classmethod
    def target_of(cls, physical_id: str) -> str | None:
        match = re.fullmatch(rf"({_SHARE_ARN})\|(accepted|adopted)", physical_id)
        return match[1] if match else None

    @classmethod
    def physical_ids(cls, target: str) -> tuple[str, ...]:
        return f"{target}|accepted", f"{target}|adopted"

    @classmethod
    def why_released(cls, physical_id: str, properties: Json) -> str:
        policy = properties.get("LeaveOnDelete")
        if policy in {"Never", None}:
            return f"LeaveOnDelete is {policy or 'not valid'}"
        adopted = policy == "IfAccepted" and not physical_id.endswith("|accepted")
        return "it was a member before this resource" if adopted else ""

    def target_for(self, properties: Json) -> str | None:
        return properties.get("ResourceShareArn")

    def create(self, target: str, properties: Json) -> Result:
        return self._settle(Share(self.run, target), properties, creating=True)

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        return self._settle(Share(self.run, new["ResourceShareArn"]), new, creating=False)

    def find(self, removal: Removal) -> Holding | None:
        released = self.why_released(removal.physical_id, removal.properties)
        if not (why := _AFTER_A_FAILURE.get(removal.cause, released)):
            # No read is made: it could be stale, and leaving twice is harmless.
            return Share(self.run, removal.target)
        if self.target_of(removal.physical_id):
            self.run.note(f"This account stays a member of {removal.target}: {why}.")
        return None

    def _settle(self, share: Share, properties: Json, *, creating: bool) -> Result:
        run, target = self.run, share.arn
        if share.owner == run.home.account:
            raise Failure(
                f"This account owns {target}, so it has nothing to accept. Remove this resource."
            )
        joined = run.once("join", lambda: run.until(lambda: self._join(share, creating=creating)))
        physical_id = f"{target}|{joined['origin']}"
        run.claim_id(physical_id)
        adopted = joined["origin"] == "adopted"
        name, resources = run.until(lambda: self._usable(share, properties, adopted=adopted))
        resolver.wait_until_listed(run, properties["ExpectedResources"] or resources)
        values = (
            target,
            f"rs-{name_in(target)}",
            name,
            "ACTIVE",
            share.owner,
            self.run.home.account,
            joined["invitation"],
            str(len(resources)),
            ",".join(resources),
        )
        return Result(physical_id, dict(zip(self.attributes, values, strict=True)))

    def _join(self, share: Share, *, creating: bool) -> Json:
        member, invitations = share.membership(), share.invitations()
        # An invitation with receiverArn is for one role or user. A member account ignores it.
        pending = [
            row
            for row in invitations
            if row["status"] == "PENDING" and not (member and row.get("receiverArn"))
        ]
        accepted = [row for row in invitations if row["status"] == "ACCEPTED"]
        # An ACCEPTED invitation is accepted again, to learn whether an earlier delivery of this
        # request accepted it.
        for invitation in pending[:1] + (accepted[:1] if creating else []):
            if share.accept(invitation):
                return {
                    "origin": "accepted",
                    "invitation": invitation["resourceShareInvitationArn"],
                }
        if member:
            arn = accepted[0]["resourceShareInvitationArn"] if accepted else ""
            return {"origin": "adopted", "invitation": arn}
        if invitations and invitations[0]["status"] != "PENDING":
            state = (
                f"This account is not a member of {share.arn}, and its latest invitation is "
                f"{invitations[0]['status'].lower()}."
            )
            raise NotYet(rules.FRESH_INVITATION, state)
        raise NotYet(rules.INVITATION, f"No invitation to {share.arn} has reached this account.")

    def _usable(self, share: Share, properties: Json, *, adopted: bool) -> tuple[str, list[str]]:
        member = share.membership()
        if member is None and adopted:
            # The membership was a stale read: the owner has removed this account.
            self._join(share, creating=False)
        member = member or {"status": "not listed"}
        if member["status"] in {"FAILED", "DELETING"}:
            said = member.get("statusMessage", "")
            raise Failure(f"{share.arn} is {member['status']}. {rules.MEMBERSHIP.advice}", said)
        if member["status"] != "ACTIVE":
            raise NotYet(rules.MEMBERSHIP, f"{share.arn} is {member['status']} for this account.")
        resources = share.resources()
        if missing := sorted({*properties["ExpectedResources"]} - {*resources}):
            more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
            state = f"The share lacks {', '.join(missing[:3])}{more}."
            raise NotYet(rules.RESOURCES, state, more_time_helps=True)
        return member.get("name", ""), resources
