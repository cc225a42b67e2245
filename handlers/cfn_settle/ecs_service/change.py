"""All that is known of one update, as frozen values for the decisions to go by."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_service import capacity, lookups, rolled_back, settings
from cfn_settle.ecs_service.lookups import Lookups


@dataclass(frozen=True)
class Change:
    """`old` and `new` are parsed properties. `before` and `after` are their settings.

    `arn` is None where only the templates are known. With an `arn`, no `live` means that the
    service is gone. `ours` says that it carries this resource's tags. `old_applied` is False in
    the retry of a failed update, if `old` is that update's and nothing says what came before.

    The last two are for the update that finishes a move. `second_service` names another service
    that the native resource has. `adoption_unfinished` says that the stack's last deploy failed
    and was not rolled back, so that the native resource's DeletionPolicy is in doubt.
    """

    old: Json
    new: Json
    arn: str | None = None
    live: Json | None = None
    ours: bool = True
    rollback: bool = False
    old_applied: bool = True
    lookups: Lookups = field(default_factory=Lookups)
    second_service: str = ""
    adoption_unfinished: bool = False

    @cached_property
    def before(self) -> Json:
        return settings.of(self.old)

    @cached_property
    def after(self) -> Json:
        default = self.lookups.default_strategy
        return capacity.spelled_out(self.before, settings.of(self.new), default)

    @cached_property
    def edited(self) -> set[str]:
        """The settings that the template changes. A name cannot change on a service."""
        return set(settings.changed(self.before, self.after)) - {"serviceName"}

    @property
    def ignored(self) -> set[str]:
        return settings.named(self.new, "IgnoreDrift")

    @property
    def leaves_capacity_to_cluster(self) -> bool:
        return capacity.is_left_to_cluster(self.before, settings.of(self.new))

    @property
    def only_tags_or_count(self) -> bool:
        return bool(self.edited) and self.edited <= {"tags", "desiredCount"}


def looked_up(change: Change, read: Read) -> Change:
    """With the further reads that this change calls for. Most call for none."""
    live = change.live
    if live is None or change.rollback or "AdoptFrom" in change.new:
        return change
    if change.leaves_capacity_to_cluster:
        found = Lookups(default_strategy=lookups.default_strategy(read, live))
        change = replace(change, lookups=found)
    to_launch_type = capacity.LAUNCH_TYPE in change.after and live.get(capacity.STRATEGY)
    redeploys = change.only_tags_or_count and rolled_back.drifted(
        change.after, live, change.ignored
    )
    if not (to_launch_type or redeploys):
        return change
    deployments: tuple[lookups.Deployment, ...] = ()
    with suppress(AwsError):  # Both decisions have a safe answer for a service with no records.
        deployments = lookups.deployments(read, live)
    return replace(change, lookups=replace(change.lookups, deployments=deployments))
