"""All that is known of one update, as one frozen value for the decisions to go by."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_service import deployments, drift, settings
from cfn_settle.ecs_service.settings import COUNT, LAUNCH_TYPE, STRATEGY


@dataclass(frozen=True)
class Change:
    """`old` and `new` are parsed properties. `before` and `after` are their settings."""

    old: Json
    new: Json
    # Empty where only the templates are known.
    arn: str = ""
    # The ACTIVE service, if there is one, and whether it has this resource's tags.
    live: Json = field(default_factory=dict)
    ours: bool = True
    rollback: bool = False
    # False in the retry of a failed update, if NoEcho hides which of `old` was ever applied.
    old_applied: bool = True
    # The ARN of the service that the resource in MovedFrom has, and whether that is ACTIVE.
    native: str = ""
    native_runs: bool = False
    # Whether the stack's last deploy failed and was not rolled back.
    follows_failure: bool = False
    # ECS's deployment records, and the cluster's default. None unless `looked_up` needed them.
    records: list[Json] | None = None
    default_strategy: list[Json] | None = None

    @cached_property
    def before(self) -> Json:
        return settings.of(self.old)

    @cached_property
    def after(self) -> Json:
        """With the capacity that CreateService would choose, if that is left to the cluster."""
        given, default = settings.of(self.new), self.default_strategy
        if default is None:
            return given
        return given | ({STRATEGY: default} if default else {LAUNCH_TYPE: "EC2"})

    @cached_property
    def changed(self) -> list[str]:
        """The settings that the template changes. A name cannot change on a service."""
        return [key for key in settings.changed(self.before, self.after) if key != "serviceName"]

    @cached_property
    def drifted(self) -> list[str]:
        return drift.drifted(self.after, self.live, self.ignored) if self.live else []

    @property
    def ignored(self) -> set[str]:
        return settings.named(self.new, "IgnoreDrift")

    @property
    def gone(self) -> bool:
        return bool(self.arn) and not self.live

    @property
    def lacks_our_tags(self) -> bool:
        return bool(self.live) and not self.ours

    @property
    def beside_native(self) -> bool:
        """Whether the native resource is in charge of the service."""
        return "AdoptFrom" in self.new

    @property
    def was_beside_native(self) -> bool:
        return "AdoptFrom" in self.old

    @property
    def finishes_move(self) -> bool:
        may_have_been_beside_native = self.was_beside_native or not self.old_applied
        return may_have_been_beside_native and not (self.beside_native or self.rollback)

    @property
    def drops_capacity(self) -> bool:
        """Whether a launch type or a strategy goes, and the cluster is left to choose."""
        given = settings.of(self.new)
        had, has = (each.get(LAUNCH_TYPE) or each.get(STRATEGY) for each in (self.before, given))
        can_use_default = settings.controller(given) == "ECS" and not settings.is_daemon(given)
        return bool(had) and not has and can_use_default

    @property
    def incidental_revision(self) -> Json:
        """The drifted settings that a change of only the tags or the count would deploy as well."""
        if not self.changed or {*self.changed} - {"tags", COUNT}:
            return {}
        return deployments.revision_drift(self.after, self.live, self.ignored)

    @property
    def why_rolled_back(self) -> str | None:
        """Why those settings must not be deployed, if ECS's records say so."""
        if self.records is None or not self.incidental_revision:
            return None
        return deployments.why_rolled_back(self.incidental_revision, self.records)

    @property
    def first_launch_type(self) -> str | None:
        return deployments.first_launch_type(self.live, self.records or [])


def looked_up(change: Change, read: Read) -> Change:
    """With the further reads that this change calls for. Most call for none."""
    live = change.live
    if not live or change.rollback or change.beside_native:
        return change
    if change.drops_capacity:
        found = read("ecs", "DescribeClusters", clusters=[name_in(live["clusterArn"])])
        cluster: Json = next(iter(found.get("clusters", [])), {})
        default = cluster.get("defaultCapacityProviderStrategy", [])
        change = replace(change, default_strategy=default)
    leaves_its_provider = LAUNCH_TYPE in change.after and live.get(STRATEGY)
    if leaves_its_provider or change.incidental_revision:
        change = replace(change, records=deployments.recent(read, live))
    return change
