import argparse
import json
from functools import cache
from pathlib import Path
from textwrap import dedent

import pytest
from cfnlint import helpers
from cfnlint.context import ParameterSet
from cfnlint.template import Template

from cfn_settle_tools.check import command
from cfn_settle_tools.template.loading import parse


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    """Away from any .cfnlintrc and any region of the person who runs the tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name, raising=False)


# Loading cfn-lint's rules is most of a run, and it uses them for template after template itself.
_load_plugins_once = cache(helpers.load_plugins)


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.setattr(helpers, "load_plugins", _load_plugins_once)

    def run(*arguments):
        parser = argparse.ArgumentParser()
        command.configure(parser)
        code = command.run(parser.parse_args(arguments))
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def check(run):
    """Each finding as its rule, its line and its message."""

    def check(text, *options):
        Path("app.yaml").write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        _, output = run("app.yaml", "--format", "json", *options)
        return [
            (found["Rule"]["Id"], found["Location"]["Start"]["LineNumber"], found["Message"])
            for found in json.loads(output)
        ]

    return check


@pytest.fixture
def find():
    """What one rule finds, as paths below Resources and messages. It is quicker than `check`."""

    def find(rule, text, **parameters):
        given = [ParameterSet(source=None, parameters=parameters)] if parameters else None
        cfn = Template("app.yaml", parse(dedent(text)), parameter_sets=given)
        return [("/".join(map(str, found.path[1:])), found.message) for found in rule().match(cfn)]

    return find


@pytest.fixture
def against(run):
    def against(old, new, *options):
        Path("old.yaml").write_text(old)
        Path("new.yaml").write_text(new)
        return run("new.yaml", "--against", "old.yaml", *options)

    return against


@pytest.fixture
def verdicts(against):
    def verdicts(old, new, *options):
        rows = json.loads(against(old, new, "-f", "json", *options)[1])["Resources"]
        return {row["LogicalId"]: (row["Effect"], *row["Properties"]) for row in rows}

    return verdicts
