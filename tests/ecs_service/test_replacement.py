"""Replacement, names, and Delete."""

import pytest

from cfn_settle.core.resource import Effect
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.local_aws.base import Call, Refused
from tests.ecs_service.support import out_of_band
from tests.support import App, changes, sent, service

LINKED = "arn:aws:iam::111122223333:role/aws-service-role/ecs.amazonaws.com/AWSServiceRoleForECS"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {"Cluster": "other"}),
        ({}, {"ServiceName": "web"}),
        ({"ServiceName": "web"}, {"ServiceName": "api"}),
        ({"ServiceName": "web"}, {"ServiceName": "web", "Cluster": "other"}),
        ({}, {"Role": "ecs-role"}),
        ({"Role": "ecs-role"}, {}),
        ({}, {"SchedulingStrategy": "DAEMON"}),
        ({"SchedulingStrategy": "DAEMON"}, {}),
        ({"LaunchType": "EC2"}, {"LaunchType": "FARGATE"}),
        ({}, {"LaunchType": "FARGATE"}),
        ({"Role": "ecs-role"}, {"Role": "ecs-role", "LoadBalancers": [{"LoadBalancerName": "lb"}]}),
        ({}, {"ReplaceOnChange": ["TaskDefinition"], "TaskDefinition": "web:2"}),
        ({}, {"ReplaceOnChange": ["GatewayConnectors"], "GatewayConnectors": [{"PortName": "p"}]}),
    ],
)
def test_what_replaces_a_service_and_what_a_failure_to_leaves(aws, app, old, new):
    aws.iam.add_role("ecs-role")
    first = app.given(service(**old))
    assert not app.deploy(service(**new | {"TaskDefinition": "broken:1"})).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert aws.ecs.active() == [first.physical_id] == [app.stack.resources["It"].physical_id]

    answer = app.given(service(**new))
    assert aws.ecs.active() == [answer.physical_id] != [first.physical_id]


def test_a_roles_arn_for_its_name_is_no_change(aws, app):
    arn = aws.iam.add_role("ecs-role")
    app.given(service(Role="ecs-role"))
    app.given(service(Role=arn))
    assert changes(aws) == ["CreateService"]


@pytest.mark.parametrize(("old", "new"), [(LINKED, LINKED), (None, LINKED), (LINKED, None)])
def test_the_service_linked_role_is_the_same_as_none(aws, app, old, new):
    first = app.given(service(Role=old, behind=aws.elb.add_target_group("blue")))
    green = aws.elb.add_target_group("green")
    answer = app.given(service(Role=new, behind=green))
    assert answer.physical_id == first.physical_id
    assert aws.ecs.find(answer.physical_id).state["loadBalancers"][0]["targetGroupArn"] == green


def connected(namespace="shop", name=None, **properties):
    endpoint = {"PortName": "http"} | ({"DiscoveryName": name} if name else {})
    given = {"Enabled": True, "Services": [endpoint]} | (
        {"Namespace": namespace} if namespace else {}
    )
    return service(ServiceConnectConfiguration=given, **properties)


@pytest.mark.parametrize(
    ("namespace", "edit"), [("shop", {"Cluster": "other"}), (None, {"LaunchType": "FARGATE"})]
)
def test_a_replacement_that_needs_the_old_endpoint_is_refused_untouched(aws, app, namespace, edit):
    aws.ecs.namespaces.add("shop", True)
    old, new = (
        connected(namespace, LaunchType="EC2"),
        connected(namespace, **{"LaunchType": "EC2"} | edit),
    )
    app.given(old)
    answer = app.deploy(new)
    foreseen = EcsService.plan(*(EcsService.schema().parse(each.properties) for each in (old, new)))
    assert foreseen.effect is Effect.REFUSED
    assert answer.reason.startswith(foreseen.why)
    assert "The replacement needs the Service Connect name http" in answer.reason
    assert [call.operation for call in aws.calls if call.changes] == ["CreateService"]
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"

    renamed = app.given(connected(namespace, "http-2", **edit))
    assert aws.ecs.active() == [renamed.physical_id]


def test_a_service_that_was_deleted_holds_no_endpoint(cloud, aws, app):
    out_of_band(aws, app.given(connected(None, ServiceName="old")), "DeleteService", force=True)
    cloud.sleep(600)
    answer = app.given(connected(None, ServiceName="new"))
    assert aws.ecs.active() == [answer.physical_id]


@pytest.mark.parametrize("code", ["InvalidParameterException", "ClientException"])
def test_a_collision_that_only_ecs_can_see_is_blamed_on_the_right_service(cloud, aws, app, code):
    aws.ecs.connect_collision_code = code
    first = app.given(connected(None))
    replacement = app.deploy(connected(None, Cluster="other"))
    assert replacement.reason.startswith("The replacement needs the Service Connect name http")
    assert f"{code}: SC service is already used" in replacement.reason
    newcomer = App(cloud.stack("second")).deploy(connected(None))
    assert newcomer.reason.startswith("Another service has the Service Connect name")
    assert aws.ecs.active() == [first.physical_id]


def test_writing_out_or_dropping_the_current_name_is_no_change(aws, app):
    first = app.given(service())
    assert app.given(service(ServiceName=first.data["Name"])).physical_id == first.physical_id
    assert app.given(service()).physical_id == first.physical_id
    assert changes(aws) == ["CreateService"]


def test_a_dropped_name_stays_through_later_updates(aws, app):
    first = app.given(service(ServiceName="web"))
    app.given(service())
    assert app.given(service(TaskDefinition="web:2")).physical_id == first.physical_id
    assert aws.ecs.active() == [first.physical_id]


def test_a_replacement_that_needs_the_old_name_is_refused_untouched(aws, app):
    app.given(service(ServiceName="web", LaunchType="EC2"))
    answer = app.deploy(service(ServiceName="web", LaunchType="FARGATE"))
    assert answer.reason.startswith("A change of LaunchType replaces the service.")
    assert "Change ServiceName as well" in answer.reason
    assert (changes(aws), app.status) == (["CreateService"], "UPDATE_ROLLBACK_COMPLETE")


def test_a_replacement_whose_generated_name_is_the_current_one_gets_another(aws, app):
    replacing = {"ReplaceOnChange": ["TaskDefinition"]}
    first = app.given(service(**replacing))
    app.given(service(TaskDefinition="web:2"))
    answer = app.given(service(**replacing))
    assert aws.ecs.active() == [answer.physical_id] != [first.physical_id]


@pytest.mark.parametrize(("declared", "expected"), [(2, 7), (None, 7), (3, 3)])
def test_a_replacement_starts_at_the_live_count_unless_that_changed(aws, app, declared, expected):
    first = app.given(service(DesiredCount=2))
    params = {"cluster": "main", "service": first.data["Name"], "desiredCount": 7}
    aws.perform(Call("ecs", "UpdateService", params, "us-east-1"))
    answer = app.given(service(DesiredCount=declared, Cluster="other"))
    assert aws.ecs.find(answer.physical_id).state["runningCount"] == expected


def test_a_foreign_namesake_is_neither_taken_nor_deleted(aws, app):
    aws.ecs.add_service(cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1)
    answer = app.deploy(service(ServiceName="web"))
    assert answer.reason.startswith("Cluster main already has a service web that is not")
    assert answer.took < 30
    assert (changes(aws), app.status) == ([], "ROLLBACK_COMPLETE")


def test_a_repeat_converges_even_if_ecs_has_forgotten_the_token(cloud, aws, app):
    aws.ecs.honours_tokens, aws.ecs.replica.lag = False, 20
    cloud.on_request.append(lambda exchange: cloud.redeliver(exchange, after=1))
    answer = app.given(service())
    cloud.settle()
    assert {each.physical_id for each in app.last.exchanges[0].answers} == {answer.physical_id}
    assert changes(aws) == ["CreateService"]


def test_a_retried_create_mends_the_service_that_the_failed_attempt_left(aws, app):
    broken = service(TaskDefinition="broken:1", DesiredCount=2, PropagateTags="SERVICE")
    app.deploy(broken, rollback=False)
    answer = app.given(service(DesiredCount=3))
    state = aws.ecs.find(answer.physical_id).state
    assert aws.ecs.active() == [answer.physical_id]
    assert (state["taskDefinition"][-5:], state["runningCount"], state["propagateTags"]) == (
        "web:1",
        3,
        "NONE",
    )


def test_delete_waits_through_draining(aws, app):
    found = aws.ecs.find(app.given(service(DesiredCount=3)).physical_id)
    aws.ecs.timing.drain = 300
    answer = app.delete()
    assert (answer.succeeded, found.state["status"]) == (True, "INACTIVE")
    assert answer.took > 300


def test_delete_succeeds_when_the_service_goes_straight_to_missing(aws, app):
    app.given(service())
    aws.ecs.timing.purge = 0
    assert app.delete().succeeded
    assert aws.ecs.services == {}


@pytest.mark.parametrize("lags", [[3600], [0, 3600], [3600, 3600, 0, 0, 3600]])
def test_delete_is_not_fooled_by_a_stale_missing(aws, app, lags):
    found = aws.ecs.find(app.given(service()).physical_id)
    aws.ecs.replica.next_lags.extend(lags)
    assert app.delete().succeeded
    assert found.state["status"] == "INACTIVE"


def test_delete_succeeds_when_the_cluster_is_gone(aws, app):
    app.given(service())
    aws.ecs.clusters.remove("main")
    assert app.delete().succeeded
    assert sent(aws, "DeleteService") == []


@pytest.mark.parametrize(
    "refusal",
    [
        Refused(
            "InvalidParameterException",
            "The service cannot be stopped while deployments are active.",
        ),
        Refused("DependencyViolation", "resource has a dependent object"),
        Refused("ServiceNotFoundException", "Service not found."),
        Refused("ServiceNotActiveException", "Service was not ACTIVE."),
    ],
)
def test_delete_outlasts_a_passing_refusal(aws, app, refusal):
    app.given(service())
    aws.fail("ecs:DeleteService", refusal, seconds=90)
    assert app.delete().succeeded
    assert aws.ecs.active() == []


def test_delete_goes_ahead_when_the_stack_cannot_be_read_since_tags_and_id_agree(aws, app):
    app.given(service())
    aws.deny("cloudformation:DescribeStackResource")
    assert app.delete().succeeded
    assert aws.ecs.active() == []


def test_a_late_delete_spares_a_newer_service_even_when_the_stack_cannot_be_read(cloud, aws, app):
    first = app.given(service())
    app.given(service(Cluster="other"))
    [delete] = app.last.sent("Delete")
    app.given(service())
    aws.deny("cloudformation:DescribeStackResource")
    cloud.redeliver(delete)
    cloud.settle()
    assert "it is newer than this request" in delete.answers[-1].reason
    assert aws.ecs.active() == [first.physical_id]


def test_going_back_by_hand_after_a_refused_replacement_is_no_change(aws, app):
    fixed = {"ServiceName": "web", "ReplaceOnChange": ["TaskDefinition"]}
    app.given(service(**fixed))
    assert not app.deploy(service(TaskDefinition="web:2", **fixed), rollback=False).succeeded
    answer = app.given(service(**fixed))
    assert len(aws.ecs.find(answer.physical_id).records) == 1
