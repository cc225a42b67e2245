"""What a run does, says and leaves."""

from pathlib import Path

import pytest

from cfn_settle_tools.local_aws.base import Call, Refused
from cfn_settle_tools.selftest import templates
from cfn_settle_tools.selftest.assumptions import ASSUMPTIONS, QUICK
from cfn_settle_tools.selftest.report import NOT_AWS
from tests.simulation.protocol import Answer
from tests.support import App, sent, service

EVERYTHING = ("--yes", "--full", "--sender-profile", "sender")


def assert_nothing_is_left(selftest):
    assert selftest.stacks == []
    assert selftest.aws.ecs.active() == []
    assert set(selftest.ours.providers.live.values()) <= {"Service"}  # Retained, then deleted.
    assert selftest.theirs.providers.live == {}


def test_quick_mode_starts_no_task(selftest, aws):
    said = selftest("--yes")
    assert list(said.checks.values()) == ["passed"] * 7, said.out
    assert said.verdicts("confirmed") == {
        a.name for a in ASSUMPTIONS.values() if a.tried_in == QUICK
    }
    assert said.code == 0
    assert {params["desiredCount"] for params in sent(aws, "CreateService")} == {0}
    assert_nothing_is_left(selftest)


def test_full_mode_with_a_second_account_runs_every_probe(selftest, aws):
    bystander = App(selftest.cloud.stack("shop")).given(service())
    said = selftest(*EVERYTHING)
    assert set(said.checks.values()) == {"passed"}, said.out
    assert said.verdicts("confirmed") == {a.name for a in ASSUMPTIONS.values() if a.tried_in}
    assert said.verdicts("not exercised") == {
        a.name for a in ASSUMPTIONS.values() if not a.tried_in
    }
    assert said.code == 0
    assert selftest.stacks == ["shop"]
    assert aws.ecs.active() == [bystander.physical_id]
    assert any(
        call.error
        for call in aws.calls
        if call.operation == "CreateService" and call.params.get("loadBalancers")
    )
    assert {params["Tags"][0]["Key"] for params in sent(aws, "CreateStack")} == {
        "cfn-settle-selftest"
    }
    with_tasks = [
        params for params in sent(aws, "CreateService") if "networkConfiguration" in params
    ]
    assert {params.get("propagateTags") for params in with_tasks} == {"SERVICE"}


def test_without_a_terminal_it_shows_its_plan_and_names_yes(selftest):
    said = selftest("--full")
    assert "Account 111122223333, region us-east-1" in said.out
    assert "a t3.nano instance" in said.out
    assert "less than 0.25 USD" in said.out
    assert "--yes" in said.err
    assert said.code == 1
    assert selftest.changes == []
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(("answer", "goes_on"), [("y\n", True), ("\n", False), ("", False)])
def test_on_a_terminal_it_asks(selftest, answer, goes_on):
    selftest.type(answer)
    assert (selftest().code == 0) == goes_on
    assert bool(selftest.changes) == goes_on


def test_parameters_that_are_too_narrow_stop_it_and_their_fix_is_enough(selftest, roles):
    narrow = {
        "EcsClusterArns": "arn:aws:ecs:us-east-1:111122223333:cluster/main",
        "EcsTaskDefinitionArns": "",
        "InstanceRoleArns": "",
        "RamSenderAccountIds": "777788889999",
        "RamShareArns": "",
    }
    selftest.install(**narrow)
    refused = selftest(*EVERYTHING)
    assert refused.code == 1
    assert selftest.changes == []
    fixed = dict(each.split("=") for each in refused.err.partition(" pack with ")[2].split())
    assert fixed.keys() == narrow.keys()
    assert fixed["RamSenderAccountIds"] == "777788889999,444455556666"
    selftest.install(**fixed)
    roles.bound(**fixed)
    assert selftest(*EVERYTHING).code == 0
    assert roles.denied == []


@pytest.mark.parametrize(
    ("prepare", "arguments", "message"),
    [
        (lambda it: it.ours.stacks.clear(), (), "cfn-settle is not installed in 111122223333"),
        (lambda it: it.install("team"), (), "Give --pack with one of the packs"),
        (lambda it: it.install(version="0.2.0"), (), "has cfn-settle 0.2.0, and this command"),
        (lambda it: it.install(EnableEcsService="false"), (), "serves no type"),
        (lambda it: None, ("--sender-profile", "same"), "must be of another account"),
        (lambda it: None, ("--report", "missing/report.md"), "Cannot write the report"),
    ],
)
def test_it_refuses_before_it_creates_anything(selftest, prepare, arguments, message):
    prepare(selftest)
    said = selftest("--yes", *arguments)
    assert message in said.err
    assert said.code == 1
    assert selftest.changes == []


def test_a_type_that_is_switched_off_is_skipped(selftest):
    selftest.install("team", EnableEcsService="false", EnableEcsTask="false")
    said = selftest("--yes", "--full", "--pack", "team")
    assert said.checks["Custom::EcsService"] == "skipped"
    assert said.checks["Detach the profile"] == "passed"


def test_accounts_of_one_organization_skip_the_leave(selftest):
    selftest.only("accepter")
    selftest.theirs.providers.in_organization = True
    said = selftest("--yes", "--sender-profile", "sender")
    assert said.checks["Leave the share"] == "skipped"
    assert said.verdicts("confirmed") == said.verdicts("refuted") == set()
    assert said.code == 0


def test_a_failure_is_reported_and_cleaned_up(selftest, aws):
    aws.fail("ecs:CreateService", Refused("InvalidParameterException", "Something new."))
    said = selftest("--yes")
    assert said.checks["Create a service"] == "failed"
    assert "Something new." in said.report
    assert said.code == 1
    assert_nothing_is_left(selftest)


def test_a_success_that_aws_does_not_bear_out_fails(selftest, cloud):
    def lie(event, context):
        [exchange] = (each for each in cloud.exchanges.values() if each.event == event)
        exchange.answers.append(Answer(True, event["ResourceProperties"]["InstanceId"], "", {}, 0))

    selftest.only("instance_profile")
    cloud.functions.handlers["InstanceProfileAssociationFunction"] = lie
    said = selftest("--yes", "--full")
    assert said.checks["Attach an instance profile"] == "failed"
    assert "AWS gives [] as the instance's profiles" in said.out


def test_a_pack_that_runs_a_task_in_a_rollback_fails(selftest, monkeypatch):
    monkeypatch.setattr("cfn_settle.core.stack.history.Operation.rolls_back", False)
    selftest.only("one_off_task")
    said = selftest("--yes", "--full")
    assert "exit code 4" in said.report
    assert said.code == 1


@pytest.mark.parametrize(
    ("stack", "status"), [("web", "CREATE_IN_PROGRESS"), ("move", "UPDATE_IN_PROGRESS")]
)
def test_ctrl_c_cleans_up(selftest, stack, status):
    def under_way():
        records = selftest.ours.stacks.values()
        return any(f"-{stack}/" in each.id and each.status == status for each in records)

    selftest.only("rollouts", "move")
    selftest.interrupt = under_way
    said = selftest("--yes", "--full")
    assert said.code == 130
    assert "interrupted" in said.checks.values()
    assert_nothing_is_left(selftest)


def test_keep_lists_what_stays_and_cleanup_deletes_only_that(selftest):
    selftest.only("move", "accepter")
    kept = selftest(*EVERYTHING, "--keep")
    assert kept.code == 0
    assert [name for name in selftest.stacks if name not in kept.out.partition("left:")[2]] == []
    assert len(selftest.stacks) == 3

    lookalikes = {"cfn-settle-selftest-1-mine": {}, "mine": {"cfn-settle-selftest": "1"}}
    for name, tags in lookalikes.items():
        selftest.cloud.stack(name, tags)
    assert "--yes" in selftest("--cleanup").err
    assert selftest("--cleanup", "--yes", "--sender-profile", "sender").code == 0
    assert selftest.stacks == [*lookalikes]
    assert selftest.aws.ecs.active() == []
    assert "selftest has no stack" in selftest("--cleanup").out


def test_cleanup_finds_a_cluster_that_another_version_named_otherwise(selftest, monkeypatch):
    selftest.only("move")
    cluster = templates.native("ECS::Cluster", ClusterName="cfn-settle-selftest-0a1b2c3d")
    monkeypatch.setitem(templates.FARGATE, "Cluster", cluster)
    selftest("--yes", "--full", "--keep")
    [arn] = selftest.aws.ecs.active()
    assert "/cfn-settle-selftest-0a1b2c3d/" in arn
    assert selftest("--cleanup", "--yes").code == 0
    assert_nothing_is_left(selftest)


def test_a_stack_that_cannot_be_deleted_is_listed_until_a_cleanup_succeeds(selftest):
    selftest.ours.providers.refusals["Cluster", "Delete"] = "It is in use."
    said = selftest("--yes")
    [name] = selftest.stacks
    assert f"Stack {name} in 111122223333, us-east-1: The stack is DELETE_FAILED" in said.out
    assert "DELETE_FAILED" in said.report.partition("## Left")[2]
    assert said.code == 1
    selftest.ours.providers.refusals.clear()
    assert selftest("--cleanup", "--yes").code == 0
    assert_nothing_is_left(selftest)


def test_a_delete_that_is_refused_once_is_made_up_for_by_the_cleanup(selftest, aws):
    aws.fail("cloudformation:DeleteStack", Refused("AccessDenied", "Not now.", 403), times=1)
    assert selftest("--yes").checks["Delete it"] == "failed"
    assert_nothing_is_left(selftest)


def test_a_stack_that_went_is_not_listed_for_what_failed_in_it_before(selftest, aws, cloud):
    selftest.ours.providers.refusals["Cluster", "Delete"] = "It is in use."
    selftest("--yes")
    selftest.ours.providers.refusals.clear()
    [name] = selftest.stacks
    aws.perform(Call("cloudformation", "DeleteStack", {"StackName": name}, "us-east-1"))
    [record] = (each for each in selftest.ours.stacks.values() if name in each.id)
    cloud.timeline.wait(lambda: record.status == "DELETE_IN_PROGRESS", 60)
    said = selftest("--cleanup", "--yes")
    assert name in said.out
    assert "Nothing is left." in said.out
    assert said.code == 0


def test_a_rollback_whose_cleanup_fails_is_a_failure(selftest):
    def refuse(event, context):
        if event["RequestType"] != "Delete" or event["LogicalResourceId"] != "Misspelt":
            return handler(event, context)
        [exchange] = (each for each in selftest.cloud.exchanges.values() if each.event == event)
        return exchange.answers.append(Answer(False, event["PhysicalResourceId"], "No.", {}, 0))

    handlers = selftest.cloud.functions.handlers
    handler, handlers["EcsServiceFunction"] = handlers["EcsServiceFunction"], refuse
    said = selftest("--yes")
    assert said.checks["Roll the update of that deploy back"] == "failed"
    assert "The stack is UPDATE_ROLLBACK_COMPLETE, but its cleanup failed." in said.out


def test_an_answer_that_it_does_not_expect_fails_the_check(selftest):
    selftest.ours.describe_stack_events = lambda call: {"StackEvents": [{}]}
    said = selftest("--yes", "--keep")
    assert said.checks == {"Create what the checks stand on": "failed"}
    assert "KeyError" in said.report


@pytest.mark.parametrize(
    ("endpoint", "is_aws"),
    [
        ("https://cloudformation.us-east-1.amazonaws.com", True),
        ("https://127.0.0.1:4566", False),
        ("https://amazonaws.com.localstack.example", False),
    ],
)
def test_a_report_says_whether_it_is_evidence_about_aws(selftest, endpoint, is_aws):
    selftest.endpoint = endpoint
    selftest.ours.providers.refusals["Cluster", "Create"] = "No."
    assert (NOT_AWS not in selftest("--yes", "--report", "r.md").report) == is_aws
