"""`deploy` plans a template and then deploys it. What the handlers do is the oracle."""

import pytest

from tests.live.deployer import native, ref, task, template, web
from tests.simulation.stack import Declared
from tests.support import TGW, accepter, association, only_for, profile

ROLE = "arn:aws:iam::111122223333:role/{}-role".format


def test_each_type_is_created_kept_replaced_and_deleted_as_planned(subject, deploy):
    subject.offer()
    first, second = (template(It=subject.declare(target)) for target in (0, 1))
    plans = [deploy(each) for each in (first, first, second, template())]
    assert [each.it["Action"] for each in plans] == ["create", "no change", "replace", "delete"]
    assert [each.code for each in plans] == [0, 0, 4, 8]
    assert [each.not_checked for each in plans] == [[]] * 4


def test_an_update_puts_back_what_was_removed_by_hand(cloud, account, subject, deploy):
    account.given(template(It=subject.declare()))
    subject.drift(0)
    cloud.sleep(60)
    said = deploy(template(It=subject.declare(variant=1)))
    assert said.it["Action"] == "create" or said.it["OverwrittenDrift"]


@only_for("profile", "accepter", "association")
def test_a_target_that_another_stack_uses_is_released(account, subject, deploy):
    account.given(template(It=subject.declare()))
    account.given(template(It=subject.declare()), "other")
    said = deploy(template())
    assert (said.code, said.it["Action"]) == (0, "release")
    assert "stack other still uses it" in said.it["Reason"]


def test_a_share_whose_users_a_rolled_back_stack_hides_is_released(account, aws, deploy):
    share = aws.ram.add_share()
    aws.ram.invite(share)
    account.given(template(It=accepter(share)))
    account.deploy(template(It=accepter(share)), "billing", then_fail=True)
    assert "names only stack billing" in deploy(template()).it["Reason"]


def test_a_secret_reference_is_refused(subject, deploy):
    said = deploy(template(It=subject.declare(RetryTimeout="{{resolve:secretsmanager:seconds}}")))
    assert said.it["Action"] == "refused"


@pytest.mark.parametrize("no_echo", [False, True])
@pytest.mark.parametrize(("moves", "action"), [(False, "in place"), (True, "replace")])
def test_with_rollback_off_a_failed_update_is_tried_again(
    account, aws, deploy, no_echo, moves, action
):
    parameters = {"Parameters": {"Key": {"Type": "String", "Default": "", "NoEcho": no_echo}}}
    instances = [aws.ec2.add_instance(), aws.ec2.add_instance()]
    account.given(template(It=profile(instances[0])) | parameters)
    new = template(It=profile(instances[moves], "late", RetryTimeout=0)) | parameters
    assert account.deploy(new, rollback=False).status == "UPDATE_FAILED"
    aws.iam.add_profile("late")
    assert deploy(new).it["Action"] == action


def test_a_profile_changes_in_place(account, aws, deploy):
    instance = aws.ec2.add_instance()
    account.given(template(It=profile(instance)))
    said = deploy(template(It=profile(instance, "next")))
    assert said.it["Changes"] == [{"Property": "InstanceProfile", "Old": "app", "New": "next"}]


@pytest.mark.parametrize(
    ("found", "replace", "actions"),
    [
        ("app", False, ["adopt", "release"]),
        ("legacy", True, ["create", "delete"]),
        ("legacy", False, ["refused"]),
    ],
)
def test_an_instance_that_has_a_profile(aws, deploy, found, replace, actions):
    new = template(It=profile(aws.ec2.add_instance(profile=found), ReplaceExisting=replace))
    assert [deploy(each).it["Action"] for each in (new, template())[: len(actions)]] == actions


@pytest.mark.parametrize(
    ("found", "allowed", "lacking"),
    [("legacy", ["app"], "legacy"), ("legacy", ["legacy"], "app"), ("app", [], "app")],
)
def test_the_roles_that_a_profile_needs(account, aws, deploy, found, allowed, lacking):
    account.install(InstanceRoleArns=",".join(map(ROLE, allowed)))
    instance = aws.ec2.add_instance("stopped", profile=found)
    [failure] = deploy(template(It=profile(instance, ReplaceExisting=True))).failures
    assert f"InstanceRoleArns of stack cfn-settle does not allow {ROLE(lacking)}." in failure


def test_adopting_a_profile_passes_no_role(account, aws, deploy):
    account.install(InstanceRoleArns=ROLE("next"))
    assert deploy(template(It=profile(aws.ec2.add_instance(profile="app")))).code == 0


@pytest.mark.parametrize(
    ("subject", "bound"),
    [
        ("ecs", "EcsClusterArns"),
        ("profile", "InstanceRoleArns"),
        ("accepter", "RamSenderAccountIds"),
        ("association", "RamShareArns"),
    ],
    indirect=["subject"],
)
def test_with_its_bound_blank_a_type_cannot_delete(account, subject, deploy, bound):
    account.given(template(It=subject.declare()))
    account.install(**{bound: ""})
    [failure] = deploy(template()).failures
    assert failure.startswith(bound)


@pytest.mark.parametrize(("replace", "action"), [(True, "in place"), (False, "refused")])
def test_a_profile_that_someone_swapped(account, aws, deploy, replace, action):
    instance = aws.ec2.add_instance()
    account.given(template(It=profile(instance, ReplaceExisting=replace)))
    aws.ec2.swap(instance, "legacy")
    said = deploy(template(It=profile(instance, "next", ReplaceExisting=replace)))
    lost = [{"Property": "InstanceProfile", "Live": "legacy"}] * replace
    assert (said.it["Action"], said.it["OverwrittenDrift"]) == (action, lost)


def test_an_instance_that_another_stack_holds_is_refused(account, aws, deploy):
    instance = aws.ec2.add_instance()
    account.given(template(It=profile(instance)), "first")
    said = deploy(template(It=profile(instance, "next", ReplaceExisting=True)))
    assert "It of stack first" in said.it["Reason"]


def test_another_stack_holds_an_instance_whose_profile_someone_detached(account, aws, deploy):
    instance = aws.ec2.add_instance()
    account.given(template(It=profile(instance)), "first")
    aws.ec2.swap(instance, None)
    assert deploy(template(It=profile(instance, "next"))).it["Action"] == "refused"


def test_a_replacement_does_not_displace_a_profile_of_the_old_name(account, aws, deploy):
    account.given(template(It=profile(aws.ec2.add_instance(), "app")))
    said = deploy(template(It=profile(aws.ec2.add_instance(profile="app"), "next")))
    assert said.it["Action"] == "refused"


@pytest.mark.parametrize("original", ["legacy", None])
def test_a_profile_that_someone_has_taken_off_is_released(cloud, account, aws, deploy, original):
    instance = aws.ec2.add_instance(profile=original)
    account.given(template(It=profile(instance, ReplaceExisting=True)))
    aws.ec2.swap(instance, original)
    cloud.sleep(60)
    assert deploy(template()).it["Action"] == "release"


@only_for("profile", "accepter", "association")
def test_a_renamed_resource_leaves_its_target(account, subject, deploy):
    account.given(template(Old=subject.declare()))
    said = deploy(template(New=subject.declare()))
    assert {k: v["Action"] for k, v in said.resources.items()} == {"New": "adopt", "Old": "release"}


def test_what_was_shared_before_is_adopted_and_released(aws, deploy):
    shared = aws.resolver.add()
    own, theirs = (
        aws.ram.add_share([shared], owner=aws.account.number),
        aws.ram.add_share(member=True),
    )
    new = template(Own=association(own, shared), Theirs=accepter(theirs))
    assert [each["Action"] for each in deploy(new).resources.values()] == ["adopt", "adopt"]
    assert [each["Action"] for each in deploy(template()).resources.values()] == ["release"] * 2


def test_leave_on_delete_decides_a_memberships_removal(aws, deploy):
    share = aws.ram.add_share([TGW])
    aws.ram.invite(share)
    said = deploy(template(It=accepter(share, LeaveOnDelete="Never")))
    assert said.it["Reason"] == "It accepts the pending invitation."
    assert deploy(template()).it["Action"] == "release"


def test_a_member_leaves_an_invitation_for_a_role_alone(aws, deploy):
    share = aws.ram.add_share(member=True)
    aws.ram.invite(share)
    aws.ram.change(share, lambda: share.invitations[-1].update(receiverArn=ROLE("app")))
    assert deploy(template(It=accepter(share))).it["Action"] == "adopt"


def test_a_share_of_this_account_cannot_be_accepted(aws, deploy):
    said = deploy(template(It=accepter(aws.ram.add_share(owner=aws.account.number))))
    assert (said.code, said.it["Action"]) == (2, "refused")


def test_a_task_runs_when_the_plan_says_so(account, deploy):
    def migration(**properties):
        given = {"Cluster": "main", "TaskDefinition": ref("Task")} | properties
        return template(Task=task(), It=Declared("Custom::EcsTask", given))

    account.given(template())
    account.install(EcsTaskDefinitionArns="")
    [failure] = deploy(migration()).failures
    assert failure.endswith(":task-definition/shop:*")
    account.install(EcsTaskDefinitionArns=failure.rpartition("=")[2])
    secret = {"Environment": [{"Name": "PASSWORD", "Value": "hunter2"}]}
    steps = migration(), migration(OnTimeout="Stop"), migration(**secret), template()
    plans = list(map(deploy, steps))
    assert [each.it["Action"] for each in plans] == ["create", "no change", "in place", "release"]
    assert "PASSWORD" in plans[2].out
    assert "hunter2" not in plans[2].out


def test_changed_resources_of_other_types_are_counted(account, plan):
    def version(**others):
        return {"Resources": web()["Resources"] | others}

    reader = native("SSM::Parameter", Value=ref("Jobs.QueueName"))
    account.given(version(Jobs=native("SQS::Queue"), Url=reader, Old=native("SNS::Topic")))
    new = version(Jobs=native("SQS::Queue", DelaySeconds=5), Url=reader, New=native("SNS::Topic"))
    changes = {each["LogicalId"]: each["Change"] for each in plan(new).json["NotJudged"]}
    assert changes == {"Jobs": "changed", "Url": "may change", "New": "added", "Old": "removed"}
    summary = "Plan: 1 no change. Changed resources of other types, not judged: 4."
    assert summary in plan(new, format="text").out
    assert summary in plan(new, format="markdown").out
