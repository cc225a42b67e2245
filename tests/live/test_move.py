"""`plan` and `status` at each step of a move, with the templates that `migrate` writes."""

import json
from pathlib import Path

import pytest

from tests.live.deployer import WEB, foreign, native, ref, task, template, untag
from tests.support import service

NATIVE = template(
    Role=native("IAM::Role"),
    Task=task(TaskRoleArn=ref("Role.Arn")),
    Web=native("ECS::Service", Cluster="main", TaskDefinition=ref("Task")),
)


@pytest.fixture
def migrate(run):
    def migrate(document, *step):
        Path("moving.json").write_text(json.dumps(document))
        return run("migrate", *step, "moving.json").json

    return migrate


@pytest.fixture(params=[False, True], ids=["two-templates", "per-stack"])
def steps(request, migrate):
    """The template and the parameters of each deploy."""
    if request.param:
        both = migrate(NATIVE, "adopt", "--per-stack")
        return [(both, {"CfnSettleMove": stage}) for stage in ("adopt", "finish")]
    adopt = migrate(NATIVE, "adopt")
    return [(adopt, {}), (migrate(adopt, "finish"), {})]


def actions(said):
    return {name: each["Action"] for name, each in said.resources.items()}


def test_a_move_in_order(account, deploy, status, steps):
    def stages():
        said = status().json
        return [each["Stage"] for each in said["Resources"] + said["NativeServices"]]

    (adopt, first), (finish, second) = steps
    account.given(NATIVE)
    assert stages() == ["native"]
    assert "Services: 1 native, 0 adopted, 0 ours." in status(format="text").out

    assert actions(deploy(adopt, **first)) == {"WebSettled": "adopt"}
    assert stages() == ["adopted"]

    said = deploy(finish, **second)
    assert (said.code, actions(said)) == (0, {"WebSettled": "no change", "Web": "retain"})
    assert "becomes this resource's own" in said.resources["WebSettled"]["Reason"]
    assert stages() == ["ours"]
    assert status().json["Leftovers"] == []


def test_a_finish_that_skips_adopt_is_refused(account, deploy, steps):
    finish, parameters = steps[1]
    account.given(NATIVE)
    said = deploy(finish, **parameters)
    assert actions(said)["WebSettled"] == "refused"
    assert "migrate adopt" in said.resources["WebSettled"]["Reason"]


def test_a_new_stack_may_start_at_the_end_of_the_move(deploy, steps):
    finish, parameters = steps[1]
    assert actions(deploy(finish, **parameters)) == {"WebSettled": "create"}


def test_after_the_move_a_replacement_is_this_resources_own(account, deploy, steps):
    finish, parameters = steps[1]
    account.given(finish, **parameters)
    finish["Resources"]["WebSettled"]["Properties"]["Cluster"] = "other"
    said = deploy(finish, **parameters)
    assert "The old one: Service app-WebSettled" in said.resources["WebSettled"]["Reason"]


def test_a_reverted_finish_is_refused(account, aws, deploy, steps):
    (adopt, first), (finish, second) = steps
    for document, parameters in ((NATIVE, {}), (adopt, first), (finish, second)):
        account.given(document, **parameters)
    said = deploy(adopt, **first)
    assert actions(said) == {"WebSettled": "refused"}
    assert len(aws.ecs.active()) == 1


def test_with_rollback_off_finish_waits_for_adopt_to_complete(account, deploy, steps):
    (adopt, first), (finish, second) = steps
    account.given(NATIVE)
    account.deploy(adopt, "app", first, then_fail=True, rollback=False)
    assert "did not complete" in deploy(finish, **second).resources["WebSettled"]["Reason"]


def test_with_rollback_off_finish_does_not_abandon_a_second_service(account, deploy, steps):
    (adopt, first), (finish, second) = steps
    account.given(finish, **second)
    account.deploy(adopt, "app", first, rollback=False)
    finish["Resources"]["Task"] = task({"Image": "shop:2"})
    assert "a second service" in deploy(finish, **second).resources["WebSettled"]["Reason"]


def test_a_straight_return_to_the_native_template_is_stopped(account, plan, deploy, steps):
    (adopt, first), (finish, second) = steps
    account.given(NATIVE)
    account.given(adopt, **first)
    assert actions(deploy(NATIVE)) == {"WebSettled": "release"}

    account.given(adopt, **first)
    account.given(finish, **second)
    said = plan(NATIVE, "--allow", "delete", "replace")
    assert said.code == 2
    assert "migrate native" in said.resources["WebSettled"]["Reason"]


def test_the_second_deploy_is_stopped_if_the_task_role_is_not_allowed(account, deploy, steps):
    (adopt, first), (finish, second) = steps
    account.install(EcsRoleArns="")
    account.given(NATIVE)
    assert deploy(adopt, **first).code == 0
    [failure] = deploy(finish, stops=True, **second).failures
    assert failure.startswith("EcsRoleArns of stack cfn-settle does not allow")
    assert "role/app-Role-" in failure


def moving(name):
    """As release 0.2.0 wrote it: with Retain, and without MovedFrom."""
    running = native("ECS::Service", Cluster="main", ServiceName=name, TaskDefinition="web:1")
    ours = service(ServiceName=name, AdoptFrom=ref("Web"))
    return template(Web=running | {"DeletionPolicy": "Retain"}, It=ours)


def test_a_move_finishes_though_the_native_resource_removed_our_tags(account, aws, deploy):
    account.given(moving("web"))
    untag(aws, WEB)
    assert deploy(template(It=service(ServiceName="web"))).code == 0


def test_replacing_the_native_service_in_mid_move_deletes_the_old_one(account, plan):
    account.given(moving("web"))
    said = plan(moving("next"))
    assert said.code == 4
    assert "CloudFormation deletes it, with its tasks, as it replaces Web." in said.it["Reason"]


def test_status_finds_the_service_of_a_stack_that_was_deleted_in_mid_move(account, status):
    stack = account.given(moving("web"))
    stack.delete()
    stack.note("Web", "AWS::ECS::Service", "DELETE_SKIPPED", WEB)
    said = status()
    [left] = said.json["Leftovers"]
    assert (said.code, left["Target"], left["State"]) == (0, WEB, "retained")
    assert left["RemoveWith"][0].startswith("aws ecs delete-service --cluster main --service web ")

    account.given(template(It=service(ServiceName="web", AdoptExisting=True)), "next")
    assert status().json["Leftovers"] == []


@pytest.mark.parametrize("physical_id", [WEB, f"{WEB}|main"])
def test_status_finds_the_service_that_a_rollback_retained(
    cloud, account, aws, status, physical_id
):
    foreign(aws)
    stack = cloud.stack()
    stack.enter("CREATE_IN_PROGRESS")
    stack.note("Web", "AWS::ECS::Service", "CREATE_FAILED", physical_id)
    stack.enter("ROLLBACK_IN_PROGRESS")
    stack.note("Web", "AWS::ECS::Service", "DELETE_SKIPPED", physical_id)
    assert status().json["Leftovers"] == []
    stack.enter("ROLLBACK_COMPLETE")
    said = status("--stack-name", "app")
    [left] = said.json["Leftovers"]
    assert (said.code, left["Target"], left["State"]) == (2, WEB, "orphaned")


def test_a_later_service_of_the_same_name_is_not_left_over(cloud, account, status):
    cloud.stack().note("Web", "AWS::ECS::Service", "DELETE_SKIPPED", WEB)
    cloud.sleep(2 * 24 * 3600)
    foreign(cloud.aws)
    assert status().json["Leftovers"] == []
