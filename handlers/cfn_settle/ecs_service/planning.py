"""What does this update do? The handler, `check --against` and `plan` all ask these rows."""

from collections.abc import Sequence
from typing import NamedTuple

from cfn_settle.core.arn import name_in
from cfn_settle.core.decision import Row, always, decide
from cfn_settle.core.resource import Effect
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import in_place, replacing, tags
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.in_place import Update

# Properties whose value decides what a change of another one does, even if it stays the same.
DECIDING = {
    "AdoptExisting",
    "AdoptFrom",
    "DeploymentController",
    "IgnoreDrift",
    "ReplaceOnChange",
    "ServiceConnectConfiguration",
}


class Decision(NamedTuple):
    """A Plan, with the `row` that decided. `update` is empty unless the live service is known."""

    effect: Effect
    because: tuple[str, ...]
    why: str
    row: str
    update: Update


class Facts(NamedTuple):
    """The properties are what the rows' sentences name. The methods are what the rows ask."""

    change: Change
    # The properties whose change replaces the service.
    causes: Sequence[str] = ()
    # What is sent if the service stays.
    update: Update = Update()

    @property
    def service(self) -> str:
        return name_in(self.change.arn or "The service")

    @property
    def native(self) -> str:
        return str(self.change.new.get("MovedFrom"))

    @property
    def native_service(self) -> str:
        return name_in(self.change.native)

    @property
    def properties(self) -> str:
        return " and ".join(self.causes)

    @property
    def adopting_extra(self) -> str:
        return "AdoptFrom" if self.change.was_beside_native else "AdoptExisting"

    @property
    def endpoints(self) -> str:
        side_by_side = self.causes and not self.change.gone
        return replacing.shared_endpoints(self.change) if side_by_side else ""

    @property
    def too_slow(self) -> str | None:
        return self.update.refusal

    def changed(self) -> list[str]:
        keys = [] if self.change.beside_native else self.change.changed
        return [property_name(key) for key in keys or self.update.params]

    def names_another(self) -> bool:
        current = self.change.arn or self.change.old.get("AdoptFrom")
        return bool(current) and self.change.new.get("AdoptFrom", current) != current

    def follows_native(self) -> bool:
        # A refused update that was not rolled back leaves AdoptFrom among the old properties.
        is_own = self.change.ours and tags.origin(self.change.live) == "created"
        return self.names_another() and self.change.was_beside_native and not is_own

    def adopts_another(self) -> bool:
        return self.names_another() and not self.change.rollback

    def leaves_second_service(self) -> bool:
        change = self.change
        return change.finishes_move and change.native_runs and change.native != change.arn

    def finishes_too_soon(self) -> bool:
        change = self.change
        return change.finishes_move and change.follows_failure and change.native == change.arn

    def may_name_itself(self) -> bool:
        only_name = self.causes == ["ServiceName"] and not replacing.candidates(self.change)
        return not self.change.arn and only_name and "ServiceName" not in self.change.old

    def may_have_another_launch_type(self) -> bool:
        return not (self.change.arn or self.causes) and bool(replacing.candidates(self.change))

    def may_have_no_default(self) -> bool:
        change = self.change
        if self.causes or change.gone or change.beside_native or change.rollback:
            return False
        was_on_ec2 = change.old.get("LaunchType") == "EC2"
        return change.drops_capacity and change.default_strategy is None and not was_on_ec2

    def has_no_default(self) -> bool:
        chosen = "launchType" in replacing.chosen(self.change)
        return self.causes == ["LaunchType"] and not chosen and self.change.drops_capacity

    def replaces_adopted(self) -> bool:
        adopts_existing = any(p.get("AdoptExisting") for p in (self.change.old, self.change.new))
        return bool(self.causes) and (adopts_existing or self.change.was_beside_native)

    def needs_its_own_name(self) -> bool:
        same_name = "ServiceName" in self.change.new and not replacing.moved(self.change)
        return bool(self.causes) and same_name

    def needs_its_own_endpoint(self) -> bool:
        return bool(self.endpoints) and replacing.in_one_namespace(self.change)

    def has_nothing_to_undo(self) -> bool:
        change = self.change
        native_is_gone = change.gone and change.beside_native
        return change.rollback and (change.lacks_our_tags or self.names_another() or native_is_gone)

    def adopts_again(self) -> bool:
        if self.change.beside_native:
            return self.change.lacks_our_tags or self.change.gone
        return self.change.lacks_our_tags and self.change.new.get("AdoptExisting") is True

    def is_someone_elses(self) -> bool:
        # While it was in charge, the native resource may have removed our tags.
        return self.change.lacks_our_tags and not self.change.was_beside_native


ENDPOINT_IN_USE = (
    "The replacement needs the Service Connect name {endpoints}, which the old service holds "
    "until the new one is up. Give it another DiscoveryName, or first remove the endpoint in an "
    "update of its own."
)
_REPLACES = "A change of {properties} replaces the service."

# fmt: off
_WHICH_SERVICE: tuple[Row[Facts, Effect], ...] = (
    Row("native-replaced", Facts.follows_native, Effect.REPLACE,
        "The native resource is replaced, and this one follows it.",
        when="`AdoptFrom` changes, as the native resource is replaced"),
    Row("another-service", Facts.adopts_another, Effect.REFUSED,
        "AdoptFrom names another service than this resource's own, which would be deleted. If this "
        "stack has finished its move, deploy the template of `migrate finish` (or CfnSettleMove="
        "finish). Otherwise adopt that service with a new resource.",
        when="`AdoptFrom` is added, and names another service"),
    Row("second-service", Facts.leaves_second_service, Effect.REFUSED,
        "A failed update gave {native} a second service, {native_service}, which this template "
        "would leave running in no stack. Roll the stack back, or delete that service.",
        when="`AdoptFrom` is removed, and the native resource has another service"),
    Row("adoption-unfinished", Facts.finishes_too_soon, Effect.REFUSED,
        "The last deploy did not complete, so {native} may not be retained. Deploy the template of "
        "`cfn-settle migrate adopt` (or CfnSettleMove=adopt) until it succeeds, then this one.",
        when="`AdoptFrom` is removed, and the last deploy failed and was not rolled back"),
    Row("name-written-out", Facts.may_name_itself, Effect.UNKNOWN,
        "It is no change if ServiceName is the generated name, and otherwise a replacement.",
        when="`ServiceName` is added, and only the templates are known"),
    Row("launch-type-unknown", Facts.may_have_another_launch_type, Effect.UNKNOWN,
        "It is in place if the service was created with this launch type, and otherwise a "
        "replacement.",
        when="`LaunchType` is added, and only the templates are known"),
    Row("default-capacity-unknown", Facts.may_have_no_default, Effect.UNKNOWN,
        "It moves the service to the cluster's default capacity provider strategy. If there is "
        "none, it is refused unless the service was created on EC2.",
        when="The capacity is left to the cluster, and only the templates are known"),
    Row("no-default-capacity", Facts.has_no_default, Effect.REFUSED,
        "The cluster has no default capacity provider strategy, so no LaunchType means EC2, where "
        "ECS cannot move this service. Give LaunchType or CapacityProviderStrategy.",
        when="The capacity is left to a cluster with no default, and ECS cannot return to EC2"),
    Row("adopted", Facts.replaces_adopted, Effect.REFUSED,
        f"{_REPLACES} An adopted service is never replaced. Remove {{adopting_extra}} in an update "
        "of its own, then make this change.",
        when="It needs a replacement, and the service is adopted"),
    Row("name-in-use", Facts.needs_its_own_name, Effect.REFUSED,
        f"{_REPLACES} The new service would need the name of the old one, which must keep running "
        "until the new one is up. Change ServiceName as well, or remove it to have a name "
        "generated.",
        when="It needs a replacement with the same `ServiceName` and `Cluster`"),
    Row("endpoint-in-use", Facts.needs_its_own_endpoint, Effect.REFUSED,
        f"{_REPLACES} {ENDPOINT_IN_USE}",
        when="It needs a replacement with the same Service Connect name and namespace"),
    Row("endpoint-may-be-in-use", lambda f: f.endpoints, Effect.REPLACE,
        f"{_REPLACES} It fails if both are in one namespace, as both have the Service Connect "
        "name {endpoints}.",
        when="The same, but the templates do not show that the namespace is the same"),
    Row("replacement", lambda f: f.causes, Effect.REPLACE, "",
        when="It changes what ECS cannot change on a service, or what `ReplaceOnChange` names"),
)
_SAME_SERVICE: tuple[Row[Facts, Effect], ...] = (
    Row("nothing-to-undo", Facts.has_nothing_to_undo, Effect.NONE,
        "The failed update did not get to {service}, so the rollback leaves it as it is.",
        when="It is a rollback, and the service lacks our tags or is not the one in `AdoptFrom`"),
    Row("adopt-again", Facts.adopts_again, Effect.NONE,
        "{service} is adopted again. Only its tags change.",
        when="The service lacks our tags, and `AdoptFrom` or `AdoptExisting` is set"),
    Row("deleted", lambda f: f.change.gone, Effect.IN_PLACE,
        "{service} had been deleted, and is created again.",
        when="Someone has deleted the service"),
    Row("not-ours", Facts.is_someone_elses, Effect.REFUSED,
        "{service} no longer carries this resource's tags, so it may be someone else's. To take "
        "it over, give its ServiceName and set AdoptExisting: true.",
        when="The service lacks our tags"),
    Row("too-slow", lambda f: f.too_slow, Effect.REFUSED, "{too_slow}",
        when="It starts a deployment whose traffic steps outlast `ServiceTimeout`"),
    Row("in-place", Facts.changed, Effect.IN_PLACE, "", when="It changes a setting"),
    Row("no-change", always, Effect.NONE, "", when="Otherwise"),
)
# fmt: on
UPDATE = (*_WHICH_SERVICE, *_SAME_SERVICE)

# For the rows that one property decides.
_BECAUSE = {
    "native-replaced": "AdoptFrom",
    "another-service": "AdoptFrom",
    "launch-type-unknown": "LaunchType",
    "too-slow": "DeploymentConfiguration",
}


def plan(change: Change) -> Decision:
    return replacement(change) or same_service(change)


def replacement(change: Change) -> Decision | None:
    """None if the service is sure to stay."""
    facts = Facts(change, replacing.causes(change))
    matches = any(row.condition(facts) for row in _WHICH_SERVICE)
    return _decide(_WHICH_SERVICE, facts) if matches else None


def same_service(change: Change) -> Decision:
    update = in_place.decide(change) if change.live and not change.rollback else Update()
    return _decide(_SAME_SERVICE, Facts(change, update=update))


def _decide(rows: Sequence[Row[Facts, Effect]], facts: Facts) -> Decision:
    row, effect, why = decide(rows, facts)
    because = [_BECAUSE[row]] if row in _BECAUSE else facts.causes or facts.changed()
    update = facts.update if row in {"in-place", "no-change"} else Update()
    return Decision(effect, tuple(because), why, row, update)
