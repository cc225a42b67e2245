"""Creates, adopts or changes a service. Each returns what there is to wait for."""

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
from cfn_settle.ecs_service import (
    creating,
    deployments,
    drift,
    in_place,
    planning,
    rollback,
    rules,
    settings,
    tags,
)
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.in_place import Update
from cfn_settle.ecs_service.rollout import applied, reads
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.service import Service

_SHOWN_IN_TAGS = ("Tags", "AdoptExisting", "AdoptFrom")


def launch(service: Service, new: Json, given: Json | None = None) -> Applied:
    """`given` stands in for the template's settings, with those that a replacement inherits."""
    run = service.run
    given = given or settings.of(new)
    wanted = tags.wanted(run, new, Owner.of(run.request)) | tags.read(given)
    params = settings.for_create(given)
    try:
        created = service.create(params | {"tags": tags.listed(wanted)})
    except NotYet as refusal:
        if refusal.rule is not rules.NAME_TAKEN:
            raise
        # A cancelled request may just have changed it, so only a read after the lag is believed.
        if run.holds(service.ours) and (live := service.ours()):
            return _resume(service, Change(new, new, service.arn, live), given)
        if run.holds(service.foreign):
            _require(service, new | {"AdoptExisting": False}, service.active())
        raise
    run.claim_id(service.arn)
    everything = Update(params, params, tags=tags.Scope.ALL)
    return applied.of_update(run, everything, new, created, wanted)


def _resume(service: Service, change: Change, given: Json) -> Applied:
    """The service is there: from an earlier delivery, a failed attempt, or before a replacement
    that is now being rolled back."""
    run = service.run
    run.claim_id(service.arn)
    if stuck := drift.describe(given, change.live, settings.IMMUTABLE):
        raise Failure(
            f"An earlier attempt left {service.name}, where {stuck[0]}, and that cannot change. "
            "Roll the stack back, or use another ServiceName."
        )
    owner = Owner.of(run.request).renewing(service.owner(change.live))
    if run.rolling_back():
        return _apply(service, owner, change, lambda _: Update(tags=tags.Scope.EDITED))
    return _apply(service, owner, change, partial(in_place.resume, given=given))


def adopt(service: Service, new: Json) -> Applied:
    """Takes over a running service, changing only its tags."""
    run = service.run
    live = run.insist(service.active, LIKELY_TYPO) or {}
    _require(service, new, live)
    wanted = tags.wanted(run, new, Owner.of(run.request).renewing(service.owner(live)))
    wanted = tags.only_ours(wanted) if "AdoptFrom" in new else wanted
    service.retag(wanted, [])
    run.claim_id(service.arn)
    return applied.of(live, {}, wanted, clock.now(), follow=False)


def _require(service: Service, new: Json, live: Json | None) -> None:
    run, us = service.run, Owner.of(service.run.request)
    creation = creating.Creation(new, service.arn, us.stack_id, live)
    if live:
        manager = creating.manager(service.arn, live, us.resource, run.stack, run.other_resources)
        creation = creation._replace(ours=bool(service.owner(live)), manager=manager)
    creating.require(creation)


def update(service: Service, change: Change) -> Applied | None:
    """An update that keeps the service's ARN."""
    decision = planning.same_service(change)
    match decision.row:
        case "nothing-to-undo":
            service.run.note(decision.why)
            return None
        case "adopt-again":
            return adopt(service, change.new)
        case "deleted":
            service.run.note(decision.why)
            return launch(service, change.new)
        case "not-ours":
            raise Failure(decision.why)
    if (owner := service.owner(change.live)) is None:
        # The native resource removed our tags. Once they show again, the update goes on as usual.
        adopt(service, change.old)
        raise NotYet(rules.READ_BACK, "The service does not show our tags.")
    if change.rollback:
        return _roll_back(service, owner, change)
    return _apply(service, owner, change, in_place.decide)


def _roll_back(service: Service, owner: Owner, change: Change) -> Applied:
    began = service.run.history.operation.began
    ran: Json = {}
    if began and settings.controller(change.live) == "ECS":
        with service.optional():
            ran = deployments.serving_at(began, service.read, change.live)
    undo = partial(rollback.decide, ran=ran, began=began)
    try:
        return _apply(service, owner, change, undo)
    except AwsError as error:
        # CloudFormation deregisters a task definition that it has replaced, even one that runs.
        if not (INACTIVE_REVISION.matches(error) and settings.TASK_DEFINITION in ran):
            raise
    if returned := _stop_deployment(service, change.live):
        return _apply(service, owner, replace(change, live=returned), undo)
    service.run.note("The task definition that ran before is deregistered, so it was not restored.")
    del ran[settings.TASK_DEFINITION]
    return _apply(service, owner, change, partial(undo, ran=ran))


def _stop_deployment(service: Service, live: Json) -> Json | None:
    """Has ECS roll back a deployment that is under way, which needs no ACTIVE task definition.

    Returns the service once it shows that, or None if there is no deployment to stop.
    """
    stopped = None
    with service.optional():
        latest = next(iter(reads.records(service.read, live)), None)
        if latest and latest["status"] == "IN_PROGRESS":
            service.roll_back(latest["serviceDeploymentArn"])
            stopped = latest
    return service.run.until(partial(_rolling_back, service, stopped)) if stopped else None


def _rolling_back(service: Service, stopped: Json) -> Json:
    """The service, once the `stopped` deployment is no longer its PRIMARY one."""
    shown = service.active()
    listed = shown.get("deployments", []) if shown else []
    statuses = {name_in(each["id"]): each["status"] for each in listed}
    if status := statuses.get(name_in(stopped["targetServiceRevisionArn"])):
        has_begun = status != "PRIMARY"
    else:
        # Either the deployment is over, or this is a stale read from before it.
        has_begun = reads.in_full(service.read, stopped)["status"] == "ROLLBACK_SUCCESSFUL"
    if not (shown and has_begun):
        raise NotYet(rules.DEPLOYMENT_VISIBLE, "ECS has not begun to roll the deployment back.")
    return shown


def _apply(
    service: Service, owner: Owner, change: Change, decide: Callable[[Change], Update]
) -> Applied:
    run, live = service.run, change.live
    update = decide(change)
    if update.unsent and not update.refusal:
        live = service.confirmed(live)
        update = decide(replace(change, live=live))
    if update.refusal:
        raise Failure(f"{update.refusal} Nothing was changed.")

    wanted = tags.wanted(run, change.new, owner, stops_rebalancing=update.stops_rebalancing)
    wanted, obsolete = tags.changes(update.tags, wanted, change.before, change.after, live)
    # Tags that the template changed are sent even if the read, which may be stale, shows them.
    edited = any(change.old.get(name) != change.new.get(name) for name in _SHOWN_IN_TAGS)
    if edited or not wanted.items() <= tags.read(live).items():
        service.retag(wanted, obsolete)
    params = update.params | ({"forceNewDeployment": True} if update.force else {})
    answer = service.update(params) if params else live
    _require_launch_type(update.wanted.get(settings.LAUNCH_TYPE), live, answer)
    for note in update.notes:
        run.note(note)
    return applied.of_update(run, update, change.new, answer, wanted)


def _require_launch_type(wanted: str | None, before: Json, answer: Json) -> None:
    """When the strategy is emptied, ECS picks where the service runs."""
    if wanted and (now := _runs_on(answer)) not in {_runs_on(before), wanted, ""}:
        raise Failure(
            f"ECS moved the service to {now}, not to launch type {wanted}: it was not "
            "created with that one. Add LaunchType to ReplaceOnChange."
        )


def _runs_on(service: Json) -> str:
    providers = ", ".join(each["capacityProvider"] for each in service.get(settings.STRATEGY, []))
    return f"capacity provider {providers}" if providers else service.get(settings.LAUNCH_TYPE, "")
