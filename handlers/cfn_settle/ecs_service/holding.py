"""Letting go of a service: deleting it, or releasing it."""

import math
from contextlib import suppress

from cfn_settle.core.errors import Failure, NotYet
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding, Removal, Resource
from cfn_settle.ecs_service import deleting, move, rules, state, tags
from cfn_settle.ecs_service.deleting import Fate, Leaving
from cfn_settle.ecs_service.service import Service


def find(resource: Resource, removal: Removal) -> Holding | None:
    run, arn = resource.run, removal.target
    service = Service(run, arn)
    goes_with_native = removal.whole_stack and move.native_has(run, removal.properties, arn)
    if (live := _read(service)) is None:
        return None
    leaving = Leaving(
        removal.properties,
        live,
        ours=bool(service.owner(live)),
        goes_with_native=goes_with_native,
        settled=removal.settled,
        applied=not run.history.retrying,
    )
    if removal.settled and not leaving.ours:
        leaving = leaving._replace(provenance=resource.provenance(arn, state.created(live)))
    _, fate, why = deleting.decide(leaving)
    # With no id, the Create never had the service: its name was taken.
    if fate is Fate.KEEP and removal.physical_id:
        run.note(why)
    nothing_to_release = fate is Fate.RELEASE and not leaving.ours
    if fate is Fate.KEEP or nothing_to_release:
        return None
    return HeldService(service, leaving, fate, why)


def _read(service: Service) -> Json | None:
    """A request that undoes its own work takes neither an earlier namesake nor one without tags."""
    run = service.run
    made = run.recall("ecs")

    def ours(*or_else: str) -> Json | None:
        live = service.ours("DRAINING", *or_else)
        earlier = live and made and state.created(live) < made["created_at"] - 0.5
        return None if earlier else live

    def visible() -> None:
        if ours("INACTIVE") is None:
            raise NotYet(rules.SERVICE_VISIBLE, f"ECS does not show {service.name}.")

    if not made:
        return run.insist(ours) or service.active()
    run.until(visible)
    return run.insist(ours)


class HeldService(Holding):
    def __init__(self, service: Service, leaving: Leaving, fate: Fate, why: str) -> None:
        self.since = leaving.owner.since if leaving.owner else None
        # An adopted service is older than the operation, and that is no reason to keep our tags.
        self.created_at = math.inf if leaving.was_adopted() else state.created(leaving.live)
        self.predecessor = leaving.properties["MovedFrom"] if leaving.goes_with_native else ""
        self._service, self._live = service, leaving.live
        self._fate, self._why = fate, why
        self._beside_native = fate is Fate.RELEASE and "AdoptFrom" in leaving.properties
        self._draining = leaving.live["status"] != "ACTIVE"

    def give_up(self) -> None:
        if self._fate is Fate.FAIL:
            raise Failure(self._why)
        if self._fate is Fate.RELEASE:
            self._release()
        else:
            self._service.run.until(self._delete)
        if self._why:
            self._service.run.note(self._why)

    def leave_to(self, logical_id: str) -> str | None:
        self._release()
        # CloudFormation's cleanup reaches the native resource only after this one.
        alone = f"If {logical_id} is removed as well, no stack manages it any more."
        return f"{self._why} {alone}" if self._beside_native else None

    def _release(self) -> None:
        keys = tags.only_ours(tags.read(self._live)).keys()

        def released() -> None:
            if tags.read(self._service.active() or {}).keys() & keys:
                raise NotYet(rules.READ_BACK, "The service still shows our tags.")

        if not self._draining:
            with suppress(NotYet):  # The service has been deleted since it was read.
                self._service.retag({}, [*keys])
            self._service.run.until(released)

    def _delete(self) -> None:
        if not self._draining:
            try:
                self._service.delete()
            except NotYet:
                # "Not found" or "not ACTIVE": the service is either too new, or already draining.
                if self._reread().get("status") == "ACTIVE":
                    raise
            self._draining = True
        live = self._reread()
        if live and live["status"] != "INACTIVE":
            name, running = self._service.name, live.get("runningCount", 0)
            raise NotYet(rules.DRAINING, f"{name} is {live['status']}, running {running}.")

    def _reread(self) -> Json:
        """Empty once the service is gone: it can go from DRAINING straight to MISSING."""
        created_at = self._live["createdAt"]

        def ours_or_later() -> Json | None:
            live = self._service.describe()
            return live if live and live["createdAt"] >= created_at else None

        live = self._service.run.insist(ours_or_later)
        return live if live and live["createdAt"] == created_at else {}
