"""What does this update do? The handler, `check --against` and `plan` all ask these rows."""

from dataclasses import dataclass, field
from functools import cached_property

from cfn_settle.core import decision
from cfn_settle.core.arn import name_in
from cfn_settle.core.decision import Row, always
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT
from cfn_settle.core.resource import Effect, Plan
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import in_place, replacing, settings, tags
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


@dataclass(frozen=True)
class Decision(Plan):
    """`row` names the row that decided. `update` is empty unless the live service is known."""

    row: str = ""
    update: Update = field(default_factory=Update)


class Facts:
    """The values that the rows' sentences name, and the questions that the rows ask.

    A question's docstring is its entry in the table of docs/ecs-service.md.
    """

    def __init__(self, change: Change) -> None:
        self.change = change
        self.old, self.new, self.live = change.old, change.new, change.live
        self.service = name_in(change.arn or "The service")
        self.native = self.new.get("MovedFrom")
        self.second_service = change.second_service
        self.causes = [] if "AdoptFrom" in self.new else replacing.causes(change)
        self.properties = " and ".join(self.causes)
        self.adopting_extra = "AdoptFrom" if "AdoptFrom" in self.old else "AdoptExisting"
        self._offline = change.arn is None
        side_by_side = self.causes and not self.is_gone()
        self.endpoints = ", ".join(replacing.shared_endpoints(change) if side_by_side else ())
        self._untagged = self.live is not None and not change.ours
        source = self.new.get("AdoptFrom")
        self._names_another = source not in {None, change.arn or self.old.get("AdoptFrom", source)}

    @cached_property
    def update(self) -> Update:
        if self.live is None or self.change.rollback:
            return Update()
        timeout = self.new.get("ServiceTimeout")
        timeout = timeout if isinstance(timeout, int) else MAX_SERVICE_TIMEOUT
        return in_place.decide(self.change, self.live, timeout=timeout)

    @property
    def too_slow(self) -> str | None:
        return self.update.refusal

    @property
    def changed(self) -> list[str]:
        change = self.change
        declared = [] if "AdoptFrom" in self.new else settings.changed(change.before, change.after)
        keys = [key for key in declared if key in change.edited] or self.update.params
        return [property_name(key) for key in keys]

    def follows_native(self) -> bool:
        """`AdoptFrom` changes, as the native resource is replaced"""
        # A refused update that was not rolled back leaves AdoptFrom among the old properties.
        is_own = self.change.ours and tags.read(self.live or {}).get(tags.ORIGIN) == "created"
        return self._names_another and "AdoptFrom" in self.old and not is_own

    def adopts_another(self) -> bool:
        """`AdoptFrom` is added, and names another service"""
        return self._names_another and not self.change.rollback

    def leaves_a_second_service(self) -> bool:
        """`AdoptFrom` is removed, and the native resource has another service"""
        return bool(self.second_service)

    def finishes_too_soon(self) -> bool:
        """`AdoptFrom` is removed, and the last deploy failed and was not rolled back"""
        return self.change.adoption_unfinished

    def may_name_itself(self) -> bool:
        """`ServiceName` is added, and only the templates are known"""
        only_name = self.causes == ["ServiceName"] and not replacing.candidates(self.change)
        return self._offline and only_name and "ServiceName" not in self.old

    def may_have_another_launch_type(self) -> bool:
        """`LaunchType` is added, and only the templates are known"""
        return self._offline and not self.causes and bool(replacing.candidates(self.change))

    def may_have_no_default(self) -> bool:
        """The capacity is left to the cluster, and only the templates are known"""
        change = self.change
        unread = change.lookups.default_strategy is None and not self.is_gone()
        dropped = change.leaves_capacity_to_cluster and self.old.get("LaunchType") != "EC2"
        forward = "AdoptFrom" not in self.new and not change.rollback
        return unread and dropped and forward and not self.causes

    def has_no_default(self) -> bool:
        """The capacity is left to a cluster with no default, and ECS cannot return to EC2"""
        chosen = "launchType" in settings.named(self.new, "ReplaceOnChange")
        only_cause = self.causes == ["LaunchType"] and not chosen
        return only_cause and self.change.leaves_capacity_to_cluster

    def replaces_adopted(self) -> bool:
        """It needs a replacement, and the service is adopted"""
        adopted = self.old.get("AdoptExisting") or self.new.get("AdoptExisting")
        return self.replaces() and bool(adopted or "AdoptFrom" in self.old)

    def needs_its_own_name(self) -> bool:
        """It needs a replacement with the same `ServiceName` and `Cluster`"""
        return self.replaces() and "ServiceName" in self.new and not replacing.moved(self.change)

    def needs_its_own_endpoint(self) -> bool:
        """It needs a replacement with the same Service Connect name and namespace"""
        return self.keeps_an_endpoint() and replacing.in_one_namespace(self.change)

    def keeps_an_endpoint(self) -> bool:
        """The same, but the templates do not show that the namespace is the same"""
        return bool(self.endpoints)

    def replaces(self) -> bool:
        """It changes what ECS cannot change on a service, or what `ReplaceOnChange` names"""
        return bool(self.causes)

    def has_nothing_to_undo(self) -> bool:
        """It is a rollback, and the service lacks our tags or is not the one in `AdoptFrom`"""
        native_is_gone = self.is_gone() and "AdoptFrom" in self.new
        return self.change.rollback and (self._untagged or self._names_another or native_is_gone)

    def adopts_again(self) -> bool:
        """The service lacks our tags, and `AdoptFrom` or `AdoptExisting` is set"""
        if "AdoptFrom" in self.new:
            return self.is_gone() or self._untagged
        return self._untagged and self.new.get("AdoptExisting") is True

    def is_gone(self) -> bool:
        """Someone has deleted the service"""
        return not self._offline and self.live is None

    def is_someone_elses(self) -> bool:
        """The service lacks our tags"""
        # While it was in charge, the native resource may have removed our tags.
        return self._untagged and "AdoptFrom" not in self.old

    def outlasts_the_timeout(self) -> bool:
        """It starts a deployment whose traffic steps outlast `ServiceTimeout`"""
        return bool(self.too_slow)

    def changes_a_setting(self) -> bool:
        """It changes a setting"""
        return bool(self.changed)


ENDPOINT_IN_USE = (
    "The replacement needs the Service Connect name {endpoints}, which the old service holds "
    "until the new one is up. Give it another DiscoveryName, or first remove the endpoint in an "
    "update of its own."
)
_REPLACES = "A change of {properties} replaces the service."

# fmt: off
WHICH_SERVICE: tuple[Row[Facts, Effect], ...] = (
    Row("native-replaced", Facts.follows_native, Effect.REPLACE,
        "The native resource is replaced, and this one follows it."),
    Row("another-service", Facts.adopts_another, Effect.REFUSED,
        "AdoptFrom names another service than this resource's own, which would be deleted. If this "
        "stack has finished its move, deploy the template of `migrate finish` (or CfnSettleMove="
        "finish). Otherwise adopt that service with a new resource."),
    Row("second-service", Facts.leaves_a_second_service, Effect.REFUSED,
        "A failed update gave {native} a second service, {second_service}, which this template "
        "would leave running in no stack. Roll the stack back, or delete that service."),
    Row("adoption-unfinished", Facts.finishes_too_soon, Effect.REFUSED,
        "The last deploy did not complete, so {native} may not be retained. Deploy the template of "
        "`cfn-settle migrate adopt` (or CfnSettleMove=adopt) until it succeeds, then this one."),
    Row("name-written-out", Facts.may_name_itself, Effect.UNKNOWN,
        "It is no change if ServiceName is the generated name, and otherwise a replacement."),
    Row("launch-type-unknown", Facts.may_have_another_launch_type, Effect.UNKNOWN,
        "It is in place if the service was created with this launch type, and otherwise a "
        "replacement."),
    Row("default-capacity-unknown", Facts.may_have_no_default, Effect.UNKNOWN,
        "It moves the service to the cluster's default capacity provider strategy. If there is "
        "none, it is refused unless the service was created on EC2."),
    Row("no-default-capacity", Facts.has_no_default, Effect.REFUSED,
        "The cluster has no default capacity provider strategy, so no LaunchType means EC2, where "
        "ECS cannot move this service. Give LaunchType or CapacityProviderStrategy."),
    Row("adopted", Facts.replaces_adopted, Effect.REFUSED,
        f"{_REPLACES} An adopted service is never replaced. Remove {{adopting_extra}} in an update "
        "of its own, then make this change."),
    Row("name-in-use", Facts.needs_its_own_name, Effect.REFUSED,
        f"{_REPLACES} The new service would need the name of the old one, which must keep running "
        "until the new one is up. Change ServiceName as well, or remove it to have a name "
        "generated."),
    Row("endpoint-in-use", Facts.needs_its_own_endpoint, Effect.REFUSED,
        f"{_REPLACES} {ENDPOINT_IN_USE}"),
    Row("endpoint-may-be-in-use", Facts.keeps_an_endpoint, Effect.REPLACE,
        f"{_REPLACES} It fails if both are in one namespace, as both have the Service Connect "
        "name {endpoints}."),
    Row("replacement", Facts.replaces, Effect.REPLACE, ""),
)
SAME_SERVICE: tuple[Row[Facts, Effect], ...] = (
    Row("nothing-to-undo", Facts.has_nothing_to_undo, Effect.NONE,
        "The failed update did not get to {service}, so the rollback leaves it as it is."),
    Row("adopt-again", Facts.adopts_again, Effect.NONE,
        "{service} is adopted again. Only its tags change."),
    Row("deleted", Facts.is_gone, Effect.IN_PLACE,
        "{service} had been deleted, and is created again."),
    Row("not-ours", Facts.is_someone_elses, Effect.REFUSED,
        "{service} no longer carries this resource's tags, so it may be someone else's. To take "
        "it over, give its ServiceName and set AdoptExisting: true."),
    Row("too-slow", Facts.outlasts_the_timeout, Effect.REFUSED, "{too_slow}"),
    Row("in-place", Facts.changes_a_setting, Effect.IN_PLACE, ""),
    Row("no-change", always, Effect.NONE, ""),
)
# fmt: on
UPDATE = (*WHICH_SERVICE, *SAME_SERVICE)

# For the rows that one property decides.
_BECAUSE = {
    "native-replaced": "AdoptFrom",
    "another-service": "AdoptFrom",
    "launch-type-unknown": "LaunchType",
    "too-slow": "DeploymentConfiguration",
}


def plan(change: Change, rows: tuple[Row[Facts, Effect], ...] = UPDATE) -> Decision:
    facts = Facts(change)
    row, effect, why = decision.decide(rows, facts)
    because = [_BECAUSE[row]] if row in _BECAUSE else facts.causes or facts.changed
    update = facts.update if row in {"in-place", "no-change"} else Update()
    return Decision(effect, (*because,), why, row, update)


def replacement(change: Change) -> Decision | None:
    """None if the service stays."""
    found = plan(change, (*WHICH_SERVICE, Row("", always, Effect.NONE, "")))
    return found if found.row else None
