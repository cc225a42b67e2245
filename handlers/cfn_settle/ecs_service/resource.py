"""Which service a request is about, and which step it calls for."""

from collections.abc import Callable
from dataclasses import replace

from cfn_settle.core import clock
from cfn_settle.core.errors import Failure, OutOfTime
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Effect, Holding, Plan, Removal, Resource, Result
from cfn_settle.core.run import STALE_READS
from cfn_settle.ecs_common.home import require_at_home
from cfn_settle.ecs_service import (
    apply,
    deleting,
    holding,
    move,
    naming,
    planning,
    properties,
    replacing,
    rules,
    state,
)
from cfn_settle.ecs_service.change import Change, looked_up
from cfn_settle.ecs_service.rollout import waiter
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.service import Service


class EcsService(Resource):
    type_name = "Custom::EcsService"
    native_type = move.NATIVE_TYPE
    id_pattern = r"(arn:[\w-]+:ecs:[\w-]+:\d{12}:service/[\w-]+/[\w-]+)"
    shares_targets = False
    rules = rules.RULES
    attributes = {
        "Name": "The service's name.",
        "ServiceArn": "The service's ARN.",
        "ClusterName": "The cluster's name.",
    }

    @classmethod
    def schema(cls) -> Schema:
        return properties.schema()

    @classmethod
    def plan(cls, old: Json, new: Json) -> Plan:
        decision = planning.plan(Change(old, new))
        return Plan(decision.effect, decision.because, decision.why)

    @classmethod
    def why_released(cls, physical_id: str, properties: Json) -> str:
        adopted = deleting.adopts(properties, physical_id)
        return "it was adopted, and keeps running" if adopted else ""

    @classmethod
    def physical_ids(cls, target: str) -> tuple[str, ...]:
        return (target,) if target else ()

    def target_for(self, properties: Json, salt: str = "") -> str | None:
        request = self.run.request
        ids = (request.stack_id, request.logical_id)
        return self.target_of(naming.service_arn(self.run.home, *ids, properties, salt))

    def replacement(self, physical_id: str, old: Json, new: Json) -> str | None:
        if self.run.rolling_back() and self._has_kept(physical_id):
            return None  # What was changed in place is undone in place.
        service = Service(self.run, physical_id)
        change = move.with_native(self.run, self._change(service, old, new))
        # The service is read only if its ARN, or the templates alone, suggest a replacement.
        suggested = planning.replacement(change) or planning.replacement(replace(change, arn=""))
        if change.old_applied and not suggested:
            return None
        live = self.run.insist(service.active)
        decision = planning.replacement(_with_service(change, service, live))
        if decision is None:
            return None
        if decision.effect is Effect.REFUSED:
            raise Failure(decision.why)
        target = self.target_for(new)
        return target if target != physical_id else self.target_for(new, salt=service.name)

    def create(self, target: str, properties: Json) -> Result:
        service = Service(self.run, target)
        move.require_adopted_first(self.run, properties)
        step = apply.adopt if deleting.adopts(properties) else apply.launch
        return self._settle(service, properties, lambda: step(service, properties))

    def replace(self, physical_id: str, old: Json, target: str, new: Json) -> Result:
        if "AdoptFrom" in new:
            return self.create(target, new)
        service, replaced = Service(self.run, target), Service(self.run, physical_id)
        change = Change(old, new)

        def step() -> Applied:
            live = self.run.insist(replaced.active) if replacing.inherited(change) else None
            given = replacing.new_settings(change, live) if live else None
            return apply.launch(service, new, given)

        try:
            return self._settle(service, new, step)
        except OutOfTime as error:
            shared = replacing.shared_endpoints(change)
            if error.rule != rules.CONNECT_NAME_IN_USE.name or not shared:
                raise
            raise Failure(planning.ENDPOINT_IN_USE.format(endpoints=shared), error.detail) from None

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        service = Service(self.run, physical_id)

        def step() -> Applied | None:
            change = self._change(service, old, new)
            return apply.update(service, _with_service(change, service, self._read(service)))

        return self._settle(service, new, step)

    def find(self, removal: Removal) -> Holding | None:
        return holding.find(self, removal)

    def _read(self, service: Service) -> Json | None:
        """For a rollback, a read that is not from before the failed update's change."""
        run = self.run
        live = run.insist(service.ours) or service.active()
        may_be_stale_for = run.request.issued_at + STALE_READS - clock.now()
        if not (live and run.rolling_back() and may_be_stale_for > 0):
            return live
        if state.deployed_since(live, run.history.operation.began):
            return live
        run.pause(may_be_stale_for)
        return service.active() or live

    def _has_kept(self, physical_id: str) -> bool:
        """Whether the events show no replacement since the stack was last COMPLETE."""
        ids = {attempt.id_before for attempt in self.run.history.recent if not attempt.deletes}
        return ids == {physical_id}

    def _change(self, service: Service, old: Json, new: Json) -> Change:
        # ServiceTimeout may arrive beside the properties, and not among them.
        new = new | {"ServiceTimeout": self.run.request.service_timeout}
        known = not self.run.old_properties_unknown
        return Change(old, new, service.arn, rollback=self.run.rolling_back(), old_applied=known)

    def _settle(self, service: Service, new: Json, step: Callable[[], Applied | None]) -> Result:
        require_at_home(self.run.home, new, "Cluster", "AdoptFrom")
        if applied := self.run.once("ecs", lambda: self.run.until(step)):
            waiter.wait(service, applied, new)
        values = (service.name, service.arn, service.cluster)
        return Result(service.arn, dict(zip(self.attributes, values, strict=True)))


def _with_service(change: Change, service: Service, live: Json | None) -> Change:
    change = replace(change, live=live or {}, ours=bool(live and service.owner(live)))
    return looked_up(change, service.read)
