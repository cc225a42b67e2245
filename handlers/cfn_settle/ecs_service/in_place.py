"""What an update in place sends, and what drift it overwrites.

UpdateService takes no launch type. An empty capacity provider strategy returns a service to the
launch type that it was created with, or, if it had none, to the cluster's default strategy.
"""

from typing import NamedTuple

from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.ecs_service import deployments, drift, feasibility, settings, state, tags
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.drift import Drift
from cfn_settle.ecs_service.settings import (
    CONFIGURATION,
    COUNT,
    DEPLOYING,
    LAUNCH_TYPE,
    REBALANCING,
    STRATEGY,
)
from cfn_settle.ecs_service.tags import Scope

# ECS demands a new deployment for capacity providers, and ECS Exec reaches new tasks only.
_FORCING = {STRATEGY, "enableExecuteCommand"}
_KEEP_THEM = "To keep such changes, use IgnoreDrift."
_REBALANCING_OFF = "AvailabilityZoneRebalancing was turned off, as the new settings rule it out."
_KEEPS_COUNT = "The service was already running, and keeps its count of {}."
_UNKNOWN_CHANGES = (
    "The stack's events hide what the failed update before this one changed, so the service was "
    "compared with the template. Settings that it leaves out, or names in IgnoreDrift, stay."
)


class Update(NamedTuple):
    # What the service must show afterwards, and the part of it that UpdateService is sent.
    wanted: Json = {}
    params: Json = {}
    force: bool = False
    # The changed settings that are not sent because of what a read showed, which may be stale.
    unsent: frozenset[str] = frozenset()
    tags: Scope = Scope.OURS
    # Whether a SUCCESS also speaks for what earlier updates left unfinished.
    vouches: bool = False
    # Recorded in the tags, for a rollback to turn rebalancing on again.
    stops_rebalancing: bool = False
    # The drift that it repairs, and the drift that it leaves.
    overwritten: tuple[Drift, ...] = ()
    left: tuple[Drift, ...] = ()
    remarks: tuple[str, ...] = ()
    refusal: str | None = None

    @property
    def restarts(self) -> bool:
        return self.force or bool(DEPLOYING & self.params.keys())

    @property
    def notes(self) -> list[str]:
        lost = "; ".join(f"{d.path} was {d.live}, now {d.declared}" for d in self.overwritten)
        left = "; ".join(map(str, self.left))
        notes = (
            lost and f"Overwrote changes made outside the template: {lost}. {_KEEP_THEM}",
            left and f"This drift stays: {left}.",
        )
        return [*filter(None, notes), *self.remarks]

    def remarking(self, *remarks: str) -> "Update":
        return self._replace(remarks=(*self.remarks, *remarks))


def decide(change: Change) -> Update:
    """What the template changed, and with that whatever else has drifted."""
    if change.beside_native or (change.was_beside_native and not change.changed):
        return Update()
    update = _edit(change) if change.old_applied else _retry(change)
    if update.params.get(STRATEGY) == [] and LAUNCH_TYPE in change.after:
        # ECS picks the launch type, so that is read back although it was not sent.
        update = update._replace(wanted=update.wanted | {LAUNCH_TYPE: change.after[LAUNCH_TYPE]})
    return update._replace(refusal=_too_slow(change, update)) if update.restarts else update


def _too_slow(change: Change, update: Update) -> str | None:
    members = change.live.get(CONFIGURATION, {}) | update.params.get(CONFIGURATION, {})
    timeout = change.new.get("ServiceTimeout")
    return feasibility.too_slow(
        change.new.get("WaitFor"),
        change.after | {CONFIGURATION: members},
        timeout if isinstance(timeout, int) else MAX_SERVICE_TIMEOUT,
    )


def _edit(change: Change) -> Update:
    after, service = change.after, change.live
    edited, left = set(change.changed), _drift_to_leave(change)
    keys = edited | (set(change.drifted) - left)
    # A service that keeps someone else's revision is not redeployed, and not waited for.
    foreign = (DEPLOYING & set(drift.differing(after, service))) - keys
    is_stuck = bool(edited) and state.has_failed(service) and not foreign
    update = sending(change.before, after, keys, service, force=is_stuck or forces(after, edited))
    if edited and "tags" not in change.ignored:
        unedited = dict(sorted(tags.read(after).items() & tags.read(change.before).items()))
        overwritten = update.overwritten + drift.of_tags(unedited, service)
        update = update._replace(tags=Scope.ALL, overwritten=overwritten)
    if why := change.why_rolled_back:
        update = update.remarking(f"{why} {deployments.HOW_TO_DEPLOY}")
    vouches = not foreign or COUNT in update.params
    return update._replace(vouches=vouches, left=drift.describe(after, service, left))


def _drift_to_leave(change: Change) -> set[str]:
    left = set(change.incidental_revision if change.why_rolled_back else ())
    if not change.changed:
        # With no edit, only a default that the template now writes out is enforced.
        left = {key for key in change.drifted if not _adds(change.before, change.after, key)}
    # Emptying the strategy would move the service elsewhere, and so fail every update.
    only_drifted = LAUNCH_TYPE in change.drifted and LAUNCH_TYPE not in change.changed
    if only_drifted and change.first_launch_type != change.after[LAUNCH_TYPE]:
        left.add(LAUNCH_TYPE)
    return left


def _adds(before: Json, after: Json, key: str) -> bool:
    """Whether `after` gives a setting, or a member of it, that `before` left out."""
    if isinstance(was := before.get(key), dict) and isinstance(after[key], dict):
        return any(_adds(was, after[key], name) for name in after[key])
    return key not in before


def _retry(change: Change) -> Update:
    """The failed update may have changed anything. Autoscaling may have raised the count since."""
    after, service, ignored = change.after, change.live, change.ignored
    unreadable = (drift.UNREADABLE & after.keys()) - ignored
    keys = {*change.changed, *change.drifted, *unreadable}
    if isinstance(after.get(COUNT), int) and after[COUNT] > service[COUNT]:
        keys.add(COUNT)
    update = _enforcing(change.before, after, keys, service, ignored)
    # The failed update may have removed one of these, or someone else may have set it.
    left = drift.describe(_undeclared(after, ignored | keys), service)
    return update._replace(left=left, remarks=(_UNKNOWN_CHANGES, *update.remarks))


def resume(change: Change, given: Json | None = None) -> Update:
    """For a Create that finds its service. No old template says what that was made with.

    Once the service has run, its count and the ignored settings are no longer the template's.
    `given` stands in for the template's settings.
    """
    after, service = given or change.after, change.live
    has_run = state.has_been_steady(service)
    ignored = change.ignored if has_run else set()
    before = _as_found(after, service, ignored)
    keys = {*settings.changed(before, after), *drift.drifted(after, service, ignored)}
    if _has_another_count(service, after) and not has_run:
        keys.add(COUNT)
    update = _enforcing(before, after, keys, service, ignored)
    return update._replace(overwritten=drift.describe(update.params, service) if has_run else ())


def _enforcing(
    before: Json, after: Json, keys: set[str], service: Json, ignored: set[str]
) -> Update:
    """An update that does not know what the attempt before it applied."""
    force = forces(after, keys) or state.has_failed(service)
    update = sending(before, after, keys, service, force=force)
    if COUNT not in keys and _has_another_count(service, after):
        update = update.remarking(_KEEPS_COUNT.format(service[COUNT]))
    return update._replace(tags=Scope.EDITED if "tags" in ignored else Scope.ALL, vouches=True)


def _has_another_count(service: Json, after: Json) -> bool:
    return bool(drift.describe(after, service, {COUNT})) and not settings.is_daemon(service)


def _as_found(after: Json, service: Json, ignored: set[str]) -> Json:
    """`after`, with the settings that an earlier attempt may have given and that it leaves out."""
    found = after | {key: drift.live(service, key) for key in _undeclared(after, ignored)}
    declared = after.get(CONFIGURATION, {})
    if CONFIGURATION not in ignored and isinstance(declared, dict):
        members = service.get(CONFIGURATION, {})
        guards = members.keys() & {"alarms", "deploymentCircuitBreaker", "lifecycleHooks"}
        found[CONFIGURATION] = {key: members[key] for key in guards} | declared
    return found


def _undeclared(after: Json, ignored: set[str]) -> Json:
    """The defaults of what `after` leaves out, where ECS itself never shows another value."""
    skipped = {*after, *ignored, *drift.UNREADABLE, STRATEGY, "platformVersion"}
    return {key: value for key, value in settings.CLEARED.items() if key not in skipped}


def sending(before: Json, after: Json, keys: set[str], service: Json, *, force: bool) -> Update:
    """The update that takes these settings from `before` to `after`.

    Where they rule out rebalancing, CreateService turns that off by itself. UpdateService refuses.
    """
    edits = {key: after[key] for key in (keys & after.keys()) - settings.IMMUTABLE}
    if REBALANCING in after or settings.can_rebalance(edits):
        return _sending(before, after, keys, service, force=force)
    if service.get(REBALANCING) != "ENABLED":
        # An earlier delivery of this request may have turned it off.
        update = _sending(before, after, keys, service, force=force)
        return update._replace(stops_rebalancing=tags.stopped_rebalancing(service))
    update = _sending(before, after, keys | {REBALANCING}, service, force=force)
    update = update._replace(stops_rebalancing=True)
    return update if REBALANCING in before else update.remarking(_REBALANCING_OFF)


def _sending(before: Json, after: Json, keys: set[str], service: Json, *, force: bool) -> Update:
    wanted = _values(before, after, keys, service)
    # Sending what the service has can still be refused: its revision may be deregistered.
    unsent = frozenset(key for key in wanted if drift.has_exactly(service, after, key))
    params = {key: value for key, value in wanted.items() if key not in unsent}
    force = bool(force or _FORCING & params.keys()) and settings.controller(after) == "ECS"
    overwritten = _overwritten(before, params, service)
    return Update(wanted, params, force, unsent, Scope.EDITED, overwritten=overwritten)


def _values(before: Json, after: Json, keys: set[str], service: Json) -> Json:
    """These settings, as far as UpdateService takes them."""
    if LAUNCH_TYPE in keys & after.keys() and service.get(STRATEGY):
        keys = keys | {STRATEGY}
    if settings.is_daemon(after):
        keys = keys - {COUNT}
    keys = keys - settings.fixed(after) - settings.NOT_IN_UPDATE
    values = {key: settings.value(after, key) for key in sorted(keys)}
    if CONFIGURATION in values:
        values[CONFIGURATION] = members_to_send(before, after)
    return {key: value for key, value in values.items() if value not in (None, {})}


def members_to_send(before: Json, after: Json) -> Json:
    """ECS merges deploymentConfiguration member by member, so a removed one needs its default."""
    was, now = settings.deployment_configuration(before), settings.deployment_configuration(after)
    given = after.get(CONFIGURATION, {})
    return {
        name: given[name] if was.get(name) == member else member
        for name, member in now.items()
        if name in given or was.get(name) != member
    }


def forces(after: Json, edited: set[str]) -> bool:
    """Whether the update changes ForceNewDeployment, and that is enabled."""
    nonce = after.get("forceNewDeployment") if "forceNewDeployment" in edited else None
    return bool(nonce.get("enableForceNewDeployment") if isinstance(nonce, dict) else nonce)


def _overwritten(before: Json, params: Json, service: Json) -> tuple[Drift, ...]:
    """The live values that are about to go, other than those that the old template gave."""
    lost: list[Drift] = []
    for key in sorted(params.keys() & before.keys()):
        going = {each.path: each for each in drift.describe(params, service, {key})}
        drifted = drift.describe(before, service, {key})
        # A new value that is unresolved, or that leaves the choice to ECS, is never a difference.
        lost += [going[each.path] for each in drifted if each.path in going] if going else drifted
    if STRATEGY in params:
        lost += drift.describe(before, service, {LAUNCH_TYPE})
    return tuple(lost)
