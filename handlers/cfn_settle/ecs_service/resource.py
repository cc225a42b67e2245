"""Which service a request is about, and which step it calls for."""

import re
from collections.abc import Callable
from dataclasses import replace

from cfn_settle.core.errors import Failure, NotYet, OutOfTime
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Effect, Holding, Plan, Removal, Resource, Result
from cfn_settle.ecs_common.home import require_at_home
from cfn_settle.ecs_service import (
    apply,
    deleting,
    move,
    naming,
    planning,
    properties,
    replacing,
    rules,
    settings,
)
from cfn_settle.ecs_service.change import Change, looked_up
from cfn_settle.ecs_service.creating import Creation
from cfn_settle.ecs_service.holding import find_holding
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.rollout.waiter import Waiter
from cfn_settle.ecs_service.service import Service


class EcsService(Resource):
    type_name = "Custom::EcsService"
    native_type = move.NATIVE_TYPE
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
        return planning.plan(Change(old, new))

    @classmethod
    def target_of(cls, physical_id: str) -> str | None:
        pattern = r"arn:[\w-]+:ecs:[\w-]+:\d{12}:service/[\w-]+/[\w-]+"
        return physical_id if re.fullmatch(pattern, physical_id, re.ASCII) else None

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
        run, current = self.run, Service(self.run, physical_id)
        change = move.with_stack(run, self._change(current, old, new))
        # The service is read only if the templates or its ARN suggest a replacement.
        suspects = (change, replace(change, arn=None))
        if change.old_applied and not any(map(planning.replacement, suspects)):
            return None
        decision = planning.replacement(self._with_service(change, run.insist(current.active)))
        if decision is None:
            return None
        if decision.effect is Effect.REFUSED:
            raise Failure(decision.why)
        target = self.target_for(new)
        return target if target != physical_id else self.target_for(new, salt=current.name)

    def create(self, target: str, properties: Json) -> Result:
        service = Service(self.run, target)
        if "AdoptFrom" not in properties and (native := move.native_id(self.run, properties)) != "":
            apply.require(Creation(properties, target, holds_native=True if native else None))
        if deleting.adopts(properties):
            return self._settle(service, properties, lambda: apply.adopt(service, properties))
        given = settings.of(properties)
        return self._settle(service, properties, lambda: apply.launch(service, properties, given))

    def replace(self, physical_id: str, old: Json, target: str, new: Json) -> Result:
        if "AdoptFrom" in new:
            return self.create(target, new)
        service, replaced = Service(self.run, target), Service(self.run, physical_id)
        change = Change(old, new, physical_id)

        def step() -> Applied:
            live = self.run.insist(replaced.active) if replacing.inherited(change) else None
            return apply.launch(service, new, replacing.new_settings(replace(change, live=live)))

        try:
            return self._settle(service, new, step)
        except OutOfTime as error:
            shared = ", ".join(replacing.shared_endpoints(change))
            if error.rule != rules.CONNECT_NAME_IN_USE.name or not shared:
                raise
            raise Failure(planning.ENDPOINT_IN_USE.format(endpoints=shared), error.detail) from None

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        service = Service(self.run, physical_id)
        return self._settle(service, new, lambda: self._update(service, old, new))

    def find(self, removal: Removal) -> Holding | None:
        return find_holding(self, removal)

    def _update(self, service: Service, old: Json, new: Json) -> Applied | None:
        """None if there is nothing to wait for."""
        live = self.run.insist(service.ours) or service.active()
        change = self._with_service(self._change(service, old, new), live)
        decision = planning.plan(change, planning.SAME_SERVICE)
        match decision.row:
            case "nothing-to-undo":
                self.run.note(decision.why)
                return None
            case "adopt-again":
                return apply.adopt(service, new)
            case "deleted":
                self.run.note(decision.why)
                return apply.launch(service, new, settings.of(new))
            case "not-ours":
                raise Failure(decision.why)
        if live and (owner := service.owner(live)):
            return apply.update(service, change, live, owner)
        # The native resource removed our tags. Once they show again, the update goes on as usual.
        apply.adopt(service, old)
        raise NotYet(rules.READ_BACK, "The service does not show our tags.")

    def _change(self, service: Service, old: Json, new: Json) -> Change:
        rollback, known = self.run.rolling_back(), not self.run.old_properties_unknown
        return Change(old, new, service.arn, rollback=rollback, old_applied=known)

    def _with_service(self, change: Change, live: Json | None) -> Change:
        if live is None:
            return change
        service = Service(self.run, live["serviceArn"])
        return looked_up(replace(change, live=live, ours=bool(service.owner(live))), service.read)

    def _settle(self, service: Service, new: Json, step: Callable[[], Applied | None]) -> Result:
        require_at_home(self.run.home, new, "Cluster", "AdoptFrom")
        if applied := self.run.once("ecs", lambda: self.run.until(step)):
            Waiter(service, applied, new).wait()
        values = (service.name, service.arn, service.cluster)
        return Result(service.arn, dict(zip(self.attributes, values, strict=True)))
