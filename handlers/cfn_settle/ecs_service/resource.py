"""Which service a request is about, and which step it calls for."""

import re
from collections.abc import Callable

from cfn_settle.core.arn import Arn
from cfn_settle.core.errors import Failure, NotYet
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Effect, Holding, Plan, Removal, Resource, Result
from cfn_settle.ecs_service import naming, planning, properties, rules, settings
from cfn_settle.ecs_service.adoption import adopt
from cfn_settle.ecs_service.changes import change, launch
from cfn_settle.ecs_service.holding import find_holding
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.rollout.waiter import Waiter
from cfn_settle.ecs_service.service import Service


class EcsService(Resource):
    type_name = "Custom::EcsService"
    native_type = "AWS::ECS::Service"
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
        return planning.decide(old, new)

    @classmethod
    def target_of(cls, physical_id: str) -> str | None:
        pattern = r"arn:[\w-]+:ecs:[\w-]+:\d{12}:service/[\w-]+/[\w-]+"
        return physical_id if re.fullmatch(pattern, physical_id, re.ASCII) else None

    def target_for(self, properties: Json, salt: str = "") -> str | None:
        request = self.run.request
        ids = (request.stack_id, request.logical_id)
        return self.target_of(naming.service_arn(self.run.home, *ids, properties, salt))

    def replacement(self, physical_id: str, old: Json, new: Json) -> str | None:
        run, current = self.run, Service(self.run, physical_id)
        plan = planning.replacement(old, new, physical_id, None)
        if plan is None and planning.replacement_candidates(old, new):
            live = run.insist(current.active)
            plan = planning.replacement(old, new, physical_id, live, rollback=run.rolling_back())
        if plan is None:
            return None
        if plan.effect is Effect.REFUSED:
            cause = f"A change of {' and '.join(plan.because)} replaces the service."
            raise Failure(f"{cause} {plan.why}")
        target = self.target_for(new)
        return target if target != physical_id else self.target_for(new, salt=current.name)

    def create(self, target: str, properties: Json) -> Result:
        service, native = Service(self.run, target), "AdoptFrom" in properties
        if native or properties["AdoptExisting"]:
            return self._settle(
                service, properties, lambda: adopt(service, properties, beside_native=native)
            )
        given = settings.of(properties)
        return self._settle(service, properties, lambda: launch(service, properties, given))

    def replace(self, physical_id: str, old: Json, target: str, new: Json) -> Result:
        if "AdoptFrom" in new:
            return self.create(target, new)
        service, replaced = Service(self.run, target), Service(self.run, physical_id)

        def step() -> Applied:
            live = self.run.insist(replaced.active) if planning.inherited(old, new) else None
            return launch(service, new, planning.replacement_settings(old, new, live))

        return self._settle(service, new, step)

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        service = Service(self.run, physical_id)

        def step() -> Applied:
            live = self.run.insist(service.ours)
            if live and (owner := service.owner(live)):
                return change(service, live, owner, old, new)
            return self._reclaim(service, old, new)

        return self._settle(service, new, step)

    def find(self, removal: Removal) -> Holding | None:
        return find_holding(Service(self.run, removal.target), removal)

    def _reclaim(self, service: Service, old: Json, new: Json) -> Applied:
        """The service is gone, or does not carry our tags."""
        if "AdoptFrom" in new:
            return adopt(service, new, beside_native=True)
        if not service.foreign():
            self.run.note(f"{service.name} had been deleted, and was created again.")
            return launch(service, new, settings.of(new))
        if "AdoptFrom" in old:
            # The native resource removed the tags. Once they show, the update goes on as usual.
            adopt(service, old, beside_native=True)
            raise NotYet(rules.READ_BACK, "The service does not show our tags.")
        if new["AdoptExisting"]:
            return adopt(service, new, beside_native=False)
        raise Failure(
            f"{service.name} no longer carries this resource's tags, so it may be someone "
            "else's. To take it over, give its ServiceName and set AdoptExisting: true."
        )

    def _settle(self, service: Service, new: Json, step: Callable[[], Applied]) -> Result:
        home = self.run.home
        for name in ("Cluster", "AdoptFrom"):
            given = Arn.parse(new.get(name, ""))
            if given.service and (given.region, given.account) != (home.region, home.account):
                raise Failure(
                    f"{name} must be in account {home.account} and region {home.region}, "
                    f"and {new[name]} is not."
                )
        Waiter(service, self.run.once("ecs", lambda: self.run.until(step)), new).wait()
        values = (service.name, service.arn, service.cluster)
        return Result(service.arn, dict(zip(self.attributes, values, strict=True)))
