"""What is cancelled, and above all what is not."""

import math

import pytest

from cfn_settle.core.clock import minutes
from tests.ecs_service.support import breaker, runs
from tests.move.native import NATIVE, native_service
from tests.rollout import draws
from tests.supervise import drawn
from tests.support import service

BROKEN = native_service(TaskDefinition="broken:1")


def the_service(aws):
    [arn] = aws.ecs.active()
    return aws.ecs.find(arn)


def test_a_native_service_with_a_missing_image_is_cancelled_in_three_minutes(
    aws, stack, supervise, deploying
):
    stack.deploy({"Web": native_service()})
    began = aws.account.now
    said = supervise(deploying(Web=BROKEN), "--cancel")
    [cancel] = said.cancels
    assert cancel.at - began < minutes(3)
    assert stack.record.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs(the_service(aws)) == "web:1"
    assert said.code == 1
    assert said.last_line.startswith("The update of app failed: UPDATE_ROLLBACK_COMPLETE after")
    assert said.last_line.endswith("It was cancelled, as the rollout of Web failed.")


def test_several_failing_services_are_each_explained_and_cancel_once(stack, supervise, deploying):
    stack.parallel = True
    stack.deploy({"A": native_service(), "B": native_service()})
    said = supervise(deploying(A=BROKEN, B=BROKEN), "--cancel")
    assert len(said.cancels) == 1
    assert said.out.count("and waiting cannot help") == 2


def test_without_cancel_it_explains_and_only_reads(stack, supervise, deploying):
    stack.deploy({"Web": native_service()})
    stack.cancel(after=minutes(6))
    said = supervise(deploying(Web=BROKEN))
    assert said.out.count("and waiting cannot help") == 1
    assert "aws cloudformation cancel-update-stack --stack-name app --region us-east-1" in said.out


def test_a_failed_rollout_that_goes_on_has_its_tasks_read_every_20_seconds(
    aws, stack, supervise, deploying
):
    stack.deploy({"Web": native_service()})
    began = aws.account.now
    stack.cancel(after=minutes(6))
    said = supervise(deploying(Web=BROKEN))
    calls = [call.operation for call in said.calls if 200 <= call.at - began < 300]
    assert calls.count("DescribeTasks") == 5
    assert calls.count("ListServiceDeployments") == 5


@pytest.mark.parametrize("logical_id", ["app", "Web"])
def test_a_hooks_event_without_a_status_does_not_end_the_watch(
    cloud, stack, supervise, deploying, logical_id
):
    def invoke_a_hook():
        *_, last = (e for e in stack.record.events if e["LogicalResourceId"] == logical_id)
        hook = {"EventId": "hook", "HookStatus": "HOOK_COMPLETE_SUCCEEDED"}
        event = last | hook | {"Timestamp": cloud.timeline.time()}
        del event["ResourceStatus"]
        stack.record.events.append(event)

    stack.deploy({"Web": native_service()})
    stack.cancel(after=minutes(6))
    cloud.timeline.spawn(invoke_a_hook, after=20)
    assert len(supervise(deploying(Web=BROKEN), "--cancel").cancels) == 1


def test_a_create_cannot_be_cancelled_and_it_says_so(stack, supervise, deploying):
    stack.cancel(after=minutes(4))
    said = supervise(deploying(Web=BROKEN), "--cancel")
    assert "CannotPullContainerError" in said.out
    assert "A create cannot be cancelled." in said.out
    assert said.cancels == []
    assert said.last_line.startswith("The create of app failed: ROLLBACK_COMPLETE")


def test_a_rollback_whose_tasks_fail_is_explained_and_never_cancelled(cloud, aws, stack, supervise):
    stack.deploy({"Web": native_service()})
    aws.ecs.add_task_definition("web:1", "bad-image", lasts=minutes(5))
    update = {"Web": native_service(TaskDefinition="web:2")}
    said = supervise(lambda: stack.deploy(update, then_fail=True) and False, "--cancel")
    assert "tasks of web:1 failed" in said.out
    assert said.cancels == []
    assert stack.record.status == "UPDATE_ROLLBACK_COMPLETE"


def test_an_update_that_was_under_way_before_the_command_is_not_cancelled(
    cloud, stack, supervise, deploying
):
    stack.deploy({"Web": native_service()})
    cloud.timeline.spawn(deploying(Web=BROKEN))
    cloud.sleep(10)
    said = supervise(lambda: cloud.sleep(minutes(4)), "--cancel")
    assert "Not cancelled: this update may not be the command's." in said.out
    assert said.cancels == []
    assert said.last_line.endswith("It started no operation on stack app.")


def test_an_earlier_update_that_was_left_alone_does_not_spare_the_commands(
    cloud, stack, supervise, deploying
):
    def wait_then_deploy():
        cloud.sleep(minutes(5))
        return deploying(Web=BROKEN)()

    stack.deploy({"Web": native_service()})
    stack.cancel(after=minutes(3.5))
    cloud.timeline.spawn(deploying(Web=BROKEN))
    cloud.sleep(10)
    said = supervise(wait_then_deploy, "--cancel")
    assert "Not cancelled: this update may not be the command's." in said.out
    assert len(said.cancels) == 1


def test_a_later_update_is_not_cancelled_on_events_that_lag(cloud, stack, supervise, deploying):
    stack.deploy({"Web": native_service()})
    cloud.sleep(minutes(5))

    def theirs_follows_ours():
        cloud.sleep(100)
        cloud.records.events_lag = lambda: cloud.timeline.time() - frozen_at
        stack.record.since = cloud.timeline.time()  # DescribeStacks shows another update.
        cloud.sleep(minutes(3))

    frozen_at = cloud.timeline.time() + 100
    cloud.timeline.spawn(deploying(Web=BROKEN), after=1)
    said = supervise(theirs_follows_ours, "--cancel")
    assert "and waiting cannot help" in said.out
    assert said.cancels == []


@pytest.mark.parametrize("guard", [{}, breaker(rollback=False)], ids=["failing", "failed"])
def test_the_update_that_mends_a_broken_service_is_not_blamed_for_it(
    cloud, aws, stack, supervise, deploying, guard
):
    stack.deploy({"Web": native_service(**guard)})
    stack.cancel(after=minutes(5))
    stack.deploy({"Web": native_service(TaskDefinition="broken:1", **guard)}, rollback=False)
    aws.ecs.replica.lag, aws.ecs.timing.pull = 90, minutes(2)
    said = supervise(deploying(Web=native_service(TaskDefinition="web:2", **guard)), "--cancel")
    assert said.cancels == []
    assert said.code == 0


def test_a_scale_up_that_cannot_start_its_tasks_is_cancelled(aws, stack, supervise, deploying):
    stack.deploy({"Web": native_service(DesiredCount=1)})
    aws.ecs.task_definitions.get("web:1").fate = "bad-image"
    said = supervise(deploying(Web=native_service(DesiredCount=3)), "--cancel")
    assert len(said.cancels) == 1


def test_our_own_service_is_left_to_its_handler_and_its_limits(aws, stack, supervise, deploying):
    stack.deploy({"Web": service()})
    aws.ecs.add_task_definition("web:9", "bad-image", lasts=minutes(4))
    stack.no_echo = True  # The events hide MaxFailedTasks.
    said = supervise(deploying(Web=service(TaskDefinition="web:9", MaxFailedTasks=0)), "--cancel")
    assert said.cancels == []
    assert said.code == 0


def test_a_service_in_a_nested_stack_cancels_the_root(cloud, aws, stack, supervise):
    nested = cloud.stack("nested")
    nested.deploy({"Web": native_service()})
    stack.deploy({})

    def deploy_both():
        stack.enter("UPDATE_IN_PROGRESS")
        stack.note("Child", "AWS::CloudFormation::Stack", "UPDATE_IN_PROGRESS", nested.id)
        cloud.timeline.spawn(lambda: nested.deploy({"Web": BROKEN}))
        cloud.timeline.wait(lambda: stack.record.cancel_at < math.inf, minutes(5))

    said = supervise(deploy_both, "--cancel")
    assert [call.params["StackName"] for call in said.cancels] == [stack.id]
    assert "tasks of broken:1 failed" in said.out


def test_a_short_arn_is_looked_for_in_the_cluster_of_its_properties(cloud, aws, stack, supervise):
    given = {"cluster": "main", "serviceName": "old", "taskDefinition": "web:1", "desiredCount": 1}
    found = aws.ecs.add_service(short_arn=True, **given)
    stack.deploy({})

    def update():
        stack.enter("UPDATE_IN_PROGRESS")
        arn, shown = f"{found.state['serviceArn']}|main", '{"Cluster": "main"}'
        stack.note("Web", NATIVE, "UPDATE_IN_PROGRESS", arn, ResourceProperties=shown)
        found.state["taskDefinition"] = aws.account.arn("ecs", "task-definition/broken:1")
        aws.ecs.scheduler.deploy(found)
        cloud.sleep(minutes(3))

    assert len(supervise(update, "--cancel").cancels) == 1


def test_a_cancel_that_is_denied_is_reported_and_the_deploy_goes_on(
    aws, stack, supervise, deploying
):
    stack.deploy({"Web": native_service()})
    aws.deny("cloudformation:CancelUpdateStack")
    stack.cancel(after=minutes(5))
    said = supervise(deploying(Web=BROKEN), "--cancel")
    assert "Not cancelled: Access to cloudformation:CancelUpdateStack was denied." in said.out
    assert len(said.cancels) == 1
    assert "It was cancelled" not in said.last_line


@pytest.mark.parametrize("seed", range(4))
def test_a_drawn_release_is_cancelled_only_if_ecs_would_never_complete_it(cloud, stack, seed):
    release = draws.draw(seed)
    said, _ = drawn.supervised(cloud, stack, release)
    assert said.cancels == [] or draws.ecs_alone(release) == math.inf
