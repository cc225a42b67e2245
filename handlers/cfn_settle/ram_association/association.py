"""One resource in one of this account's shares: reading it, adding it and taking it out."""

import math
from dataclasses import dataclass

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding
from cfn_settle.core.run import Run
from cfn_settle.ram_association.rules import DISASSOCIATION, RESOLVER

SHARED = {"ASSOCIATING", "ASSOCIATED", "SUSPENDING", "SUSPENDED", "RESTORING"}

# Resolver learns of an unsharing later than RAM does, and until then refuses to delete.
_RESOLVER_KINDS = {
    "resolver-query-log-config": "ResolverQueryLogConfig",
    "resolver-rule": "ResolverRule",
    "firewall-rule-group": "FirewallRuleGroup",
}


class Association:
    def __init__(self, run: Run, target: str) -> None:
        self.share, self.resource = target.split("|")
        self._run = run
        self._ram = run.api("ram", Arn.parse(self.share).region)

    def read(self) -> Json | None:
        return current_row(self._rows(), self.share)

    def change(self, operation: str) -> None:
        """RAM's response says nothing of whether the association was there before."""
        self._ram.change(
            operation,
            resourceShareArn=self.share,
            resourceArns=[self.resource],
            clientToken=self._run.request.token(operation, self.share, self.resource),
        )

    def shared(self) -> Json | None:
        row = self.read()
        return row if row and row["status"] in SHARED else None

    def remove(self) -> None:
        try:
            self.change("DisassociateResourceShare")
        except AwsError as error:
            if error.code != "UnknownResourceException":
                raise

    def wait_until_deletable(self, removed: Json | None) -> None:
        self._run.until(lambda: self._deletable(created(removed) if removed else math.inf))

    def _deletable(self, ours_created: float) -> None:
        row = self._run.insist(self.read)
        if row and row["status"] not in {"DISASSOCIATED", "FAILED"}:
            if created(row) > ours_created:
                self._run.note(f"Someone has put {self.resource} in the share again.")
                return
            raise NotYet(DISASSOCIATION, f"The association of {self.resource} is {row['status']}.")
        if self._resolver_status() != "SHARED_BY_ME":
            return
        holders = {row["resourceShareArn"] for row in self._rows() if row["status"] in SHARED}
        if others := sorted(holders - {self.share}):
            self._run.note(f"{self.resource} is still shared through {others[0]}.")
            return
        raise NotYet(RESOLVER, f"Route 53 Resolver still counts {self.resource} as shared.")

    def _resolver_status(self) -> str | None:
        arn = Arn.parse(self.resource)
        kind = _RESOLVER_KINDS.get(arn.resource.split("/")[0])
        if arn.service != "route53resolver" or kind is None:
            return None
        resolver = self._run.api("route53resolver", Arn.parse(self.share).region)
        try:
            found = resolver.read(f"Get{kind}", **{f"{kind}Id": name_in(arn.resource)})
        except AwsError as error:
            if error.code == "ResourceNotFoundException":
                return None
            raise
        return str(found[kind].get("ShareStatus"))

    def _rows(self) -> list[Json]:
        """The resource's associations with every share."""
        try:
            return list(
                self._ram.items(
                    "GetResourceShareAssociations",
                    "resourceShareAssociations",
                    associationType="RESOURCE",
                    resourceArn=self.resource,
                )
            )
        except AwsError as error:
            if error.code in {"UnknownResourceException", "MalformedArnException"}:
                return []
            raise


@dataclass
class Held(Holding):
    """`row` is None when the resource is out of the share already."""

    association: Association
    row: Json | None
    marked: bool = True
    since: float | None = None
    created_at: float | None = None

    def give_up(self) -> None:
        if self.row:
            self.association.remove()
        self.association.wait_until_deletable(self.row)

    def taken(self) -> bool:
        now = self.association.shared()
        return bool(self.row and now and created(now) > created(self.row))


def current_row(rows: list[Json], share: str) -> Json | None:
    """The resource's live or latest association with the share. Ended ones stay listed."""
    in_share = (row for row in rows if row["resourceShareArn"] == share)
    return max(in_share, key=lambda row: (row["status"] in SHARED, updated(row)), default=None)


def created(row: Json) -> float:
    return float(row["creationTime"].timestamp()) if "creationTime" in row else 0


def updated(row: Json) -> float:
    return float(row["lastUpdatedTime"].timestamp()) if "lastUpdatedTime" in row else created(row)
