"""What a rollback sends: it undoes what the failed update did, and repairs nothing else."""

from dataclasses import replace

from cfn_settle.core.request import Json
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import drift, in_place, settings, state, tags
from cfn_settle.ecs_service.capacity import LAUNCH_TYPE, STRATEGY
from cfn_settle.ecs_service.in_place import Update
from cfn_settle.ecs_service.previous import Previous
from cfn_settle.ecs_service.settings import DEPLOYING, REBALANCING

_COUNT = "desiredCount"
_NETWORK_STAYS = "NetworkConfiguration stays on the service: ECS has no way to clear it."


def decide(old: Json, new: Json, service: Json, *, previous: Previous) -> Update:
    """`old` holds the failed update's properties, and `new` those that the stack returns to."""
    failed, declared = settings.of(old), settings.of(new)
    edited = set(settings.changed(failed, declared))
    if "AdoptFrom" in old or ("AdoptFrom" in new and not edited):
        return Update()
    ignored = settings.named(old, "IgnoreDrift") | settings.named(new, "IgnoreDrift")

    touched = _touched(failed, declared, edited, ignored, previous)
    # A setting that does not have the failed update's value never got it, or has changed since.
    others = {key for key in touched if not _has_failed_value(service, key, failed, declared)}
    keys, remarks = touched - others, []
    if _COUNT in keys & ignored and declared.get(_COUNT, 0) < service[_COUNT]:
        keys.remove(_COUNT)
        remarks.append(f"DesiredCount is in IgnoreDrift, so the count stays at {service[_COUNT]}.")
    if edited and tags.stopped_rebalancing(service) and REBALANCING not in declared:
        keys.add(REBALANCING)
    if "networkConfiguration" in keys - declared.keys():
        remarks.append(_NETWORK_STAYS)

    restored = declared | _what_ran(keys, declared, ignored, previous)
    force = in_place.forces(declared, edited) and _was_redeployed(service, previous)
    update = in_place.sending(failed, restored, keys, service, force=force)
    remarks += (
        f"ECS does not say what ran before, so {property_name(key)} is the template's."
        for key in sorted(update.params.keys() & ignored - previous.settings.keys())
    )
    left = {key: declared[key] for key in sorted(others & declared.keys() - ignored - {_COUNT})}
    return replace(
        update, unsent=update.unsent | others, left=(*drift.describe(left, service),)
    ).remarking(*remarks)


def _touched(
    failed: Json, declared: Json, edited: set[str], ignored: set[str], previous: Previous
) -> set[str]:
    """The settings that the failed update may have sent to UpdateService."""
    keys = set(edited)
    if settings.controller(declared) != "ECS":
        # ECS refused these in the failed update, and would refuse their reverse.
        keys -= DEPLOYING - {"deploymentController"}
    if LAUNCH_TYPE in keys and STRATEGY in previous.settings:
        keys.add(STRATEGY)
    # An update with any edit also repairs drift.
    if edited and "taskDefinition" not in ignored and previous.ran_another_task_definition(failed):
        keys.add("taskDefinition")
    return keys - (in_place.NOT_IN_UPDATE - {LAUNCH_TYPE})


def _has_failed_value(service: Json, key: str, failed: Json, declared: Json) -> bool:
    if key == LAUNCH_TYPE:
        return True  # A capacity provider hides it, and `sending` acts only if there is one.
    if key == "deploymentConfiguration":
        return not drift.differing({key: in_place.members_to_send(declared, failed)}, service)
    return drift.allows(service, failed, key) and (key != _COUNT or key in failed)


def _what_ran(keys: set[str], declared: Json, ignored: set[str], previous: Previous) -> Json:
    """The values that served before the failed update, where those were not the template's."""
    ran = previous.settings
    return {
        key: ran[key]
        for key in keys & ran.keys()
        # Where the template gives no strategy, it does not say whether the service had one.
        if key in {STRATEGY, *ignored}
        or not drift.revision_has(ran, {key: settings.value(declared, key)})
    }


def _was_redeployed(service: Json, previous: Previous) -> bool:
    """Whether the failed update's forced deployment finished. One that failed is not repeated."""
    latest = settings.primary(service)
    return bool(latest) and state.created(latest) >= previous.until and state.is_finished(service)
