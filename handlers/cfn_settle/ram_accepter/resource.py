"""Custom::RamShareAccepter's properties, ids and attributes, and when its Delete leaves."""

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.errors import Failure
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding, Removal, Resource, Result
from cfn_settle.core.run import STALE_READS
from cfn_settle.core.schema import Choice, ListOf, Property, Text
from cfn_settle.ram_accepter.membership import Membership
from cfn_settle.ram_accepter.rules import RULES
from cfn_settle.ram_accepter.share import why_refused

_SHARE_ARN = r"arn:[a-z-]+:ram:[a-z0-9-]+:\d{12}:resource-share/[\w-]{1,64}"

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
    id_pattern = rf"({_SHARE_ARN})\|(accepted|adopted)"
    rules = RULES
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
    def physical_ids(cls, target: str) -> tuple[str, ...]:
        return f"{target}|accepted", f"{target}|adopted"

    @classmethod
    def why_released(cls, physical_id: str, properties: Json) -> str:
        policy = properties.get("LeaveOnDelete")
        if policy in {"Never", None}:
            return f"LeaveOnDelete is {policy or 'not valid'}"
        adopted = policy == "IfAccepted" and not physical_id.endswith("|accepted")
        return "it was a member before this resource" if adopted else ""

    def create(self, target: str, properties: Json) -> Result:
        return self._settle(target, properties, creating=True)

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        return self._settle(new["ResourceShareArn"], new, creating=False)

    def find(self, removal: Removal) -> Holding | None:
        if removal.rollback:
            why = "this is a rollback, and the next deploy would find no invitation"
        elif not removal.settled:
            why = "the next deploy would find no invitation"
        else:
            why = self.why_released(removal.physical_id, removal.properties)
        if not why:
            # No read is made: it could be stale, and leaving twice is harmless.
            return Membership(self.run, removal.target)
        if removal.physical_id:
            self.run.note(f"This account stays a member of {removal.target}: {why}.")
        return None

    def _settle(self, arn: str, properties: Json, *, creating: bool) -> Result:
        run = self.run
        if why := why_refused(arn, run.home.account):
            raise Failure(why)
        membership = Membership(run, arn)
        joined = run.once("join", lambda: run.until(lambda: membership.join(creating=creating)))
        physical_id = f"{arn}|{joined['origin']}"
        run.claim_id(physical_id)
        expected = properties["ExpectedResources"]
        adopted = joined["origin"] == "adopted"
        if not (creating or adopted):
            # The owner had removed this account, and a read may still show the former membership.
            run.pause(STALE_READS)
        name, resources = run.until(lambda: membership.usable(expected, adopted=adopted))
        run.until(lambda: membership.require_known_to_resolver(expected or resources))
        attributes = {
            "ResourceShareArn": arn,
            "ShareId": f"rs-{name_in(arn)}",
            "ShareName": name,
            "Status": "ACTIVE",
            "SenderAccountId": Arn.parse(arn).account,
            "ReceiverAccountId": run.home.account,
            "InvitationArn": joined["invitation"],
            "ResourceCount": str(len(resources)),
            "Resources": ",".join(resources),
        }
        return Result(physical_id, attributes)
