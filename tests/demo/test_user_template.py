"""What `demo --template` refuses before it starts the sandbox, and what it says of an update."""

import json
from pathlib import Path

import pytest

from cfn_settle_tools import cli, demo, sandbox
from cfn_settle_tools.demo.rehearsal import Service, verdict

NAMED = Path(__file__).with_name("named-service.yaml")
WITH_AN_ERROR = NAMED.read_text() + "  Other: {Value: !Ref Nothing}\n"


@pytest.fixture
def refusal(monkeypatch, tmp_path, capsys):
    """What the demo says. One that gets as far as the sandbox says STARTED."""

    def start(account, region):
        raise sandbox.SandboxError(f"STARTED in {account}, {region}")

    def refusal(*arguments):
        assert cli.main(["demo", *map(str, arguments)]) == 1
        return capsys.readouterr().err

    monkeypatch.setattr(sandbox, "running", start)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    return refusal


def test_a_misspelt_parameter_is_refused(refusal):
    assert "no parameter Nmae" in refusal("--template", NAMED, "--parameter", "Nmae=web")


def test_a_value_for_the_earlier_template_must_be_one_of_its_parameters(refusal):
    said = refusal("--from", NAMED, "--template", NAMED, "--from-parameter", "Nmae=web")
    assert "no parameter Nmae" in said


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        (["--from", NAMED], "--template"),
        (["--template", NAMED, "--from-parameter", "A=1"], "--from"),
    ],
)
def test_an_option_needs_its_template(refusal, arguments, needed):
    assert f"Name one with {needed}." in refusal(*arguments)


def test_an_error_in_the_earlier_template_is_refused_with_its_line(refusal):
    Path("old.yaml").write_text(WITH_AN_ERROR)
    assert "old.yaml:16: E6101" in refusal("--from", "old.yaml", "--template", NAMED)


def test_an_earlier_template_is_checked_though_it_has_none_of_the_types(refusal):
    Path("old.yaml").write_text("Resources:\n  Cluster: AWS::ECS::Cluster\n")
    assert "old.yaml:2: E3001" in refusal("--from", "old.yaml", "--template", NAMED)


def test_a_template_with_only_a_native_service_is_sent_to_migrate(refusal):
    legacy = Path(demo.__file__).with_name("legacy.yaml")
    assert "Run `cfn-settle migrate` first." in refusal("--template", legacy)


def test_an_error_that_cfnlintrc_ignores_is_ignored(refusal):
    Path("app.yaml").write_text(WITH_AN_ERROR)
    Path(".cfnlintrc").write_text("ignore_checks: [E6101]\n")
    assert "STARTED" in refusal("--template", "app.yaml")


def test_a_stack_of_a_cdk_app_is_picked_by_name_and_runs_in_its_environment(refusal):
    stacks = {
        name: {
            "type": "aws:cloudformation:stack",
            "environment": f"aws://123456789012/{region}",
            "properties": {"templateFile": str(NAMED)},
        }
        for name, region in (("Staging", "us-west-2"), ("Prod", "eu-west-1"))
    }
    Path("manifest.json").write_text(json.dumps({"artifacts": stacks}))
    assert "has 2 stacks" in refusal("--template", ".")
    said = refusal("--template", ".", "--stack-name", "Prod")
    assert "STARTED in 123456789012, eu-west-1" in said


def service(tasks, holders=("Web",)):
    return Service(holders, frozenset(tasks))


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (service("ab"), service("ab"), "kept its ARN and its tasks (2)"),
        (
            service("ab"),
            service("bcd"),
            "kept its ARN, and its tasks changed (kept: 1, stopped: 1, started: 2)",
        ),
        (service("ab"), None, "was deleted (tasks stopped: 2)"),
        (None, service("a"), "is new (tasks started: 1)"),
        (service("ab"), service("ab", holders=()), "is in no stack now (tasks running: 2)"),
    ],
)
def test_what_an_update_did_to_a_service(before, after, said):
    arn = "arn:aws:ecs:us-east-1:111122223333:service/shop/web"
    assert verdict(arn, before, after)[0] == f"service web (Web) {said}"
