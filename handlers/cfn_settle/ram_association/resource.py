"""How a resource is added to a share, adopted there and taken out."""

import re

from cfn_settle.core import clock
from cfn_settle.core.errors import Failure, NotYet
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding, Removal, Resource, Result
from cfn_settle.core.run import Run
from cfn_settle.core.schema import Property, Text
from cfn_settle.ram_association.association import Association, Held, created, updated
from cfn_settle.ram_association.rules import ASSOCIATION, DISASSOCIATION, RULES

_SHARE_ARN = r"arn:[a-z-]+:ram:[a-z0-9-]+:\d{12}:resource-share/[\w-]{1,64}"
# Both ARNs go into the physical id, which holds 1,024 bytes.
_RESOURCE_ARN = r"arn:[a-z-]+:[ -{}~]{1,760}"
# Seconds by which RAM's clock may be ahead of Lambda's.
_CLOCK_SKEW = 2

SCHEMA = Schema(
    {
        "ResourceShareArn": Property(
            Text(_SHARE_ARN, "the ARN of a resource share"),
            "A share that this account owns.",
            required=True,
            replaces=True,
        ),
        "ResourceArn": Property(
            Text(_RESOURCE_ARN, "an ARN of at most 760 characters"),
            "The resource to share.",
            required=True,
            replaces=True,
        ),
    }
)


class RamResourceAssociation(Resource):
    """RAM has nowhere to put a tag, so the physical id ends in `|created` or `|adopted`."""

    type_name = "Custom::RamResourceAssociation"
    rules = RULES
    attributes = {"Status": "`ASSOCIATED`."}

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        # No association that is newer than this was made by this request.
        self._worked_until = clock.now()

    @classmethod
    def schema(cls) -> Schema:
        return SCHEMA

    @classmethod
    def target_of(cls, physical_id: str) -> str | None:
        match = re.fullmatch(rf"({_SHARE_ARN}\|{_RESOURCE_ARN})\|(created|adopted)", physical_id)
        return match[1] if match else None

    @classmethod
    def physical_ids(cls, target: str) -> tuple[str, ...]:
        return f"{target}|created", f"{target}|adopted"

    @classmethod
    def why_released(cls, physical_id: str, properties: Json) -> str:
        adopted = physical_id.endswith("|adopted")
        return "it was in the share before this resource" if adopted else ""

    def target_for(self, properties: Json) -> str | None:
        share, resource = properties.get("ResourceShareArn"), properties.get("ResourceArn")
        return f"{share}|{resource}" if share and resource else None

    def create(self, target: str, properties: Json) -> Result:
        begun, row = self._share(Association(self.run, target))
        # A hand-off payload of release 0.1.0 holds the origin.
        physical_id = f"{target}|{begun.get('origin') or self._origin(target, row)}"
        self.run.claim_id(physical_id)
        return Result(physical_id, {"Status": "ASSOCIATED"})

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        self._share(Association(self.run, physical_id.rpartition("|")[0]))
        return Result(physical_id, {"Status": "ASSOCIATED"})

    def find(self, removal: Removal) -> Holding | None:
        association = Association(self.run, removal.target)
        if why := self.why_released(removal.physical_id, removal.properties):
            self.run.note(f"{association.resource} stays shared: {why}.")
            return None
        marked = removal.physical_id.endswith("|created")
        row = self.run.insist(association.shared)
        if row is None:
            # RAM has disassociated the resource, but Resolver may still show it as shared.
            return Held(association, None) if marked else None
        begun = self.run.recall("associate")
        called_at = (begun or {}).get("called_at")
        if removal.undo and created(row) > (called_at or self._worked_until) + _CLOCK_SKEW:
            return None  # Someone else has shared the resource since this request was cancelled.
        if begun is None:
            since = created(row) if marked else None
            return Held(association, row, marked, since, created(row))
        made = called_at is not None and self._is_new(row)
        return Held(association, row, made, created_at=created(row))

    def _share(self, association: Association) -> tuple[Json, Json]:
        run = self.run
        try:
            begun = run.once("associate", lambda: run.until(lambda: self._begin(association)))
        finally:
            self._worked_until = clock.now()
        return begun, run.until(lambda: self._associated(association, begun))

    def _begin(self, association: Association) -> Json:
        # Read again: a stale ASSOCIATED would skip AssociateResourceShare.
        if association.shared() and self.run.holds(association.shared):
            return {"earlier": -1}
        earlier = association.read()
        if earlier and earlier["status"] == "DISASSOCIATING":
            raise NotYet(DISASSOCIATION, f"{association.resource} is still leaving the share.")
        association.change("AssociateResourceShare")
        return {"earlier": updated(earlier) if earlier else -1, "called_at": clock.now()}

    def _associated(self, association: Association, begun: Json) -> Json:
        """`begun["earlier"]` is the time of an older row. RAM keeps listing a FAILED one."""
        row = association.read()
        status = row["status"] if row else "not listed"
        if row and status == "FAILED" and (self._is_new(row) or updated(row) > begun["earlier"]):
            raise Failure(
                f"RAM could not share {association.resource}. Check that this account owns it, "
                "that its type can be shared, and that RamSharingPolicyArns allows sharing it.",
                f"FAILED: {row.get('statusMessage', 'no message')}",
            )
        # DISASSOCIATED may be a stale read of the row that a cancelled request's undo removed.
        ended = row and status == "DISASSOCIATED" and updated(row) >= self.run.request.issued_at
        if ended and self.run.holds(lambda: association.read() == row):
            raise Failure(
                f"Someone took {association.resource} out of {association.share} while it was "
                "being added. Deploy again."
            )
        if row and status == "ASSOCIATED":
            # A row older than this request is another's association, or a stale read of an old one.
            unexpected = "called_at" in begun and not self._is_new(row)
            if not unexpected or self.run.holds(lambda: association.read() == row):
                return row
        raise NotYet(ASSOCIATION, f"The association of {association.resource} is {status}.")

    def _origin(self, target: str, row: Json) -> str:
        ours = self._is_new(row) or self.left_by_failed_attempt(target, created(row))
        return "created" if ours else "adopted"

    def _is_new(self, row: Json) -> bool:
        return created(row) >= self.run.request.issued_at
