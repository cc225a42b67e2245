"""What each reading of the stack makes a request do."""

import pytest

from cfn_settle.core.clock import minutes
from tests.support import changes, service

TYPE = "Custom::EcsService"


def request(cloud, stack, **more):
    event = {"RequestType": "Create", "ResourceType": TYPE, "LogicalResourceId": "It"}
    return cloud.send(
        event | {"StackId": stack.id, "ResourceProperties": service().properties} | more
    )


@pytest.mark.parametrize("status", ["CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"])
def test_not_listed_yet_while_the_stack_moves_forward_is_stale(cloud, aws, stack, status):
    stack.record.status = status
    exchange = request(cloud, stack)
    cloud.settle()
    assert aws.ecs.active() == [exchange.answers[0].physical_id]


def test_a_status_older_than_the_request_is_stale(cloud, aws, app):
    app.deploy(service(TaskDefinition="broken:1"), rollback=False)
    cloud.records.replica.lag = 20
    app.given(service())
    app.given(service(TaskDefinition="web:2"))
    assert changes(aws).count("UpdateService") == 2


@pytest.mark.parametrize("read", ["DescribeStackResource", "DescribeStackEvents"])
def test_a_denied_read_is_no_news_to_a_create(aws, app, read):
    aws.deny(f"cloudformation:{read}")
    assert app.given(service(WaitFor="Active")).took < 2


@pytest.mark.parametrize("read", ["DescribeStackResource", "DescribeStackEvents"])
def test_a_denied_read_is_no_news_to_an_update(aws, app, read):
    app.given(service())
    aws.deny(f"cloudformation:{read}")
    assert app.given(service(TaskDefinition="web:2", WaitFor="Active")).took < 2


@pytest.mark.parametrize("read", ["DescribeStackResource", "DescribeStackEvents"])
def test_either_read_alone_stops_a_late_update(cloud, aws, app, read):
    found = aws.ecs.find(app.given(service()).physical_id)
    app.given(service(TaskDefinition="web:2"))
    [late] = app.last.exchanges
    app.given(service(TaskDefinition="web:3"))
    aws.deny(f"cloudformation:{read}")
    cloud.redeliver(late)
    cloud.settle()
    assert found.state["taskDefinition"].endswith("web:3")


def test_a_late_update_waits_out_a_throttled_read(cloud, aws, app):
    found = aws.ecs.find(app.given(service()).physical_id)
    app.given(service(TaskDefinition="web:2"))
    [late] = app.last.exchanges
    app.given(service(TaskDefinition="web:3"))
    aws.throttle("cloudformation:DescribeStackEvents", seconds=45)
    cloud.redeliver(late)
    cloud.settle()
    assert (found.state["taskDefinition"][-5:], len(late.answers)) == ("web:3", 1)


def test_completed_under_another_id_undoes_the_work_and_sends_nothing(cloud, aws, stack):
    stack.note("It", TYPE, "CREATE_IN_PROGRESS", "")
    exchange = request(cloud, stack)
    cloud.sleep(10)
    stack.note("It", TYPE, "CREATE_COMPLETE", "another")
    cloud.settle()
    assert (changes(aws), exchange.answers) == (["CreateService", "DeleteService"], [])


def test_a_long_wait_notices_within_a_minute_and_asks_sparingly(cloud, aws, app):
    aws.ecs.timing.rollout = minutes(50)
    app.stack.cancel(after=minutes(10))
    app.stack.deploy({"It": service()}, rollback=False)
    looks = [call for call in aws.calls if call.service == "cloudformation"]
    cloud.settle()
    [answer] = app.last.exchanges[0].answers
    assert answer.reason.startswith("CloudFormation no longer waits for this request")
    assert minutes(10) < answer.took < minutes(11) + aws.ecs.timing.drain
    assert (len(looks) < 25, aws.ecs.active()) == (True, [])


def test_a_resource_that_was_absent_from_the_first_look_is_neither_made_nor_undone(
    cloud, aws, stack
):
    stack.record.status = "UPDATE_COMPLETE"
    exchange = request(cloud, stack)
    cloud.settle()
    assert "the stack has no such resource" in exchange.answers[0].reason
    assert {call.service for call in aws.calls} == {"cloudformation"}
