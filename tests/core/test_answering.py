"""Every request that is waited for gets one valid answer in time."""

import json
import shlex

import pytest
from botocore.exceptions import EndpointConnectionError

from cfn_settle.core.clock import minutes
from cfn_settle.core.request import MalformedRequest
from cfn_settle.ecs_service import EcsService, handler
from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.local_aws.base import Refused
from tests.simulation.protocol import SIGNATURE
from tests.simulation.stack import Declared
from tests.support import changes, once, service


def invocations(cloud, exchange):
    found = cloud.functions.invocations
    return [each for each in found if each.event.get("RequestId") == exchange.event["RequestId"]]


@pytest.mark.parametrize("signs_date", [True, False])
def test_a_50_minute_rollout_succeeds_through_hand_offs(cloud, aws, app, signs_date):
    cloud.signs_date, aws.ecs.timing.rollout = signs_date, minutes(50)
    app.given(service())
    cloud.settle()
    [exchange] = app.last.exchanges
    assert len(exchange.answers) == 1
    assert [each.error for each in invocations(cloud, exchange)] == [""] * 4
    assert changes(aws) == ["CreateService"]


def test_a_forced_update_is_not_sent_again_after_a_hand_off(aws, app):
    app.given(service())
    aws.ecs.timing.rollout = minutes(30)
    app.given(service(ForceNewDeployment={"EnableForceNewDeployment": True}))
    assert changes(aws) == ["CreateService", "UpdateService"]


def test_a_delete_goes_on_through_hand_offs(aws, app):
    app.given(service())
    aws.ecs.timing.drain = minutes(40)
    assert app.delete().took > minutes(40)
    assert (app.status, aws.ecs.active()) == ("DELETE_COMPLETE", [])


def test_a_retry_budget_spans_hand_offs(aws, app):
    group = aws.elb.add_target_group("web", attached_after=minutes(50))
    answer = app.deploy(service(behind=group, RetryTimeout=minutes(30)))
    assert "Gave up after 30 min (RetryTimeout)" in answer.reason
    assert minutes(30) < answer.took < minutes(30) + 2


@pytest.mark.parametrize("signs_date", [True, False])
@pytest.mark.parametrize("timeout", [5, 30, 600, 3600])
def test_an_endless_rollout_fails_shortly_before_service_timeout(
    cloud, aws, app, timeout, signs_date
):
    cloud.signs_date, aws.ecs.timing.rollout = signs_date, minutes(600)
    answer = app.deploy(service(ServiceTimeout=timeout), rollback=False)
    assert answer.reason.startswith("The deployment of web:1 is IN_PROGRESS: 0 of 1 running.")
    assert max(timeout * 0.6, timeout - 61) < answer.took < timeout


def test_a_replacement_that_times_out_is_removed_in_the_time_kept_back(aws, app):
    old = app.given(service())
    aws.ecs.timing.rollout = minutes(600)
    assert not app.deploy(service(Cluster="other", ServiceTimeout=1700)).succeeded
    assert aws.ecs.active() == [old.physical_id]


def test_time_spent_in_lambdas_queue_counts_against_service_timeout(cloud, aws, app):
    cloud.delivery_delay, aws.ecs.timing.rollout = 200, minutes(600)
    assert 200 < app.deploy(service(ServiceTimeout=300), rollback=False).took < 300


def test_nothing_is_changed_after_service_timeout(cloud, aws, app):
    cloud.delivery_delay = 100
    aws.throttle("cloudformation:DescribeStackResource")
    app.stack.deploy({"It": service(ServiceTimeout=60)}, rollback=False)
    cloud.settle()
    assert "(ServiceTimeout)" in app.last.exchanges[0].answers[0].reason
    assert changes(aws) == []


def test_a_hand_off_that_is_refused_answers_failed(aws, app):
    aws.ecs.timing.rollout = minutes(30)
    aws.deny("lambda:Invoke")
    answer = app.deploy(service())
    assert "could not invoke itself" in answer.reason
    assert aws.ecs.active() == []


def test_a_hand_off_outlasts_throttling(aws, app):
    aws.ecs.timing.rollout = minutes(20)
    aws.fail("lambda:Invoke", Refused("TooManyRequestsException", "Rate Exceeded.", 429), times=8)
    assert app.deploy(service()).succeeded


def test_a_chain_ends_with_an_answer_before_lambda_cuts_it(cloud, aws, app):
    cloud.functions.timeout, aws.ecs.timing.rollout = 60, minutes(50)
    assert "outlasted 15 invocations" in app.deploy(service(), rollback=False).reason


def test_a_hung_call_is_left_behind_by_a_hand_off(cloud, aws, app):
    once(cloud.before_call, "DescribeServices", lambda: cloud.sleep(minutes(120)))
    answer = app.given(service())
    assert minutes(14) < answer.took < minutes(15)
    cloud.settle()
    assert aws.ecs.active() == [answer.physical_id]


def test_a_hung_call_cannot_use_up_the_time_to_answer_or_have_a_second_say(cloud, aws, app):
    once(cloud.before_call, "DescribeStacks", lambda: cloud.sleep(115))
    answer = app.deploy(service(ServiceTimeout=120), rollback=False)
    cloud.settle()
    assert answer.reason.startswith("A call to AWS hung")
    assert (len(app.last.exchanges[0].answers), changes(aws)) == (1, [])


def test_lost_connections_and_server_errors_are_waited_out(cloud, aws, app):
    def unreachable(call):
        if call.service == "ecs" and aws.account.now < recovers_at:
            raise EndpointConnectionError(endpoint_url="ecs")

    recovers_at = aws.account.now + minutes(7)
    cloud.before_call.append(unreachable)
    aws.fail("ecs:*", Refused("ServerException", "Service Unavailable", 500), seconds=minutes(14))
    assert app.given(service()).took > minutes(14)


def test_the_put_is_retried(cloud, app):
    statuses = iter([500, 503, 400, 200])
    cloud.put_status = lambda: next(statuses)
    app.given(service())
    assert len(cloud.functions.invocations) == 1


@pytest.mark.parametrize("status", [307, 403, 500])
def test_a_put_that_fails_for_good_raises_so_that_lambda_tries_again(cloud, aws, app, status):
    cloud.put_status = lambda: status if len(cloud.functions.invocations) == 1 else 200
    answer = app.given(service())
    assert cloud.functions.invocations[0].error == "Undelivered"
    assert aws.ecs.active() == [answer.physical_id]


@pytest.mark.parametrize("letter", ["a", "é", "語", "🙂", '"'])
def test_a_long_reason_keeps_its_head_and_its_command_in_any_script(aws, app, letter):
    aws.fail("ecs:CreateService", Refused("InvalidParameterException", letter * 9000))
    answer = app.deploy(service())
    assert answer.reason.startswith("AWS refused CreateService")
    assert f"InvalidParameterException: {letter * 200}" in answer.reason
    assert "… Log: aws logs tail /cfn-settle/EcsServiceFunction" in answer.reason


def test_a_reason_gives_cause_then_aws_then_a_command_for_the_log(app):
    answer = app.deploy(service(Cluster="mian"))
    words, command = answer.reason.split(" Log: ")
    assert words == (
        'Cluster "mian" does not exist in 111122223333, us-east-1. '
        "Gave up after 20 s (RetryTimeout). ClusterNotFoundException: Cluster not found."
    )
    assert shlex.split(command) == [
        *("aws", "logs", "tail", "/cfn-settle/EcsServiceFunction", "--region", "us-east-1"),
        *("--since", "2027-01-15T07:59:02.000Z"),
        *("--filter-pattern", json.dumps(app.last.exchanges[0].event["RequestId"])),
    ]


def test_a_bug_is_answered_without_its_trace_and_its_replacement_is_undone(
    cloud, aws, app, monkeypatch
):
    old = app.given(service())

    def bug(*arguments):
        replace(*arguments)
        raise ZeroDivisionError("secret")

    replace = EcsService.replace
    monkeypatch.setattr(EcsService, "replace", bug)
    answer = app.deploy(service(Cluster="other"))
    assert "did not expect (ZeroDivisionError)" in answer.reason
    assert aws.ecs.active() == [old.physical_id]


def test_nothing_carries_over_on_a_warm_function(cloud, aws, app):
    app.deploy(service(Cluster="mian", RetryTimeout=0))
    exchanges = list(cloud.exchanges.values())
    for event in ({}, [], {**exchanges[0].event, "ResponseURL": None}):
        with pytest.raises(MalformedRequest):
            handler(event, None)
    aws.ecs.add_cluster("late", after=15)
    assert app.given(service(Cluster="late")).reason == ""
    assert [len(exchange.answers) for exchange in exchanges] == [1, 1]


@pytest.mark.parametrize("url", ["http://127.0.0.1/a", "https://me@127.0.0.1/a", "file:///a"])
def test_only_a_plain_https_url_is_answered(cloud, aws, app, url):
    app.deploy(service(Nonsense=1))
    event = app.last.exchanges[0].event | {"ResponseURL": f"{url}?{SIGNATURE}"}
    with pytest.raises(MalformedRequest, match=r"^ResponseURL is not a plain HTTPS URL\.$"):
        handler(event, None)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"RequestType": "Read"}, "RequestType must be"),
        ({"CrHelperPoll": True, "ResourceProperties": {}}, "TaskDefinition is required"),
        ({"ResourceProperties": "none"}, "Properties must be a map."),
        (
            {"StackId": "arn:aws:cloudformation:us-east-1:999999999999:stack/a/1"},
            "111122223333 only",
        ),
        (
            {"StackId": "arn:aws-cn:cloudformation:cn-north-1:111122223333:stack/a/1"},
            "111122223333 only",
        ),
    ],
)
def test_an_odd_request_is_refused_before_any_call(cloud, aws, app, edit, reason):
    cloud.on_request.append(lambda exchange: exchange.event.update(edit))
    assert reason in app.deploy(service(), rollback=False).reason
    assert aws.calls == []


def test_another_accounts_delete_is_refused_too(cloud, aws, app):
    answer = app.given(service())
    event = app.last.exchanges[0].event | {
        "RequestType": "Delete",
        "PhysicalResourceId": answer.physical_id,
    }
    exchange = cloud.send(
        event | {"StackId": event["StackId"].replace("111122223333", "999999999999")}
    )
    cloud.settle()
    assert not exchange.answers[0].succeeded
    assert aws.ecs.active() == [answer.physical_id]


@pytest.mark.parametrize("action", ["Create", "Update"])
def test_the_last_resort_answers_for_a_function_that_cannot_start(cloud, aws, app, action):
    def cannot_start(event, context):
        if event["RequestType"] == action and len(app.last.exchanges) == 1:
            raise MemoryError
        handler(event, context)

    before = app.given(service()).physical_id if action == "Update" else "failed-create|"
    cloud.functions.handlers["EcsServiceFunction"] = cannot_start
    answer = app.deploy(service(TaskDefinition="web:2"))
    assert (
        "cfn-settle-EcsServiceFunction died before it could answer (MemoryError)" in answer.reason
    )
    assert answer.physical_id.startswith(before)
    assert app.status.endswith("ROLLBACK_COMPLETE")


@pytest.mark.parametrize("type_name", TYPES)
def test_each_functions_role_lets_lambda_tell_the_last_resort(cloud, app, type_name):
    def cannot_start(event, context):
        raise MemoryError

    function = f"{short_name(type_name)}Function"
    cloud.functions.handlers[function] = cannot_start
    answer = app.deploy(Declared(type_name, {}))
    assert f"cfn-settle-{function} died before it could answer" in answer.reason
