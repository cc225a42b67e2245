import re
import subprocess
import sys

import pytest

from cfn_settle import __version__
from cfn_settle_tools import cli
from tests.support import ROOT


@pytest.fixture
def say(capsys):
    def say(*arguments):
        try:
            status = cli.main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return say


@pytest.fixture(autouse=True)
def pytests_own_signal_handlers(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)


def test_version(say):
    assert say("--version") == (0, f"cfn-settle {__version__}\n")


def test_help_names_every_command_in_plain_text(say):
    status, text = say("--help")
    assert status == 0
    assert re.findall(r"^    (\w+)", text, re.M) == list(cli.COMMANDS)
    assert "\033" not in text


@pytest.mark.parametrize(("command", "option"), [("check", "--against"), ("demo", "--template")])
def test_each_command_has_help(say, command, option):
    status, text = say(command, "--help")
    assert status == 0
    assert text.startswith(f"usage: cfn-settle {command}")
    assert option in text


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["deploy"],
        ["demo", "--account", "123"],
        ["demo", "--region", "Virginia"],
        ["demo", "--template", "app.yaml", "--parameter", "Image"],
    ],
)
def test_wrong_arguments_get_the_usage(say, arguments):
    status, text = say(*arguments)
    assert status == 2
    assert text.startswith("usage: cfn-settle")


def test_a_missing_extra_is_named(say, monkeypatch):
    monkeypatch.setitem(sys.modules, "cfnlint", None)
    status, text = say("check", "app.yaml")
    assert status == 1
    assert "`check` needs the `cli` extra" in text


def test_check_passes_its_status_on(say, tmp_path):
    example = ROOT / "examples/ram-share-accepter.yaml"
    typo = tmp_path / "typo.yaml"
    typo.write_text(example.read_text().replace("ExpectedResources", "ExpectedResource"))
    assert say("check", example)[0] == 0
    assert say("check", typo)[0] == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "is empty"),
        ("Resources:\n\tWeb: 1\n", "a tab"),
        ("Resources: {Queue: {Type: AWS::SQS::Queue}}", "has no resource of these types"),
        ("{Parameters: [a], Resources: {A: {Type: Custom::EcsService}}}", "malformed Parameters"),
    ],
)
def test_the_demo_refuses_a_template_that_it_cannot_use(say, tmp_path, content, cause):
    template = tmp_path / "app.yaml"
    if content is not None:
        template.write_text(content)
    status, text = say("demo", "--template", template)
    assert status == 1
    assert str(template) in text
    assert cause in text


def test_the_demo_refuses_a_parameter_without_a_template(say):
    status, text = say("demo", "--parameter", "Image=web")
    assert status == 1
    assert "Name one with --template" in text


def test_the_demo_says_how_to_move_a_cache_that_cannot_be_written(say, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CFN_SETTLE_CACHE_DIR", str(tmp_path / "file" / "cache"))
    status, text = say("demo")
    assert status == 1
    assert "Set CFN_SETTLE_CACHE_DIR" in text


def test_it_runs_as_a_module():
    command = [sys.executable, "-m", "cfn_settle_tools", "--version"]
    sources = {"PYTHONPATH": f"{ROOT / 'handlers'}:{ROOT / 'tooling'}"}
    assert subprocess.check_output(command, env=sources, text=True) == f"cfn-settle {__version__}\n"
