"""Updates in place."""

import pytest

from cfn_settle_tools.local_aws.base import Call
from tests.ecs_service.support import out_of_band, updates
from tests.support import App, changes, once, sent, service

ROLE = "arn:aws:iam::111122223333:role/ecs-infrastructure"
NETWORK = {"AwsvpcConfiguration": {"Subnets": ["subnet-b", "subnet-a"]}}
CODE_DEPLOY = {"DeploymentController": {"Type": "CODE_DEPLOY"}}


def test_only_the_difference_is_sent(aws, app):
    same = {"DesiredCount": 2, "NetworkConfiguration": NETWORK, "PropagateTags": "SERVICE"}
    app.given(service(**same))
    app.given(service(TaskDefinition="web:2", **same))
    assert updates(aws) == [{"taskDefinition": "web:2"}]
    assert changes(aws) == ["CreateService", "UpdateService"]


@pytest.mark.parametrize(
    "respelt",
    [
        {"Cluster": "arn:aws:ecs:us-east-1:111122223333:cluster/main"},
        {"TaskDefinition": "arn:aws:ecs:us-east-1:111122223333:task-definition/web:1"},
        {"SchedulingStrategy": "REPLICA", "LaunchType": "EC2", "LoadBalancers": []},
        {"DeploymentController": {"Type": "ECS"}, "EnableExecuteCommand": False},
        {"DeploymentConfiguration": {"MaximumPercent": 200, "Strategy": "ROLLING"}},
        {
            "NetworkConfiguration": {
                "AwsvpcConfiguration": {
                    "Subnets": ["subnet-a", "subnet-b"],
                    "AssignPublicIp": "DISABLED",
                }
            }
        },
        {"WaitFor": "Active", "MaxFailedTasks": 9, "ServiceTimeout": 600, "RetryTimeout": 5},
        {"ReplaceOnChange": ["TaskDefinition"]},
    ],
)
def test_another_spelling_or_an_extra_is_no_change(aws, app, respelt):
    first = app.given(service(NetworkConfiguration=NETWORK))
    answer = app.given(service(**{"NetworkConfiguration": NETWORK} | respelt))
    assert (answer.physical_id, answer.data) == (first.physical_id, first.data)
    assert changes(aws) == ["CreateService"]


@pytest.mark.parametrize(
    ("name", "value", "key", "cleared"),
    [
        ("PlacementConstraints", [{"Type": "distinctInstance"}], "placementConstraints", []),
        ("PlacementStrategies", [{"Type": "binpack", "Field": "cpu"}], "placementStrategy", []),
        ("HealthCheckGracePeriodSeconds", 60, "healthCheckGracePeriodSeconds", 0),
        ("EnableExecuteCommand", True, "enableExecuteCommand", False),
        ("EnableECSManagedTags", True, "enableECSManagedTags", False),
        ("PropagateTags", "SERVICE", "propagateTags", "NONE"),
        ("PlatformVersion", "1.3.0", "platformVersion", "LATEST"),
        ("LoadBalancers", [{"LoadBalancerName": "classic"}], "loadBalancers", []),
        (
            "ServiceRegistries",
            [{"RegistryArn": "arn:aws:servicediscovery:us-east-1:111122223333:service/srv-a"}],
            "serviceRegistries",
            [],
        ),
        (
            "ServiceConnectConfiguration",
            {"Enabled": True},
            "serviceConnectConfiguration",
            {"enabled": False},
        ),
        ("VolumeConfigurations", [{"Name": "data"}], "volumeConfigurations", []),
        (
            "VpcLatticeConfigurations",
            [{"RoleArn": ROLE, "TargetGroupArn": "tg", "PortName": "web"}],
            "vpcLatticeConfigurations",
            [],
        ),
        ("GatewayConnectors", [{"PortName": "web"}], "gatewayConnectors", []),
        (
            "Monitoring",
            {
                "MetricConfigurations": [
                    {"MetricNames": ["CPUUtilization"], "ResolutionSeconds": 20}
                ]
            },
            "monitoring",
            {"metricConfigurations": []},
        ),
        ("DeploymentController", {"Type": "CODE_DEPLOY"}, "deploymentController", {"type": "ECS"}),
    ],
)
def test_a_removed_property_is_cleared(aws, app, name, value, key, cleared):
    aws.ecs.add_registry("a")
    aws.iam.add_role("ecs-infrastructure")
    state = aws.ecs.find(app.given(service(**{name: value})).physical_id).state
    assert state[key] != cleared
    app.given(service())
    assert aws.ecs.active() == [state["serviceArn"]]
    assert state[key] == cleared


def test_removed_members_of_the_deployment_configuration_are_cleared(aws, app):
    configuration = {
        "MaximumPercent": 150,
        "MinimumHealthyPercent": 50,
        "Strategy": "BLUE_GREEN",
        "BakeTimeInMinutes": 1,
        "Alarms": {"AlarmNames": ["errors"], "Enable": True, "Rollback": True},
        "DeploymentCircuitBreaker": {"Enable": True, "Rollback": True},
        "LifecycleHooks": [{"LifecycleStages": ["PRE_SCALE_UP"]}],
        "EarlySuccessCriteria": {"Enable": True},
    }
    app.given(service(DeploymentConfiguration=configuration))
    answer = app.given(service(DeploymentConfiguration={"MaximumPercent": 150}))
    assert aws.ecs.find(answer.physical_id).state["deploymentConfiguration"] == {
        "maximumPercent": 150,
        "minimumHealthyPercent": 100,
        "strategy": "ROLLING",
        "bakeTimeInMinutes": 0,
        "alarms": {"alarmNames": [], "enable": False, "rollback": False},
        "deploymentCircuitBreaker": {
            "enable": False,
            "rollback": False,
            "resetOnHealthyTask": True,
            "thresholdConfiguration": {"type": "BOUNDED_PERCENT", "value": 50},
        },
        "lifecycleHooks": [],
        "earlySuccessCriteria": {"enable": False},
    }


def test_alarms_that_were_never_set_are_not_cleared(aws, app):
    app.given(service(DeploymentConfiguration={"MinimumHealthyPercent": 0}))
    app.given(service())
    assert updates(aws) == [{"deploymentConfiguration": {"minimumHealthyPercent": 100}}]


def test_an_autoscaled_count_is_kept_until_the_template_changes_it(aws, app):
    answer = app.given(service(DesiredCount=2))
    state = aws.ecs.find(answer.physical_id).state
    out_of_band(aws, answer, desiredCount=7)
    app.given(service(DesiredCount=2, TaskDefinition="web:2"))
    app.given(service(TaskDefinition="web:2"))
    assert state["desiredCount"] == 7
    app.given(service(DesiredCount=9, TaskDefinition="web:2"))
    assert (state["desiredCount"], state["runningCount"]) == (9, 9)


def test_scaling_during_the_wait_is_fine(cloud, aws, app):
    answer = app.given(service(DesiredCount=2))
    once(cloud.after_call, "UpdateService", lambda: out_of_band(aws, answer, desiredCount=5))
    app.given(service(DesiredCount=3, TaskDefinition="web:2"))
    assert aws.ecs.find(answer.physical_id).state["runningCount"] == 5


def test_drift_is_corrected_along_with_the_change(aws, app):
    answer = app.given(service())
    out_of_band(aws, answer, taskDefinition="web:3")
    app.given(service(PropagateTags="SERVICE"))
    primary = aws.ecs.find(answer.physical_id).primary
    assert (primary["taskDefinition"][-5:], primary["rolloutState"]) == ("web:1", "COMPLETED")


def test_a_service_that_someone_deleted_is_created_again(aws, app):
    first = app.given(service())
    out_of_band(aws, first, "DeleteService", force=True)
    answer = app.given(service(TaskDefinition="web:2"))
    assert aws.ecs.active() == [answer.physical_id] == [first.physical_id]
    assert "is created again" in answer.reason


def test_a_namesake_that_someone_put_in_its_place_is_not_touched(cloud, aws, app):
    first = app.given(service(ServiceName="web"))
    out_of_band(aws, first, "DeleteService", force=True)
    cloud.sleep(60)
    aws.ecs.add_service(cluster="main", serviceName="web", taskDefinition="web:3", desiredCount=1)
    mark = len(aws.calls)
    answer = app.deploy(service(ServiceName="web", TaskDefinition="web:2"))
    assert "no longer carries this resource's tags" in answer.reason
    assert "was not deleted" in app.delete().reason
    assert changes(aws, mark) == []


def test_tags_follow_the_template_and_the_stack_and_spare_other_peoples(cloud, aws):
    app = App(cloud.stack(tags={"team": "a", "env": "dev", "cost": "1"}))
    answer = app.given(service(Tags=[{"Key": "env", "Value": "prod"}, {"Key": "old", "Value": ""}]))
    found = aws.ecs.find(answer.physical_id)

    def plain():
        return {key: value for key, value in found.tags.items() if ":" not in key}

    assert plain() == {"team": "a", "env": "prod", "cost": "1", "old": ""}
    params = {"resourceArn": answer.physical_id, "tags": [{"key": "backup", "value": "daily"}]}
    aws.perform(Call("ecs", "TagResource", params, "us-east-1"))
    app.stack.record.tags = {"team": "b", "env": "dev"}
    app.given(service(Tags=[{"Key": "new", "Value": "1"}]))
    assert plain() == {"team": "b", "env": "dev", "new": "1", "backup": "daily"}
    assert updates(aws) == []


def test_a_new_nonce_forces_a_deployment_and_an_old_one_does_not(aws, app):
    def forcing(nonce, **more):
        force = {"EnableForceNewDeployment": True, "ForceNewDeploymentNonce": nonce}
        return service(ForceNewDeployment=force, **more)

    found = aws.ecs.find(app.given(forcing("1")).physical_id)
    first = found.primary["id"]
    app.given(forcing("1", PropagateTags="SERVICE"))
    assert found.primary["id"] == first
    app.given(forcing("2", PropagateTags="SERVICE"))
    assert (found.primary["id"] != first, found.primary["rolloutState"]) == (True, "COMPLETED")


def test_a_forced_deployment_delivered_twice_succeeds_twice(cloud, aws, app):
    app.given(service())
    cloud.on_request.append(lambda exchange: cloud.redeliver(exchange, after=5))
    app.given(service(ForceNewDeployment={"EnableForceNewDeployment": True}))
    cloud.settle()
    assert len(updates(aws)) == 2
    assert all(answer.succeeded for answer in app.last.exchanges[0].answers)


def test_a_daemon_is_never_sent_a_count(aws, app):
    daemon = {"SchedulingStrategy": "DAEMON"}
    app.given(
        service(DesiredCount=1, DeploymentConfiguration={"MinimumHealthyPercent": 50}, **daemon)
    )
    app.given(service(DesiredCount=3, TaskDefinition="web:2", **daemon))
    assert updates(aws) == [
        {"taskDefinition": "web:2", "deploymentConfiguration": {"minimumHealthyPercent": 0}}
    ]
    assert app.delete().succeeded
    assert aws.ecs.active() == []


def test_a_code_deploy_service_waits_for_its_task_set_and_keeps_what_code_deploy_shipped(aws, app):
    found = aws.ecs.find(
        app.given(service(NetworkConfiguration=NETWORK, **CODE_DEPLOY)).physical_id
    )
    assert found.primary["stabilityStatus"] == "STEADY_STATE"
    found.state["taskDefinition"] = aws.account.arn("ecs", "task-definition/web:3")
    aws.ecs.scheduler.publish(found)
    app.given(service(NetworkConfiguration=NETWORK, DesiredCount=4, **CODE_DEPLOY))
    assert updates(aws) == [{"desiredCount": 4}]
    assert found.state["runningCount"] == 4


def test_a_change_that_only_code_deploy_can_make_fails_and_rolls_back(app):
    app.given(service(**CODE_DEPLOY))
    answer = app.deploy(service(TaskDefinition="web:2", **CODE_DEPLOY))
    assert answer.reason.startswith("Only a CodeDeploy deployment can make this change.")
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


def test_an_external_service_needs_no_task_definition_and_waits_for_no_tasks(aws, app):
    external = {"TaskDefinition": None, "DeploymentController": {"Type": "EXTERNAL"}}
    assert app.given(service(**external)).took < 2
    answer = app.given(service(DesiredCount=3, **external))
    assert aws.ecs.find(answer.physical_id).state["desiredCount"] == 3
    assert app.delete().succeeded


def test_behind_a_classic_load_balancer_the_counts_decide(aws, app):
    classic = {"LoadBalancers": [{"LoadBalancerName": "classic"}], "DesiredCount": 2}
    found = aws.ecs.find(app.given(service(**classic)).physical_id)
    assert "rolloutState" not in found.primary
    app.given(service(TaskDefinition="web:2", **classic))
    [deployment] = found.state["deployments"]
    assert (deployment["taskDefinition"][-5:], deployment["runningCount"]) == ("web:2", 2)


def test_blue_green_is_waited_for_through_its_bake_time(aws, app):
    blue_green = {"DeploymentConfiguration": {"Strategy": "BLUE_GREEN", "BakeTimeInMinutes": 10}}
    app.given(service(**blue_green))
    answer = app.given(service(TaskDefinition="web:2", **blue_green))
    assert answer.took > 600
    assert len(aws.ecs.find(answer.physical_id).state["deployments"]) == 1


@pytest.mark.parametrize("cancel_after", [3, 60])
def test_a_cancelled_update_that_is_still_retrying_never_overwrites_its_rollback(
    cloud, aws, app, cancel_after
):
    answer = app.given(service())
    group = aws.elb.add_target_group("web", attached_after=cancel_after + 8)
    app.stack.cancel(after=cancel_after)
    app.stack.deploy({"It": service(behind=group, TaskDefinition="web:2")})
    cloud.settle()
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    state = aws.ecs.find(answer.physical_id).state
    assert (state["taskDefinition"][-5:], state["loadBalancers"]) == ("web:1", [])
    assert "web:2" not in str(sent(aws, "UpdateService"))


def test_a_rollback_is_sent_even_if_a_stale_read_shows_nothing_to_do(aws, app):
    answer = app.given(service())
    aws.ecs.replica.lag = 20
    app.stack.cancel(after=5)
    app.stack.deploy({"It": service(TaskDefinition="web:2")})
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert aws.ecs.find(answer.physical_id).state["taskDefinition"].endswith("web:1")


@pytest.mark.parametrize(
    ("rest", "expected"),
    [({}, "ENABLED"), ({"DeploymentConfiguration": {"MaximumPercent": 100}}, "DISABLED")],
)
def test_rebalancing_returns_to_its_default_only_where_that_is_valid(aws, app, rest, expected):
    app.given(service(AvailabilityZoneRebalancing="DISABLED", **rest))
    answer = app.given(service(**rest))
    assert aws.ecs.find(answer.physical_id).state["availabilityZoneRebalancing"] == expected


def test_a_rollback_turns_rebalancing_on_again_only_if_the_update_turned_it_off(aws, app):
    capped = service(DeploymentConfiguration={"MaximumPercent": 100, "MinimumHealthyPercent": 0})
    found = aws.ecs.find(app.given(service()).physical_id)
    tags = found.tags
    assert "was turned off" in app.deploy(capped, then_fail=True).reason
    assert found.state["availabilityZoneRebalancing"] == "ENABLED"
    assert found.tags == tags

    out_of_band(aws, found, availabilityZoneRebalancing="DISABLED")
    app.deploy(capped, then_fail=True)
    assert found.state["availabilityZoneRebalancing"] == "DISABLED"


def test_removing_the_network_configuration_replaces_the_service(aws, app):
    first = app.given(service(NetworkConfiguration=NETWORK))
    answer = app.given(service())
    assert aws.ecs.active() == [answer.physical_id] != [first.physical_id]
    assert "networkConfiguration" not in aws.ecs.find(answer.physical_id).state


def test_a_rollback_says_that_it_cannot_clear_the_network_configuration(aws, app):
    first = app.given(service())
    app.deploy(service(NetworkConfiguration=NETWORK), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert aws.ecs.active() == [first.physical_id]
    assert "NetworkConfiguration stays" in app.last.exchanges[1].outcome.reason
