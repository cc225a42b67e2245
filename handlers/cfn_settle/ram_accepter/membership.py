"""This account's membership of another's share: joining it, waiting for it and leaving it."""

from cfn_settle.core.arn import Arn
from cfn_settle.core.errors import AwsError, Failure, NotYet, ignoring
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding
from cfn_settle.core.run import Run
from cfn_settle.ram_accepter import rules, share

_INVITATION = "resourceShareInvitationArn"
_SPENT = {
    "ResourceShareInvitationAlreadyAcceptedException",
    "ResourceShareInvitationAlreadyRejectedException",
    "ResourceShareInvitationExpiredException",
}
# A share lets its receiver list all three, but not get a query log config.
_RESOLVER_COLLECTIONS = {
    "firewall-rule-group": "FirewallRuleGroups",
    "resolver-query-log-config": "ResolverQueryLogConfigs",
    "resolver-rule": "ResolverRules",
}


class Membership(Holding):
    def __init__(self, run: Run, arn: str) -> None:
        self._run = run
        self._arn = arn
        # A share exists only in its own region, which need not be the stack's.
        self._ram = run.api("ram", Arn.parse(arn).region)

    def join(self, *, creating: bool) -> Json:
        """The "origin" of the membership, and its "invitation". Raises NotYet without either."""
        member = self._find()
        invited = share.invitations(self._ram.items, self._arn)
        pending = next(iter(share.pending(invited, member)), None)
        if pending and self._accept(pending):
            return {"origin": "accepted", "invitation": pending[_INVITATION]}
        accepted = next((row for row in invited if row["status"] == "ACCEPTED"), {})
        # Accepting it again shows whether an earlier delivery of this request accepted it.
        if accepted and creating and self._accept(accepted):
            return {"origin": "accepted", "invitation": accepted[_INVITATION]}
        if member:
            return {"origin": "adopted", "invitation": accepted.get(_INVITATION, "")}
        raise self._not_invited(invited[0]["status"] if invited else "")

    def usable(self, expected: list[str], *, adopted: bool) -> tuple[str, list[str]]:
        """The share's name and resources. Raises NotYet until it is ACTIVE, and has `expected`."""
        member = self._find() or {}
        if adopted and not member:
            # The membership was a stale read: the owner has removed this account.
            self.join(creating=False)
        status = member.get("status", "not listed")
        if status in {"FAILED", "DELETING"}:
            said = member.get("statusMessage", "")
            raise Failure(f"{self._arn} is {status}. {rules.MEMBERSHIP.advice}", said)
        if status != "ACTIVE":
            raise NotYet(rules.MEMBERSHIP, f"{self._arn} is {status} for this account.")
        resources = share.resources(self._ram.items, self._arn)
        if missing := sorted({*expected} - {*resources}):
            more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
            state = f"The share lacks {', '.join(missing[:3])}{more}."
            raise NotYet(rules.RESOURCES, state, more_time_helps=True)
        return member.get("name", ""), resources

    def require_known_to_resolver(self, arns: list[str]) -> None:
        """Route 53 Resolver learns of a shared resource after RAM lists it, and until then
        refuses it. It is a regional service, so it has its resources in the share's region."""
        resolver = self._run.api("route53resolver", self._ram.region)
        for kind, collection in _RESOLVER_COLLECTIONS.items():
            if not (wanted := {arn for arn in arns if f":{kind}/" in arn}):
                continue
            try:
                listed = {row["Arn"] for row in resolver.items(f"List{collection}", collection)}
            except AwsError as error:
                if not error.denied:
                    raise
                note = f"IAM denied {error.operation}, so Resolver may not know {min(wanted)} yet."
                self._run.note(note)
                continue
            if missing := wanted - listed:
                state = f"RAM lists {min(missing)}, and Route 53 Resolver does not."
                raise NotYet(rules.RESOLVER, state, more_time_helps=True)

    def give_up(self) -> None:
        try:
            with ignoring(*share.ABSENT):
                self._ram.change(
                    "DisassociateResourceShare",
                    resourceShareArn=self._arn,
                    principals=[self._run.home.account],
                    clientToken=self._run.request.token("Leave", self._arn),
                )
        except AwsError as error:
            if error.code != "OperationNotPermittedException":
                raise
            owner = Arn.parse(self._arn).account
            self._run.note(
                f"This account is still a member of {self._arn}: RAM does not let it leave. "
                f"Only the owner, account {owner}, can remove it. {error.detail}"
            )
        else:
            self._run.until(self._require_departed)

    def _find(self) -> Json | None:
        return share.find(self._ram.items, self._arn)

    def _not_invited(self, latest_status: str) -> NotYet:
        if latest_status in {"", "PENDING"}:
            state = f"No invitation to {self._arn} has reached this account."
            return NotYet(rules.INVITATION, state)
        state = (
            f"This account is not a member of {self._arn}, and its latest invitation is "
            f"{latest_status.lower()}."
        )
        return NotYet(rules.INVITATION, state, advice=rules.SHARE_AGAIN)

    def _accept(self, invitation: Json) -> bool:
        """Whether this request accepted it, now or in an earlier delivery: RAM repeats its
        answer for the same client token, and says AlreadyAccepted for any other."""
        arn = invitation[_INVITATION]
        token = self._run.request.token("Accept", arn)
        try:
            self._ram.change(
                "AcceptResourceShareInvitation", resourceShareInvitationArn=arn, clientToken=token
            )
        except AwsError as error:
            if error.code in _SPENT or invitation["status"] == "ACCEPTED":
                return False
            raise
        return True

    def _require_departed(self) -> None:
        if self._run.insist(self._find, seconds=3):
            raise NotYet(rules.DEPARTURE, f"RAM still lists {self._arn} for this account.")
