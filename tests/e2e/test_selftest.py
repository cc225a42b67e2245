"""`cfn-settle selftest` as a user runs it, on the sandbox."""

import re
import signal
from functools import partial
from subprocess import PIPE, Popen

import pytest

from cfn_settle_tools.selftest.assumptions import ASSUMPTIONS, FULL, QUICK, RAM
from cfn_settle_tools.selftest.report import NOT_AWS
from tests.e2e.commands import CFN_SETTLE, run

HOME, SENDER = "us-east-1:111122223333", "444455556666"
# The narrowest that docs/selftest.md allows.
BOUNDS = {
    "EcsClusterArns": f"arn:aws:ecs:{HOME}:cluster/cfn-settle-selftest-*",
    "EcsTaskDefinitionArns": f"arn:aws:ecs:{HOME}:task-definition/cfn-settle-selftest-*",
    "InstanceRoleArns": "arn:aws:iam::111122223333:role/cfn-settle-selftest-*",
    "RamSenderAccountIds": SENDER,
    "RamShareArns": f"arn:aws:ram:{HOME}:resource-share/*",
}
MODES = {(): {QUICK}, ("--full", "--sender-profile", "sender"): {QUICK, FULL, RAM}}


@pytest.mark.parametrize("options", MODES, ids=["quick", "full"])
def test_every_check_passes_and_nothing_is_left(local, tmp_path, monkeypatch, options):
    keys, file = tmp_path / "credentials", tmp_path / "report.md"
    keys.write_text(f"[sender]\naws_access_key_id={SENDER}\naws_secret_access_key=test\n")
    local.install_pack(**BOUNDS)
    with monkeypatch.context() as environment:
        environment.setenv("AWS_SHARED_CREDENTIALS_FILE", str(keys))
        run(CFN_SETTLE, "selftest", "--yes", "--report", file, *options)

    report = file.read_text()
    probed = set(re.findall(r"^\| `(.+?)` \| .+? \| (?:confirmed|refuted) \|", report, re.M))
    stacks = local.client("cloudformation").describe_stacks()["Stacks"]
    assert NOT_AWS in report
    assert re.search(r"Checks: \d+ passed\. ", report)
    assert probed == {each.name for each in ASSUMPTIONS.values() if each.tried_in in MODES[options]}
    assert [stack["StackName"] for stack in stacks] == ["cfn-settle"]
    assert local.aws.ecs.active() == []


def test_ctrl_c_cleans_up_though_it_also_ends_the_pipe(local, tmp_path):
    local.install_pack(**BOUNDS)
    file = tmp_path / "report.md"
    command = [CFN_SETTLE, "selftest", "--yes", "--report", file]
    # A shell starts its background jobs with SIGINT ignored.
    hear_it = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with Popen(command, stdout=PIPE, text=True, preexec_fn=hear_it) as process:
        next(line for line in process.stdout if "Update it in place" in line)
        process.stdout.close()
        process.send_signal(signal.SIGINT)

    stacks = local.client("cloudformation").describe_stacks()["Stacks"]
    assert process.returncode == 130
    assert "| Update it in place | interrupted |" in file.read_text()
    assert [stack["StackName"] for stack in stacks] == ["cfn-settle"]
    assert local.aws.ecs.active() == []
