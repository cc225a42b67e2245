"""One run: what is sent, and what makes it a success or a failure."""

from functools import partial

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle.core.run import STALE_READS
from cfn_settle_tools.local_aws.ecs import Script
from tests.ecs_task.support import by_hand, container, define, ran, running, task
from tests.support import App, sent


def test_create_runs_the_task_and_answers_once_it_has_ended(aws, app):
    answer = app.given(task(Command=["./manage.py", "migrate"]))
    [done] = aws.ecs.runs.ran
    assert done["lastStatus"] == "STOPPED"
    assert done["startedBy"] == answer.physical_id
    assert done["overrides"] == {
        "containerOverrides": [{"name": "app", "command": ["./manage.py", "migrate"]}]
    }
    assert answer.reason.endswith("ended with exit code 0.")
    assert answer.data == {}


def test_the_settings_reach_run_task_in_its_own_spelling(cloud, aws):
    network = {"AwsvpcConfiguration": {"Subnets": ["subnet-1"], "AssignPublicIp": "DISABLED"}}
    App(cloud.stack(tags={"team": "shop"})).given(
        task(
            TaskDefinition="web",
            NetworkConfiguration=network,
            CapacityProviderStrategy=[{"CapacityProvider": "FARGATE", "Weight": 1}],
            PlacementStrategies=[{"Type": "random"}],
            PlacementConstraints=[],
            Cpu="1 vCPU",
            Memory=2048,
            Tags=[{"Key": "job", "Value": "migrate"}],
        )
    )
    [params] = sent(aws, "RunTask")
    assert params["taskDefinition"].endswith("task-definition/web:3")
    assert params["networkConfiguration"] == {
        "awsvpcConfiguration": {"subnets": ["subnet-1"], "assignPublicIp": "DISABLED"}
    }
    assert params["capacityProviderStrategy"] == [{"capacityProvider": "FARGATE", "weight": 1}]
    assert params["placementStrategy"] == [{"type": "random"}]
    assert "placementConstraints" not in params
    assert params["overrides"] == {"cpu": "1 vCPU", "memory": "2048"}
    assert [tag["key"] for tag in params["tags"]][:2] == ["team", "job"]


def test_a_task_of_40_minutes_is_followed_through_hand_offs(cloud, aws, app):
    app.given(task(TaskDefinition=define(aws, Script(seconds=minutes(40)))))
    assert len(cloud.functions.invocations) >= 3
    assert len(sent(aws, "RunTask")) == 1
    assert "left running" not in app.last.answer.reason


def test_a_task_that_is_never_seen_running_succeeds(aws, app):
    aws.ecs.runs.stopping = 0
    assert app.deploy(task(TaskDefinition=define(aws, Script(seconds=0)))).succeeded


def test_a_task_that_is_missing_for_minutes_is_waited_for(aws, app):
    aws.ecs.replica.lag = minutes(4)
    app.given(task(RetryTimeout=0))
    assert any(call.lag == "new task not visible" for call in aws.calls)
    assert ran(aws) == ["web:1"]


def test_an_exit_code_that_shows_after_stopped_does_is_waited_for(aws, app):
    assert app.deploy(task(TaskDefinition=define(aws, Script(details_lag=6)))).succeeded


def test_a_failure_gives_the_exit_code_and_the_log(aws, app, monkeypatch):
    monkeypatch.setenv("CFN_SETTLE_QUOTE_LOGS", "true")
    script = Script(exit_code=3, log=("Applying 0042", "relation exists"))
    answer = app.deploy(task(TaskDefinition=define(aws, script)))
    assert not answer.succeeded
    assert answer.reason.startswith('Container "app" ended with exit code 3. Task ')
    assert "aws logs get-log-events --log-group-name /ecs/jobs" in answer.reason
    assert "It ends: 'Applying 0042' | 'relation exists'." in answer.reason
    assert "left running" not in answer.reason
    assert ran(aws) == ["job:1"]
    assert app.status == "ROLLBACK_COMPLETE"


def test_a_log_that_cannot_be_read_does_not_hide_the_failure(aws, app, monkeypatch):
    monkeypatch.setenv("CFN_SETTLE_QUOTE_LOGS", "true")
    aws.deny("logs:GetLogEvents")
    answer = app.deploy(task(TaskDefinition=define(aws, Script(exit_code=3))))
    assert answer.reason.startswith('Container "app" ended with exit code 3.')
    assert "aws logs get-log-events" in answer.reason


@pytest.mark.parametrize(
    ("script", "says"),
    [
        (Script(exit_code=None), "has no exit code"),
        (Script(exit_code=137, reason="OutOfMemoryError: killed"), "more memory"),
        (Script(exit_code=0, reason="OutOfMemoryError: killed"), "more memory"),
        (Script(spot_after=5, on_sigterm=0), "Your Spot Task was interrupted. Run it on capacity"),
        (Script(exit_code=None, stop=("TerminationNotice", "Host terminated")), "from outside"),
    ],
)
def test_a_container_that_did_not_end_well_fails_and_is_not_run_again(aws, app, script, says):
    answer = app.deploy(task(TaskDefinition=define(aws, script)))
    assert not answer.succeeded
    assert says in answer.reason
    assert len(aws.ecs.runs.tasks) == 1


def test_a_task_that_someone_stops_has_failed_even_with_exit_code_0(aws, app):
    name = define(aws, Script(seconds=300, on_sigterm=0))
    aws.account.after(
        60, lambda: aws.ecs.runs.tasks[running(aws)[0]].interrupt("UserInitiated", "x")
    )
    answer = app.deploy(task(TaskDefinition=name))
    assert not answer.succeeded
    assert "stopped from outside" in answer.reason
    assert "must keep running" not in answer.reason


@pytest.mark.parametrize(
    ("essential", "ending", "succeeds"),
    [
        (True, {"exitCode": 137}, True),
        (True, {"exitCode": 0}, True),
        (False, {"exitCode": 1}, True),
        (True, {"exitCode": 1}, False),
        (True, {"exitCode": 137, "reason": "OutOfMemoryError"}, False),
    ],
)
def test_a_sidecar_counts_only_if_it_may_have_stopped_the_task(
    aws, app, essential, ending, succeeds
):
    sidecars = [container("proxy", essential=essential)]
    name = define(aws, Script(sidecars={"proxy": ending}), sidecars=sidecars)
    answer = app.deploy(task(TaskDefinition=name, Container="app", Command=["migrate"]))
    assert answer.succeeded == succeeds
    assert ('Essential container "proxy" failed' in answer.reason) != succeeds


def beside_a_log_router(aws, **script):
    name = define(aws, Script(**script), sidecars=[container("router")])
    return task(TaskDefinition=name, Container="app", Command=["migrate"])


@pytest.mark.parametrize("invocation", [900, 30])
@pytest.mark.parametrize("exit_code", [0, 137, 143])
def test_a_job_that_a_sidecar_cuts_short_fails_even_with_exit_code_0(
    cloud, aws, app, exit_code, invocation
):
    cloud.functions.timeout, aws.ecs.runs.stopping = invocation, 40
    cut_short = {"seconds": 300, "sidecar_exits_after": 10, "shutdown": 45, "on_sigterm": 0}
    ending = {"router": {"exitCode": exit_code}}
    answer = app.deploy(beside_a_log_router(aws, **cut_short, sidecars=ending))
    assert not answer.succeeded
    assert answer.reason.startswith('Essential container "router" ended first')
    assert "--log-stream-name ecs/router/" in answer.reason
    assert len(aws.ecs.runs.tasks) == 1


def show(aws, lasting, **statuses):
    """Reads of the task show these containers' statuses for a while, whatever they really are."""
    (one_off,), replica = aws.ecs.runs.tasks.values(), aws.ecs.replica
    containers = [{"name": name, "lastStatus": status} for name, status in statuses.items()]
    replica.publish(one_off.name, one_off.state | {"containers": containers})
    aws.account.after(lasting, lambda: replica.publish(one_off.name, one_off.state))


def when_task_is(aws, status, act):
    def look():
        while not any(t.state.get("lastStatus") == status for t in aws.ecs.runs.tasks.values()):
            yield 0.1
        act()

    aws.account.run(look())


@pytest.mark.parametrize("invocation", [900, 30])
def test_a_stale_status_of_the_container_does_not_fail_an_ordinary_run(cloud, aws, app, invocation):
    cloud.functions.timeout, aws.ecs.runs.stopping = invocation, 40
    stale = partial(show, aws, STALE_READS - 0.2, router="STOPPED", app="RUNNING")
    when_task_is(aws, "DEPROVISIONING", stale)
    assert app.deploy(beside_a_log_router(aws)).succeeded


@pytest.mark.parametrize(
    "sidecar",
    [
        container("setup", essential=False),
        container("setup") | {"restartPolicy": {"enabled": True}},
    ],
    ids=["not essential", "restarted"],
)
def test_a_sidecar_may_end_first_if_that_does_not_stop_the_task(aws, app, sidecar):
    name = define(aws, Script(seconds=120), sidecars=[sidecar])
    when_task_is(aws, "RUNNING", partial(show, aws, 60, setup="STOPPED", app="RUNNING"))
    assert app.deploy(task(TaskDefinition=name, Container="app", Command=["migrate"])).succeeded


@pytest.mark.parametrize("sidecar_exits_after", [None, 10])
def test_where_ecs_shows_no_order_a_success_says_so(aws, app, sidecar_exits_after):
    """An ordinary run, and one that is cut short within a second, read the same."""
    declared = beside_a_log_router(aws, sidecar_exits_after=sidecar_exits_after, on_sigterm=0)
    answer = app.deploy(declared)
    assert answer.succeeded
    assert "does not record whether another essential container ended first" in answer.reason


def test_a_sidecar_that_ecs_killed_is_not_blamed(aws, app):
    name = define(aws, Script(exit_code=1), sidecars=[container("proxy", essential=False)])
    answer = app.deploy(task(TaskDefinition=name))
    assert "exit code 1." in answer.reason
    assert "proxy" not in answer.reason


@pytest.mark.parametrize(
    ("named", "says"),
    [
        (None, "job:1 has several essential containers. Set Container to proxy or app."),
        ("ap", 'job:1 has no container "ap".'),
        ("agent", 'does not stop when "agent" ends'),
    ],
)
def test_an_unclear_container_is_refused_before_anything_runs(aws, app, named, says):
    name = define(aws, sidecars=[container("proxy"), container("agent", essential=False)])
    answer = app.deploy(task(TaskDefinition=name, Container=named))
    assert says in answer.reason
    assert aws.ecs.runs.tasks == {}


@pytest.mark.parametrize(
    ("on", "enabled", "runs"), [("app", True, False), ("app", False, True), ("proxy", True, True)]
)
def test_a_container_that_ecs_would_restart_is_refused(aws, app, on, enabled, runs):
    containers = {"proxy": container("proxy", essential=False), "app": container("app")}
    containers[on]["restartPolicy"] = {"enabled": enabled}
    aws.ecs.add_task_definition("job:1", containerDefinitions=[*containers.values()])
    answer = app.deploy(task(TaskDefinition="job:1"))
    assert answer.succeeded == runs
    assert ('has a RestartPolicy on "app"' in answer.reason) != runs
    assert len(aws.ecs.runs.tasks) == runs


def test_it_does_not_wait_for_the_tasks_of_others(cloud, aws, app):
    name = define(aws, Script(seconds=minutes(120)))
    by_hand(aws, "RunTask", taskDefinition=name, startedBy="someone")
    App(cloud.stack("other")).deploy(task(TaskDefinition=name, ServiceTimeout=120), rollback=False)
    assert app.given(task()).took < 60
    assert len(running(aws)) == 2
