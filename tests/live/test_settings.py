import argparse
import json
from pathlib import Path

import pytest

from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.plan import command
from cfn_settle_tools.plan.settings import settings_for
from cfn_settle_tools.template.files import Unreadable
from tests.live.deployer import ref, template, web
from tests.support import service

SAMCONFIG = """
version = 0.1
[default.global.parameters]
stack_name = "app"
region = "eu-west-1"
[default.deploy.parameters]
region = "us-east-1"
parameter_overrides = "A=\\"one two\\" B=2"
[prod.deploy.parameters]
stack_name = "app-prod"
profile = "prod"
parameter_overrides = ["A=1", {B = ["x", "y"]}, {C = 1.10}]
"""


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def settings(*arguments, template="template.yaml"):
        parser = argparse.ArgumentParser()
        command.configure(parser)
        return settings_for(parser.parse_args([template, *arguments]))

    return settings


@pytest.mark.parametrize(
    ("given", "values"),
    [
        (["A=1", "B=x=y", "A=2"], {"A": "2", "B": "x=y"}),
        (["A=1 B=a,b"], {"A": "1", "B": "a,b"}),
        (['A="one two" B=\'3\' C="" D='], {"A": "one two", "B": "3", "C": "", "D": ""}),
        ([r'A=one\ two B="say \"hi\""'], {"A": "one two", "B": 'say "hi"'}),
        (
            ["ParameterKey=A,ParameterValue=1 ParameterKey=B,ParameterValue=a,b"],
            {"A": "1", "B": "a,b"},
        ),
        ([r"ParameterKey=A,ParameterValue=a\,b"], {"A": "a,b"}),
        (["ParameterKey=A,UsePreviousValue=true"], {}),
        (['[{"ParameterKey": "A", "ParameterValue": "one two"}]'], {"A": "one two"}),
    ],
)
def test_spellings_of_overrides(settings, given, values):
    assert settings("--stack-name", "app", "--parameter-overrides", *given).overrides == values


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cli.json", '[{"ParameterKey": "A", "ParameterValue": "1.10"}]'),
        ("pairs.json", '["A=1.10"]'),
        ("pipeline.json", '{"Parameters": {"A": "1.10"}}'),
        ("sam.yaml", "A: 1.10"),
        ("sam.toml", 'A = "1.10"'),
        ("list.yaml", "- A=0\n- file://shared.yaml"),
        ("include.yaml", "A: 0\n$include: file://shared.yaml"),
    ],
)
def test_files_of_overrides(settings, name, text):
    Path("env").mkdir()
    Path("env", "shared.yaml").write_text("A: '1.10'")
    Path("env", name).write_text(text, "utf-8-sig")
    chosen = settings("--stack-name", "app", "--parameter-overrides", f"file://env/{name}")
    assert chosen.overrides == {"A": "1.10"}


def test_samconfig_gives_what_the_options_do_not(settings):
    Path("samconfig.toml").write_text(SAMCONFIG)
    default, prod = settings(), settings("--config-env", "prod")
    assert (default.stack_name, default.region, default.profile) == ("app", "us-east-1", None)
    assert default.overrides == {"A": "one two", "B": "2"}
    assert (prod.stack_name, prod.region, prod.profile) == ("app-prod", None, "prod")
    assert prod.overrides == {"A": "1", "B": "x,y", "C": "1.10"}
    given = settings("--stack-name", "mine", "--parameter-overrides", "B=3")
    assert (given.stack_name, given.overrides) == ("mine", {"B": "3"})


def test_samconfig_is_looked_for_beside_the_template_and_not_in_the_build(settings):
    Path("app").mkdir()
    Path("samconfig.toml").write_text(SAMCONFIG)
    Path("app/samconfig.yaml").write_text("default: {deploy: {parameters: {stack_name: beside}}}")
    assert settings(template="app/template.yaml").stack_name == "beside"
    assert settings("--stack-name", "s", template="other/template.yaml").overrides == {}
    assert settings(template=".aws-sam/build/template.yaml").stack_name == "app"
    assert settings("--config-file", "app/samconfig.yaml").stack_name == "beside"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["--config-env", "prd"], "has no environment prd. Did you mean prod?"),
        (["--config-file", "other.toml"], "other.toml does not exist"),
        (["--config-file", "broken.toml"], "broken.toml: .*line 1"),
        (["--config-file", "empty.toml"], "Give --stack-name"),
        (["--parameter-overrides", "A=one two"], "cannot be read after A"),
        (["--parameter-overrides", "[1"], "not valid JSON"),
        (
            ["--parameter-overrides", "file://nowhere.json"],
            "nowhere.json:1: The file cannot be",
        ),
        (["--parameter-overrides", "file://loop.yaml"], "includes itself"),
    ],
)
def test_bad_settings(settings, arguments, error):
    files = {"samconfig.toml": SAMCONFIG, "broken.toml": "[a\n", "empty.toml": ""}
    for name, text in (files | {"loop.yaml": "- file://loop.yaml"}).items():
        Path(name).write_text(text)
    with pytest.raises((CannotRun, Unreadable), match=error):
        settings(*arguments)


def revision(**declared):
    parameters = {"Revision": {"Type": "String"} | declared}
    return template(Parameters=parameters, It=service(TaskDefinition=ref("Revision")))


def test_a_parameter_that_is_not_given_keeps_its_value(account, plan):
    account.given(revision(Default="web:1"), Revision="web:2")
    assert plan(revision(Default="web:3")).it["Action"] == "no change"
    said = plan(revision(), "--parameter-overrides", "Revision=web:3", "Revison=web:1")
    assert said.it["Changes"] == [{"Property": "TaskDefinition", "Old": "web:2", "New": "web:3"}]
    assert said.json["Notes"] == [
        "The template has no parameter Revison, so it is ignored. Did you mean Revision?"
    ]


def test_a_new_parameter_needs_a_value(plan):
    assert plan(revision()).failures == [
        "Parameter Revision has no default, and is given no value."
    ]
    assert plan(revision(Default="web:1")).code == 0


def test_a_no_echo_value_is_never_printed(account, plan):
    account.given(revision(NoEcho=True), Revision="web:2")
    assert plan(revision(NoEcho=True)).it["Action"] == "no change"
    said = plan(revision(NoEcho=True), "--parameter-overrides", "Revision=web:3")
    assert said.it["Action"] == "in place"
    assert said.it["RestartsTasks"] is None
    assert "web:" not in said.out


def test_a_value_that_changed_in_ssm_is_seen(account, aws, plan):
    document = revision(Type="AWS::SSM::Parameter::Value<String>", Default="/revision")
    aws.ssm.parameters["/revision"] = "web:1"
    account.given(document)
    assert plan(document).it["Action"] == "no change"
    aws.ssm.parameters["/revision"] = "web:2"
    assert plan(document).it["Changes"][0]["New"] == "web:2"


def synthesize(**environments):
    """A cdk.out with one stack for each name."""
    Path("cdk.out").mkdir()
    artifacts = {}
    for name, environment in environments.items():
        Path(f"cdk.out/{name}.template.json").write_text(json.dumps(web(DesiredCount=2)))
        artifacts[name] = {
            "type": "aws:cloudformation:stack",
            "environment": f"aws://{environment}",
            "properties": {"templateFile": f"{name}.template.json"},
        }
    Path("cdk.out/manifest.json").write_text(json.dumps({"artifacts": artifacts}))


def test_the_only_stack_of_a_cdk_out_needs_no_name(account, run):
    account.given(web())
    synthesize(app="unknown-account/unknown-region")
    said = run("plan", "cdk.out", "--format", "json")
    assert (said.json["StackName"], said.it["Action"]) == ("app", "in place")


def test_a_name_that_the_cdk_out_does_not_deploy_is_not_planned_as_new(run):
    synthesize(app="unknown-account/unknown-region")
    said = run("plan", "cdk.out", "--stack-name", "App")
    assert said.code == 1
    assert "cdk.out deploys stack app, not App." in said.err


def test_a_stack_of_a_cdk_out_is_planned_in_its_own_environment(run):
    synthesize(app="111122223333/eu-west-1", prod="999988887777/us-east-1")
    assert "cdk.out has 2 stacks. Name one: app (" in run("plan", "cdk.out").err
    said = run("plan", "cdk.out", "--stack-name", "app", "--format", "json")
    assert said.json["Region"] == "eu-west-1"
    said = run("plan", "cdk.out", "--stack-name", "prod")
    assert said.code == 1
    assert "Stack prod is for account 999988887777" in said.err
