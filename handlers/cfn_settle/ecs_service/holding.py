"""Letting go of a service: deleting it, or releasing it."""

import math
from contextlib import suppress

from cfn_settle.core.errors import Failure, NotYet
from cfn_settle.core.ownership import PREFIX
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding, Provenance, Removal, Resource
from cfn_settle.ecs_service import deleting, move, state, tags
from cfn_settle.ecs_service.deleting import Fate, Leaving
from cfn_settle.ecs_service.rules import DRAINING, READ_BACK, SERVICE_VISIBLE
from cfn_settle.ecs_service.service import Service


def find_holding(resource: Resource, removal: Removal) -> Holding | None:
    run, properties = resource.run, removal.properties
    service = Service(run, removal.target)
    native = move.native_id(run, properties, or_retained=True) if removal.whole_stack else ""
    if native and (second := move.second_service(run, native, service.arn)):
        run.note(f"{second} runs on if {properties['MovedFrom']} is retained, so check on it.")
    live = _tagged(service) or (None if run.recall("ecs") else service.active())
    if live is None:
        return None
    ours = service.owner(live) is not None
    provenance = Provenance.UNKNOWN
    if removal.settled and not ours:
        provenance = resource.provenance(service.arn, state.created(live))
    leaving = Leaving(
        properties,
        live,
        ours,
        removal.whole_stack,
        native_has_it=native == service.arn,
        settled=removal.settled,
        applied=not run.retrying(),
        provenance=provenance,
    )
    _, fate, why = deleting.decide(leaving)
    if fate is Fate.KEEP:
        if removal.settled:
            run.note(why)
        return None
    nothing_to_release = fate is Fate.RELEASE and not ours
    return None if nothing_to_release else HeldService(service, leaving, fate, why)


def _tagged(service: Service) -> Json | None:
    """The service, if it has our tags. Never an earlier namesake of one that is being undone."""
    run, made = service.run, service.run.recall("ecs")

    def ours(*or_else: str) -> Json | None:
        live = service.ours(*or_else)
        earlier = live and made and state.created(live) < made["created_at"] - 0.5
        return None if earlier else live

    def visible() -> None:
        if ours("DRAINING", "INACTIVE") is None:
            raise NotYet(SERVICE_VISIBLE, f"ECS does not show {service.name}.")

    if made:
        run.until(visible)
    return run.insist(lambda: ours("DRAINING"))


class HeldService(Holding):
    def __init__(self, service: Service, leaving: Leaving, fate: Fate, why: str) -> None:
        live = leaving.live
        self.since = leaving.owner.since if leaving.owner else None
        # An adopted service is older than the operation, and that is no reason to keep our tags.
        self.created_at = math.inf if leaving.was_adopted() else state.created(live)
        self.predecessor = leaving.properties["MovedFrom"] if leaving.native_has_it else ""
        self._service = service
        self._run = service.run
        self._fate, self._why = fate, why
        self._created_at = live["createdAt"]
        self._our_keys = [key for key in tags.read(live) if key.startswith(PREFIX)]
        self._going = live["status"] != "ACTIVE"

    def give_up(self) -> None:
        if self._fate is Fate.FAIL:
            raise Failure(self._why)
        if self._fate is Fate.RELEASE:
            self._release()
        else:
            self._run.until(self._delete)
        if self._why:
            self._run.note(self._why)

    def leave_to(self, logical_id: str) -> None:
        self._release()

    def _release(self) -> None:
        def released() -> None:
            live = self._service.active()
            if live and tags.read(live).keys() & self._our_keys:
                raise NotYet(READ_BACK, "The service still shows our tags.")

        if not self._going:
            with suppress(NotYet):  # The service has been deleted since it was read.
                self._service.retag([], self._our_keys)
            self._run.until(released)

    def _delete(self) -> None:
        if not self._going:
            try:
                self._service.delete()
            except NotYet:
                # "Not found" or "not ACTIVE": the service is either too new, or already draining.
                live = self._read()
                if live and live["status"] == "ACTIVE":
                    raise
            self._going = True
        live = self._read()
        if live and live["status"] != "INACTIVE":
            running = live.get("runningCount", 0)
            raise NotYet(DRAINING, f"{self._service.name} is {live['status']}, running {running}.")

    def _read(self) -> Json | None:
        """None once it is gone: a service can go from DRAINING straight to MISSING."""

        def ours_or_later() -> Json | None:
            live = self._service.describe()
            return live if live and live["createdAt"] >= self._created_at else None

        live = self._run.insist(ours_or_later)
        return live if live and live["createdAt"] == self._created_at else None
