"""Every way in which a supervised deploy ends, and none of our faults fails it."""

import os
import signal
import sys
from unittest.mock import patch

import pytest

from cfn_settle.core import clock
from cfn_settle.core.clock import minutes
from cfn_settle_tools import cli
from cfn_settle_tools.account import terminal
from cfn_settle_tools.local_aws.base import Refused
from cfn_settle_tools.supervise.child import Child
from cfn_settle_tools.supervise.supervisor import Supervisor
from cfn_settle_tools.watch.watcher import Watcher
from tests.move.native import native_service
from tests.supervise.harness import EXPIRED, Command

NEW = native_service(TaskDefinition="web:2")


@pytest.fixture
def deployed(cloud, stack):
    stack.deploy({"Web": native_service()})
    cloud.sleep(60)


@pytest.mark.parametrize(("succeeds", "code"), [(True, 0), (False, 1)])
def test_a_command_that_starts_no_operation(deployed, supervise, succeeds, code):
    said = supervise(lambda: succeeds, "--cancel")
    assert said.code == code
    assert said.out == (
        f"The command exited with status {code}. It started no operation on stack app.\n"
    )


def test_a_misspelt_stack_is_named_with_the_account_and_region(deployed, supervise):
    said = supervise(lambda: True, stack="ap")
    assert said.code == 0
    assert said.last_line.endswith("There is no stack ap in 111122223333, us-east-1.")


def test_a_stack_that_does_not_exist_yet_is_followed_from_its_first_event(cloud, supervise):
    def create():
        cloud.sleep(20)
        return cloud.stack("shop").deploy({"Web": native_service()})

    said = supervise(create, stack="shop")
    assert "shop  CREATE_IN_PROGRESS" in said.out
    assert said.last_line.startswith("The create of shop succeeded: CREATE_COMPLETE after")


def test_a_failed_create_that_the_command_deletes_and_makes_again(
    cloud, deployed, stack, supervise
):
    def recreate():
        stack.delete()
        cloud.sleep(8)
        return cloud.stack("app").deploy({"Web": NEW})

    assert supervise(recreate).last_line.startswith("The create of app succeeded")


def test_an_operation_that_ends_between_two_polls(deployed, stack, supervise, deploying):
    said = supervise(deploying(Web=native_service()))
    assert said.last_line.startswith("The update of app succeeded")


def test_events_that_lag_do_not_lose_the_result(cloud, deployed, supervise, deploying):
    cloud.records.events_lag = 12
    assert supervise(deploying(Web=NEW)).last_line.startswith("The update of app succeeded")


def test_a_command_that_does_not_wait_is_followed_to_the_operations_end(
    cloud, deployed, supervise, deploying
):
    def start_only():
        cloud.timeline.spawn(deploying(Web=native_service(TaskDefinition="broken:1")))
        cloud.sleep(3)
        return True

    said = supervise(start_only, "--cancel")
    assert said.last_line.startswith("The update of app failed: UPDATE_ROLLBACK_COMPLETE")
    assert said.code == 0


def test_a_command_that_fails_after_a_good_deploy_is_not_summed_up_as_a_success(
    deployed, supervise, deploying
):
    said = supervise(lambda: deploying(Web=NEW)() and False)
    assert said.last_line.startswith("The update of app succeeded")
    assert said.last_line.endswith("The command exited with status 1.")


def test_a_second_try_is_not_said_to_be_cancelled(deployed, supervise, deploying):
    first, second = deploying(Web=native_service(TaskDefinition="broken:1")), deploying(Web=NEW)
    said = supervise(lambda: first() or second(), "--cancel")
    assert said.last_line.startswith("The update of app failed")
    assert "the rollout of Web failed. A later update of app succeeded" in said.last_line


def test_the_next_update_in_a_queue_is_neither_waited_for_nor_taken_for_the_deploy(
    cloud, deployed, supervise, deploying
):
    def deploy_and_test():
        deploying(Web=NEW)()
        cloud.timeline.spawn(deploying(Web=native_service(TaskDefinition="broken:1")))
        cloud.sleep(15)
        return True

    said = supervise(deploy_and_test, "--cancel")
    assert said.last_line.startswith("The update of app succeeded")
    assert "A later update of app has not ended" in said.last_line


def test_a_command_that_fails_half_way_is_not_outlived(cloud, deployed, supervise, deploying):
    cloud.timeline.spawn(deploying(Web=NEW), after=1)
    said = supervise(lambda: cloud.sleep(10))
    assert said.code == 1
    assert said.last_line == "The update of app has not ended: it was last seen UPDATE_IN_PROGRESS."


@pytest.mark.parametrize("pattern", ["*:Get*Identity", "cloudformation:Describe*", "ecs:Describe*"])
@pytest.mark.parametrize("fault", ["expired", "throttled", "denied"])
def test_reads_that_fail_are_told_once_and_do_not_fail_the_deploy(
    aws, deployed, supervise, deploying, pattern, fault
):
    denied = Refused("AccessDenied", "Not authorized.", 403)
    if fault == "throttled":
        aws.throttle(pattern)
    else:
        aws.fail(pattern, EXPIRED if fault == "expired" else denied)
    said = supervise(deploying(Web=NEW), "--cancel")
    assert said.code == 0
    assert said.cancels == []
    assert said.out.count("  cfn-settle  ") == 1


def test_it_catches_up_once_the_throttling_ends(cloud, aws, deployed, supervise, deploying):
    cloud.timeline.spawn(lambda: aws.throttle("*:Describe*", seconds=minutes(4)), after=10)
    said = supervise(deploying(Web=native_service(TaskDefinition="broken:1")), "--cancel")
    assert len(said.cancels) == 1


def test_a_bug_of_ours_leaves_the_deploy_running(
    deployed, stack, supervise, deploying, monkeypatch
):
    monkeypatch.setattr(Watcher, "_take", lambda *_: 1 / 0)
    said = supervise(deploying(Web=NEW), "--cancel")
    assert "The deploy goes on unsupervised. ZeroDivisionError" in said.out
    assert said.code == 0
    assert stack.record.status == "UPDATE_COMPLETE"


def test_a_closed_pipe_leaves_the_deploy_supervised(deployed, supervise, deploying, monkeypatch):
    monkeypatch.setattr(terminal, "show", lambda *_, **__: sys.exit(1))  # As rich does.
    said = supervise(deploying(Web=native_service(TaskDefinition="broken:1")), "--cancel")
    assert len(said.cancels) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_goes_to_the_command_and_cancels_nothing(
    cloud, deployed, supervise, deploying, monkeypatch, number
):
    def sleep(seconds):
        if cloud.timeline.time() > interrupt_at:
            monkeypatch.undo()
            os.kill(os.getpid(), number)
        cloud.sleep(seconds)

    interrupt_at = cloud.timeline.time() + 15
    monkeypatch.setattr(clock, "sleep", sleep)
    with patch.object(os, "isatty", return_value=False):
        said = supervise(command := Command(cloud, deploying(Web=NEW)), "--cancel")
    assert command.signals == [number]
    assert said.cancels == []
    assert said.code == 128 + number
    assert "has not ended" in said.last_line


@pytest.mark.parametrize(("image", "code"), [("web:2", 0), ("broken:1", 2)])
def test_attached_it_exits_0_only_if_the_operation_succeeds(
    cloud, deployed, supervise, deploying, image, code
):
    cloud.timeline.spawn(deploying(Web=native_service(TaskDefinition=image)))
    cloud.sleep(20)
    assert supervise(None, "--cancel").code == code


@pytest.mark.parametrize("attached", [True, False])
def test_a_rollback_that_is_continued_by_hand_is_an_operation(cloud, stack, supervise, attached):
    def continue_rollback():
        stack.enter("UPDATE_ROLLBACK_IN_PROGRESS")
        stack.note("Child", "AWS::CloudFormation::Stack", "UPDATE_IN_PROGRESS", nested.id)
        cloud.sleep(30)
        stack.enter("UPDATE_ROLLBACK_COMPLETE")
        return True

    nested = cloud.stack("nested")
    nested.deploy({"LongAgo": native_service()})
    stack.enter("UPDATE_ROLLBACK_FAILED")
    cloud.sleep(60)
    if attached:
        cloud.timeline.spawn(continue_rollback)
        cloud.sleep(3)
    said = supervise(None if attached else continue_rollback)
    assert said.code == 0
    assert said.last_line == "The rollback of app succeeded: UPDATE_ROLLBACK_COMPLETE after 30 s."
    assert "LongAgo" not in said.out


def test_a_resource_that_takes_the_stacks_id_does_not_end_the_operation(
    cloud, deployed, stack, supervise, deploying
):
    cloud.timeline.spawn(deploying(Web=native_service(TaskDefinition="broken:1")))
    cloud.timeline.spawn(lambda: stack.note("C", "Custom::C", "UPDATE_COMPLETE", stack.id), after=9)
    cloud.sleep(5)
    assert supervise(None, "--cancel").code == 2


def test_attached_late_it_needs_no_more_time(cloud, deployed, supervise, deploying):
    cloud.timeline.spawn(deploying(Web=native_service(TaskDefinition="broken:1")))
    cloud.sleep(minutes(20))
    began = cloud.timeline.time()
    [cancel] = supervise(None, "--cancel").cancels
    assert cancel.at - began < 10


def test_with_nothing_to_attach_to_it_says_so(deployed, supervise):
    said = supervise(None)
    assert said.code == 1
    assert "No operation is under way: stack app is CREATE_COMPLETE." in said.err


def test_attached_it_gives_up_on_credentials_that_have_expired(
    cloud, aws, deployed, supervise, deploying
):
    cloud.timeline.spawn(deploying(Web=NEW))
    cloud.timeline.spawn(lambda: aws.fail("cloudformation:*", EXPIRED), after=15)
    cloud.sleep(5)
    said = supervise(None)
    assert said.code == 1
    assert "The AWS credentials have expired." in said.out
    assert "its result is not known" in said.err


@pytest.mark.parametrize(
    ("code", "status"),
    [("print('hi'); raise SystemExit(7)", 7), ("import os; os.kill(os.getpid(), 9)", 137)],
)
def test_a_real_commands_output_and_status_are_passed_on(capfd, code, status):
    assert Child([sys.executable, "-Sc", code], to_stderr=False).wait() == status
    assert capfd.readouterr().out == ("hi\n" if status == 7 else "")


def test_a_terminals_ctrl_c_is_not_sent_to_the_command_a_second_time():
    cleaning_up = Child([sys.executable, "-Sc", "import time; time.sleep(9)"], to_stderr=False)
    with patch.object(os, "isatty", return_value=True):
        cleaning_up.pass_on(signal.SIGINT)
        cleaning_up.pass_on(signal.SIGTERM)
    assert cleaning_up.wait() == 128 + signal.SIGTERM


def test_a_command_that_does_not_exist(cloud, deployed, supervise):
    def missing(*_, **__):
        raise FileNotFoundError(2, "No such file or directory")

    command = Command(cloud, lambda: True)
    command.start = missing
    said = supervise(command)
    assert said.code == 127
    assert said.last_line == "Cannot run deploy: No such file or directory."


@pytest.mark.parametrize("separator", [["--"], []])
def test_the_command_keeps_options_that_supervise_has_too(monkeypatch, separator):
    ran = []
    monkeypatch.setattr(Supervisor, "run", lambda _, command: ran.extend(command) or 0)
    deploy = ["npm", "run", "deploy", "--profile", "prod", "--", "--region", "eu-west-1"]
    assert cli.main(["supervise", "--stack-name", "shop", *separator, *deploy]) == 0
    assert ran == deploy
