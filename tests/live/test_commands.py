"""What both commands owe: reads only, one clear line for an error, and text that stays text."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from cfn_settle_tools.account import reader
from cfn_settle_tools.local_aws.base import Refused
from tests.live.conftest import GRANTED, local_session
from tests.live.deployer import WEB, template
from tests.support import service

HOSTILE = "\x1b[2J[red]a[/red] ``` | <img src=x> @team\n# b"


@pytest.fixture(params=["plan", "status"])
def command(request, account, plan, status):
    account.given(template(It=service(ServiceName="web")))
    if request.param == "plan":
        return lambda *options: plan(template(It=service(ServiceName="web")), *options)
    return lambda *options: status("--stack-name", "app", *options)


def the_line(said):
    assert (said.code, said.out) == (1, "")
    [line] = said.err.splitlines()
    return line.partition(": ")[2]


def test_the_policy_grants_the_read_calls_and_nothing_else():
    reads = {
        reader.iam_action(s, operation) for s, each in reader.READS.items() for operation in each
    }
    assert reads ^ GRANTED == {"sts:GetCallerIdentity"}
    assert all(a.partition(":")[2].startswith(("Describe", "Filter", "Get", "List")) for a in reads)


def test_each_type_is_read_through_botocore(account, subject, plan, status):
    account.given(template(It=subject.declare()))
    assert status().it["State"] == "in sync"
    assert plan(template(It=subject.declare(1))).it["Action"] == "replace"


def test_no_other_call_can_be_made(run, calls):
    with pytest.raises(ValueError, match="not among the read calls"):
        reader.Reader(None, None).read("ecs", "DeleteService", service="web")
    assert [call.operation for call in calls] == ["GetCallerIdentity"]


@pytest.mark.parametrize(
    ("unset", "options", "line"),
    [
        ("AWS_ACCESS_KEY_ID", (), "No AWS credentials were found. Sign in, or give --profile."),
        ("AWS_DEFAULT_REGION", (), "No region is set. Give --region, or set AWS_REGION."),
        ("", ("--profile", "nobody"), "The config profile (nobody) could not be found."),
    ],
)
def test_missing_settings(run, monkeypatch, unset, options, line):
    monkeypatch.setattr(reader, "boto3", SimpleNamespace(Session=local_session))
    monkeypatch.delenv(unset or "AWS_PROFILE", raising=False)
    assert the_line(run("status", *options)) == line


def test_expired_credentials(aws, command):
    aws.fail("sts:*", Refused("ExpiredToken", "The security token is expired", 403))
    assert the_line(command()) == "The AWS credentials have expired. Sign in again."


def test_a_denial(aws, command):
    aws.deny("cloudformation:ListStackResources")
    assert the_line(command()).startswith("Access to cloudformation:ListStackResources was denied.")


def test_an_unknown_stack(status):
    line = the_line(status("--stack-name", "ap"))
    assert line == 'Stack "ap" does not exist in 111122223333, us-east-1.'


@pytest.mark.parametrize(
    ("text", "why"), [(None, "cannot be read"), ("a: [", "app.yaml:2: "), ("a: 1", "no Resources")]
)
def test_a_file_that_is_no_template(run, text, why):
    if text:
        Path("app.yaml").write_text(text)
    assert why in the_line(run("plan", "app.yaml", "--stack-name", "app"))


def test_it_backs_off_when_throttled(aws, command, pauses):
    aws.throttle("cloudformation:ListStackResources", times=5)
    assert command().code == 0
    assert len(pauses) == 5


def hostile_plan(account, plan, format):
    account.given(template(It=service(ServiceName="web", Tags=[{"Key": "k", "Value": "v"}])))
    changed = service(ServiceName="web", Tags=[{"Key": "k", "Value": HOSTILE}])
    return plan(template(It=changed, **{HOSTILE: service()}), format=format).out


@pytest.mark.parametrize("terminal", [False, True])
def test_a_templates_text_stays_text_in_the_terminal(account, plan, monkeypatch, terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
    monkeypatch.setenv("TERM", "xterm")
    out = hostile_plan(account, plan, "text")
    assert r"\x1b[2J[red]a[/red] ``` | <img src=x> @team\n# b" in out
    assert "\x1b[2J" not in out
    assert ("\x1b" in out) is terminal


def test_a_templates_text_stays_text_in_markdown(account, plan):
    tokens = MarkdownIt("commonmark").enable("table").parse(hostile_plan(account, plan, "markdown"))
    inline = [child for token in tokens for child in token.children or [token]]
    assert {each.type for each in inline if "@team" in each.content} == {"code_inline", "fence"}
    assert [each.type for each in tokens].count("td_open") == 6
    assert tokens[-1].type == "fence"


def test_text_from_aws_stays_text(account, status):
    stack = account.given(template(It=service(ServiceName="web")))
    reason = HOSTILE.removeprefix("\x1b[2J") + "\u202e"
    stack.note("It", "Custom::EcsService", "UPDATE_FAILED", WEB, ResourceStatusReason=reason)
    assert r"[red]a[/red] ``` | <img src=x> @team\n# b\u202e" in status(format="text").out
