"""`deploy` plans a template and then deploys it. What the handler does is the oracle."""

import pytest

from tests.live.deployer import (
    WEB,
    foreign,
    native,
    outside,
    ref,
    resource,
    task,
    template,
    untag,
    web,
)
from tests.support import service

NATIVE = native("ECS::Service", Cluster="main", ServiceName="web", TaskDefinition="web:1")
LINKED = "arn:aws:iam::111122223333:role/aws-service-role/ecs.amazonaws.com/AWSServiceRoleForECS"
SPOT = {"CapacityProviderStrategy": [{"CapacityProvider": "FARGATE_SPOT", "Weight": 1}]}
FARGATE = {"LaunchType": "FARGATE"}


def test_a_stack_that_does_not_exist_is_all_new(deploy):
    said = deploy(web())
    assert said.code == 0
    assert said.json["StackExists"] is False
    assert said.not_checked == []


@pytest.mark.parametrize("extras", [{}, {"MaxFailedTasks": 9}])
def test_with_no_setting_changed_drift_stays(account, aws, deploy, extras):
    account.given(web())
    outside(aws, "UpdateService", WEB, taskDefinition="web:3")
    account.cloud.sleep(60)
    said = deploy(web(**extras))
    assert (said.code, said.it["Action"], said.it["Reason"]) == (0, "no change", "")
    assert [each["Property"] for each in said.it["Changes"]] == [*extras]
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
    account, deploy, change, edit, restarts
):
    account.given(web())
    said = deploy(web(**change))
    assert (said.code, said.it["Action"]) == (0, "in place")
    assert [tuple(each.values()) for each in said.it["Changes"]] == [edit]
    assert said.it["RestartsTasks"] is restarts


@pytest.mark.parametrize(
    ("ignored", "lost", "runs"),
    [
        ([], [{"Property": "TaskDefinition", "Live": "web:3"}], "web:1"),
        (["TaskDefinition"], [], "web:3"),
    ],
)
def test_it_tells_that_a_pipelines_image_will_be_overwritten(
    cloud, account, aws, deploy, ignored, lost, runs
):
    account.given(web(IgnoreDrift=ignored))
    outside(aws, "UpdateService", WEB, taskDefinition="web:3")
    cloud.sleep(60)
    said = deploy(web(IgnoreDrift=ignored, DesiredCount=2))
    assert said.it["OverwrittenDrift"] == lost
    assert aws.ecs.find(WEB).state["taskDefinition"].endswith(runs)


def test_a_new_revision_shows_its_image_and_the_drift_that_it_overwrites(account, aws, deploy):
    def shop(image):
        return template(
            Task=task({"Image": image}), It=service(ServiceName="web", TaskDefinition=ref("Task"))
        )

    account.given(shop("shop:1"))
    assert deploy(shop("shop:1")).it["Action"] == "no change"
    outside(aws, "UpdateService", WEB, taskDefinition="web:3")
    said = deploy(shop("shop:2"))
    assert said.it["RestartsTasks"] is True
    assert said.it["Changes"] == [
        {"Property": "TaskDefinition", "Old": "shop:1", "New": "(from Task, which is replaced)"},
        {"Property": "Task.app.Image", "Old": "shop:1", "New": "shop:2"},
    ]
    assert said.it["OverwrittenDrift"] == [{"Property": "TaskDefinition", "Live": "web:3"}]


def test_a_replacement_stops_the_deploy_unless_it_is_allowed(account, plan, deploy):
    account.given(web())
    assert plan(web(Cluster="other"), "--allow", "delete").code == 4
    assert plan(web(Cluster="other"), "--allow", "replace").code == 0
    said = deploy(web(Cluster="other"))
    assert (said.code, said.it["Action"]) == (4, "replace")
    assert "Service web is deleted (tasks running: 1)" in said.it["Reason"]


def test_writing_out_the_generated_name_is_no_change(account, deploy):
    name = account.given(template(It=service())).resources["It"].physical_id.rpartition("/")[2]
    assert deploy(template(It=service(ServiceName=name))).it["Action"] == "no change"
    assert deploy(web()).it["Action"] == "replace"


@pytest.mark.parametrize(
    ("default", "steps", "actions"),
    [
        ("hosts", [FARGATE, SPOT, FARGATE, {}], ["in place"] * 3),
        ("hosts", [SPOT, FARGATE], ["replace"]),
        ("", [FARGATE, {}], ["refused"]),
        ("", [{"LaunchType": "EC2"}, {}, FARGATE], ["no change", "replace"]),
    ],
)
def test_launch_types_and_capacity_providers(account, aws, deploy, default, steps, actions):
    aws.ecs.add_capacity_provider("hosts")
    aws.ecs.add_cluster("main", default_provider=default)
    first, *rest = (template(It=service(**each)) for each in steps)
    account.given(first)
    assert [deploy(each).it["Action"] for each in rest] == actions


def test_the_service_linked_role_lets_a_target_group_change_in_place(account, aws, deploy):
    account.given(web(Role=LINKED, behind=aws.elb.add_target_group("blue")))
    account.install(EcsRoleArns="")
    said = deploy(web(Role=LINKED, behind=aws.elb.add_target_group("green")))
    assert (said.code, said.it["Action"]) == (0, "in place")


def test_a_replacement_that_needs_its_own_service_connect_name_is_refused(account, aws, deploy):
    aws.ecs.namespaces.add("shop", True)
    connect = {"Enabled": True, "Namespace": "shop", "Services": [{"PortName": "http"}]}
    account.given(web(ServiceConnectConfiguration=connect))
    said = deploy(web(ServiceConnectConfiguration=connect, Cluster="other"))
    assert "The replacement needs the Service Connect name http" in said.it["Reason"]


def test_what_may_be_a_replacement_is_unknown_and_stops_the_deploy(account, plan):
    account.given(web())
    said = plan(web(Cluster="x-{{resolve:ssm:cluster}}"))
    assert (said.code, said.it["Action"]) == (4, "unknown until deploy")


@pytest.mark.parametrize(
    ("new", "why"),
    [
        (web(SchedulingStrategy="DAEMON"), "Change ServiceName as well"),
        (web(DesiredCount="many"), "DesiredCount must be a whole number"),
        (web(Cluster="{{resolve:secretsmanager:cluster}}"), "resolve"),
        (template(Renamed=service(ServiceName="web")), "under another logical id"),
        (template(Other=service(Colour="red")), "Colour is not a known property"),
    ],
)
def test_what_is_refused_fails_the_deploy(account, deploy, new, why):
    account.given(web())
    [refused] = [each for each in deploy(new).resources.values() if each["Action"] == "refused"]
    assert why in refused["Reason"]


def test_a_service_that_was_deleted_by_hand_is_created_again(cloud, account, aws, deploy):
    account.given(web())
    outside(aws, "DeleteService", WEB, force=True)
    cloud.sleep(60)
    assert deploy(web(DesiredCount=2)).it["Action"] == "create"


def test_a_service_that_lost_our_tags(account, aws, deploy):
    account.given(web())
    untag(aws, WEB)
    assert deploy(web(DesiredCount=2)).it["Action"] == "refused"
    said = deploy(template())
    assert said.it["Action"] == "delete"
    assert "had lost our tags" in said.it["Reason"]


def test_a_later_service_of_the_same_name_is_left_alone(cloud, account, aws, deploy):
    account.given(web())
    outside(aws, "DeleteService", WEB, force=True)
    cloud.sleep(2 * 24 * 3600)
    foreign(aws)
    assert deploy(template()).it["Action"] == "release"


@pytest.mark.parametrize(("revision", "action"), [("web:1", "adopt"), ("web:2", "refused")])
def test_adoption_needs_a_matching_service(aws, deploy, revision, action):
    foreign(aws)
    assert deploy(web(AdoptExisting=True, TaskDefinition=revision)).it["Action"] == action


def test_a_service_that_another_stack_manages_is_not_adopted(account, deploy):
    account.given(template(Web=NATIVE), "old")
    assert "Stack old still manages web" in deploy(web(AdoptExisting=True)).it["Reason"]


@pytest.mark.parametrize(
    ("given", "action", "code"),
    [({}, "delete", 8), ({"retain": True}, "retain", 0), ({"AdoptExisting": True}, "release", 0)],
)
def test_removal(account, aws, deploy, given, action, code):
    if "AdoptExisting" in given:
        foreign(aws)
    account.given(web(**given))
    said = deploy(template())
    assert (said.it["Action"], said.code) == (action, code)


def test_a_condition_that_turns_false_deletes(account, deploy):
    document = template(
        Parameters={"On": {"Type": "String", "Default": "yes"}},
        Conditions={"On": {"Fn::Equals": [ref("On"), "yes"]}},
        It=resource(service(), Condition="On"),
    )
    account.given(document)
    assert deploy(document, On="no").it["Action"] == "delete"


@pytest.mark.parametrize(("policy", "code"), [("Delete", 8), ("Retain", 0)])
def test_a_native_service_that_leaves_the_stack(account, deploy, policy, code):
    account.given(template(Web=NATIVE | {"DeletionPolicy": policy}))
    assert deploy(template()).code == code


def test_with_rollback_off_a_failed_create_is_planned_again(account, deploy):
    broken = web(TaskDefinition="broken:1", ServiceTimeout=60)
    assert account.deploy(broken, rollback=False).status == "CREATE_FAILED"
    said = deploy(web())
    assert (said.code, said.it["Action"]) == (0, "create")


@pytest.mark.parametrize("no_echo", [False, True])
def test_with_rollback_off_a_retry_applies_what_the_failed_update_did_not(
    cloud, account, aws, deploy, no_echo
):
    parameters = {"Parameters": {"Key": {"Type": "String", "Default": "", "NoEcho": no_echo}}}
    account.given(web() | parameters)
    release = web(TaskDefinition="web:9", RetryTimeout=0) | parameters
    assert account.deploy(release, rollback=False).status == "UPDATE_FAILED"
    aws.ecs.add_task_definition("web:9")
    said = deploy(release)
    assert (said.it["Action"], said.it["RestartsTasks"]) == ("in place", True)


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
    said = plan(document)
    assert said.it["Action"] == "no change"
    assert said.not_checked[0].startswith("Whether text beyond ASCII changed.")
