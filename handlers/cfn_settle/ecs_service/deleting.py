"""What does this Delete do to the service? The handler and `plan` both ask these rows.

The core's own rows come after them, and keep a service that a stack still needs.
"""

from dataclasses import dataclass
from enum import Enum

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


@dataclass(frozen=True)
class Leaving:
    """`ours` says that the `live` service has this resource's tags, and `provenance` what the
    stack's events prove of it if it has nobody's.

    `whole_stack` says that the stack is being deleted, and `native_has_it` that the resource which
    MovedFrom names has this service. `settled` is False if the resource never succeeded with it.
    `applied` is False if `properties` are those of a failed update that was not rolled back.
    """

    properties: Json
    live: Json
    ours: bool = True
    whole_stack: bool = False
    native_has_it: bool = False
    settled: bool = True
    applied: bool = True
    provenance: Provenance = Provenance.UNKNOWN

    @property
    def service(self) -> str:
        return name_in(self.live["serviceArn"])

    @property
    def owner(self) -> Owner | None:
        return Owner.read(tags.read(self.live))

    def has_another_owner(self) -> bool:
        """Its tags name another resource"""
        return not self.ours and self.owner is not None

    def ends_a_move(self) -> bool:
        """The whole stack is deleted, and holds it as both this resource and `MovedFrom`"""
        holds_it = self.ours or "AdoptFrom" in self.properties
        return self.whole_stack and self.native_has_it and holds_it

    def was_adopted(self) -> bool:
        """It is adopted, by `AdoptFrom` or `AdoptExisting`"""
        origin = tags.read(self.live).get(tags.ORIGIN) if self.ours else None
        return adopts(self.properties, self.live["serviceArn"]) or origin == "adopted"

    def is_tagged(self) -> bool:
        """It has this resource's tags"""
        return self.ours

    def was_never_ours(self) -> bool:
        """It lacks our tags, and is a later namesake or this resource's Create failed"""
        return not self.settled or self.provenance is Provenance.LATER

    def is_on_record(self) -> bool:
        """It has lost our tags, and the stack's events show that this resource made or took it"""
        # An adopted service becomes ours only when an update that ends the adoption succeeds.
        taken_over = self.provenance is Provenance.ADOPTED and self.applied
        return self.provenance is Provenance.MADE or taken_over


# fmt: off
DELETE: tuple[Row[Leaving, Fate], ...] = (
    Row("another-owner", Leaving.has_another_owner, Fate.KEEP,
        "{service} was not deleted: its tags say that it belongs to {owner}."),
    Row("stack-deleted-in-a-move", Leaving.ends_a_move, Fate.DELETE, ""),
    Row("adopted", Leaving.was_adopted, Fate.RELEASE,
        "{service} was adopted, so it is released and keeps running."),
    Row("ours", Leaving.is_tagged, Fate.DELETE, ""),
    Row("namesake", Leaving.was_never_ours, Fate.KEEP,
        "{service} was not deleted: someone else created the service that now has that name."),
    Row("lost-its-tags", Leaving.is_on_record, Fate.DELETE,
        "{service} had lost our tags. The stack's events show that it is this resource's."),
    Row("unproven", always, Fate.FAIL,
        "{service} does not carry our tags, and the stack's events do not show whether it is this "
        "resource's. It keeps running. Delete the service yourself, or retain this resource."),
)
# fmt: on


def decide(leaving: Leaving) -> Decision[Fate]:
    return decision.decide(DELETE, leaving)


def adopts(properties: Json, arn: str = "") -> bool:
    """After a refused update with rollback disabled, AdoptFrom may name another service."""
    source = properties.get("AdoptFrom")
    from_native = source is not None and (arn in {"", source} or isinstance(source, Unresolved))
    return from_native or properties.get("AdoptExisting") is True
