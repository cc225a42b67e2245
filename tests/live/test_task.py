"""`plan` and `status` on Custom::EcsTask, held against what the handler then does."""

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.ecs import Script
from tests.ecs_task.support import container, define, ran, running, task
from tests.live import deployer
from tests.live.deployer import native, ref, template

FAMILIES = "arn:aws:ecs:us-east-1:111122223333:task-definition"


def release(image, **properties):
    migrate = task(TaskDefinition=ref("Definition"), **properties)
    return template(Definition=deployer.task({"Image": image}), It=migrate)


def test_plan_says_of_each_deploy_whether_it_runs_the_task(account, aws, plan):
    for document, runs in (
        (release("shop:1"), True),
        (release("shop:1"), False),
        (release("shop:2"), True),
        (release("shop:2", OnTimeout="Stop"), False),
        (release("shop:3", RunOn=["Create"]), False),
        (template(), False),
    ):
        said, before = plan(document), len(ran(aws))
        account.given(document)
        assert (said.code, said.failures, said.not_checked) == (0, [], [])
        assert said.it["Reason"].startswith("The task runs") == runs
        assert len(ran(aws)) - before == runs


def test_plan_says_that_the_retry_of_a_failed_deploy_runs_it(account, aws, plan):
    account.given(template(It=task()))
    failing = template(It=task(TaskDefinition=define(aws, Script(exit_code=1))))
    account.deploy(failing, rollback=False)
    assert plan(failing).it["Reason"].startswith("The task runs")


@pytest.mark.parametrize(
    ("document", "lacks"),
    [
        (release("shop:1"), "shop:*"),
        (template(It=task(TaskDefinition="web")), "web:*"),
        (
            template(Job=native("ECS::TaskDefinition"), It=task(TaskDefinition=ref("Job"))),
            "app-Job-*",
        ),
    ],
)
def test_plan_foresees_a_missing_grant_and_its_fix_is_enough(account, plan, document, lacks):
    account.install(EcsTaskDefinitionArns="")
    [failure] = plan(document).failures
    assert failure.endswith(f"Deploy the pack with EcsTaskDefinitionArns={FAMILIES}/{lacks}")
    account.install(EcsTaskDefinitionArns=failure.rpartition("=")[2])
    assert plan(document).failures == []


def test_plan_asks_for_no_grant_if_nothing_runs(account, plan):
    account.install(EcsTaskDefinitionArns="")
    assert plan(release("shop:1", RunOn=["Update"])).failures == []


def test_plan_foresees_a_role_a_cluster_and_a_container(account, aws, plan):
    account.install(EcsRoleArns="")
    name = define(aws, sidecars=[container("proxy")], taskRoleArn=aws.iam.add_role("job"))
    cluster, unclear, role = plan(template(It=task(TaskDefinition=name, Cluster="mian"))).failures
    assert 'Cluster "mian" does not exist' in cluster
    assert "Set Container to proxy or app." in unclear
    assert "EcsRoleArns" in role


def test_plan_foresees_a_container_that_the_templates_task_definition_lacks(deploy):
    [failure] = deploy(release("shop:1", Container="migrate")).failures
    assert 'Task definition Definition has no container "migrate"' in failure


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_plan_shows_no_value_of_environment(account, plan, format):
    def given(*values):
        listed = [{"Name": f"V{index}", "Value": value} for index, value in enumerate(values)]
        return template(It=task(Environment=listed, Command=["login", values[0]]))

    account.given(given("hunter2"))
    for document in (given("hunter3"), given("hunter2", "hunter4")):
        said = plan(document, format=format).out
        assert "Environment" in said
        assert "hunter" not in said


def test_status_of_a_task_that_has_ended(account, status):
    account.given(template(It=task()))
    said = status()
    assert (said.code, said.it["State"], said.json["Leftovers"]) == (0, "in sync", [])


def test_status_goes_on_if_it_may_not_list_tasks(account, aws, status):
    account.given(template(It=task()))
    aws.deny("ecs:ListTasks")
    said = status()
    assert (said.code, said.it["State"]) == (0, "unknown")
    assert said.it["Details"] == ["Not checked: Access to ecs:ListTasks was denied."]


@pytest.mark.parametrize("before", [template(It=task()), template()], ids=["updated", "added"])
def test_status_shows_a_task_that_was_left_running_until_it_ends(
    cloud, account, aws, status, before
):
    account.given(before)
    account.given(template(), "other")
    slow = define(aws, Script(seconds=minutes(20)))
    account.deploy(template(It=task(TaskDefinition=slow, ServiceTimeout=120)))
    said = status("--stack-name", "app")
    [left] = said.json["Leftovers"]
    assert (said.code, left["State"]) == (2, "left running")
    assert left["RemoveWith"] == [
        f"aws ecs stop-task --cluster main --task {running(aws)[0]} --region us-east-1"
    ]
    assert status("--stack-name", "other").json["Leftovers"] == []
    cloud.sleep(minutes(20))
    assert status().code == 0


def test_status_does_not_call_a_task_left_while_its_deploy_waits(cloud, account, aws, status):
    account.given(template(It=task()))
    slow = template(It=task(TaskDefinition=define(aws, Script(seconds=minutes(5)))))
    cloud.timeline.spawn(lambda: account.deploy(slow))
    cloud.sleep(60)
    said = status()
    assert (said.code, said.it["State"], said.json["Leftovers"]) == (0, "rolling out", [])
    assert said.it["Details"][-1].endswith("is RUNNING.")
    cloud.settle()
