"""Each plan is followed by its deploy, to show that the handler does what was foretold."""

import pytest

from tests.live.deployer import WEB, native, outside, ref, resource, task, template
from tests.support import sent, service

NATIVE = native("ECS::Service", Cluster="main", ServiceName="web", TaskDefinition="web:1")


def web(**properties):
    return template(It=service(**{"ServiceName": "web"} | properties))


def foreign(aws):
    return aws.ecs.add_service(
        cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1
    )


def test_a_stack_that_does_not_exist_is_all_new(plan):
    said = plan(web())
    assert said.code == 0
    assert said.json["StackExists"] is False
    assert said.it["Action"] == "create"
    assert said.not_checked == []


def test_the_same_template_is_no_change_even_with_drift(account, aws, plan):
    account.given(web())
    outside(aws, "UpdateService", WEB, taskDefinition="web:3")
    said = plan(web())
    assert (said.code, said.it["Action"]) == (0, "no change")
    assert said.it["OverwrittenDrift"] == []


@pytest.mark.parametrize(
    ("change", "edit", "restarts"),
    [
        ({"TaskDefinition": "web:2"}, ("TaskDefinition", "web:1", "web:2"), True),
        ({"DesiredCount": 3}, ("DesiredCount", "(not set)", "3"), False),
        ({"EnableExecuteCommand": True}, ("EnableExecuteCommand", "(not set)", "true"), True),
    ],
)
def test_in_place_gives_the_values_and_whether_tasks_restart(
    account, aws, plan, change, edit, restarts
):
    account.given(web())
    deployment = aws.ecs.find(WEB).primary["id"]
    said = plan(web(**change))
    account.given(web(**change))
    assert (said.code, said.it["Action"]) == (0, "in place")
    assert [tuple(each.values()) for each in said.it["Changes"]] == [edit]
    assert said.it["RestartsTasks"] is restarts
    assert (aws.ecs.find(WEB).primary["id"] != deployment) is restarts


@pytest.mark.parametrize(
    ("ignored", "lost", "runs"),
    [
        ([], [{"Property": "TaskDefinition", "Live": "web:3"}], "web:1"),
        (["TaskDefinition"], [], "web:3"),
    ],
)
def test_it_tells_that_a_pipelines_image_will_be_overwritten(
    cloud, account, aws, plan, ignored, lost, runs
):
    account.given(web(IgnoreDrift=ignored))
    outside(aws, "UpdateService", WEB, taskDefinition="web:3")
    cloud.sleep(60)
    said = plan(web(IgnoreDrift=ignored, DesiredCount=2))
    account.given(web(IgnoreDrift=ignored, DesiredCount=2))
    assert said.it["OverwrittenDrift"] == lost
    assert said.it["RestartsTasks"] is bool(lost)
    assert aws.ecs.find(WEB).state["taskDefinition"].endswith(runs)


def test_a_new_revision_shows_its_image_and_the_drift_that_it_overwrites(cloud, account, aws, plan):
    def shop(image):
        return template(
            Task=task({"Image": image}), It=service(ServiceName="web", TaskDefinition=ref("Task"))
        )

    account.given(shop("shop:1"))
    assert plan(shop("shop:1")).it["Action"] == "no change"
    outside(aws, "UpdateService", WEB, taskDefinition="web:3")
    said = plan(shop("shop:2"))
    assert said.it["Action"] == "in place"
    assert said.it["RestartsTasks"] is True
    assert said.it["Changes"] == [
        {"Property": "TaskDefinition", "Old": "shop:1", "New": "(from Task, which is replaced)"},
        {"Property": "Task.app.Image", "Old": "shop:1", "New": "shop:2"},
    ]
    assert said.it["OverwrittenDrift"] == [{"Property": "TaskDefinition", "Live": "web:3"}]


def test_a_change_of_extras_changes_no_setting(account, aws, plan):
    account.given(web())
    outside(aws, "UpdateService", WEB, taskDefinition="web:3")
    said = plan(web(MaxFailedTasks=9))
    assert said.it["Action"] == "no change"
    assert said.it["Changes"] == [{"Property": "MaxFailedTasks", "Old": "(not set)", "New": "9"}]
    assert said.it["OverwrittenDrift"] == []


def test_a_replacement_stops_the_deploy_unless_it_is_allowed(account, aws, plan):
    account.given(web())
    said = plan(web(Cluster="other"))
    assert (said.code, said.it["Action"]) == (4, "replace")
    assert "Service web is deleted (tasks running: 1)" in said.it["Reason"]
    assert plan(web(Cluster="other"), "--allow", "delete").code == 4
    assert plan(web(Cluster="other"), "--allow", "replace").code == 0
    account.given(web(Cluster="other"))
    assert aws.ecs.active() == [WEB.replace("main", "other")]


def test_the_live_service_settles_what_the_templates_cannot(account, aws, plan):
    stack = account.given(template(It=service()))
    name = stack.resources["It"].physical_id.rpartition("/")[2]
    assert plan(template(It=service(ServiceName=name))).it["Action"] == "no change"
    assert plan(template(It=service(ServiceName="web"))).it["Action"] == "replace"
    assert plan(template(It=service(LaunchType="FARGATE"))).it["Action"] == "replace"


def test_what_may_be_a_replacement_is_unknown_and_stops_the_deploy(account, plan):
    account.given(web())
    said = plan(web(Cluster="x-{{resolve:ssm:cluster}}"))
    assert (said.code, said.it["Action"]) == (4, "unknown until deploy")


@pytest.mark.parametrize(
    ("new", "why"),
    [
        (web(SchedulingStrategy="DAEMON"), "Change ServiceName as well"),
        (web(DesiredCount="many"), "DesiredCount must be a whole number"),
        (template(Renamed=service(ServiceName="web")), "under another logical id"),
        (template(Other=service(Colour="red")), "Colour is not a known property"),
    ],
)
def test_what_is_refused_fails_the_deploy(account, plan, new, why):
    account.given(web())
    said = plan(new, "--allow", "delete")
    [refused] = [each for each in said.resources.values() if each["Action"] == "refused"]
    assert said.code == 2
    assert why in refused["Reason"]
    assert "ROLLBACK" in account.deploy(new).status


def test_a_service_that_was_deleted_by_hand_is_created_again(cloud, account, aws, plan):
    account.given(web())
    outside(aws, "DeleteService", WEB, force=True)
    cloud.sleep(60)
    assert plan(web(DesiredCount=2)).it["Action"] == "create"
    account.given(web(DesiredCount=2))
    assert len(sent(aws, "CreateService")) == 2


@pytest.mark.parametrize(("revision", "action"), [("web:1", "adopt"), ("web:2", "refused")])
def test_adoption_needs_a_matching_service(account, aws, plan, revision, action):
    foreign(aws)
    new = web(AdoptExisting=True, TaskDefinition=revision)
    assert plan(new).it["Action"] == action
    assert account.deploy(new).answer.succeeded is (action == "adopt")


def test_a_service_that_another_stack_manages_is_not_adopted(account, plan):
    account.given(template(Web=NATIVE), "old")
    assert "Stack old still manages web" in plan(web(AdoptExisting=True)).it["Reason"]


@pytest.mark.parametrize(
    ("given", "action", "code"),
    [({}, "delete", 8), ({"retain": True}, "retain", 0), ({"AdoptExisting": True}, "release", 0)],
)
def test_removal(account, aws, plan, given, action, code):
    if "AdoptExisting" in given:
        foreign(aws)
    account.given(web(**given))
    said = plan(template())
    account.given(template())
    assert (said.it["Action"], said.code) == (action, code)
    assert aws.ecs.active() == ([] if action == "delete" else [WEB])


def test_a_condition_that_turns_false_deletes(account, plan):
    document = template(
        Parameters={"On": {"Type": "String", "Default": "yes"}},
        Conditions={"On": {"Fn::Equals": [ref("On"), "yes"]}},
        It=resource(service(), Condition="On"),
    )
    account.given(document)
    assert plan(document, "--parameter-overrides", "On=no").it["Action"] == "delete"


@pytest.mark.parametrize(
    ("policy", "action", "code"), [("Delete", "delete", 8), ("Retain", "retain", 0)]
)
def test_a_native_service_that_leaves_the_stack(account, plan, policy, action, code):
    account.given(template(Web=NATIVE | {"DeletionPolicy": policy}))
    said = plan(template())
    assert (said.resources["Web"]["Action"], said.code) == (action, code)


def test_the_two_deploys_of_a_move(account, plan):
    kept = NATIVE | {"DeletionPolicy": "Retain"}
    first = template(Web=kept, It=service(ServiceName="web", AdoptFrom=ref("Web")))
    account.given(template(Web=NATIVE))
    too_soon = plan(web())
    assert too_soon.resources["Web"]["Action"] == "delete"
    assert too_soon.it["Action"] == "refused"
    assert (plan(first).code, plan(first).it["Action"]) == (0, "adopt")
    account.given(first)
    said = plan(web())
    assert said.code == 0
    assert said.resources["Web"]["Action"] == "retain"
    assert "becomes this resource's own" in said.it["Reason"]


def test_with_rollback_off_a_failed_create_is_planned_again(account, plan):
    broken = web(TaskDefinition="broken:1", ServiceTimeout=60)
    assert account.deploy(broken, rollback=False).status == "CREATE_FAILED"
    said = plan(web())
    assert (said.code, said.it["Action"]) == (0, "create")


def test_with_rollback_off_a_deletion_that_is_still_due_is_shown(account, plan):
    account.given(web())
    account.deploy(template(), then_fail=True, rollback=False)
    said = plan(template())
    assert (said.code, said.it["Action"]) == (8, "delete")
    assert "UPDATE_FAILED" in said.not_checked[0]


def test_a_stack_that_cannot_be_updated_fails(account, plan):
    account.given(web()).enter("UPDATE_ROLLBACK_FAILED")
    assert plan(web()).failures == [
        "Stack app is UPDATE_ROLLBACK_FAILED, and cannot be updated. Continue its rollback first."
    ]


def test_question_marks_in_the_deployed_template_are_no_change(account, plan):
    document = template(
        Task=task({"Environment": [{"Name": "GREETING", "Value": "Grüß Gott"}]}),
        It=service(TaskDefinition=ref("Task")),
    )
    account.given(document)
    assert plan(document).it["Action"] == "no change"
