"""What an update in place sends, and what drift it overwrites."""

from dataclasses import dataclass, field, replace

from cfn_settle.core.request import Json
from cfn_settle.ecs_common.shapes import api_key, property_name
from cfn_settle.ecs_service import drift, feasibility, settings, state, tags
from cfn_settle.ecs_service.drift import Drift
from cfn_settle.ecs_service.previous import Previous
from cfn_settle.ecs_service.properties import IMMUTABLE
from cfn_settle.ecs_service.settings import DEPLOYING, REBALANCING
from cfn_settle.ecs_service.tags import Scope

_NOT_IN_UPDATE = {*map(api_key, IMMUTABLE), "tags", "forceNewDeployment"}
# ECS demands a new deployment for capacity providers, and ECS Exec reaches new tasks only.
_FORCING = {"capacityProviderStrategy", "enableExecuteCommand"}
_KEEP_THEM = "To keep such changes, use IgnoreDrift."
_REBALANCING_OFF = "AvailabilityZoneRebalancing was turned off, as the new settings rule it out."
_REBALANCING_STAYS = "If that update turned AvailabilityZoneRebalancing off, it stays off."
_NETWORK_STAYS = "NetworkConfiguration stays on the service: ECS has no way to clear it."


@dataclass(frozen=True)
class Update:
    """`wanted` is what the service should show, and `params` the part that it does not show yet.

    `unsent` names the template's changes that are left out because of what the read showed.
    `vouches` says that a SUCCESS also speaks for what earlier updates left unfinished.
    """

    wanted: Json = field(default_factory=dict)
    params: Json = field(default_factory=dict)
    force: bool = False
    unsent: frozenset[str] = frozenset()
    tags: Scope = Scope.OURS
    vouches: bool = False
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


def decide(old: Json, new: Json, service: Json, *, timeout: float) -> Update:
    """What the template changed, and with that whatever else has drifted."""
    before, after = settings.of(old), settings.of(new)
    edited = set(settings.changed(before, after)) - {"serviceName"}
    if "AdoptFrom" in new or ("AdoptFrom" in old and not edited):
        return Update()
    ignored = settings.named(new, "IgnoreDrift")
    drifted = set(drift.drifted(after, service, ignored))
    # With no edit, only a default that the template now writes out is enforced.
    repaired = drifted if edited else {key for key in drifted if _adds(before, after, key)}
    # With someone else's revision on the service, its deployment is theirs to see through.
    foreign = DEPLOYING & set(drift.differing(after, service)) - edited - repaired
    force = _forces(after, edited) or bool(edited and state.has_failed(service) and not foreign)
    update = _update(before, after, edited | repaired, service, force=force)
    if edited and "tags" not in ignored:
        kept = {k: v for k, v in tags.read(after).items() if tags.read(before).get(k) == v}
        lost = (*update.overwritten, *drift.of_tags(kept, service))
        update = replace(update, tags=Scope.ALL, overwritten=lost)
    remarks = [_NETWORK_STAYS] if "networkConfiguration" in before.keys() - after.keys() else []
    if REBALANCING in update.params.keys() - before.keys() - after.keys():
        remarks.append(_REBALANCING_OFF)
    return replace(
        update,
        vouches=not foreign or "desiredCount" in update.params,
        left=(*drift.describe({key: after[key] for key in sorted(drifted - repaired)}, service),),
        remarks=(*remarks,),
        refusal=_too_slow(update, new, service, timeout),
    )


def decide_rollback(failed: Json, new: Json, service: Json, *, previous: Previous) -> Update:
    """Undoes what the failed update did, and repairs nothing else."""
    before, after = settings.of(failed), settings.of(new)
    edited = set(settings.changed(before, after))
    if "AdoptFrom" in failed or ("AdoptFrom" in new and not edited):
        return Update()
    if settings.controller(after) != "ECS":
        # ECS refused the update that is being rolled back, and would refuse its reverse.
        edited -= DEPLOYING - {"deploymentController"}
    # An update that repaired drift changed more than its template did.
    ignored, ran = ignored_by_either(failed, new), previous.settings
    overwrote = edited and previous.ran_another_task_definition(before)
    repaired = {"taskDefinition"} - edited - ignored if overwrote else set()
    restored = after | {key: ran[key] for key in ran.keys() & (repaired | (edited & ignored))}
    # A value that is not the failed update's never applied, or is someone else's.
    keys = (edited | repaired) - _NOT_IN_UPDATE
    theirs = {key for key in keys if not _applied(after, before, key, service)}

    latest = settings.primary(service)
    restarted = bool(latest) and state.created(latest) >= previous.until
    force = _forces(after, edited) and restarted and state.is_finished(service)
    update = _update(before, restored, (edited | repaired) - theirs, service, force=force)
    left = {key: after[key] for key in sorted(theirs & after.keys() - ignored - {"desiredCount"})}
    unknown = sorted(map(property_name, update.params.keys() & ignored - ran.keys()))
    remarks = [
        f"ECS does not say what ran before, so {name} is the template's." for name in unknown
    ]
    if _rules_out_rebalancing(before, edited - theirs) and REBALANCING not in after:
        remarks.append(_REBALANCING_STAYS)
    return replace(
        update,
        unsent=update.unsent | theirs,
        left=(*drift.describe(left, service),),
        remarks=(*remarks,),
    )


def decide_resume(new: Json, service: Json, *, given: Json | None = None) -> Update:
    """For a Create that finds its service. No old template says what that was made with.

    Once the service has run, its count and the ignored settings are no longer the template's.
    `given` stands in for the template's settings.
    """
    after, has_run = given or settings.of(new), state.has_been_steady(service)
    ignored = settings.named(new, "IgnoreDrift") if has_run else set()
    # The cluster's default strategy and the version that LATEST stands for are not leftovers.
    undeclared = settings.CLEARED.keys() - after.keys() - ignored - drift.UNREADABLE
    undeclared -= {"capacityProviderStrategy", "platformVersion"}
    before = after | {key: drift.live(service, key) for key in undeclared}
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
    update = _update(before, after, keys, service, force=state.has_failed(service))
    kept = f"The service was already running, and keeps its count of {count}."
    return replace(
        update,
        tags=Scope.EDITED if "tags" in ignored else Scope.ALL,
        vouches=True,
        overwritten=(*drift.describe(update.params, service),) if has_run else (),
        remarks=(kept,) if other_count and has_run else (),
    )


def ignored_by_either(old: Json, new: Json) -> set[str]:
    return settings.named(old, "IgnoreDrift") | settings.named(new, "IgnoreDrift")


def fixed_registrations(after: Json) -> set[str]:
    """ECS changes these in place only under its own controller and its service-linked role."""
    free = settings.controller(after) == "ECS" and "role" not in after
    return set() if free else {"loadBalancers", "serviceRegistries"}


def _update(
    before: Json, after: Json, keys: set[str], service: Json, *, force: bool = False
) -> Update:
    wanted = {key: settings.value(after, key) for key in sorted(_sendable(after, keys, service))}
    if "deploymentConfiguration" in wanted:
        wanted["deploymentConfiguration"] = _members(before, after)
    wanted = {key: value for key, value in wanted.items() if value is not None and value != {}}
    # Sending what the service has can still be refused: its revision may be deregistered.
    params = {k: v for k, v in wanted.items() if not drift.has_exactly(service, after, k)}
    force = (force or bool(_FORCING & params.keys())) and settings.controller(after) == "ECS"
    unsent = frozenset(wanted.keys() - params.keys())
    lost = _overwritten(before, params, service)
    return Update(wanted, params, force, unsent, Scope.EDITED, overwritten=lost)


def _sendable(after: Json, keys: set[str], service: Json) -> set[str]:
    """Those of `keys` that UpdateService takes, with what must go along."""
    keys = set(keys)
    if "launchType" in keys & after.keys() and service.get("capacityProviderStrategy"):
        keys.add("capacityProviderStrategy")
    # A create turns rebalancing off where these rule it out. An update is refused instead.
    if service.get(REBALANCING) == "ENABLED" and _rules_out_rebalancing(after, keys):
        keys.add(REBALANCING)
    if settings.is_daemon(after):
        keys.discard("desiredCount")
    return keys - _NOT_IN_UPDATE - fixed_registrations(after)


def _rules_out_rebalancing(given: Json, keys: set[str]) -> bool:
    edited = {key: given[key] for key in keys & given.keys() - {"launchType", "schedulingStrategy"}}
    return REBALANCING not in given and settings.value(edited, REBALANCING) == "DISABLED"


def _forces(after: Json, edited: set[str]) -> bool:
    nonce = after.get("forceNewDeployment") if "forceNewDeployment" in edited else None
    return bool(nonce.get("enableForceNewDeployment") if isinstance(nonce, dict) else nonce)


def _applied(before: Json, after: Json, key: str, service: Json) -> bool:
    """Whether the service shows what an update from `before` to `after` sends for a setting."""
    if key == "deploymentConfiguration":
        return not drift.differing({key: _members(before, after)}, service)
    return drift.allows(service, after, key) and (key != "desiredCount" or key in after)


def _members(before: Json, after: Json) -> Json:
    """ECS merges deploymentConfiguration member by member, so a removed one needs its default."""
    was, now = settings.deployment_configuration(before), settings.deployment_configuration(after)
    given = after.get("deploymentConfiguration", {})
    return {
        name: given[name] if was.get(name) == member else member
        for name, member in now.items()
        if name in given or was.get(name) != member
    }


def _overwritten(before: Json, params: Json, service: Json) -> tuple[Drift, ...]:
    """The live values that are about to go, other than those that the old template gave."""
    lost = []
    for key in sorted(params.keys() & before.keys()):
        going = {each.path: each for each in drift.describe({key: params[key]}, service)}
        theirs = drift.describe({key: before[key]}, service)
        # A value that is unresolved, or that stands for ECS's choice, differs from nothing.
        lost += [going[each.path] for each in theirs if each.path in going] if going else theirs
    if "capacityProviderStrategy" in params and "launchType" in before:
        lost += drift.describe({"launchType": before["launchType"]}, service)
    return (*lost,)


def _too_slow(update: Update, new: Json, service: Json, timeout: float) -> str | None:
    members = service.get("deploymentConfiguration", {})
    members = members | update.params.get("deploymentConfiguration", {})
    after = settings.of(new) | {"deploymentConfiguration": members}
    return feasibility.too_slow(new.get("WaitFor"), after, timeout) if update.restarts else None


def _adds(before: Json, after: Json, key: str) -> bool:
    if isinstance(was := before.get(key), dict) and isinstance(after[key], dict):
        return any(_adds(was, after[key], name) for name in after[key])
    return key not in before
