"""Resource shares: those that other accounts offer this one, and its own."""

import uuid
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field

from cfn_settle_tools.local_aws.base import Account, Call, Catalog, Json, Refused, Replica, page
from cfn_settle_tools.local_aws.resolver import Resolver

# A share can be left only while it holds nothing but these, in ARN spelling.
_LEAVABLE = {
    "capacity-reservation",
    "cluster",
    "coip-pool",
    "dedicated-host",
    "license-configuration",
    "local-gateway-route-table",
    "outpost",
    "prefix-list",
    "resolver-rule",
    "site",
    "subnet",
    "traffic-mirror-target",
    "transit-gateway",
    "transit-gateway-multicast-domain",
}
_LONG_AGO = 1_700_000_000
_SPENT = {"ACCEPTED": "AlreadyAccepted", "REJECTED": "AlreadyRejected", "EXPIRED": "Expired"}


@dataclass
class Share:
    """`resources` is for a share that is received, `associations` for one that is owned."""

    arn: str
    name: str = "shared"
    status: str = "ACTIVE"
    member: bool = False
    joining: bool = False
    leaving: bool = False
    in_organization: bool = False
    invitations: list[Json] = field(default_factory=list)
    resources: list[str] = field(default_factory=list)
    associations: dict[str, Json] = field(default_factory=dict)

    @property
    def owner(self) -> str:
        return self.arn.split(":")[4]

    @property
    def region(self) -> str:
        return self.arn.split(":")[3]

    def holds(self, resource: str) -> bool:
        return self.associations.get(resource, {}).get("status") in {"ASSOCIATING", "ASSOCIATED"}


class Ram:
    """`unshareable` maps resource ARNs to the message that their association fails with."""

    def __init__(self, account: Account, resolver: Resolver) -> None:
        self.shares: Catalog[Share] = Catalog(account)
        self.replica = Replica(account)
        self.settle_time = 3.0
        self.empty_pages = False
        self.unshareable: dict[str, str] = {}
        self._account = account
        self._resolver = resolver
        self._answers: dict[str, tuple[Json, Json]] = {}

    def add_share(
        self,
        resources: Iterable[str] = (),
        *,
        owner: str = "444455556666",
        region: str = "",
        member: bool = False,
        in_organization: bool = False,
    ) -> Share:
        account = self._account
        name = uuid.uuid5(uuid.NAMESPACE_OID, str(account.serial()))
        region = region or account.region
        arn = f"arn:{account.partition}:ram:{region}:{owner}:resource-share/{name}"
        share = Share(arn, member=member or in_organization, in_organization=in_organization)
        if owner == account.number:
            for resource in resources:
                share.associations[resource] = self._row(share, resource, "ASSOCIATED", age=86400)
                self._resolver.learn(resource, shared=True)
        else:
            share.resources = list(resources)
            self._resolver.receive(share.resources if share.member else (), long_ago=True)
        self.replica.publish(arn, share, long_ago=True)
        return self.shares.add(arn, share)

    def invite(
        self, share: Share, status: str = "PENDING", *, after: float = 0, age: float = 0
    ) -> str:
        prefix = share.arn.rpartition(":")[0]
        arn = f"{prefix}:resource-share-invitation/{self._account.serial()}"
        invitation = {
            "resourceShareInvitationArn": arn,
            "resourceShareArn": share.arn,
            "resourceShareName": share.name,
            "senderAccountId": share.owner,
            "receiverAccountId": self._account.number,
            "invitationTimestamp": self._account.now + after - age,
            "status": status,
        }
        self.change(share, lambda: share.invitations.append(invitation), after=after)
        return arn

    def change(self, share: Share, edit: Callable[[], object], *, after: float = 0) -> None:
        def apply() -> None:
            edit()
            self._resolver.receive(share.resources if share.member else ())
            self.replica.publish(share.arn, share)

        if after:
            self._account.after(after, apply)
        else:
            apply()

    def remove_member(self, share: Share, *, after: float = 0) -> None:
        self.change(share, lambda: vars(share).update(member=False, leaving=False), after=after)

    def get_resource_share_invitations(self, call: Call) -> Json:
        wanted = call.params.get("resourceShareInvitationArns")
        rows = [row for share in self._seen(call) for row in share.invitations]
        rows = [row for row in rows if not wanted or row["resourceShareInvitationArn"] in wanted]
        call.lag = "" if rows else "invitation not arrived"
        return self._page(call, "resourceShareInvitations", rows)

    def get_resource_shares(self, call: Call) -> Json:
        rows = [
            {
                "resourceShareArn": s.arn,
                "name": s.name,
                "owningAccountId": s.owner,
                "status": s.status,
                "allowExternalPrincipals": not s.in_organization,
                "featureSet": "STANDARD",
                "creationTime": _LONG_AGO,
                "lastUpdatedTime": _LONG_AGO,
            }
            for s in self._visible(call)
        ]
        return self._page(call, "resourceShares", rows)

    def list_resources(self, call: Call) -> Json:
        rows = [
            {"arn": arn, "resourceShareArn": share.arn, "status": "AVAILABLE"}
            for share in self._visible(call)
            for arn in share.resources
        ]
        return self._page(call, "resources", rows)

    def get_resource_share_associations(self, call: Call) -> Json:
        rows = [
            row
            for share in self._seen(call)
            for resource, row in share.associations.items()
            if call.params.get("resourceArn", resource) == resource
        ]
        return self._page(call, "resourceShareAssociations", rows)

    def accept_resource_share_invitation(self, call: Call) -> Json:
        return self._idempotent(call, self._accept)

    def associate_resource_share(self, call: Call) -> Json:
        return self._idempotent(call, self._associate)

    def disassociate_resource_share(self, call: Call) -> Json:
        return self._idempotent(call, self._leave if "principals" in call.params else self._unshare)

    def _accept(self, call: Call) -> Json:
        arn = call.params["resourceShareInvitationArn"]
        for share in self.shares:
            for row in share.invitations:
                if row["resourceShareInvitationArn"] == arn and share.region == call.region:
                    return {"resourceShareInvitation": self._admit(share, row)}
        raise Refused("ResourceShareInvitationArnNotFoundException", f"{arn} could not be found.")

    def _admit(self, share: Share, invitation: Json) -> Json:
        arn, status = invitation["resourceShareInvitationArn"], invitation["status"]
        if status in _SPENT:
            code = f"ResourceShareInvitation{_SPENT[status]}Exception"
            raise Refused(code, f"Invitation {arn} is {status}.")
        self.change(share, lambda: invitation.update(status="ACCEPTED"))
        share.joining = True
        self.change(
            share, lambda: vars(share).update(member=True, joining=False), after=self.settle_time
        )
        return invitation

    def _leave(self, call: Call) -> Json:
        share = self._find(call)
        if not share.member or share.leaving:
            raise _unknown(share.arn)
        stuck = {arn.split(":", 5)[5].replace(":", "/").split("/")[0] for arn in share.resources}
        if share.in_organization or stuck - _LEAVABLE:
            raise Refused(
                "OperationNotPermittedException",
                f"You cannot leave resource share {share.arn}. Contact the resource share owner.",
                lag="RAM refuses the leave",
            )
        share.leaving = True
        self.remove_member(share, after=self.settle_time)
        return _acknowledged(share, self._account.number, "PRINCIPAL", "DISASSOCIATING")

    def _associate(self, call: Call) -> Json:
        share, resource = self._owned(call)
        if share.associations.get(resource, {}).get("status") == "DISASSOCIATING":
            raise _in_transition("DISASSOCIATING")
        if not share.holds(resource):
            # Sharing again gives a new creationTime (seen for principals: cloud-custodian).
            share.associations[resource] = self._row(share, resource, "ASSOCIATING")
            outcome = "FAILED" if resource in self.unshareable else "ASSOCIATED"
            self._settle(share, resource, outcome)
        # What RAM says of one that was there already is unknown, so this gives nothing away.
        return _acknowledged(share, resource, "RESOURCE", "ASSOCIATING")

    def _unshare(self, call: Call) -> Json:
        share, resource = self._owned(call)
        row = share.associations.get(resource)
        if row is None:
            raise _unknown(resource)
        if row["status"] == "ASSOCIATING":
            raise _in_transition("ASSOCIATING")
        if row["status"] == "ASSOCIATED":
            row.update(status="DISASSOCIATING", lastUpdatedTime=self._account.now)
            self._settle(share, resource, "DISASSOCIATED")
        return _acknowledged(share, resource, "RESOURCE", row["status"])

    def _settle(self, share: Share, resource: str, status: str) -> None:
        # DISASSOCIATED rows stay listed (cloud-custodian). So do FAILED ones, with a
        # statusMessage (radkawar/stackd, ram/parameter_sharing.json).
        def finish() -> None:
            row = share.associations[resource]
            row.update(status=status, lastUpdatedTime=self._account.now)
            if status == "FAILED":
                row["statusMessage"] = self.unshareable.get(resource, "")
            self._resolver.learn(resource, shared=any(each.holds(resource) for each in self.shares))

        self.replica.publish(share.arn, share)
        self.change(share, finish, after=self.settle_time)

    def _row(self, share: Share, resource: str, status: str, age: float = 0) -> Json:
        return {
            "resourceShareArn": share.arn,
            "resourceShareName": share.name,
            "associatedEntity": resource,
            "associationType": "RESOURCE",
            "external": False,
            "status": status,
            "creationTime": self._account.now - age,
            "lastUpdatedTime": self._account.now - age,
        }

    def _idempotent(self, call: Call, work: Callable[[Call], Json]) -> Json:
        token = call.params.get("clientToken") or f"none-{self._account.serial()}"
        if token not in self._answers:
            self._answers[token] = (call.params, deepcopy(work(call)))
        params, answer = self._answers[token]
        if params != call.params:
            raise Refused("IdempotentParameterMismatchException", "The token has other parameters.")
        return answer

    def _find(self, call: Call, arn: str = "") -> Share:
        arn = arn or call.params["resourceShareArn"]
        share = self.shares.get(arn)
        if share is None or share.region != call.region:
            raise _unknown(arn)
        return share

    def _owned(self, call: Call) -> tuple[Share, str]:
        """The share, and the resource that the call adds or removes."""
        share, [resource] = self._find(call), call.params["resourceArns"]
        if share.owner != self._account.number:
            raise _unknown(share.arn)
        self._resolver.authorize_sharing(call, resource)
        return share, resource

    def _seen(self, call: Call) -> list[Share]:
        moment = self.replica.moment()
        named = [self._find(call, arn) for arn in call.params.get("resourceShareArns", [])]
        shares = named or [share for share in self.shares if share.region == call.region]
        for share in shares:
            self.replica.seed(share.arn, share)
        return [self.replica.read(share.arn, moment) for share in shares]

    def _visible(self, call: Call) -> list[Share]:
        if call.params["resourceOwner"] == "SELF":
            return [share for share in self._seen(call) if share.owner == self._account.number]
        return [share for share in self._seen(call) if share.member]

    def _page(self, call: Call, key: str, rows: list[Json]) -> Json:
        token = call.params.get("nextToken", "")
        if self.empty_pages and not token.startswith("+"):
            return {key: [], "nextToken": f"+{token or 0}"}
        return page(key, rows, token, min(100, call.params.get("maxResults", 100)))


def _acknowledged(share: Share, entity: str, kind: str, status: str) -> Json:
    """Unlike a read, it has no times (aws-cli's example; cloud-custodian's recordings)."""
    row = {"resourceShareArn": share.arn, "associatedEntity": entity, "associationType": kind}
    return {"resourceShareAssociations": [row | {"status": status, "external": False}]}


def _unknown(arn: str) -> Refused:
    return Refused("UnknownResourceException", f"ResourceShare {arn} could not be found.")


def _in_transition(status: str) -> Refused:
    message = f"At least one of the associations in the resource share is in {status} status."
    return Refused("InvalidStateTransitionException", message)
