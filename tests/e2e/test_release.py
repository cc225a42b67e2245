"""`make release`, deployed without SAM; and on it, the long waits that need a real Lambda."""

import hashlib
import json
import shutil
import sys

import psutil
import pytest

from cfn_settle_tools.stacks import Stack
from make_release import CHECKSUMS, TEMPLATE
from tests.e2e.account import succeeded
from tests.e2e.commands import CFN_SETTLE, run
from tests.e2e.lifecycle import Lifecycle
from tests.support import ROOT

SERVICE = {
    "Resources": {
        "Web": {
            "Type": "Custom::EcsService",
            "Properties": {
                "ServiceToken": {"Fn::ImportValue": "cfn-settle-EcsService"},
                "ServiceTimeout": 120,
                "TaskDefinition": "web:1",
            },
        }
    }
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    run(sys.executable, "-m", "make_release", folder)
    return folder


def deploy(release, s3, bucket, stack, **parameters):
    [code] = release.glob("*.zip")
    s3.put_object(Bucket=bucket, Key=f"releases/{code.name}", Body=code.read_bytes())
    where = {"ArtifactBucket": bucket, "ArtifactPrefix": "releases/"}
    return succeeded(stack.create((release / TEMPLATE).read_text(), where | parameters))


@pytest.fixture
def short_lived(release, local):
    """The pack, with an ECS function whose invocations are shorter than a rollout."""
    s3, cloudformation = local.client("s3"), local.client("cloudformation")
    s3.create_bucket(Bucket="releases")
    tokens = deploy(release, s3, "releases", Stack(cloudformation, "cfn-settle"))
    local.client("lambda").update_function_configuration(
        FunctionName=tokens["EcsService"], Timeout=12
    )
    local.aws.ecs.timing.rollout = 20
    return Stack(cloudformation, "shop")


def test_a_build_elsewhere_with_another_umask_gives_the_same_bytes(release, tmp_path):
    copy = tmp_path / "checkout"
    for folder in ("handlers", "tooling"):
        shutil.copytree(ROOT / folder, copy / folder, copy_function=shutil.copy)
    shutil.copy(ROOT / "template.yaml", copy)
    run("python3.13", "-m", "venv", tmp_path / "python")
    command = f'umask 077; "$0" -m make_release --python {tmp_path}/python/bin/python .'
    sources = f"{copy / 'handlers'}:{copy / 'tooling'}"
    run("sh", "-c", command, sys.executable, cwd=tmp_path, PYTHONPATH=sources, TZ="Asia/Tokyo")
    assert (tmp_path / CHECKSUMS).read_text() == (release / CHECKSUMS).read_text()


def test_the_checksums_cover_every_file(release):
    listed = dict(line.split()[::-1] for line in (release / CHECKSUMS).read_text().splitlines())
    files = [path for path in release.iterdir() if path.name != CHECKSUMS]
    assert listed == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def test_the_template_passes_cfn_lint(release):
    assert run(CFN_SETTLE.with_name("cfn-lint"), release / TEMPLATE) == ""


def test_a_stack_without_ram_is_created_updated_replaced_and_deleted(release, enter_account):
    with enter_account(with_sender=False) as account:
        lifecycle = Lifecycle(account)
        bucket, pack = account.bucket(), account.stack("pack")
        off = {"EnableRamShareAccepter": "false", "EnableRamResourceAssociation": "false"}
        parameters = lifecycle.pack_parameters | off | {"ExportPrefix": account.prefix}
        outputs = deploy(release, account.client("s3"), bucket, pack, **parameters)
        assert outputs.keys() == {"Version", "EcsService", "InstanceProfileAssociation"}
        lifecycle.run(account.prefix)


def test_a_wait_that_outlasts_the_invocation_goes_on_in_another(local, short_lived):
    succeeded(short_lived.create(json.dumps(SERVICE)))
    [arn] = local.aws.ecs.active()
    assert local.aws.ecs.find(arn).primary["rolloutState"] == "COMPLETED"
    assert [call.operation for call in local.aws.calls if call.changes] == ["CreateService"]
    assert "HandedOff" in {line.get("outcome") for line in local.handler_log()}


def test_the_last_resort_answers_for_a_function_that_keeps_dying(local, short_lived):
    def kill_any_continuation(method, path, headers, body):
        """ministack counts the depth of a chain of invocations in a header."""
        if int(headers.get("x-ministack-invoke-depth", 1)) > 1:
            for worker in psutil.Process(local.ministack.pid).children():
                if "EcsServiceFunction" in " ".join(worker.cmdline()):
                    worker.kill()

    local.server.route = kill_any_continuation
    outcome = short_lived.create(json.dumps(SERVICE))
    assert outcome.status == "ROLLBACK_COMPLETE"
    assert "died before it could answer" in outcome.failures[0]
