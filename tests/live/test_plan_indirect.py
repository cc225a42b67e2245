"""Templates that do not spell everything out: imports, attributes, SSM, macros and secrets."""

import json

import pytest

from tests.live.deployer import WEB, native, outside, ref, resource, task, template, web
from tests.support import service

INCLUDE = {"Fn::Transform": {"Name": "AWS::Include", "Parameters": {"Location": "s3://b/k"}}}


def deployed_as(account, resolved, written):
    """The deployer takes plain values, so the template on record is swapped afterwards."""
    stack = account.given(resolved)
    account.records.submitted[stack.id].body = json.dumps(written)
    return stack


def test_drift_beside_an_open_value_is_still_overwritten(account, aws, plan):
    def version(group, **properties):
        network = {"AwsvpcConfiguration": {"Subnets": ["subnet-a"], "SecurityGroups": [group]}}
        return web(NetworkConfiguration=network, **properties)

    deployed_as(account, version("sg-1"), version(ref("Queue.Group")))
    hotfix = {"awsvpcConfiguration": {"subnets": ["subnet-b"], "securityGroups": ["sg-1"]}}
    outside(aws, "UpdateService", WEB, networkConfiguration=hotfix)
    [lost] = plan(version(ref("Queue.Group"), DesiredCount=2)).it["OverwrittenDrift"]
    assert "subnet-b" in lost["Live"]


@pytest.mark.parametrize(
    ("cluster", "why"),
    [
        ({"Fn::ImportValue": "typo"}, "There is no export typo in 111122223333, us-east-1."),
        ("arn:aws:ecs:eu-west-1:111122223333:cluster/main", "Cluster must be in 111122223333"),
    ],
)
def test_a_cluster_that_cannot_be_had(plan, cluster, why):
    [failure] = plan(web(Cluster=cluster)).failures
    assert failure.startswith(why)


def test_a_value_that_the_parameter_does_not_allow(plan):
    document = web() | {"Parameters": {"Stage": {"Type": "String", "AllowedValues": ["prod"]}}}
    assert plan(document, "--parameter-overrides", "Stage=prod").code == 0
    said = plan(document, "--parameter-overrides", "Stage=prd")
    assert said.failures == ["Parameter Stage must be one of prod."]


def test_a_token_and_a_cluster_from_ssm(cloud, account, aws, plan):
    token = cloud.functions.arn("EcsServiceFunction")
    aws.ssm.parameters |= {"/app/token": token, "/cluster": "main"}
    written = web(
        ServiceToken={"Fn::Sub": "{{resolve:ssm:/${AWS::StackName}/token}}"},
        Cluster="{{resolve:ssm:/cluster}}",
    )
    deployed_as(account, web(), written)
    assert plan(written).it["Action"] == "no change"
    aws.ssm.parameters["/cluster"] = "other"
    assert plan(written).it["Action"] == "replace"
    aws.ssm.parameters["/app/token"] = f"{token}-new"
    assert "refuses a changed ServiceToken" in plan(written).it["Reason"]


def test_a_service_that_a_macro_made_is_deleted_with_the_macro(account, plan):
    deployed_as(account, web(), template(**INCLUDE))
    kept = plan(template(**INCLUDE))
    assert kept.code == 0
    assert kept.not_checked == ["What Fn::Transform makes or changes. Macros are not run."]
    assert plan(template()).it["Action"] == "delete"


def test_the_token_says_what_is_ours_whatever_the_type(cloud, account, plan):
    def version(**properties):
        token = cloud.functions.arn("EcsServiceFunction")
        declared = service(ServiceName="web", ServiceToken=token, **properties)
        return template(It=resource(declared, Type="Custom::Service"))

    deployed_as(account, web(), version()).record.resources["It"]["ResourceType"] = (
        "Custom::Service"
    )
    account.stacks["app"].pad(1)
    assert plan(version(DesiredCount=2)).it["Action"] == "in place"
    assert plan(template()).it["Action"] == "delete"


@pytest.mark.parametrize("nested", [False, True])
def test_a_no_echo_value_that_is_given_decides_a_condition(account, plan, nested):
    account.files["child.json"] = web()
    child = native("CloudFormation::Stack", TemplateURL="child.json")
    document = template(
        Parameters={"Key": {"Type": "String", "NoEcho": True}},
        Conditions={"On": {"Fn::Not": [{"Fn::Equals": [ref("Key"), ""]}]}},
        It=(child if nested else resource(service())) | {"Condition": "On"},
    )
    account.given(document, Key="k")
    assert plan(document).code == 0
    assert plan(document, "--parameter-overrides", "Key=k").code == 0
    assert plan(document, "--parameter-overrides", 'Key=""').code == 8


def test_services_that_a_loop_made_are_compared_with_the_loop(account, plan):
    def looped(*names):
        body = {"Web${Name}": resource(service(ServiceName=ref("Name")))}
        loop = {"Fn::ForEach::Services": ["Name", list(names), body]}
        return template(**loop) | {"Transform": "AWS::LanguageExtensions"}

    unrolled = template(WebA=service(ServiceName="A"), WebB=service(ServiceName="B"))
    deployed_as(account, unrolled, looped("A", "B"))
    actions = {name: each["Action"] for name, each in plan(looped("A", "C")).resources.items()}
    assert actions == {"WebA": "no change", "WebB": "delete", "WebC": "create"}


def loop_of(body, **others):
    loop = {"Fn::ForEach::Each": ["Name", ["A"], body]}
    return template(**loop, **others) | {"Transform": "AWS::LanguageExtensions"}


def test_a_cluster_from_ssm_is_resolved_in_a_loop(account, aws, plan):
    aws.ssm.parameters["/cluster"] = "main"
    written = loop_of({"Web${Name}": resource(service(Cluster="{{resolve:ssm:/cluster}}"))})
    deployed_as(account, template(WebA=service()), written)
    assert plan(written).resources["WebA"]["Action"] == "no change"


def test_a_no_echo_value_decides_a_condition_in_a_loop(account, plan):
    head = {
        "Parameters": {"Key": {"Type": "String", "NoEcho": True, "Default": "k"}},
        "Conditions": {"On": {"Fn::Equals": [ref("Key"), "k"]}},
    }
    written = loop_of({"Web${Name}": resource(service(), Condition="On")}, **head)
    deployed_as(account, template(WebA=service(), **head), written)
    said = plan(written, "--parameter-overrides", "Key=k")
    assert said.resources["WebA"]["Action"] == "no change"


def test_a_role_that_a_loop_made_has_its_path(account, plan):
    roles = {"Role${Name}": native("IAM::Role", Path="/app/")}
    definition = task(TaskRoleArn=ref("RoleA.Arn"))
    deployed_as(account, template(RoleA=native("IAM::Role")), loop_of(roles))
    account.install(EcsRoleArns="arn:aws:iam::111122223333:role/app/*")
    said = plan(loop_of(roles, Task=definition, It=service(TaskDefinition=ref("Task"))))
    assert said.failures == []


def test_a_cluster_from_ssm_needs_no_events(account, aws, plan):
    aws.ssm.parameters["/cluster"] = "main"
    written = web(Cluster="{{resolve:ssm:/cluster}}")
    deployed_as(account, web(), written)
    aws.deny("cloudformation:DescribeStackEvents")
    assert plan(written).it["Action"] == "no change"


def test_properties_that_a_macro_includes_may_hold_the_token(plan):
    said = plan(template(It={"Type": "Custom::EcsService", "Properties": INCLUDE}))
    assert said.failures == []
    assert "not written out" in said.not_checked[0]


def test_another_providers_type_of_the_same_name_is_not_judged(account, plan):
    token = "arn:aws:lambda:us-east-1:111122223333:function:theirs"
    theirs = template(It={"Type": "Custom::EcsService", "Properties": {"ServiceToken": token}})
    stack = deployed_as(account, template(), theirs)
    stack.note("It", "Custom::EcsService", "CREATE_COMPLETE", "their-id")
    assert plan(theirs).code == 0
    removed = plan(template())
    assert removed.resources == {}
    assert removed.json["NotJudged"] == [{"LogicalId": "It", "Change": "removed"}]
    assert "refuses a changed ServiceToken" in plan(web()).it["Reason"]


def test_removing_a_resource_that_never_had_a_target(account, plan):
    stack = deployed_as(account, template(), web())
    stack.note("It", "Custom::EcsService", "DELETE_FAILED", "failed-create")
    said = plan(template())
    assert said.code == 0
    assert said.resources == {}


def test_a_change_of_type_is_refused(account, plan):
    account.given(template(It=native("SNS::Topic")))
    assert "refuses a changed Type" in plan(web()).it["Reason"]
