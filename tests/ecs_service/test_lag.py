"""Each transient error is retried for its budget, and no longer."""

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.base import Refused
from tests.support import service

INVALID = "InvalidParameterException"
BOTH = ("CreateService", "UpdateService")

# As AWS is reported to word them.
TRANSIENT = [
    (
        BOTH,
        minutes(10),
        INVALID,
        "The target group with targetGroupArn arn:x does not have an associated load balancer.",
    ),
    (BOTH[:1], minutes(10), INVALID, "Unable to Start a service that is still Draining."),
    (
        BOTH,
        minutes(5),
        INVALID,
        "Unable to assume role and validate the specified targetGroupArn. Please verify that "
        "the ECS service role being passed has the proper permissions.",
    ),
    (
        BOTH,
        minutes(5),
        INVALID,
        "Unable to assume role and validate the listeners configured on your load balancer.  "
        "Please verify the role being passed has the proper permissions.",
    ),
    (
        BOTH,
        minutes(5),
        INVALID,
        "Unable to assume the service linked role. Please verify that the ECS service linked "
        "role exists.",
    ),
    (
        BOTH,
        minutes(5),
        INVALID,
        "The specified capacity provider 'spot' is not in an ACTIVE state. Specify a valid "
        "capacity provider and try again.",
    ),
    (BOTH[:1], minutes(5), INVALID, "Creation of service was not idempotent."),
    (BOTH[1:], minutes(5), "ServiceNotFoundException", "Service not found."),
    (BOTH[1:], minutes(5), "ServiceNotActiveException", "Service was not ACTIVE."),
    (BOTH[:1], 20, "ClusterNotFoundException", "Cluster not found."),
    (BOTH, 20, "ClientException", "TaskDefinition not found."),
    (BOTH, 20, "NamespaceNotFoundException", "Failed to retrieve namespace for internal"),
    (
        BOTH,
        20,
        "ClientException",
        'The service registry could not be validated. Route 53 error: "ServiceNotFound."',
    ),
    (BOTH, 20, INVALID, "SC service is already used by arn:aws:servicediscovery:::namespace/ns-1"),
]
each_transient_error = pytest.mark.parametrize(
    ("operation", "budget", "code", "message"),
    [(operation, *rest) for operations, *rest in TRANSIENT for operation in operations],
)


def attempt(aws, app, operation, refusal, seconds, **extra):
    if operation == "UpdateService":
        app.given(service())
    aws.fail(f"ecs:{operation}", refusal, seconds=seconds)
    return app.deploy(service(TaskDefinition="web:2", **extra), rollback=False)


@each_transient_error
def test_it_is_outlasted_within_its_budget(aws, app, operation, budget, code, message):
    answer = attempt(aws, app, operation, Refused(code, message), budget)
    assert answer.succeeded
    assert aws.ecs.find(answer.physical_id).state["taskDefinition"].endswith("web:2")


@each_transient_error
def test_it_fails_with_advice_first_when_the_budget_ends(
    aws, app, operation, budget, code, message
):
    answer = attempt(aws, app, operation, Refused(code, message), minutes(60))
    assert not answer.succeeded
    assert budget < answer.took < budget + 3
    assert answer.reason.index(" ".join(f"{code}: {message}".split())) > 30


@pytest.mark.parametrize(("timeout", "succeeds"), [(0, False), (120, True)])
def test_retry_timeout_replaces_the_budget(aws, app, timeout, succeeds):
    aws.ecs.add_cluster("late", after=15 if timeout == 0 else 100)
    assert app.deploy(service(Cluster="late", RetryTimeout=timeout)).succeeded == succeeds
    assert len(aws.ecs.active()) == succeeds


def test_a_misspelt_cluster_fails_within_30_seconds(app):
    answer = app.deploy(service(Cluster="mian"))
    assert answer.reason.startswith('Cluster "mian" does not exist in 111122223333, us-east-1.')
    assert (answer.took < 30, app.status) == (True, "ROLLBACK_COMPLETE")


def test_a_namesake_that_is_still_draining_is_waited_for(cloud, aws, app):
    app.given(service(ServiceName="web"))
    aws.ecs.timing.drain = minutes(8)
    cloud.timeline.spawn(app.delete)
    cloud.sleep(10)
    answer = cloud.stack("next").deploy({"It": service(ServiceName="web")}).answer
    assert answer.succeeded
    assert aws.ecs.active() == [answer.physical_id]
    assert app.status == "DELETE_COMPLETE"


def test_a_new_role_and_a_new_service_linked_role_are_waited_for(aws, app):
    aws.ecs.linked_role_at = aws.account.now + 60
    aws.iam.add_role("fresh", assumable_after=minutes(4))
    answer = app.given(service(Role="fresh", behind=aws.elb.add_target_group("web")))
    assert aws.ecs.active() == [answer.physical_id]


def test_a_misspelt_role_is_told_from_lag(aws, app):
    answer = app.deploy(service(Role="nope", behind=aws.elb.add_target_group("web")))
    assert answer.reason.startswith('Role "nope" does not exist in 111122223333.')
    assert answer.took < 30


@pytest.mark.parametrize("role", [None, "ecs-role"])
def test_a_target_group_that_does_not_exist_is_told_from_lag(aws, app, role):
    aws.iam.add_role("ecs-role")
    group = aws.account.arn("elasticloadbalancing", "targetgroup/x/1")
    answer = app.deploy(service(behind=group, Role=role))
    assert f"arget group {group} does not exist." in answer.reason
    assert answer.took < 30


def test_a_denied_probe_leaves_the_timed_retry_working(aws, app):
    aws.deny("iam:GetRole")
    aws.iam.add_role("fresh", assumable_after=minutes(2))
    assert app.deploy(service(Role="fresh", behind=aws.elb.add_target_group("web"))).succeeded


def test_a_service_that_never_shows_fails_after_five_minutes(aws, app):
    aws.ecs.replica.lag = minutes(5) + 10
    answer = app.deploy(service())
    assert "as MISSING" in answer.reason
    assert minutes(5) < answer.took < minutes(5) + 3
    assert aws.ecs.active() == []


def created(aws):
    return [call for call in aws.calls if call.operation == "CreateService"]


def test_a_late_listener_is_polled_for_and_the_write_seldom_repeated(aws, app):
    group = aws.elb.add_target_group("web", attached_after=50)
    app.given(service(behind=group))
    assert len(created(aws)) == 2
    assert created(aws)[-1].at < aws.elb.target_groups.get(group).attached_at + 5


@pytest.mark.parametrize("reads", ["denied", "stale"])
def test_ecs_has_the_last_word_on_a_listener(aws, app, monkeypatch, reads):
    group = aws.elb.add_target_group("web", attached_after=50)
    if reads == "denied":
        aws.deny("elasticloadbalancing:DescribeTargetGroups")
    else:
        monkeypatch.setattr(aws.elb, "describe_target_groups", lambda _: {"TargetGroups": [{}]})
    app.given(service(behind=group))
    assert len(created(aws)) < 10


def test_a_listener_that_never_comes_fails_with_ecss_own_words(aws, app):
    answer = app.deploy(service(behind=aws.elb.add_target_group("web", attached_after=minutes(99))))
    assert "No listener or rule forwards to target group" in answer.reason
    assert f"{INVALID}: The target group with targetGroupArn" in answer.reason
    assert answer.took < minutes(11)


@pytest.mark.parametrize("express", [False, True])
@pytest.mark.parametrize("late", ["cluster", "role", "target-group"])
def test_in_express_mode_what_is_not_ready_is_no_typo(cloud, aws, app, late, express):
    def ready(name):
        return minutes(3) if name == late else 0

    group = aws.account.arn("elasticloadbalancing", "targetgroup/web/73e2d6bc24d8a067")
    aws.ecs.add_cluster("new", after=ready("cluster"))
    cloud.timeline.spawn(lambda: aws.iam.add_role("ecs"), after=ready("role"))
    cloud.timeline.spawn(
        lambda: aws.elb.add_target_group("web", attached_after=minutes(2)),
        after=ready("target-group"),
    )
    answer = app.deploy(service(Cluster="new", Role="ecs", behind=group), express=express)
    assert answer.succeeded is express
    assert len(aws.ecs.active()) == express
