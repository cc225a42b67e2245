"""`cfn-settle demo`, run as a user runs it. test_packaging.py runs the tour and one example."""

import json
import os
import shutil
import signal
import subprocess

import psutil
import pytest

from tests.e2e.commands import CFN_SETTLE, run
from tests.support import ROOT

LEGACY = ROOT / "tooling/cfn_settle_tools/demo/legacy.yaml"
RACES = {
    "ecs-service": ["target group without a listener", "new service not visible"],
    "ecs-task": [],
    "instance-profile-association": ["instance profile unknown to EC2"],
    "ram-share-accepter": ["invitation not arrived", "RAM refuses the leave"],
    "ram-resource-association": [],
}
FROM_THE_LAST_COMMIT = "instance-profile-association"


def rehearse_example(command, example, folder):
    shutil.copy(ROOT / f"examples/{example}.yaml", folder / "mine.yaml")
    output = run(command, "demo", "--template", "mine.yaml", cwd=folder)
    for race in RACES[example]:
        assert f"race: {race}" in output
    assert "DELETE_COMPLETE     app " in output
    assert output.count("CREATE_COMPLETE     SmokeTest") == (example == "ecs-task")
    return output


@pytest.mark.parametrize("example", [name for name in RACES if name != FROM_THE_LAST_COMMIT])
def test_an_example_is_created_and_deleted(example, tmp_path):
    rehearse_example(CFN_SETTLE, example, tmp_path)


def test_a_template_that_depends_on_other_stacks_runs_in_its_own_account_and_region():
    where = ["--account", "123456789012", "--region", "eu-west-1"]
    template = ["--template", "tests/demo/external-values.yaml", "--parameter", "Name=checkout"]
    output = run(CFN_SETTLE, "demo", *template, "--parameter", "Spot=true", *where)
    assert "Capacity = spot" in output
    assert "Service = arn:aws:ecs:eu-west-1:123456789012:service/prod/checkout" in output
    assert "Profile = arn:aws:iam::123456789012:instance-profile/fleet/Worker" in output
    assert "left out: Hook (AWS::Serverless::Function)" in output


def test_a_whole_move_is_rehearsed_and_the_service_keeps_its_arn_and_tasks(tmp_path):
    adopt, finish = tmp_path / "adopt.yaml", tmp_path / "finish.yaml"
    adopt.write_text(LEGACY.read_text())
    run(CFN_SETTLE, "migrate", "adopt", "--write", adopt)
    finish.write_text(adopt.read_text())
    run(CFN_SETTLE, "migrate", "finish", "--write", finish)
    output = run(CFN_SETTLE, "demo", "--from", LEGACY, "--from", adopt, "--template", finish)
    assert "(Api, ApiSettled) kept its ARN and its tasks (2)" in output
    assert "(ApiSettled) kept its ARN and its tasks (2)" in output
    assert "still running" not in output


def test_an_update_that_replaces_a_service_in_a_cdk_app_says_so(tmp_path):
    shutil.copy(ROOT / "tests/demo/named-service.yaml", tmp_path / "Shop.template.json")
    stack = {
        "type": "aws:cloudformation:stack",
        "environment": "aws://123456789012/eu-west-1",
        "properties": {"templateFile": "Shop.template.json"},
    }
    (tmp_path / "manifest.json").write_text(json.dumps({"artifacts": {"Shop": stack}}))
    values = ["--from-parameter", "Name=old", "--parameter", "Name=new"]
    output = run(CFN_SETTLE, "demo", "--from", tmp_path, "--template", tmp_path, *values)
    assert "service old (Web) was deleted (tasks stopped: 2)" in output
    assert "service new (Web) is new (tasks started: 2)" in output
    assert "Service = arn:aws:ecs:eu-west-1:123456789012:service/Shop/new" in output


def test_a_mistake_in_a_template_fails_the_demo_with_its_reason(tmp_path):
    template = tmp_path / "typo.yaml"
    example = (ROOT / "examples/ecs-service.yaml").read_text()
    template.write_text(example.replace("LaunchType:", "LunchType:"))
    output = run(CFN_SETTLE, "demo", "--template", template, expect=1)
    last_line = output.splitlines()[-1]
    assert last_line.startswith("cfn-settle demo: The stack is ROLLBACK_COMPLETE. Service: ")
    assert "LaunchType" in last_line


def test_a_deadlock_fails_the_demo_before_anything_is_deployed(tmp_path):
    template = tmp_path / "deadlock.yaml"
    listener = "    Type: AWS::ElasticLoadBalancingV2::Listener\n"
    example = (ROOT / "examples/ecs-service.yaml").read_text()
    template.write_text(example.replace(listener, f"{listener}    DependsOn: Service\n"))
    output = run(CFN_SETTLE, "demo", "--template", template, expect=1)
    assert "Listener -> Service" in output
    assert "Deploy the pack" not in output


@pytest.mark.parametrize(
    ("stop", "status"),
    [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129), (signal.SIGKILL, -9)],
)
def test_a_demo_that_is_stopped_in_a_race_leaves_no_process(tmp_path, stop, status):
    with subprocess.Popen(
        [CFN_SETTLE, "demo"],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with SIGINT ignored, and that is inherited.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as demo:
        assert any("race:" in line for line in demo.stdout)
        family = psutil.Process(demo.pid).children(recursive=True)
        listening = {
            socket.laddr.ip
            for process in (psutil.Process(demo.pid), *family)
            for socket in process.net_connections()
            if socket.status == psutil.CONN_LISTEN
        }
        os.killpg(demo.pid, stop)  # as a terminal does
        rest = demo.stdout.read()

    assert len(family) >= 2, "ministack, and the function that is waiting"
    assert listening == {"127.0.0.1"}
    assert demo.returncode == status
    assert "Traceback" not in rest
    _, alive = psutil.wait_procs(family, timeout=5)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert stop == signal.SIGKILL or list(tmp_path.iterdir()) == []
