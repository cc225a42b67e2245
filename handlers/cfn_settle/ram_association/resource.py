"""Custom::RamResourceAssociation's properties and ids, and whose an association is."""

from cfn_settle.core import clock
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding, Removal, Resource, Result
from cfn_settle.core.run import Run
from cfn_settle.core.schema import Property, Text
from cfn_settle.ram_association.association import Association, created
from cfn_settle.ram_association.rules import RULES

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
    id_pattern = rf"({_SHARE_ARN}\|{_RESOURCE_ARN})\|(created|adopted)"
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
    def physical_ids(cls, target: str) -> tuple[str, ...]:
        return f"{target}|created", f"{target}|adopted"

    @classmethod
    def why_released(cls, physical_id: str, properties: Json) -> str:
        adopted = physical_id.endswith("|adopted")
        return "it was in the share before this resource" if adopted else ""

    def create(self, target: str, properties: Json) -> Result:
        association = Association(self.run, target)
        row = self._share(association)
        ours = association.is_new(row) or self.left_by_failed_attempt(target, created(row))
        # A hand-off payload of release 0.1.0 holds the origin.
        origin = self.run.recall("associate").get("origin", "created" if ours else "adopted")
        self.run.claim_id(f"{target}|{origin}")
        return Result(f"{target}|{origin}", {"Status": "ASSOCIATED"})

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        self._share(Association(self.run, physical_id.rpartition("|")[0]))
        return Result(physical_id, {"Status": "ASSOCIATED"})

    def find(self, removal: Removal) -> Holding | None:
        held = Association(self.run, removal.target)
        if why := self.why_released(removal.physical_id, removal.properties):
            self.run.note(f"{held.resource} stays shared: {why}.")
            return None
        held.marked = removal.physical_id.endswith("|created")
        if (row := self.run.insist(held.shared)) is None:
            # RAM has disassociated the resource, but Resolver may still show it as shared.
            return held if held.marked else None
        held.created_at = created(row)
        begun = self.run.recall("associate") or {}
        if removal.undo and created(row) > begun.get("called_at", self._worked_until) + _CLOCK_SKEW:
            return None  # Someone else has shared the resource since this request was cancelled.
        if begun:
            # This is an undo, so what this request did counts in place of a physical id.
            held.marked = "called_at" in begun and held.is_new(row)
        elif held.marked:
            # With no tag to date our claim, the association's creation does.
            held.since = held.created_at
        return held

    def _share(self, association: Association) -> Json:
        try:
            begun = self.run.once("associate", lambda: self.run.until(association.begin))
        finally:
            self._worked_until = clock.now()
        return self.run.until(lambda: association.associated(begun))
