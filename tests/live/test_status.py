import json

import pytest

from cfn_settle_tools.local_aws.base import Call
from tests.live.deployer import WEB, native, outside, template, web
from tests.support import TGW, accepter, profile, service


def edit_events(stack, edit):
    for event in stack.record.events:
        if "ResourceProperties" in event:
            event["ResourceProperties"] = edit(event["ResourceProperties"])


def test_each_type_is_in_sync_and_then_missing(cloud, account, subject, status):
    account.given(template(It=subject.declare(variant=1)))
    said = status("--stack-name", "app")
    assert (said.code, said.it["State"], said.it["Origin"]) == (0, "in sync", "created")
    subject.drift(0)
    cloud.sleep(60)
    said = status()
    assert (said.code, said.it["State"]) == (2, "missing")


def test_what_was_there_before_is_adopted(account, aws, status):
    aws.ecs.add_service(cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1)
    account.given(
        template(
            Service=service(ServiceName="web", AdoptExisting=True),
            Profile=profile(aws.ec2.add_instance(profile="app")),
            Share=accepter(aws.ram.add_share(member=True)),
        )
    )
    assert [each["Origin"] for each in status().resources.values()] == ["adopted"] * 3


def test_drift_gives_the_property_and_both_values(cloud, account, aws, status):
    instance, share = aws.ec2.add_instance(), aws.ram.add_share([TGW], member=True)
    account.given(
        template(
            Service=service(ServiceName="web", DesiredCount=1),
            Profile=profile(instance),
            Share=accepter(share, ExpectedResources=[TGW]),
        )
    )
    outside(aws, "UpdateService", WEB, taskDefinition="web:3", desiredCount=4)
    aws.ec2.swap(instance, "legacy")
    aws.ram.change(share, share.resources.clear)
    cloud.sleep(60)
    said = status()
    assert said.code == 2
    assert {k: [tuple(d.values()) for d in v["Drift"]] for k, v in said.resources.items()} == {
        "Service": [("TaskDefinition", "web:1", "web:3")],
        "Profile": [("InstanceProfile", "app", "legacy")],
        "Share": [("ExpectedResources", TGW, "not in the share")],
    }
    assert "TaskDefinition: declared web:1, live web:3" in status(format="text").out


def test_ignore_drift_is_honoured_while_and_after_a_pipeline_deploys(cloud, account, aws, status):
    account.given(web(IgnoreDrift=["TaskDefinition"]))
    outside(aws, "UpdateService", WEB, taskDefinition="web:3")
    said = status()
    assert (said.code, said.it["State"]) == (0, "rolling out")
    cloud.sleep(60)
    assert status().it["State"] == "in sync"


def test_a_service_without_our_tags_has_drifted(account, aws, status):
    account.given(web())
    untag = {"resourceArn": WEB, "tagKeys": ["cfn-settle:stack-id"]}
    aws.perform(Call("ecs", "UntagResource", untag, "us-east-1"))
    [drift] = status().it["Drift"]
    assert (drift["Declared"], drift["Live"]) == ("It of stack app", "not set")


def test_after_a_rollback_the_old_properties_count(cloud, account, status):
    account.given(web())
    account.deploy(web(TaskDefinition="web:2"), then_fail=True)
    account.deploy(template(It=service(ServiceName="next", TaskDefinition="web:3")), then_fail=True)
    cloud.sleep(60)
    assert status().it["State"] == "in sync"


@pytest.mark.parametrize("masked", ["****", "{{resolve:ssm:revision}}"])
def test_a_masked_property_is_unknown_and_the_others_are_compared(
    cloud, account, aws, status, masked
):
    stack = account.given(web(EnableExecuteCommand=False))
    edit_events(stack, lambda text: text.replace("web:1", masked))
    said = status()
    assert (said.code, said.it["State"]) == (0, "unknown")
    assert said.it["Details"] == ["Not compared, as the stack hides their values: TaskDefinition."]
    outside(aws, "UpdateService", WEB, enableExecuteCommand=True)
    assert status().it["State"] == "drifted"


def test_with_no_properties_in_the_event_the_template_stands_in(account, aws, status):
    stack = account.given(web())
    edit_events(stack, lambda text: text[:40])
    assert status().it["State"] == "in sync"
    stack.enter("UPDATE_FAILED")
    assert status().it["State"] == "unknown"


@pytest.mark.parametrize(
    ("revision", "cause"),
    [("broken:1", "CannotPullContainerError"), ("crashing:1", "DATABASE_URL is not set")],
)
def test_a_rollout_that_cannot_finish_gets_the_handlers_diagnosis(
    cloud, account, aws, status, revision, cause
):
    aws.ecs.add_task_definition("crashing:1", "exits")
    account.given(web(IgnoreDrift=["TaskDefinition"]))
    outside(aws, "UpdateService", WEB, taskDefinition=revision)
    cloud.sleep(600)
    said = status()
    details = " ".join(said.it["Details"])
    assert (said.code, said.it["State"]) == (2, "failed")
    assert "web:1 (1 running)" in details
    assert cause in details


def test_a_rollout_that_never_ends_is_stuck(cloud, account, aws, status):
    account.given(web(IgnoreDrift=["TaskDefinition"]))
    aws.ecs.timing.rollout = 1e6
    outside(aws, "UpdateService", WEB, taskDefinition="web:2")
    cloud.sleep(7200)
    said = status()
    assert said.it["State"] == "failed"
    assert said.it["Details"][0].startswith("Stuck for 120 min.")


def test_a_rollout_that_still_replaces_tasks_after_an_hour_is_not_stuck(
    cloud, account, aws, status
):
    one_at_a_time = {"MinimumHealthyPercent": 100, "MaximumPercent": 110}
    settings = {"DesiredCount": 10, "DeploymentConfiguration": one_at_a_time}
    account.given(web(IgnoreDrift=["TaskDefinition"], **settings))
    aws.ecs.timing.rollout = 900
    outside(aws, "UpdateService", WEB, taskDefinition="web:2")
    cloud.sleep(5400)
    assert status().it["State"] == "rolling out"


def test_a_service_that_has_lost_its_tasks_has_failed(cloud, account, aws, status):
    account.given(web())
    lost = aws.ecs.find(WEB)
    cloud.sleep(3600)
    lost.state["runningCount"] = lost.primary["runningCount"] = 0
    said = "(service web) was unable to place a task."
    event = {"id": "1", "createdAt": cloud.timeline.time(), "message": said}
    lost.state["events"].insert(0, event)
    aws.ecs.replica.publish(lost.key, lost.state)
    assert status().it["State"] == "rolling out"
    cloud.sleep(7200)
    assert status().it["State"] == "failed"


def test_a_failed_resource_gives_its_reason(account, status):
    account.deploy(web(Cluster="mian"), rollback=False)
    said = status("--stack-name", "app")
    assert (said.code, said.it["State"]) == (2, "failed")
    assert said.it["Details"][0].startswith("CREATE_FAILED: ")
    assert "mian" in said.it["Details"][0]


def test_one_stack_comes_with_its_nested_stacks_and_no_others(account, status):
    account.files["child.json"] = template(Inner=service())
    account.given(template(Child=native("CloudFormation::Stack", TemplateURL="child.json")))
    account.given(template(Elsewhere=service()), "other")
    assert [*status("--stack-name", "app").resources] == ["Inner"]
    assert {*status().resources} == {"Inner", "Elsewhere"}


def test_the_token_and_not_the_type_says_what_is_ours(account, status):
    stack = account.given(web())
    stack.note(
        "It", "AWS::CloudFormation::CustomResource", "CREATE_COMPLETE", WEB, **recorded(stack)
    )
    theirs = json.dumps({"ServiceToken": "arn:aws:lambda:us-east-1:111122223333:function:theirs"})
    stack.note("Theirs", "Custom::EcsService", "CREATE_COMPLETE", "x", ResourceProperties=theirs)
    assert {k: v["Type"] for k, v in status().resources.items()} == {"It": "Custom::EcsService"}


def recorded(stack):
    events = (e for e in reversed(stack.record.events) if "ResourceProperties" in e)
    return {"ResourceProperties": next(events)["ResourceProperties"]}


def test_the_packs_version_and_who_still_uses_it(cloud, account, status):
    account.install(version="0.1.0")
    assert "Stack cfn-settle has cfn-settle 0.1.0. No stack uses it." in status(format="text").out
    account.given(template(It=service()), "by-import")
    token = cloud.functions.arn("EcsServiceFunction")
    account.given(template(It=service(ServiceToken=token)), "by-arn")
    expected = {"StackName": "cfn-settle", "Version": "0.1.0", "UsedBy": ["by-arn", "by-import"]}
    assert status().json["Packs"] == [expected]
    assert status("--stack-name", "cfn-settle").json["Packs"] == [expected]
    assert status("--stack-name", "by-arn").json["Packs"] == [expected | {"UsedBy": None}]


def test_a_user_whose_token_is_masked_is_not_overlooked(account, status):
    stack = account.given(web())
    edit_events(stack, lambda text: json.dumps(json.loads(text) | {"ServiceToken": "****"}))
    text = status("--stack-name", "cfn-settle", format="text").out
    assert "No stack uses it" not in text
    assert "Its token is unknown, or that of no installed pack, in: app." in text


def test_it_pages_and_batches(account, aws, status, calls):
    instances = [aws.ec2.add_instance() for _ in range(2)]
    services = {f"Service{number}": service(WaitFor="Active") for number in range(11)}
    stack = account.given(
        template(**services, One=profile(instances[0]), Two=profile(instances[1]))
    )
    stack.pad(120)
    for number in range(100):
        account.cloud.stack(f"empty-{number}")
    account.given(template(Last=service(Cluster="other")), "last")
    said = status()
    made = [call.operation for call in calls]
    assert [each["State"] for each in said.resources.values()] == ["in sync"] * 14
    assert made.count("DescribeServices") == 3
    assert made.count("DescribeInstances") == 1


def test_a_serving_release_that_ecs_rolled_back_is_explained(cloud, account, aws, status, deploy):
    def release(revision, **more):
        bake = {"Strategy": "BLUE_GREEN", "BakeTimeInMinutes": 10}
        return web(TaskDefinition=revision, WaitFor="Serving", DeploymentConfiguration=bake, **more)

    account.given(release("web:1"))
    cloud.sleep(900)
    account.given(release("web:2"))
    aws.ecs.scheduler.give_up(aws.ecs.find(WEB), "Alarm errors was triggered.", True)
    aws.ecs.scheduler.publish(aws.ecs.find(WEB))
    cloud.sleep(3600)
    said = status()
    assert (said.code, said.it["State"]) == (2, "drifted")
    told = [" ".join(said.it["Details"])]
    told += [
        deploy(each).it["Reason"] for each in (release("web:2"), release("web:2", DesiredCount=2))
    ]
    for text in told:
        assert "ECS rolled back the template's revision" in text
        assert "Alarm errors was triggered" in text
        assert "To deploy it again, change ForceNewDeployment" in text

    nonce = {"EnableForceNewDeployment": True, "ForceNewDeploymentNonce": "1"}
    assert deploy(release("web:2", DesiredCount=2, ForceNewDeployment=nonce)).it["RestartsTasks"]
    cloud.sleep(900)
    assert status().it["State"] == "in sync"
