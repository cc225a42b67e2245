"""What a later release must still read: the id, the tags, the token and a hand-off."""

from cfn_settle.core.clock import minutes
from cfn_settle.core.request import Request
from cfn_settle.ecs_task.tasks import started_by
from cfn_settle_tools.local_aws.ecs import Script
from tests.ecs_task.support import define, task
from tests.samples import load
from tests.support import sent


def test_the_id():
    event = load("ecs-task-delete")
    assert started_by(event["StackId"], event["LogicalResourceId"]) == event["PhysicalResourceId"]


def test_the_tags_the_tokens_and_the_hand_off(cloud, aws, app):
    name = define(aws, Script(seconds=minutes(15)), "denied-secret", failures=1)
    app.given(task(TaskDefinition=name))
    request, calls = Request.parse(app.last.exchanges[0].event), sent(aws, "RunTask")
    assert [call["clientToken"] for call in calls] == [request.token("RunTask", n) for n in "12"]
    assert [tag["key"].removeprefix("cfn-settle:") for tag in calls[0]["tags"]] == [
        "stack-id",
        "logical-id",
        "since",
        "run",
    ]
    steps = cloud.functions.invocations[-1].event["CfnSettle"]["Memo"]["steps"]
    assert [*steps] == ["task-definition", "earlier-tasks", "task-1", "ran-nothing-1", "task-2"]
