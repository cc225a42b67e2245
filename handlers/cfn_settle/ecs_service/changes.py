"""Making a service, and changing one. Each returns the applied change, which the Waiter follows."""

from collections.abc import Callable
from functools import partial

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError, Failure, NotYet
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import (
    drift,
    feasibility,
    in_place,
    previous,
    properties,
    settings,
    tags,
)
from cfn_settle.ecs_service.in_place import Update
from cfn_settle.ecs_service.previous import Previous
from cfn_settle.ecs_service.rollout import applied
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.service import Service
from cfn_settle.ecs_service.shapes import api_key

Decide = Callable[[Json], Update]


def launch(service: Service, new: Json, given: Json) -> Applied:
    """`given` is the template's settings, with those that a replacement inherits."""
    run = service.run
    wanted = tags.wanted(new, run.stack_tags(), Owner.of(run.request)) | tags.read(given)
    params = settings.for_create(given)
    try:
        created = service.create(params | {"tags": tags.listed(wanted)})
    except NotYet:
        # A cancelled request may just have changed it, so only a read after the lag is believed.
        if run.holds(service.ours) and (live := service.ours()):
            return _resume(service, live, new, given)
        if run.holds(service.foreign):
            raise Failure(
                f"Cluster {service.cluster} already has a service {service.name} that is not "
                "this resource's. Use another ServiceName, or set AdoptExisting: true."
            ) from None
        raise
    run.claim_id(service.arn)
    return _applied(
        service, Update(params, params, tags=tags.Scope.ALL, vouches=True), new, created, wanted
    )


def change(service: Service, live: Json, owner: Owner, old: Json, new: Json) -> Applied:
    decide: Decide = partial(in_place.decide, old, new, timeout=service.run.service_timeout)
    if service.run.rolling_back():
        ran = _before_the_operation(service, live)
        decide = partial(in_place.decide_rollback, old, new, previous=ran)
    return _apply(service, live, owner, old, new, decide)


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
        decide = partial(in_place.decide_rollback, new, new, previous=Previous())
    owner = Owner.of(run.request).renewing(service.owner(live))
    return _apply(service, live, owner, new, new, decide)


def _apply(
    service: Service, live: Json, owner: Owner, old: Json, new: Json, decide: Decide
) -> Applied:
    run, update = service.run, decide(live)
    wanted = tags.wanted(new, run.stack_tags(), owner)
    if update.unsent and not update.refusal:
        # A read may be stale. The answer to an update that changes nothing cannot be.
        live = service.update({}) | {"tags": live.get("tags", [])}
        update = decide(live)
    if update.refusal:
        raise Failure(f"{update.refusal} Nothing was changed.")

    wanted, obsolete = tags.changes(update.tags, wanted, old, new, live)
    # For the same reason, tags that the template changed are sent whatever the read shows.
    edited = any(old.get(name) != new.get(name) for name in ("Tags", "AdoptExisting", "AdoptFrom"))
    if edited or not wanted.items() <= tags.read(live).items():
        service.retag(tags.listed(wanted), obsolete)
    if params := update.params | ({"forceNewDeployment": True} if update.force else {}):
        live = service.update(params)
    for note in update.notes:
        run.note(note)
    return _applied(service, update, new, live, wanted)


def _applied(
    service: Service, update: Update, new: Json, answer: Json, wanted: dict[str, str]
) -> Applied:
    run = service.run
    made = applied.after(
        update, new, answer, wanted, issued_at=run.request.issued_at, now=clock.now()
    )
    made["rollback"] = run.rolling_back()
    # An update with such a bake is refused. But a first deployment may skip its bake and steps,
    # and a rollback must get through.
    if made["follow"] and not feasibility.fits(new["WaitFor"], answer, run.service_timeout):
        serves = feasibility.fits("Serving", answer, run.service_timeout) or not made["rollback"]
        made["wait_for"] = "Serving" if serves else "Active"
        run.note(
            "The bake time and traffic steps outlast ServiceTimeout, so this waited as for "
            f"WaitFor: {made['wait_for']}."
        )
    return made


def _before_the_operation(service: Service, live: Json) -> Previous:
    started = service.run.operation_started_at()
    if started is None or settings.controller(live) != "ECS":
        return Previous()
    try:
        return previous.find(service.read, live, started)
    except AwsError as error:
        service.log_failed_read(error)
        return Previous(started)
