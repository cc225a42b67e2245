import json
from pathlib import Path

import pytest

from cfn_settle_tools.demo import preflight
from cfn_settle_tools.demo.adaptation import Adaptation
from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.template import loading

EXTERNAL = Path(__file__).with_name("external-values.yaml")


def adapt(template, **given):
    return Adaptation(template, given, LocalAws().account, "444455556666", "app")


def with_parameter(declaration, kind="EcsService", **properties):
    resource = {"Type": f"Custom::{kind}", "Properties": properties}
    return {"Parameters": {"It": declaration}, "Resources": {"Resource": resource}}


@pytest.fixture
def external():
    return adapt(loading.load(str(EXTERNAL)), Name="checkout")


def test_nothing_that_could_run_the_users_code_is_kept(external):
    assert external.left_out.keys() == {"Hook", "Migration", "Worker", "Topic${Id}"}
    assert external.template["Transform"] == "AWS::LanguageExtensions"
    assert external.template["Resources"]["Web"]["DependsOn"] == []


def test_each_token_is_the_local_packs_wherever_it_came_from(external):
    resources = external.template["Resources"]
    joiner = resources["Fn::ForEach::Shares"][2]["Join${Id}"]
    tokens = [each["Properties"]["ServiceToken"] for each in (resources["Web"], joiner)]
    assert tokens == [
        {"Fn::ImportValue": "cfn-settle-EcsService"},
        {"Fn::ImportValue": "cfn-settle-RamShareAccepter"},
    ]


def test_what_comes_from_elsewhere_has_the_form_that_its_property_needs(external):
    resources = external.template["Resources"]
    web = resources["Web"]["Properties"]
    assert resources["WorkerProfile"]["Properties"]["InstanceId"].startswith("i-")
    assert ":targetgroup/" in web["LoadBalancers"][0]["TargetGroupArn"]
    assert web["TaskDefinition"] == "ssm-apps-web-task"
    assert web["NetworkConfiguration"]["AwsvpcConfiguration"]["Subnets"] == {
        "Fn::Split": [",", "subnet-00000001,subnet-00000002,subnet-00000003"]
    }
    assert web["Tags"][0]["Value"] == {"Fn::Sub": "runs as hookrole-arn for ${Name}"}


def test_a_reference_to_nothing_is_left_for_cloudformation_to_refuse():
    template = with_parameter({"Type": "String"}, Cluster={"Ref": "Clustre"})
    assert adapt(template).template["Resources"] == template["Resources"]


def test_a_given_parameter_gets_no_placeholder(external):
    assert external.parameters["Name"] == "checkout"
    assert "Name" not in external.placeholders.values


@pytest.mark.parametrize(
    ("declaration", "value"),
    [
        ({"Type": "String", "Default": True}, "true"),
        ({"Type": "String", "Default": ""}, ""),
        ({"Type": "String", "AllowedValues": ["gold", "silver"]}, "gold"),
        ({"Type": "Number", "MinValue": 5}, "5"),
        ({"Type": "AWS::EC2::VPC::Id"}, "vpc-00000001"),
        ({"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/a/path"}, "it"),
    ],
)
def test_a_parameter_without_a_value_gets_one_that_it_allows(declaration, value):
    assert adapt(with_parameter(declaration)).parameters == {"It": value}


@pytest.mark.parametrize(
    ("kind", "owner"),
    [("RamShareAccepter", "444455556666"), ("RamResourceAssociation", "111122223333")],
)
def test_a_placeholder_share_is_on_the_right_side(kind, owner):
    template = with_parameter({"Type": "String"}, kind, ResourceShareArn={"Ref": "It"})
    assert adapt(template).parameters["It"].split(":")[4] == owner


def test_arns_are_read_through_substitutions(external):
    assert "arn:aws:iam::111122223333:instance-profile/fleet/Worker" in external.arns()


def test_a_template_saved_on_windows_is_the_same_template(tmp_path):
    saved = tmp_path / "saved.yaml"
    saved.write_text(EXTERNAL.read_text(), encoding="utf-8-sig", newline="\r\n")
    templates = [adapt(loading.load(str(path))).template for path in (saved, EXTERNAL)]
    assert json.dumps(templates[0]) == json.dumps(templates[1])


def test_a_parent_from_elsewhere_is_added_to_the_stack(external):
    resources = external.template["Resources"]
    namespace = resources["Discovery"]["Properties"]["DnsConfig"]["NamespaceId"]["Ref"]
    balancer = resources["Listener"]["Properties"]["LoadBalancerArn"]["Ref"]
    assert resources[namespace]["Type"].endswith("Namespace")
    assert resources[balancer]["Type"].endswith("LoadBalancer")


@pytest.mark.parametrize(
    ("pattern", "given", "kept"),
    [(".+@.+", {}, False), (".+@.+", {"It": "a@b"}, True), (r"\p{L}+", {"It": "é"}, False)],
)
def test_a_pattern_binds_only_a_real_value(pattern, given, kept):
    adapted = adapt(with_parameter({"Type": "String", "AllowedPattern": pattern}), **given)
    assert ("AllowedPattern" in adapted.template["Parameters"]["It"]) == kept


@pytest.mark.parametrize(
    ("operands", "given", "holds"),
    [
        ([{"Ref": "It"}, True], {"It": "true"}, "true"),
        ([{"Ref": "It"}, "true"], {}, "false"),
        ([{"Ref": "It"}, False], {}, "true"),
        ([{"Ref": "AWS::Region"}, "us-east-1"], {}, "true"),
        ([{"Fn::FindInMap": ["Map", {"Ref": "It"}, "On"]}, "true"], {}, "true"),
    ],
)
def test_conditions_are_decided_as_cloudformation_would(operands, given, holds):
    template = with_parameter({"Type": "String", "Default": False, "AllowedValues": [True, False]})
    template["Mappings"] = {"Map": {"false": {"On": True}}}
    template["Conditions"] = {"Holds": {"Fn::Equals": operands}}
    adapted = adapt(template, **given).template
    assert adapted["Conditions"] == {"Holds": {"Fn::Equals": ["true", holds]}}
    assert adapted["Parameters"]["It"]["AllowedValues"] == ["true", "false"]


@pytest.mark.parametrize(("given", "kept"), [({"It": "prod"}, True), ({}, False)])
def test_a_rule_is_not_held_against_a_placeholder(given, kept):
    rule = {"Assertions": [{"Assert": {"Fn::Equals": [{"Ref": "It"}, "prod"]}}]}
    template = with_parameter({"Type": "String"}) | {"Rules": {"OnlyProd": rule}}
    assert ("Rules" in adapt(template, **given).template) == kept


@pytest.mark.parametrize(("listens", "failures"), [("yes", 0), ("no", 1)])
def test_a_target_group_that_nothing_attaches_is_a_failure(listens, failures):
    forward = [{"TargetGroupArn": {"Ref": "Group"}}]
    template = with_parameter({"Type": "String"}, LoadBalancers=forward)
    template["Conditions"] = {"Listens": {"Fn::Equals": [{"Ref": "It"}, "yes"]}}
    template["Resources"] |= {
        "Group": {"Type": "AWS::ElasticLoadBalancingV2::TargetGroup"},
        "Rule": {
            "Type": "AWS::ElasticLoadBalancingV2::ListenerRule",
            "Condition": "Listens",
            "Properties": {"Actions": forward},
        },
    }
    stack = adapt(template, It=listens).original
    assert len(list(preflight.unattached_target_groups(stack))) == failures
