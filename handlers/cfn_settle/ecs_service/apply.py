"""Creates, adopts or changes a service. Each returns the applied change, for the Waiter."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError, Failure, NotYet
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.rules import LIKELY_TYPO
from cfn_settle.ecs_common.rules import INACTIVE_REVISION
from cfn_settle.ecs_common.shapes import api_key
from cfn_settle.ecs_service import (
    capacity,
    creating,
    drift,
    in_place,
    properties,
    rollback,
    settings,
    tags,
)
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.creating import Creation, Step
from cfn_settle.ecs_service.in_place import Update
from cfn_settle.ecs_service.previous import Previous, before_the_operation
from cfn_settle.ecs_service.rollout import applied, reads
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.rules import DEPLOYMENT_VISIBLE, NAME_TAKEN
from cfn_settle.ecs_service.service import Service

Decide = Callable[[Json], Update]


def launch(service: Service, new: Json, given: Json) -> Applied:
    """`given` is the template's settings, with those that a replacement inherits."""
    run = service.run
    wanted = tags.wanted(new, run.stack_tags(), Owner.of(run.request)) | tags.read(given)
    params = settings.for_create(given)
    try:
        created = service.create(params | {"tags": tags.listed(wanted)})
    except NotYet as refusal:
        if refusal.rule is not NAME_TAKEN:
            raise
        # A cancelled request may just have changed it, so only a read after the lag is believed.
        if run.holds(service.ours) and (live := service.ours()):
            return _resume(service, live, new, given)
        if run.holds(service.foreign):
            require(_creation(service, new | {"AdoptExisting": False}, service.active()))
        raise
    run.claim_id(service.arn)
    everything = Update(params, params, tags=tags.Scope.ALL, vouches=True)
    return applied.of_update(run, everything, new, created, wanted)


def adopt(service: Service, new: Json) -> Applied:
    """Takes over a running service, changing only its tags."""
    run = service.run
    live = run.insist(service.active, LIKELY_TYPO) or {}
    require(_creation(service, new, live or None))
    owner = Owner.of(run.request).renewing(service.owner(live))
    wanted = tags.wanted(new, run.stack_tags(), owner)
    wanted = tags.only_ours(wanted) if "AdoptFrom" in new else wanted
    service.retag(tags.listed(wanted), [])
    run.claim_id(service.arn)
    return applied.of(live, {}, wanted, clock.now(), follow=False)


def update(service: Service, change: Change, live: Json, owner: Owner) -> Applied:
    old, new = change.old, change.new
    apply = partial(_apply, service, live, owner, old, new)
    if not change.rollback:
        return apply(partial(in_place.decide, change, timeout=service.run.service_timeout))
    previous = before_the_operation(service, live)
    undo = partial(rollback.decide, old, new, previous=previous)
    try:
        return apply(undo)
    except AwsError as error:
        # CloudFormation deregisters a task definition that it has replaced, even one that runs.
        ran = dict(previous.settings)
        if not (INACTIVE_REVISION.matches(error) and ran.pop("taskDefinition", None)):
            raise
    if returned := _stop_deployment(service, live):
        return _apply(service, returned, owner, old, new, undo)
    service.run.note("The task definition that ran before is deregistered, so it was not restored.")
    return apply(partial(undo, previous=replace(previous, settings=ran)))


def require(creation: Creation) -> None:
    _, step, why = creating.decide(creation)
    if step is Step.REFUSE:
        raise Failure(why)


def _creation(service: Service, new: Json, live: Json | None) -> Creation:
    stack_id = service.run.request.stack_id
    if live is None:
        return Creation(new, service.arn, stack_id)
    ours = service.owner(live) is not None
    return Creation(new, service.arn, stack_id, live, ours, service.manager(live))


def _stop_deployment(service: Service, live: Json) -> Json | None:
    """Has ECS roll back a deployment that is under way, which needs no ACTIVE task definition.

    Returns the service once it shows that, or None if there is no deployment to stop.
    """
    try:
        latest = next(iter(reads.records(service.read, live)), None)
        if latest is None or latest["status"] != "IN_PROGRESS":
            return None
        service.roll_back(latest["serviceDeploymentArn"])
    except AwsError as error:
        service.log_failed_read(error)
        return None

    stopped = name_in(latest["targetServiceRevisionArn"])

    def has_returned() -> bool:
        return bool(reads.in_full(service.read, latest)["status"] == "ROLLBACK_SUCCESSFUL")

    def returned() -> Json:
        shown = service.active() or live
        # A stale read from before that deployment does not list it at all.
        status = {name_in(d["id"]): d["status"] for d in shown.get("deployments", [])}.get(stopped)
        if status == "PRIMARY" or not (status or has_returned()):
            raise NotYet(DEPLOYMENT_VISIBLE, "ECS has not begun to roll the deployment back.")
        return shown

    return service.run.until(returned)


def _resume(service: Service, live: Json, new: Json, given: Json) -> Applied:
    """The service is there: from an earlier delivery, a failed attempt, or before a replacement
    that is now being rolled back."""
    run = service.run
    run.claim_id(service.arn)
    fixed = {key: given[key] for key in map(api_key, properties.IMMUTABLE) if key in given}
    if stuck := drift.describe(fixed, live):
        raise Failure(
            f"An earlier attempt left {service.name}, where {stuck[0]}, and that cannot change. "
            "Roll the stack back, or use another ServiceName."
        )
    decide: Decide = partial(in_place.decide_resume, new, given=given)
    if run.rolling_back():
        decide = partial(rollback.decide, new, new, previous=Previous())
    owner = Owner.of(run.request).renewing(service.owner(live))
    return _apply(service, live, owner, new, new, decide)


def _apply(
    service: Service, live: Json, owner: Owner, old: Json, new: Json, decide: Decide
) -> Applied:
    run, update = service.run, decide(live)
    if update.unsent and not update.refusal:
        # A read may be stale. The answer to an update that changes nothing cannot be.
        live = service.update({}) | {"tags": live.get("tags", [])}
        update = decide(live)
    if update.refusal:
        raise Failure(f"{update.refusal} Nothing was changed.")

    wanted = tags.wanted(new, run.stack_tags(), owner, stops_rebalancing=update.stops_rebalancing)
    wanted, obsolete = tags.changes(update.tags, wanted, old, new, live)
    # Tags that the template changed are sent even if the read, which may be stale, shows them.
    edited = any(old.get(name) != new.get(name) for name in ("Tags", "AdoptExisting", "AdoptFrom"))
    if edited or not wanted.items() <= tags.read(live).items():
        service.retag(tags.listed(wanted), obsolete)
    params = update.params | ({"forceNewDeployment": True} if update.force else {})
    answer = service.update(params) if params else live
    if why := capacity.moved_elsewhere(update.wanted, live, answer):
        raise Failure(why)
    for note in update.notes:
        run.note(note)
    return applied.of_update(run, update, new, answer, wanted)
