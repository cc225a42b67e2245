import shlex

import pytest

from cfn_settle_tools.local_aws.base import Call
from tests.live.deployer import WEB, foreign, template
from tests.support import profile, service

TAGS = "--tags " + " ".join(
    f"Key=cfn-settle:{key}"
    for key in (
        "logical-id",
        "original-profile",
        "previous-profile",
        "profile",
        "since",
        "stack-id",
    )
)


def retained(account, declared):
    stack = account.given(template(It=declared))
    account.given(template())
    return stack


def test_a_retained_service_is_listed_with_its_command_and_is_no_trouble(account, aws, status):
    retained(account, service(ServiceName="web", retain=True))
    said = status("--stack-name", "app")
    [left] = said.json["Leftovers"]
    assert (said.code, left["Target"], left["State"]) == (0, WEB, "retained")
    assert left["RemoveWith"] == [
        "aws ecs delete-service --cluster main --service web --force --region us-east-1"
    ]
    assert aws.ecs.active() == [WEB]


def test_a_deleted_stack_still_says_what_it_retained(account, status):
    stack = account.given(template(It=service(retain=True)))
    stack.delete()
    assert status().json["Leftovers"][0]["State"] == "retained"
    del account.records.stacks[stack.id]
    assert status().json["Leftovers"][0]["State"] == "orphaned"


def test_what_a_failed_cleanup_left_is_orphaned(account, aws, status):
    account.given(template(It=service(ServiceName="web")))
    aws.deny("ecs:DeleteService")
    account.deploy(template(It=service(ServiceName="next")))
    said = status()
    assert [(each["Target"], each["State"]) for each in said.json["Leftovers"]] == [
        (WEB, "orphaned")
    ]
    assert (said.code, said.it["State"]) == (2, "in sync")


def test_an_adopted_service_is_only_ever_untagged(account, aws, status):
    aws.ecs.add_service(cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1)
    retained(account, service(ServiceName="web", AdoptExisting=True, retain=True))
    [command] = status().json["Leftovers"][0]["RemoveWith"]
    words = shlex.split(command)
    assert words[:3] == ["aws", "ecs", "untag-resource"]
    aws.perform(Call("ecs", "UntagResource", {"resourceArn": words[4], "tagKeys": words[6:-2]}, ""))
    assert status().json["Leftovers"] == []


@pytest.mark.parametrize(
    ("before", "state", "verbs"),
    [
        ("", "running", ["disassociate-iam-instance-profile"]),
        ("app", "running", []),
        ("legacy", "running", ["replace-iam-instance-profile-association"]),
        (
            "legacy",
            "stopped",
            ["disassociate-iam-instance-profile", "associate-iam-instance-profile"],
        ),
    ],
)
def test_an_instance_is_given_back_as_it_was(account, aws, status, before, state, verbs):
    instance = aws.ec2.add_instance(state, profile=before)
    retained(account, profile(instance, ReplaceExisting=True, retain=True))
    *commands, untag = status().json["Leftovers"][0]["RemoveWith"]
    assert [command.split()[2] for command in commands] == verbs
    assert untag == f"aws ec2 delete-tags --resources {instance.id} {TAGS} --region us-east-1"
    assert ("Name=legacy" in "".join(commands)) is (before == "legacy")


@pytest.mark.parametrize("physical_id", [WEB, f"{WEB}|main"])
def test_a_service_that_a_native_resource_imported_is_held(cloud, account, status, physical_id):
    retained(account, service(ServiceName="web", retain=True))
    cloud.stack("native").note("Web", "AWS::ECS::Service", "IMPORT_COMPLETE", physical_id)
    assert status("--stack-name", "app").json["Leftovers"] == []


@pytest.mark.parametrize("scope", [(), ("--stack-name", "app")])
@pytest.mark.parametrize("end", ["ROLLBACK_COMPLETE", "DELETE_FAILED"])
def test_a_stack_that_let_go_of_a_service_does_not_hide_its_holder(
    cloud, account, aws, status, end, scope
):
    foreign(aws)
    former = account.given(template())
    former.note("Web", "AWS::ECS::Service", "DELETE_SKIPPED", WEB)
    former.enter(end)
    assert len(status(*scope).json["Leftovers"]) == 1
    cloud.stack("native").note("Web", "AWS::ECS::Service", "IMPORT_COMPLETE", WEB)
    assert status(*scope).json["Leftovers"] == []


def test_nothing_is_called_left_over_while_its_stack_changes(account, status):
    retained(account, service(retain=True)).enter("UPDATE_IN_PROGRESS")
    assert status().json["Leftovers"] == []


def test_a_deleted_service_and_another_stacks_leftover_are_not_listed(account, status):
    account.given(template(It=service(retain=True)), "other").delete()
    account.given(template(It=service()))
    account.given(template())
    assert status("--stack-name", "app").json["Leftovers"] == []
    assert len(status().json["Leftovers"]) == 1


def test_without_the_permission_it_says_so(aws, status):
    aws.deny("tagging:GetResources")
    said = status()
    assert said.code == 0
    [skipped] = said.json["NotChecked"]
    assert skipped.startswith("Targets that no stack holds. Access to ")


def test_a_copy_that_has_our_tags_is_only_untagged(account, aws, status):
    original, copy = aws.ec2.add_instance(), aws.ec2.add_instance(profile="app")
    account.given(template(Web=service(ServiceName="web"), Profile=profile(original)))
    copied = [{"Key": key, "Value": value} for key, value in original.tags.items()]
    aws.perform(Call("ec2", "CreateTags", {"Resources": [copy.id], "Tags": copied}, "us-east-1"))
    where = {"cluster": "main", "serviceName": "copy", "taskDefinition": "web:1"}
    aws.ecs.add_service(**where, desiredCount=1, tags=aws.ecs.find(WEB).state["tags"])
    commands = [c.split()[2] for each in status().json["Leftovers"] for c in each["RemoveWith"]]
    assert commands == ["untag-resource", "delete-tags"]


def test_an_instance_that_another_stack_holds_is_not_left_over(account, aws, status):
    instance = aws.ec2.add_instance()
    account.given(template(It=profile(instance, retain=True)))
    account.given(template(It=profile(instance)), "other")
    account.given(template())
    assert status("--stack-name", "app").json["Leftovers"] == []
