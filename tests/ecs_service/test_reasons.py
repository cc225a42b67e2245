"""What a failure's reason tells of a task, its log, and the fix."""

import re
import shlex

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.base import Call, Refused
from tests.ecs_service.support import breaker
from tests.support import once, sent, service


@pytest.fixture
def quoting(monkeypatch):
    """What the template sets when EcsLogGroupArns is given."""
    monkeypatch.setenv("CFN_SETTLE_QUOTE_LOGS", "true")


def crash(aws, app, *log, **described):
    aws.ecs.add_task_definition("web:9", "exits", **described)
    if log:
        aws.ecs.task_definitions.get("web:9").log = log
    return app.deploy(service(TaskDefinition="web:9", FailureGracePeriod=30, MaxFailedTasks=2))


def test_a_crash_gives_the_task_and_a_command_that_reads_its_log(aws, app):
    reason = crash(aws, app).reason
    task = re.search(r"Task (\w{32}) stopped: Essential container in task exited", reason)[1]
    words = shlex.split(re.search("`(aws logs get-log-events .*?)`", reason)[1])
    flags = dict(zip(words[3::2], words[4::2], strict=True))
    assert flags["--log-stream-name"].endswith(task)
    assert sent(aws, "GetLogEvents") == []
    where = {"logGroupName": flags["--log-group-name"], "logStreamName": flags["--log-stream-name"]}
    found = aws.perform(Call("logs", "GetLogEvents", where, flags["--region"]))
    assert "DATABASE_URL" in found["events"][-1]["message"]
    assert "DATABASE_URL" not in reason


def test_the_last_lines_are_quoted_where_that_is_allowed(aws, app, quoting):
    reason = crash(aws, app).reason
    assert "It ends: 'Starting on port 80' | 'Error: DATABASE_URL is not set'." in reason


def test_long_and_hostile_lines_leave_the_last_one_and_the_log_command(aws, app, quoting):
    reason = crash(aws, app, *["é" * 5000] * 30, "\x1b[2Jpanic:\r\n\u202eoops").reason
    assert r"'\x1b[2Jpanic:\r\n\u202eoops'" in reason
    assert reason.isprintable()
    assert " Log: aws logs tail" in reason


@pytest.mark.parametrize(
    "action", ["logs:GetLogEvents", "ecs:DescribeTaskDefinition", "ecs:DescribeTasks"]
)
def test_a_denied_diagnosis_call_is_logged_and_hides_nothing(aws, app, quoting, caplog, action):
    aws.deny(action)
    aws.ecs.add_task_definition("web:9", "exits")
    answer = app.deploy(service(TaskDefinition="web:9", ServiceTimeout=200))
    assert "Serving now: " in answer.reason
    logged = [each for each in caplog.records if getattr(each, "event", "") == "diagnosis"]
    assert action in logged[0].getMessage()


@pytest.mark.parametrize(
    ("logging", "stream"),
    [
        ({"logDriver": "awsfirelens"}, None),
        (
            {"logDriver": "awslogs", "options": {"awslogs-group": "a b", "awslogs-region": "r"}},
            "-1",
        ),
    ],
)
def test_the_command_follows_the_containers_log_configuration(aws, app, logging, stream):
    containers = [{"name": "app", "logConfiguration": logging}]
    reason = crash(aws, app, containerDefinitions=containers).reason
    found = re.search(r"--log-group-name 'a b' --log-stream-name \w{32}(\S+)", reason)
    assert (found and found[1]) == stream
    assert "exit code 1" in reason


@pytest.mark.parametrize(
    ("fate", "cause", "advice"),
    [
        ("missing-secret", "can't find the specified secret", "Check the secret's ARN"),
        ("out-of-memory", "exit code 137, OutOfMemoryError", "Give the container more memory."),
    ],
)
def test_the_cause_comes_before_the_advice(aws, app, fate, cause, advice):
    aws.ecs.add_task_definition("web:9", fate)
    reason = app.deploy(service(TaskDefinition="web:9")).reason
    assert reason.index(cause) < reason.index(advice) < reason.index("Serving now")


def test_the_cause_is_found_after_ecs_has_stopped_listing_the_tasks(aws, app):
    aws.ecs.timing.rollback, aws.ecs.timing.task_failure = 0, 0.1
    app.given(service(**breaker()))
    answer = app.deploy(service(TaskDefinition="broken:1", **breaker()))
    assert "stopped: CannotPullContainerError" in answer.reason


def test_the_task_is_found_by_the_events_when_list_tasks_is_throttled(aws, app):
    aws.throttle("ecs:ListTasks")
    aws.ecs.add_task_definition("web:9", "exits")
    reason = app.deploy(service(TaskDefinition="web:9", ServiceTimeout=200)).reason
    assert "stopped: Essential container in task exited" in reason
    assert "exit code 1" in reason


def test_an_unexpected_error_in_the_diagnosis_does_not_replace_the_reason(cloud, aws, app):
    def fault():
        raise RuntimeError("a fault of ours")

    aws.throttle("ecs:ListTasks")
    once(cloud.before_call, "DescribeTasks", fault)
    aws.ecs.add_task_definition("web:9", "exits")
    reason = app.deploy(service(TaskDefinition="web:9", ServiceTimeout=200)).reason
    assert reason.startswith("The deployment of web:9 is IN_PROGRESS")


@pytest.mark.parametrize(
    ("fate", "timeout", "advised"),
    [
        ("runs", 300, True),
        ("runs", 3600, False),
        ("unplaceable", 300, False),
        ("exits", 100, False),
    ],
)
def test_a_higher_timeout_is_advised_only_where_it_can_help(aws, app, fate, timeout, advised):
    aws.ecs.timing.rollout = minutes(70) if fate == "runs" else 30
    aws.ecs.add_task_definition("web:9", fate)
    reason = app.deploy(service(TaskDefinition="web:9", ServiceTimeout=timeout)).reason
    assert "(ServiceTimeout)" in reason
    assert ("Raise ServiceTimeout" in reason) == advised


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"TaskDefinition": "wbe:1"}, 'Task definition "wbe:1" does not exist'),
        ({"ServiceConnectConfiguration": {"Enabled": True, "Namespace": "lan"}}, '"lan" does not'),
        (
            {"ServiceRegistries": [{"RegistryArn": "arn:aws:servicediscovery:::service/srv-x"}]},
            "Cloud Map service arn:aws:servicediscovery:::service/srv-x does not",
        ),
        ({"CapacityProviderStrategy": [{"CapacityProvider": "spot"}]}, "provider among spot is"),
        ({"Cluster": "arn:aws:ecs:eu-west-1:111122223333:cluster/main"}, "eu-west-1"),
    ],
)
def test_a_reason_names_the_offending_value(app, given, named):
    assert named in app.deploy(service(RetryTimeout=0, **given)).reason.split("Gave up")[0]


@pytest.mark.parametrize(("role", "named"), [("fresh", "fresh"), (None, "AWSServiceRoleForECS")])
def test_a_role_that_ecs_cannot_use_is_named(aws, app, role, named):
    aws.iam.add_role("fresh")
    refusal = Refused("InvalidParameterException", "Unable to assume role and validate it.")
    aws.fail("ecs:CreateService", refusal)
    reason = app.deploy(service(Role=role, RetryTimeout=0)).reason
    assert reason.startswith(f"ECS cannot use role {named} ")
