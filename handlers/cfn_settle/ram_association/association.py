"""One resource in one of this account's shares: reading it, adding it and taking it out."""

from collections.abc import Callable, Iterable

from cfn_settle.core import clock
from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.errors import Failure, NotYet, ignoring
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding
from cfn_settle.core.run import Run
from cfn_settle.ram_association.rules import ASSOCIATION, DISASSOCIATION, RESOLVER

SHARED = {"ASSOCIATING", "ASSOCIATED", "SUSPENDING", "SUSPENDED", "RESTORING"}

# Resolver learns of an unsharing later than RAM does, and until then refuses to delete.
_RESOLVER_KINDS = {
    "resolver-query-log-config": "ResolverQueryLogConfig",
    "resolver-rule": "ResolverRule",
    "firewall-rule-group": "FirewallRuleGroup",
}


def by_share(ram: Callable[..., Iterable[Json]], resource: str) -> dict[str, Json]:
    """The resource's live or latest association with each share. Ended ones stay listed.

    `ram` makes a paged read in the share's region, as ram(operation, key, **params).
    """
    with ignoring("UnknownResourceException", "MalformedArnException"):
        asked = {"associationType": "RESOURCE", "resourceArn": resource}
        rows = ram("GetResourceShareAssociations", "resourceShareAssociations", **asked)
        ranked = sorted(rows, key=lambda row: (row["status"] in SHARED, _updated(row)))
        return {row["resourceShareArn"]: row for row in ranked}
    return {}


def created(row: Json) -> float:
    return float(row["creationTime"].timestamp()) if "creationTime" in row else 0


def _updated(row: Json) -> float:
    return float(row["lastUpdatedTime"].timestamp()) if "lastUpdatedTime" in row else created(row)


class Association(Holding):
    """For a Delete, `created_at` dates the association to remove. It is None if that is gone."""

    def __init__(self, run: Run, target: str) -> None:
        self._run = run
        self._issued_at = run.request.issued_at
        self.share, self.resource = target.split("|")
        self._ram = run.api("ram", Arn.parse(self.share).region)

    def shared(self) -> Json | None:
        row = self._read()
        return row if row and row["status"] in SHARED else None

    def is_new(self, row: Json) -> bool:
        return created(row) >= self._issued_at

    def begin(self) -> Json:
        """Share the resource, unless it is shared. A hand-off carries the result: "called_at" if
        the call was made, and "earlier", the time of the row before it. A FAILED row stays listed.
        """
        # A stale ASSOCIATED must not skip the call.
        if self._run.holds(self.shared):
            return {"earlier": -1}
        row = self._read()
        if row and row["status"] == "DISASSOCIATING":
            raise NotYet(DISASSOCIATION, f"{self.resource} is still leaving the share.")
        self._change("AssociateResourceShare")
        return {"earlier": _updated(row) if row else -1, "called_at": clock.now()}

    def associated(self, begun: Json) -> Json:
        """The row, once it is ASSOCIATED. Raises NotYet until then."""
        row = self._read() or {"status": "not listed"}
        match row["status"]:
            # After our call, an older row is another's association, or a stale read.
            case "ASSOCIATED" if "called_at" not in begun or self.is_new(row) or self._lasts(row):
                return row
            case "FAILED" if self.is_new(row) or _updated(row) > begun["earlier"]:
                raise Failure(
                    f"RAM could not share {self.resource}. Check that this account owns it, "
                    "that its type can be shared, and that RamSharingPolicyArns allows sharing it.",
                    f"FAILED: {row.get('statusMessage', 'no message')}",
                )
            # This may be a stale read of the row that a cancelled request's undo removed.
            case "DISASSOCIATED" if _updated(row) >= self._issued_at and self._lasts(row):
                raise Failure(
                    f"Someone took {self.resource} out of {self.share} while it was being added. "
                    "Deploy again."
                )
        raise NotYet(ASSOCIATION, f"The association of {self.resource} is {row['status']}.")

    def give_up(self) -> None:
        if self.created_at is not None:
            with ignoring("UnknownResourceException"):
                self._change("DisassociateResourceShare")
        self._run.until(self._require_deletable)

    def taken(self) -> bool:
        row = self.shared()
        return row is not None and self._is_added_again(row)

    def _lasts(self, row: Json) -> bool:
        return self._run.holds(lambda: self._read() == row)

    def _is_added_again(self, row: Json) -> bool:
        return self.created_at is not None and created(row) > self.created_at

    def _require_deletable(self) -> None:
        row = self._run.insist(self._read)
        if row and row["status"] not in {"DISASSOCIATED", "FAILED"}:
            if not self._is_added_again(row):
                state = f"The association of {self.resource} is {row['status']}."
                raise NotYet(DISASSOCIATION, state)
            self._run.note(f"Someone has put {self.resource} in the share again.")
        elif self._shared_in_resolver():
            rows = by_share(self._ram.items, self.resource)
            others = {share for share in rows if rows[share]["status"] in SHARED} - {self.share}
            if not others:
                raise NotYet(RESOLVER, f"Route 53 Resolver still counts {self.resource} as shared.")
            self._run.note(f"{self.resource} is still shared through {min(others)}.")

    def _shared_in_resolver(self) -> bool:
        arn = Arn.parse(self.resource)
        kind = _RESOLVER_KINDS.get(arn.resource.partition("/")[0])
        if kind and arn.service == "route53resolver":
            resolver = self._run.api(arn.service, self._ram.region)
            with ignoring("ResourceNotFoundException"):
                found = resolver.read(f"Get{kind}", **{f"{kind}Id": name_in(arn.resource)})
                return bool(found[kind].get("ShareStatus") == "SHARED_BY_ME")
        return False

    def _read(self) -> Json | None:
        return by_share(self._ram.items, self.resource).get(self.share)

    def _change(self, operation: str) -> None:
        """RAM's response says nothing of whether the association was there before."""
        self._ram.change(
            operation,
            resourceShareArn=self.share,
            resourceArns=[self.resource],
            clientToken=self._run.request.token(operation, self.share, self.resource),
        )
