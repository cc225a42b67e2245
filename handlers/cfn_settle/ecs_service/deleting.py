"""What does this Delete do to the service? The handler and `plan` both ask these rows.

The core's own rows come after them, and keep a service that a stack still needs.
"""

from enum import Enum
from typing import NamedTuple

from cfn_settle.core import decision
from cfn_settle.core.arn import name_in
from cfn_settle.core.decision import Decision, Row, always
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Provenance
from cfn_settle.core.schema import Unresolved
from cfn_settle.ecs_service import tags


class Fate(Enum):
    DELETE = "deleted"
    RELEASE = "released"
    KEEP = "left as it is"
    FAIL = "left, and the Delete fails"


class Leaving(NamedTuple):
    properties: Json
    # The service, and whether it has this resource's tags.
    live: Json
    ours: bool = True
    # Whether the whole stack is being deleted, and the resource in MovedFrom has this service too.
    goes_with_native: bool = False
    # False if the resource never succeeded with this service.
    settled: bool = True
    # False if `properties` are those of a failed update that was not rolled back.
    applied: bool = True
    # What the stack's events prove of a service that lacks our tags.
    provenance: Provenance = Provenance.UNKNOWN

    @property
    def service(self) -> str:
        return name_in(self.live["serviceArn"])

    @property
    def owner(self) -> Owner | None:
        return Owner.read(tags.read(self.live))

    def ends_a_move(self) -> bool:
        return self.goes_with_native and (self.ours or "AdoptFrom" in self.properties)

    def was_adopted(self) -> bool:
        tagged_so = self.ours and tags.origin(self.live) == "adopted"
        return tagged_so or adopts(self.properties, self.live["serviceArn"])

    def is_on_record(self) -> bool:
        # An adopted service becomes ours only when an update that ends the adoption succeeds.
        taken_over = self.provenance is Provenance.ADOPTED and self.applied
        return self.provenance is Provenance.MADE or taken_over


# fmt: off
DELETE: tuple[Row[Leaving, Fate], ...] = (
    Row("another-owner", lambda f: f.owner and not f.ours, Fate.KEEP,
        "{service} was not deleted: its tags say that it belongs to {owner}.",
        when="Its tags name another resource"),
    Row("stack-deleted-in-a-move", Leaving.ends_a_move, Fate.DELETE, "",
        when="The whole stack is deleted, and holds it as both this resource and `MovedFrom`"),
    Row("adopted", Leaving.was_adopted, Fate.RELEASE,
        "{service} was adopted, so it is released and keeps running.",
        when="It is adopted, by `AdoptFrom` or `AdoptExisting`"),
    Row("ours", lambda f: f.ours, Fate.DELETE, "", when="It has this resource's tags"),
    Row("failed-create", lambda f: not f.settled, Fate.KEEP,
        "{service} was not deleted: it does not carry this resource's tags.",
        when="It lacks our tags, and this resource's Create failed"),
    Row("namesake", lambda f: f.provenance is Provenance.LATER, Fate.KEEP,
        "{service} was not deleted: someone else created the service that now has that name.",
        when="It lacks our tags, and is a later namesake"),
    Row("lost-its-tags", Leaving.is_on_record, Fate.DELETE,
        "{service} had lost our tags. The stack's events show that it is this resource's.",
        when="It has lost our tags, and the stack's events show that this resource "
        "made or took it"),
    Row("unproven", always, Fate.FAIL,
        "{service} does not carry our tags, and the stack's events do not show whether it is this "
        "resource's. It keeps running. Delete the service yourself, or retain this resource.",
        when="Otherwise"),
)
# fmt: on


def decide(leaving: Leaving) -> Decision[Fate]:
    return decision.decide(DELETE, leaving)


def adopts(properties: Json, arn: str = "") -> bool:
    """After a refused update with rollback disabled, AdoptFrom may name another service."""
    source = properties.get("AdoptFrom")
    from_native = source is not None and (arn in {"", source} or isinstance(source, Unresolved))
    return from_native or properties.get("AdoptExisting") is True
