"""What an update in place sends, and what drift it overwrites."""

from dataclasses import dataclass, field, replace

from cfn_settle.core.request import Json
from cfn_settle.ecs_common.shapes import api_key
from cfn_settle.ecs_service import drift, feasibility, replacing, rolled_back, settings, state, tags
from cfn_settle.ecs_service.capacity import LAUNCH_TYPE, STRATEGY, first_launch_type
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.drift import Drift
from cfn_settle.ecs_service.properties import IMMUTABLE
from cfn_settle.ecs_service.settings import DEPLOYING, REBALANCING
from cfn_settle.ecs_service.tags import Scope

NOT_IN_UPDATE = {*map(api_key, IMMUTABLE), "tags", "forceNewDeployment"}
# ECS demands a new deployment for capacity providers, and ECS Exec reaches new tasks only.
_FORCING = {STRATEGY, "enableExecuteCommand"}
_KEEP_THEM = "To keep such changes, use IgnoreDrift."
_REBALANCING_OFF = "AvailabilityZoneRebalancing was turned off, as the new settings rule it out."
_UNKNOWN_CHANGES = (
    "The stack's events hide what the failed update before this one changed, so the service was "
    "compared with the template. Settings that it leaves out, or names in IgnoreDrift, stay."
)
_KEEPS_COUNT = "The service was already running, and keeps its count of {}."


@dataclass(frozen=True)
class Update:
    """`wanted` is what the service must show afterwards, and `params` what UpdateService is sent.

    `unsent` names the template's changes that are left out because of what the read showed.
    `vouches` says that a SUCCESS also speaks for what earlier updates left unfinished.
    `stops_rebalancing` is recorded in the tags, for a rollback to turn rebalancing on again.
    """

    wanted: Json = field(default_factory=dict)
    params: Json = field(default_factory=dict)
    force: bool = False
    unsent: frozenset[str] = frozenset()
    tags: Scope = Scope.OURS
    vouches: bool = False
    stops_rebalancing: bool = False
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

    def remarking(self, *remarks: str | None) -> "Update":
        return replace(self, remarks=(*self.remarks, *filter(None, remarks)))


def decide(change: Change, service: Json, *, timeout: float) -> Update:
    """What the template changed, and with that whatever else has drifted."""
    if "AdoptFrom" in change.new or ("AdoptFrom" in change.old and not change.edited):
        return Update()
    update = _edit(change, service) if change.old_applied else _retry(change, service)
    if update.params.get(STRATEGY) == [] and LAUNCH_TYPE in change.after:
        # ECS picks the launch type, so that is read back although it was not sent.
        update = replace(update, wanted=update.wanted | {LAUNCH_TYPE: change.after[LAUNCH_TYPE]})
    return replace(update, refusal=_too_slow(update, change.new, service, timeout))


def _edit(change: Change, service: Json) -> Update:
    before, after, edited = change.before, change.after, change.edited
    drifted = set(drift.drifted(after, service, change.ignored))
    # With no edit, only a default that the template now writes out is enforced.
    repaired = drifted if edited else {key for key in drifted if _adds(before, after, key)}
    if why_not := _stays_rolled_back(change, service):
        repaired = repaired - rolled_back.drifted(after, service, change.ignored)
    if LAUNCH_TYPE in repaired - edited and not _can_return_to_launch_type(change, service):
        repaired = repaired - {LAUNCH_TYPE}
    # A service that keeps someone else's revision is not redeployed, and not waited for.
    foreign = DEPLOYING & set(drift.differing(after, service)) - edited - repaired
    # ECS starts no more tasks for a FAILED deployment until a new one is forced.
    force = forces(after, edited) or bool(edited and state.has_failed(service) and not foreign)
    update = sending(before, after, edited | repaired, service, force=force)
    if edited and "tags" not in change.ignored:
        kept = dict(tags.read(after).items() & tags.read(before).items())
        lost = (*update.overwritten, *drift.of_tags(dict(sorted(kept.items())), service))
        update = replace(update, tags=Scope.ALL, overwritten=lost)
    return replace(
        update,
        vouches=not foreign or "desiredCount" in update.params,
        left=(*drift.describe({key: after[key] for key in sorted(drifted - repaired)}, service),),
    ).remarking(why_not)


def _can_return_to_launch_type(change: Change, service: Json) -> bool:
    """Trying would move the service elsewhere, and fail every update for as long as it differs."""
    first = first_launch_type(service, change.lookups.deployments or ())
    return bool(first == change.after[LAUNCH_TYPE])


def _stays_rolled_back(change: Change, service: Json) -> str | None:
    deployments = change.lookups.deployments
    if deployments is None or not change.only_tags_or_count:
        return None
    cause = rolled_back.cause(change.new, service, deployments)
    return cause and f"{cause} {rolled_back.HOW_TO_DEPLOY}"


def _retry(change: Change, service: Json) -> Update:
    """The failed update may have changed anything. Autoscaling may have raised the count since."""
    after, ignored, count = change.after, change.ignored, service["desiredCount"]
    keys = {*change.edited, *drift.drifted(after, service, ignored)}
    keys |= drift.UNREADABLE & after.keys() - ignored
    declared = after["desiredCount"] if isinstance(after.get("desiredCount"), int) else count
    keys |= {"desiredCount"} if declared > count else set()
    force = forces(after, keys) or state.has_failed(service)
    # The failed update may have removed one of these, or someone else may have set it.
    undeclared = {key: settings.CLEARED[key] for key in _undeclared(after, ignored | keys)}
    keeps_count = declared < count and "desiredCount" not in keys
    return replace(
        sending(change.before, after, keys, service, force=force),
        tags=Scope.EDITED if "tags" in ignored else Scope.ALL,
        vouches=True,
        left=(*drift.describe(undeclared, service),),
    ).remarking(_UNKNOWN_CHANGES, _KEEPS_COUNT.format(count) if keeps_count else None)


def decide_resume(new: Json, service: Json, *, given: Json | None = None) -> Update:
    """For a Create that finds its service. No old template says what that was made with.

    Once the service has run, its count and the ignored settings are no longer the template's.
    `given` stands in for the template's settings.
    """
    after, has_run = given or settings.of(new), state.has_been_steady(service)
    ignored = settings.named(new, "IgnoreDrift") if has_run else set()
    before = after | {key: drift.live(service, key) for key in _undeclared(after, ignored)}
    if "deploymentConfiguration" not in ignored:
        members = service.get("deploymentConfiguration", {})
        guards = members.keys() & {"alarms", "deploymentCircuitBreaker", "lifecycleHooks"}
        declared = after.get("deploymentConfiguration", {})
        before["deploymentConfiguration"] = {name: members[name] for name in guards} | declared
    keys = {*settings.changed(before, after), *drift.drifted(after, service, ignored)}
    count = service["desiredCount"]
    other_count = after.get("desiredCount", count) != count and not settings.is_daemon(service)
    if other_count and not has_run:
        keys.add("desiredCount")
    update = sending(before, after, keys, service, force=state.has_failed(service))
    return replace(
        update,
        tags=Scope.EDITED if "tags" in ignored else Scope.ALL,
        vouches=True,
        overwritten=(*drift.describe(update.params, service),) if has_run else (),
    ).remarking(_KEEPS_COUNT.format(count) if other_count and has_run else None)


def _undeclared(after: Json, ignored: set[str]) -> list[str]:
    """The settings that `after` leaves out, and that a service shows only if someone set them."""
    chosen_by_ecs = {STRATEGY, "platformVersion"}
    return sorted(
        settings.CLEARED.keys() - after.keys() - ignored - drift.UNREADABLE - chosen_by_ecs
    )


def sending(
    before: Json, after: Json, keys: set[str], service: Json, *, force: bool = False
) -> Update:
    """The update that takes these settings from `before` to `after`."""
    keys = set(keys)
    if LAUNCH_TYPE in keys & after.keys() and service.get(STRATEGY):
        keys.add(STRATEGY)
    # CreateService turns rebalancing off where the settings rule it out. UpdateService refuses.
    ruled_out = _rules_out_rebalancing(after, keys)
    turns_off = ruled_out and service.get(REBALANCING) == "ENABLED"
    if turns_off:
        keys.add(REBALANCING)
    if settings.is_daemon(after):
        keys.discard("desiredCount")
    keys -= NOT_IN_UPDATE | replacing.fixed_registrations(after)

    wanted = {key: settings.value(after, key) for key in sorted(keys)}
    if "deploymentConfiguration" in wanted:
        wanted["deploymentConfiguration"] = members_to_send(before, after)
    wanted = {key: value for key, value in wanted.items() if value is not None and value != {}}
    # Sending what the service has can still be refused: its revision may be deregistered.
    params = {k: v for k, v in wanted.items() if not drift.has_exactly(service, after, k)}
    return Update(
        wanted,
        params,
        force=(force or bool(_FORCING & params.keys())) and settings.controller(after) == "ECS",
        unsent=frozenset(wanted.keys() - params.keys()),
        tags=Scope.EDITED,
        stops_rebalancing=turns_off or (ruled_out and tags.stopped_rebalancing(service)),
        overwritten=_overwritten(before, params, service),
    ).remarking(_REBALANCING_OFF if turns_off and REBALANCING not in before else None)


def forces(after: Json, edited: set[str]) -> bool:
    """Whether the update changes ForceNewDeployment, and that is enabled."""
    nonce = after.get("forceNewDeployment") if "forceNewDeployment" in edited else None
    return bool(nonce.get("enableForceNewDeployment") if isinstance(nonce, dict) else nonce)


def members_to_send(before: Json, after: Json) -> Json:
    """ECS merges deploymentConfiguration member by member, so a removed one needs its default."""
    was, now = settings.deployment_configuration(before), settings.deployment_configuration(after)
    given = after.get("deploymentConfiguration", {})
    return {
        name: given[name] if was.get(name) == member else member
        for name, member in now.items()
        if name in given or was.get(name) != member
    }


def _rules_out_rebalancing(given: Json, keys: set[str]) -> bool:
    edited = {key: given[key] for key in keys & given.keys() - {LAUNCH_TYPE, "schedulingStrategy"}}
    return REBALANCING not in given and settings.value(edited, REBALANCING) == "DISABLED"


def _overwritten(before: Json, params: Json, service: Json) -> tuple[Drift, ...]:
    """The live values that are about to go, other than those that the old template gave."""
    lost = []
    for key in sorted(params.keys() & before.keys()):
        going = {each.path: each for each in drift.describe({key: params[key]}, service)}
        drifted = drift.describe({key: before[key]}, service)
        # A new value that is unresolved, or that leaves the choice to ECS, is never a difference.
        lost += [going[each.path] for each in drifted if each.path in going] if going else drifted
    if STRATEGY in params and LAUNCH_TYPE in before:
        lost += drift.describe({LAUNCH_TYPE: before[LAUNCH_TYPE]}, service)
    return (*lost,)


def _too_slow(update: Update, new: Json, service: Json, timeout: float) -> str | None:
    members = service.get("deploymentConfiguration", {})
    members = members | update.params.get("deploymentConfiguration", {})
    after = settings.of(new) | {"deploymentConfiguration": members}
    return feasibility.too_slow(new.get("WaitFor"), after, timeout) if update.restarts else None


def _adds(before: Json, after: Json, key: str) -> bool:
    """Whether `after` gives a setting, or a member of it, that `before` left out."""
    if isinstance(was := before.get(key), dict) and isinstance(after[key], dict):
        return any(_adds(was, after[key], name) for name in after[key])
    return key not in before
