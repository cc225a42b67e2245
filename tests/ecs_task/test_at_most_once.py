"""However a request is delivered, its container runs at most once."""

from itertools import count

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.ecs import Script
from tests.ecs_task.support import define, ran, running, task
from tests.simulation import Cloud
from tests.simulation.functions import Crash
from tests.support import App, once, seed_account, sent


def crash():
    raise Crash


def duplicate(cloud, *delays):
    def hook(exchange):
        cloud.on_request.remove(hook)
        for delay in delays:
            cloud.redeliver(exchange, after=delay)

    cloud.on_request.append(hook)


def create(aws, app):
    return lambda: app.given(task(TaskDefinition=define(aws, Script(seconds=2))))


def failure_and_rollback(aws, app):
    def life():
        answer = app.deploy(task(TaskDefinition=define(aws, Script(seconds=2, exit_code=1))))
        assert "exit code 1" in answer.reason
        assert app.status == "UPDATE_ROLLBACK_COMPLETE"

    app.given(task())
    return life


def second_try(fate, *, replays_failures=False):
    def prepare(aws, app):
        aws.ecs.runs.replays_failures = replays_failures
        name = define(aws, Script(seconds=2), fate, failures=1)
        return lambda: app.given(task(TaskDefinition=name))

    return prepare


def hand_off(aws, app):
    aws.services["lambda"].timeout = 30
    return lambda: app.given(task(TaskDefinition=define(aws, Script(seconds=15))))


def delete_while_running(aws, app):
    def life():
        assert app.delete().succeeded
        assert running(aws) == []

    name = define(aws, Script(seconds=minutes(60), on_sigterm=0))
    app.deploy(task(TaskDefinition=name, ServiceTimeout=120), rollback=False)
    app.stack.resources["It"].declared.properties.pop("ServiceTimeout")
    return life


LIVES = {
    "create": create,
    "failed-update-and-rollback": failure_and_rollback,
    "failed-start": second_try("missing-secret"),
    "no-capacity": second_try("unplaceable"),
    "no-capacity-replayed": second_try("unplaceable", replays_failures=True),
    "hand-off": hand_off,
    "delete-while-running": delete_while_running,
}


def live_through_a_crash(prepare, crash_at):
    """Whether the life had as many calls as that."""
    with Cloud().running(through_botocore=False) as cloud:
        aws, calls = cloud.aws, count(1)
        seed_account(aws)
        aws.ecs.runs.starting = aws.ecs.runs.stopping = 1
        aws.ecs.runs.lists_stopped = False
        life = prepare(aws, App(cloud.stack()))
        cloud.after_call.append(lambda _: next(calls) == crash_at and crash())
        life()
        cloud.settle()
        assert ran(aws) in (["job:1"], ["web:1", "job:1"]), crash_at
        assert cloud.violations == []
        return any(invocation.error for invocation in cloud.functions.invocations)


@pytest.mark.parametrize("life", LIVES)
def test_a_crash_after_any_call_ends_as_if_there_had_been_none(life):
    crash_at = 1
    while live_through_a_crash(LIVES[life], crash_at):
        crash_at += 1
    assert crash_at > 5


@pytest.mark.parametrize("replays_failures", [False, True])
@pytest.mark.parametrize("fate", ["runs", "missing-secret", "unplaceable"])
def test_duplicates_at_any_moment_follow_one_task(cloud, aws, app, fate, replays_failures):
    aws.ecs.runs.replays_failures = replays_failures
    duplicate(cloud, 0.2, 0.21, 5, 18, 33, 50, 70, 100, 400)
    app.given(task(TaskDefinition=define(aws, Script(seconds=10), fate, lasts=45)))
    cloud.settle()
    assert ran(aws) == ["job:1"]
    assert all(answer.succeeded for answer in app.last.exchanges[0].answers)


def test_a_delivery_with_other_parameters_follows_the_first_task(cloud, aws, app):
    def register_a_revision_and_crash():
        aws.ecs.add_task_definition("web:4")
        crash()

    once(cloud.after_call, "RunTask", register_a_revision_and_crash)
    app.given(task(TaskDefinition="web"))
    assert "ConflictException" in {call.error for call in aws.calls}
    assert ran(aws) == ["web:3"]


def test_a_redelivery_that_run_task_refuses_names_the_first_task(cloud, aws, app):
    def deregister_and_crash():
        aws.ecs.task_definitions.get("job:1").active = False
        crash()

    once(cloud.after_call, "RunTask", deregister_and_crash)
    name = define(aws, Script(seconds=minutes(10)))
    answer = app.deploy(task(TaskDefinition=name), rollback=False)
    assert "is deregistered" in answer.reason
    assert f"Task {running(aws)[0]} was left running" in answer.reason


@pytest.mark.parametrize(
    ("stack_is", "signs_date"),
    [("idle", True), ("unreadable", True), ("updating", True), ("idle", False)],
)
def test_a_delivery_after_the_token_has_expired_runs_nothing(cloud, aws, app, stack_is, signs_date):
    cloud.signs_date = signs_date
    app.given(task())
    first = app.last.exchanges[0]
    cloud.sleep(minutes(61))
    if stack_is == "unreadable":
        for read in ("DescribeStackEvents", "DescribeStacks", "DescribeStackResource"):
            aws.deny(f"cloudformation:{read}")
    cloud.redeliver(first, after=5)
    if stack_is == "updating":
        app.given(task(TaskDefinition="web:2"))
    cloud.settle()
    assert ran(aws).count("web:1") == 1


def test_the_model_does_forget_a_token(cloud, aws, app):
    """Or the test above would prove nothing."""
    app.given(task())
    [call] = (call for call in aws.calls if call.operation == "RunTask")
    for pause, tasks in ((minutes(59), 1), (minutes(2), 2)):
        cloud.sleep(pause)
        aws.perform(call)
        assert len(aws.ecs.runs.tasks) == tasks
    assert len(sent(aws, "RunTask")) == 3
