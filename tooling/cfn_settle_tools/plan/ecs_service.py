"""Plans Custom::EcsService against the live service, with the handler's own decisions."""

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Effect
from cfn_settle.ecs_service import adoption, in_place, naming, planning, settings, tags
from cfn_settle.ecs_service.properties import native
from cfn_settle.ecs_service.shapes import property_name
from cfn_settle_tools.account.targets import cluster_of
from cfn_settle_tools.plan.planner import Pending, Planner
from cfn_settle_tools.plan.prerequisites import maps
from cfn_settle_tools.plan.result import Action, CannotTell, Outcome
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template.verdict import HARMLESS

_ACTIONS = {
    Effect.NONE: Action.NONE,
    Effect.IN_PLACE: Action.IN_PLACE,
    Effect.REPLACE: Action.REPLACE,
    Effect.REFUSED: Action.REFUSED,
    Effect.UNKNOWN: Action.UNKNOWN,
}


class ServicePlanner(Planner):
    def load(self, resources: list[Pending]) -> None:
        arns = [each.physical_id for each in resources] + list(map(self.target_for, resources))
        self.targets.load_services(filter(None, arns))

    def target_for(self, resource: Pending) -> str | None:
        """Only of a service that the template names. A generated name is never taken."""
        new, reader = resource.new, self.context.reader
        if not new.keys() & {"ServiceName", "AdoptFrom"}:
            return None
        home = Arn.parse(reader.arn("cloudformation", ""))
        arn = naming.service_arn(home, resource.stack_id, resource.logical_id, new)
        return None if is_open(arn) else arn

    def create(self, resource: Pending) -> Outcome:
        if _adopts(resource.new):
            return self._adoption(resource, self.target_for(resource))
        arn = self.target_for(resource)
        if not (arn and (live := self.targets.service(arn))):
            return Outcome(Action.CREATE)
        if resource.is_owner(Owner.read(tags.read(live))):
            update = in_place.decide_resume(resource.new, live)
            why = f"It takes up {name_in(arn)}, which this resource made earlier."
            return Outcome(Action.CREATE, why, update.restarts, update.overwritten)
        return _not_ours(arn)

    def update(self, resource: Pending) -> Outcome | None:
        arn, verdict = resource.physical_id, resource.verdict
        old, new = _settled(resource)
        if verdict.effect not in HARMLESS and _any_open(verdict.because, old, new):
            return None
        live = self.targets.service(arn)
        decision = planning.decide(old, new, live)
        if decision.effect not in {Effect.NONE, Effect.IN_PLACE}:
            if _any_open(decision.because, old, new):
                return None
            cause = f"{' and '.join(decision.because)} changed."
            return Outcome(_ACTIONS[decision.effect], f"{cause} {decision.why}".strip())
        if live is None and not _adopts(new):
            return Outcome(Action.CREATE, f"{name_in(arn)} was deleted, and is created again.")
        if live is None or not resource.is_owner(Owner.read(tags.read(live))):
            if _adopts(new):
                return self._adoption(resource, arn)
            # If the native resource has removed our tags, the handler puts them back.
            if "AdoptFrom" not in old:
                return _not_ours(arn)
        update = decision.update
        doubt = verdict.why if verdict.effect in HARMLESS else ""
        reason = " ".join(filter(None, (_handover(old, new), *update.remarks, doubt)))
        if decision.effect is Effect.NONE:
            return Outcome(Action.NONE, reason)
        restarts = None if "no change" in verdict.possible and doubt else update.restarts
        return Outcome(Action.IN_PLACE, reason, restarts, update.overwritten)

    def remove(self, resource: Pending) -> Outcome:
        name, live = name_in(resource.physical_id), self.targets.service(resource.physical_id)
        if live is None:
            return Outcome(Action.RELEASE, f"{name} is already gone.")
        if not resource.is_owner(Owner.read(tags.read(live))):
            return Outcome(Action.RELEASE, f"{name} keeps running: it does not carry our tags.")
        if tags.read(live).get(tags.ORIGIN) == "adopted" or _adopts(resource.old):
            return Outcome(Action.RELEASE, f"{name} keeps running: it was adopted.")
        return Outcome(
            Action.DELETE, f"Service {name} is deleted (tasks running: {live['runningCount']})."
        )

    def check(self, resource: Pending, outcome: Outcome) -> None:
        new, needed = resource.new, self.prerequisites(resource)
        cluster = new.get("Cluster", "default") if new else cluster_of(resource.physical_id)
        self.installation.need(resource.name, "EcsClusterArns", cluster)
        sent = {name: new[name] for name in self._sent(resource, outcome) if name in new}
        reader, given = self.context.reader, Arn.parse(cluster)
        if (
            given.service
            and not is_open(cluster)
            and f"{given.account}, {given.region}" != reader.place
        ):
            self.context.plan.fail(
                resource.name, f"Cluster must be in {reader.place}, and {cluster} is not."
            )
        elif outcome.action in {Action.CREATE, Action.REPLACE}:
            needed.cluster(cluster)
        for balancer in maps(sent.get("LoadBalancers")):
            advanced = maps([balancer.get("AdvancedConfiguration")])
            groups = [balancer.get("TargetGroupArn")]
            groups += [each.get("AlternateTargetGroupArn") for each in advanced]
            for arn in filter(None, groups):
                needed.target_group(arn)
        roles: list[str | None] = [*sorted(settings.roles(settings.of(sent)))]
        if "TaskDefinition" in sent:
            definition = needed.task_definition(sent["TaskDefinition"])
            roles += [definition.get("taskRoleArn"), definition.get("executionRoleArn")]
            needed.containers(definition)
        for role in filter(None, roles):
            self.installation.need(resource.name, "EcsRoleArns", role)

    def _sent(self, resource: Pending, outcome: Outcome) -> list[str]:
        """The properties that reach ECS."""
        if outcome.action in {Action.CREATE, Action.REPLACE, Action.UNKNOWN}:
            return list(resource.new)
        live = (
            self.targets.service(resource.physical_id)
            if outcome.action is Action.IN_PLACE
            else None
        )
        if live is None:
            return []
        return list(map(property_name, planning.decide(*_settled(resource), live).update.params))

    def _adoption(self, resource: Pending, arn: str | None) -> Outcome:
        beside_native, stacks = "AdoptFrom" in resource.new, self.context.stacks
        with self.context.plan.checking(resource.name, "Whether the service can be adopted"):
            if arn is None:
                raise CannotTell("Its ARN is not known until the deploy.")
            live = self.targets.service(arn)
            owner = Owner.read(tags.read(live or {}))
            if owner and not resource.is_owner(owner) and stacks.holds(owner, arn):
                manager: str | None = owner.stack_id
            else:
                manager = stacks.holder_of(arn) if live else None
                ours = beside_native or arn == resource.physical_id
                manager = None if ours and manager == resource.stack_id else manager
            given = {name: value for name, value in resource.new.items() if not is_open(value)}
            if why := adoption.refusal(given, arn, live, manager, beside_native=beside_native):
                return Outcome(Action.REFUSED, why)
            unknown = sorted((resource.new.keys() - given.keys()) & native().members.keys())
            if unknown and not beside_native:
                raise CannotTell(f"Only the deploy can compare {', '.join(unknown)} with it.")
        return Outcome(Action.ADOPT, "Only its tags change.", restarts=False)


def _not_ours(arn: str) -> Outcome:
    why = (
        f"Service {name_in(arn)} in cluster {cluster_of(arn)} does not carry this resource's tags. "
        "To take it over, give its ServiceName and set AdoptExisting: true."
    )
    return Outcome(Action.REFUSED, why)


def _adopts(properties: Json) -> bool:
    return "AdoptFrom" in properties or properties.get("AdoptExisting") is True


def _handover(old: Json, new: Json) -> str:
    if _adopts(old) and not _adopts(new):
        return "The service becomes this resource's own: Delete will delete it."
    return "The native resource is in charge of the service." if "AdoptFrom" in new else ""


def _any_open(names: tuple[str, ...], old: Json, new: Json) -> bool:
    return any(is_open([old.get(name), new.get(name)]) for name in names)


def _settled(resource: Pending) -> tuple[Json, Json]:
    """Both sets of properties, with what the service's ARN says of an open value that stays."""
    old, new, arn = resource.old, resource.new, resource.physical_id
    kept = [name for name, value in new.items() if is_open(value) and value == old.get(name)]
    in_the_arn = {"Cluster": cluster_of(arn), "ServiceName": name_in(arn), "AdoptFrom": arn}
    filled = {name: value for name, value in in_the_arn.items() if name in kept}
    return old | filled, new | filled
