"""The template's public names and defaults. tests/iam has the bounds on each role."""

import ast
from importlib import import_module

import pytest

from cfn_settle import __version__
from cfn_settle.core.rules import Denial
from cfn_settle_tools.catalog import TYPES, short_name
from tests import policy
from tests.support import ROOT

NAMES = [short_name(type_name) for type_name in TYPES]


def resources():
    return policy.template()["Resources"]


@pytest.mark.parametrize("name", NAMES)
def test_each_type_has_a_function_a_switch_a_kept_log_and_an_export(name):
    template, function = policy.template(), resources()[f"{name}Function"]
    module, _, handler = function["Properties"]["Handler"].rpartition(".")
    assert getattr(import_module(module), name).type_name == f"Custom::{name}"
    assert callable(getattr(import_module(module), handler))
    assert template["Outputs"][name]["Export"] == {
        "Name": {"Fn::Sub": f"${{AWS::StackName}}-{name}"}
    }
    own = [each for logical_id, each in resources().items() if logical_id.startswith(name)]
    assert {each["Condition"] for each in own} == {f"{name}On"}
    assert template["Conditions"][f"{name}On"] == {"Fn::Equals": [{"Ref": f"Enable{name}"}, "true"]}
    assert resources()[f"{name}LogGroup"]["DeletionPolicy"] == "Retain"
    failure = function["Properties"]["EventInvokeConfig"]["DestinationConfig"]["OnFailure"]
    assert failure["Destination"] == {"Fn::GetAtt": ["LastResortFunction", "Arn"]}


def test_the_version_output_is_the_packages():
    assert policy.template()["Outputs"]["Version"]["Value"] == __version__


@pytest.mark.parametrize(
    "name",
    [
        "EcsRoleArns",
        "EcsTaskDefinitionArns",
        "InstanceRoleArns",
        "RamSenderAccountIds",
        "RamShareArns",
    ],
)
def test_nothing_can_be_passed_accepted_or_shared_by_default(name):
    assert policy.template()["Parameters"][name]["Default"] == ""


def test_every_parameter_that_a_denial_names_exists():
    denials = [rule for kind in TYPES.values() for rule in kind.rules if isinstance(rule, Denial)]
    named = {name for denial in denials for name in denial.parameter.split(" or ")}
    assert named - policy.template()["Parameters"].keys() == set()


def test_no_role_has_a_fixed_name_and_each_takes_the_boundary():
    roles = [
        each["Properties"] for each in resources().values() if each["Type"] == "AWS::IAM::Role"
    ]
    assert len(roles) == len(policy.functions())
    assert all("RoleName" not in role and "PermissionsBoundary" in role for role in roles)
    assert "arn:aws" not in (ROOT / "template.yaml").read_text()


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_the_core_knows_no_resource_no_resource_knows_another_and_one_module_knows_time():
    for path in (ROOT / "handlers/cfn_settle").glob("*/**/*.py"):
        modules, package = set(imports(path)), path.relative_to(ROOT).parts[2]
        packages = {name.split(".")[1] for name in modules if name.startswith("cfn_settle.")}
        shared = {"ecs_common"} if package.startswith("ecs_") else set()
        assert packages <= {"core", package, *shared}, path
        assert not any(name.startswith("cfn_settle_tools") for name in modules), path
        assert ("time" in modules) == (path.name == "clock.py"), path


def test_container_logs_are_neither_readable_nor_quoted_by_default():
    variables = resources()["EcsServiceFunction"]["Properties"]["Environment"]["Variables"]
    assert "logs:GetLogEvents" not in policy.granted("EcsServiceFunction", {})
    assert policy.resolved(variables, {})["CFN_SETTLE_QUOTE_LOGS"] == "false"
    assert policy.resolved(variables, policy.BOUNDS)["CFN_SETTLE_QUOTE_LOGS"] == "true"
