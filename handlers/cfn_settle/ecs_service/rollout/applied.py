"""What a change leaves to wait for."""

from typing import NotRequired, TypedDict

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.core.run import Run
from cfn_settle.ecs_service import drift, feasibility, settings, state
from cfn_settle.ecs_service.in_place import Update
from cfn_settle.ecs_service.tags import Scope


class Marks(TypedDict):
    """When a deployment last made progress, the fewest old tasks and the lowest desired count
    seen, and its latest stage."""

    at: float
    old: int
    wanted: int
    stage: str


class Applied(TypedDict):
    """A hand-off carries it, so a key is never renamed, and a new one is never required."""

    # When the service was created.
    created_at: float
    # The settings and the tags that must read back.
    asked: Json
    tags: dict[str, str]
    # Whether there is a deployment or a change of count to wait for.
    follow: bool
    # When ECS answered our call.
    since: float
    # The id of the deployment that is followed, when it was created, and what it runs.
    deployment: str
    deployed_at: float
    task_definition: str
    # The settings that a later deployment must have, to stand in for ours.
    revision: NotRequired[Json]
    # Whether tasks are still to start.
    starts: NotRequired[bool]
    rollback: NotRequired[bool]
    # When the stack operation that a rollback undoes began.
    undoes_since: NotRequired[float]
    # What is waited for, where WaitFor cannot be reached in time.
    wait_for: NotRequired[str]
    # When each failed task stopped, by its id. ECS forgets stopped tasks.
    failures: NotRequired[dict[str, float]]
    progress: NotRequired[Marks]


def of(answer: Json, asked: Json, tags: dict[str, str], now: float, *, follow: bool) -> Applied:
    """`answer` is the service as our own call returned it, or a read if we made no call."""
    deployment = settings.primary(answer)
    return {
        "created_at": state.created(answer),
        "asked": asked,
        "tags": tags,
        "follow": follow,
        "since": now,
        "deployment": deployment.get("id", ""),
        "deployed_at": state.created(deployment) if deployment else 0,
        "task_definition": name_in(answer.get("taskDefinition") or "the service"),
        "starts": state.current(answer).get("runningCount", 0) < answer.get("desiredCount", 0),
    }


def of_update(run: Run, update: Update, new: Json, answer: Json, tags: dict[str, str]) -> Applied:
    """For a create too, which is an update that sends everything."""
    follow = _must_follow(update, new, answer, run.request.issued_at)
    made = of(answer, update.wanted, tags, clock.now(), follow=follow)
    declared = settings.of(new)
    shown = settings.DEPLOYING - {*drift.differing(declared, answer)}
    made["revision"] = {key: value for key, value in declared.items() if key in shown}
    made["rollback"] = run.rolling_back()
    if made["rollback"] and (began := run.history.operation.began):
        made["undoes_since"] = began
    if follow and (shorter := _shorter_wait(run, update, new["WaitFor"], answer)):
        made["wait_for"] = shorter
        run.note(
            "The bake time and traffic steps outlast ServiceTimeout, so this waited as for "
            f"WaitFor: {shorter}."
        )
    return made


def _must_follow(update: Update, new: Json, answer: Json, issued_at: float) -> bool:
    if update.tags is Scope.OURS:  # The native resource is in charge of everything else.
        return False
    # An earlier delivery may have started the deployment, and left this one nothing to send.
    deployment = settings.primary(answer)
    has_begun = bool(deployment) and state.created(deployment) >= issued_at
    return update.restarts or has_begun or _leaves_work(update, new, answer)


def _leaves_work(update: Update, new: Json, answer: Json) -> bool:
    """Whether there is something to wait for after an update that started no deployment."""
    scaled = "desiredCount" in update.params
    finished = state.is_finished(answer)
    if not update.vouches:  # A service that was broken before must not fail a rollback.
        going_back = bool(settings.DEPLOYING & update.unsent) and state.is_going_back(answer)
        return going_back or (scaled and finished)
    count = min(answer.get("desiredCount", 0), new.get("DesiredCount", 0))
    short = state.current(answer).get("runningCount", 0) < count and not settings.is_daemon(answer)
    return scaled or short or not finished


def _shorter_wait(run: Run, update: Update, wait_for: str, answer: Json) -> str | None:
    """What to wait for instead, where the bake and the traffic steps outlast ServiceTimeout."""
    timeout = run.request.service_timeout
    if not feasibility.shifts_traffic(answer) or feasibility.fits(wait_for, answer, timeout):
        return None
    if run.rolling_back():  # A rollback must get through.
        return "Serving" if feasibility.fits("Serving", answer, timeout) else "Active"
    # An update is watched for as long as it can be, in case ECS rolls it back in its bake.
    if update.restarts and len(state.listed(answer)) > 1:
        return None
    return "Serving"  # A first deployment may skip its steps.
