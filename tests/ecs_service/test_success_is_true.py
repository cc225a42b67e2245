"""Reads that look like success and are not, and refusals that are no failure."""

import pytest

from tests.ecs_service.support import breaker, meanwhile, runs, updates
from tests.support import service

CLASSIC = {"LoadBalancers": [{"LoadBalancerName": "classic"}]}
KINDS = {
    "ecs": {},
    "code-deploy": {"DeploymentController": {"Type": "CODE_DEPLOY"}},
    "clb": CLASSIC,
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@each_kind
@pytest.mark.parametrize(("start", "lag"), [(1, 0), (0, 0), (1, 50)])
def test_a_scale_up_waits_for_its_tasks(cloud, aws, app, kind, start, lag):
    found = aws.ecs.find(app.given(service(DesiredCount=start, **kind)).physical_id)
    cloud.sleep(60)
    aws.ecs.replica.lag, aws.ecs.timing.rollout = lag, 120
    answer = app.given(service(DesiredCount=4, **kind))
    assert found.state["runningCount"] == 4
    assert answer.took > 0.6 * 120


@each_kind
def test_a_scale_up_whose_tasks_cannot_start_fails_and_rolls_back(aws, app, kind):
    app.given(service(**kind))
    aws.ecs.task_definitions.get("web:1").fate = "bad-image"
    assert "CannotPullContainerError" in app.deploy(service(DesiredCount=4, **kind)).reason
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


@each_kind
def test_a_scale_down_is_waited_for(aws, app, kind):
    app.given(service(DesiredCount=4, **kind))
    answer = app.given(service(DesiredCount=0, **kind))
    assert aws.ecs.find(answer.physical_id).state["runningCount"] == 0


@pytest.mark.parametrize("fate", ["exits", "unhealthy"])
def test_a_scale_up_whose_tasks_run_and_then_stop_fails(aws, app, fate):
    aws.ecs.add_task_definition("web:9", fate)
    app.given(service(TaskDefinition="web:9", DesiredCount=0))
    answer = app.deploy(service(TaskDefinition="web:9", DesiredCount=4))
    assert "tasks of web:9 failed" in answer.reason


def test_a_count_that_autoscaling_changes_at_once_is_no_failure(cloud, aws, app):
    first = app.given(service())
    aws.ecs.timing.rollout = 300
    meanwhile(cloud, first, desiredCount=2)
    app.given(service(DesiredCount=4))
    assert aws.ecs.find(first.physical_id).state["runningCount"] == 2


@pytest.mark.parametrize("first", [True, False], ids=["create", "update"])
def test_tasks_that_fail_a_classic_load_balancers_checks_fail(aws, app, first):
    if not first:
        app.given(service(**CLASSIC))
    aws.ecs.add_task_definition("web:9", "unhealthy")
    answer = app.deploy(service(TaskDefinition="web:9", **CLASSIC))
    assert "stopped: Task failed ELB health checks" in answer.reason


@pytest.mark.parametrize("guard", [{}, breaker(rollback=False)], ids=["unfinished", "failed"])
def test_the_next_update_follows_a_deployment_that_was_left_broken(aws, app, guard):
    app.given(service(**guard))
    broken = {"TaskDefinition": "broken:1", **guard}
    app.deploy(service(**broken), rollback=False)
    answer = app.deploy(service(HealthCheckGracePeriodSeconds=60, **broken))
    assert "CannotPullContainerError" in answer.reason
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


@pytest.mark.parametrize("guard", [{}, breaker(rollback=False)], ids=["unfinished", "failed"])
def test_the_next_update_succeeds_once_that_deployment_does(aws, app, guard):
    app.given(service(**guard))
    broken = {"TaskDefinition": "broken:1", **guard}
    app.deploy(service(**broken), rollback=False)
    aws.ecs.task_definitions.get("broken:1").fate = "runs"
    answer = app.given(service(HealthCheckGracePeriodSeconds=60, **broken))
    assert runs(aws.ecs.find(answer.physical_id)) == "broken:1"


def test_the_next_update_follows_a_scale_up_that_was_left_short(aws, app):
    app.given(service())
    aws.ecs.task_definitions.get("web:1").fate = "bad-image"
    app.deploy(service(DesiredCount=4), rollback=False)
    assert not app.deploy(service(DesiredCount=4, ServiceTimeout=900)).succeeded


def test_wait_for_active_does_not_follow_it(app):
    app.given(service())
    app.deploy(service(TaskDefinition="broken:1"), rollback=False)
    app.given(service(TaskDefinition="broken:1", WaitFor="Active"))


@pytest.mark.parametrize(
    ("member", "given", "default"),
    [
        ("ResetOnHealthyTask", False, True),
        (
            "ThresholdConfiguration",
            {"Type": "COUNT", "Value": 9},
            {"type": "BOUNDED_PERCENT", "value": 50},
        ),
    ],
)
def test_a_removed_member_of_the_breaker_returns_to_its_default(aws, app, member, given, default):
    found = aws.ecs.find(app.given(service(**breaker(**{member: given}))).physical_id)
    app.given(service(**breaker()))
    assert (
        found.configuration["deploymentCircuitBreaker"][member[0].lower() + member[1:]] == default
    )


def test_a_removed_encrypted_false_is_sent(aws, app):
    def volume(**members):
        members["RoleArn"] = aws.iam.add_role("ebs")
        return service(VolumeConfigurations=[{"Name": "data", "ManagedEBSVolume": members}])

    found = aws.ecs.find(app.given(volume(Encrypted=False)).physical_id)
    app.given(volume())
    assert "encrypted" not in found.primary["volumeConfigurations"][0]["managedEBSVolume"]


@pytest.mark.parametrize("obstacle", ["deregistered", "may-not-pass-role"])
def test_the_rollback_of_a_refused_update_has_nothing_to_undo(aws, app, obstacle):
    found = aws.ecs.find(app.given(service()).physical_id)
    if obstacle == "deregistered":
        aws.ecs.task_definitions.get("web:1").active = False
    else:
        aws.deny("iam:PassRole")
    target = "missing:1" if obstacle == "deregistered" else "web:2"
    assert not app.deploy(service(TaskDefinition=target)).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert (runs(found), len(found.records)) == ("web:1", 1)


def test_an_update_to_a_maximum_of_100_percent_works_as_the_create_does(aws, app):
    capped = {"DeploymentConfiguration": {"MaximumPercent": 100, "MinimumHealthyPercent": 0}}
    state = aws.ecs.find(app.given(service()).physical_id).state
    assert "Rebalancing was turned off" in app.given(service(**capped)).reason
    assert state["deploymentConfiguration"]["maximumPercent"] == 100
    assert updates(aws)[-1]["availabilityZoneRebalancing"] == "DISABLED"


ROLE = "arn:aws:iam::111122223333:role/fresh"
TLS = {"IssuerCertificateAuthority": {"AwsPcaAuthorityArn": "arn:ca"}, "RoleArn": ROLE}


@pytest.mark.parametrize(
    "given",
    [
        {"VolumeConfigurations": [{"Name": "data", "ManagedEBSVolume": {"RoleArn": ROLE}}]},
        {"VpcLatticeConfigurations": [{"RoleArn": ROLE, "TargetGroupArn": "tg", "PortName": "p"}]},
        {
            "ServiceConnectConfiguration": {
                "Enabled": True,
                "Services": [{"PortName": "p", "Tls": TLS}],
            }
        },
        {"LoadBalancers": [{"LoadBalancerName": "lb", "AdvancedConfiguration": {"RoleArn": ROLE}}]},
        {"DeploymentConfiguration": {"LifecycleHooks": [{"RoleArn": ROLE}]}},
        {"CapacityProviderStrategy": [{"CapacityProvider": "late"}]},
    ],
    ids=["ebs", "lattice", "tls", "listener-rule", "hook", "capacity-provider"],
)
def test_a_role_or_a_capacity_provider_that_is_new_is_waited_for(aws, app, given):
    aws.iam.add_role("fresh", assumable_after=40)
    aws.ecs.add_capacity_provider("late", associated_after=15)
    answer = app.given(service(**given))
    assert aws.ecs.active() == [answer.physical_id]
    assert any(call.lag for call in aws.calls)
