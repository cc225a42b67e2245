"""What a rollback sends: it undoes what the failed update did, and repairs nothing else.

A rollback's `before` holds the failed update's settings, and `after` those to return to.
"""

from cfn_settle.core.request import Json
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import drift, in_place, settings, state, tags
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.drift import Drift
from cfn_settle.ecs_service.in_place import Update
from cfn_settle.ecs_service.settings import (
    CONFIGURATION,
    COUNT,
    LAUNCH_TYPE,
    NETWORK,
    REBALANCING,
    STRATEGY,
    TASK_DEFINITION,
)

# A service revision may leave out members of the other settings, which would look like drift.
_RECORDED_EXACTLY = {TASK_DEFINITION, NETWORK}
_UNRECORDED = "ECS does not say what ran before, so {} is the template's."


def decide(change: Change, ran: Json, began: float) -> Update:
    """`ran` holds the settings that served until the failed stack operation `began`."""
    if change.was_beside_native or (change.beside_native and not change.changed):
        return Update()
    declared, service = change.after, change.live
    ignored = change.ignored | settings.named(change.old, "IgnoreDrift")
    touched = _touched(change, ignored, ran)
    # A setting that does not have the failed update's value never got it, or has changed since.
    others = {key for key in touched if not _has_failed_value(change, key)}
    keys, remarks = _to_restore(change, touched - others, ignored, began)
    restored = declared | _what_ran(keys, declared, ignored, ran)
    force = in_place.forces(declared, {*change.changed}) and _was_redeployed(service, began)
    update = in_place.sending(change.before, restored, keys, service, force=force)
    guessed = (update.params.keys() & ignored) - ran.keys()
    remarks += [_UNRECORDED.format(property_name(key)) for key in sorted(guessed)]
    left = drift.describe(declared, service, others - ignored - {COUNT}) + _stuck(change, update)
    return update._replace(unsent=update.unsent | others, left=left).remarking(*remarks)


def _stuck(change: Change, update: Update) -> tuple[Drift, ...]:
    """What cannot be undone, as the failed update created the service again or deployed it under
    another controller than the one that it returns to."""
    keys = settings.fixed(change.after)
    if settings.controller(change.before) == "ECS" and settings.controller(change.after) != "ECS":
        keys |= settings.REVISION
    keys &= set(change.changed)
    if STRATEGY in update.params:
        keys.discard(LAUNCH_TYPE)
    values = {key: settings.value(change.after, key) for key in sorted(keys)}
    return drift.describe({key: value for key, value in values.items() if value}, change.live)


def _to_restore(
    change: Change, keys: set[str], ignored: set[str], began: float
) -> tuple[set[str], list[str]]:
    """These settings, less those that must stay, and what there is to say of that."""
    declared, count = change.after, change.live[COUNT]
    remarks = []
    # The failed update created a deleted service again, with no launch type to return to.
    if STRATEGY in keys - declared.keys() and 0 < began <= state.created(change.live):
        keys -= {LAUNCH_TYPE, STRATEGY}
        remarks.append("The service was created again, and stays on its capacity provider.")
    if COUNT in keys & ignored and declared.get(COUNT, 0) < count:
        keys.remove(COUNT)
        remarks.append(f"DesiredCount is in IgnoreDrift, so the count stays at {count}.")
    if change.changed and tags.stopped_rebalancing(change.live) and REBALANCING not in declared:
        keys.add(REBALANCING)
    if NETWORK in keys - declared.keys():
        remarks.append("NetworkConfiguration stays on the service: ECS has no way to clear it.")
    return keys, remarks


def _touched(change: Change, ignored: set[str], ran: Json) -> set[str]:
    """The settings that the failed update may have sent to UpdateService."""
    keys = {*change.changed} - (settings.NOT_IN_UPDATE - {LAUNCH_TYPE})
    if settings.controller(change.after) != "ECS":
        # Under another controller, ECS refuses a change of these.
        keys -= settings.REVISION
    if LAUNCH_TYPE in keys and STRATEGY in ran:
        keys.add(STRATEGY)
    if change.changed:
        # An update with any edit also repairs drift.
        recorded = (_RECORDED_EXACTLY & ran.keys()) - ignored
        keys |= {key for key in recorded if not drift.allows(ran, change.before, key)}
    return keys


def _has_failed_value(change: Change, key: str) -> bool:
    failed, service = change.before, change.live
    if key == LAUNCH_TYPE:
        return True  # A capacity provider hides it, and `sending` acts only if there is one.
    if key == CONFIGURATION:
        return not drift.differing({key: in_place.members_to_send(change.after, failed)}, service)
    return drift.allows(service, failed, key) and (key != COUNT or key in failed)


def _what_ran(keys: set[str], declared: Json, ignored: set[str], ran: Json) -> Json:
    """The values that served before the failed update, where those were not the template's."""
    return {
        key: ran[key]
        for key in keys & ran.keys()
        # Where the template gives no strategy, it does not say whether the service had one.
        if key in {STRATEGY, *ignored} or drift.differing({key: settings.value(declared, key)}, ran)
    }


def _was_redeployed(service: Json, began: float) -> bool:
    """Whether the failed update's forced deployment finished. One that failed is not repeated."""
    latest = settings.primary(service)
    return bool(latest) and state.created(latest) >= began and state.is_finished(service)
