"""`make release`, deployed without SAM; and on it, the long waits that need a real Lambda."""

import hashlib
import shutil
import sys

import psutil
import pytest

from make_release import CHECKSUMS, TEMPLATE
from tests.e2e.commands import CFN_SETTLE, run, succeeded
from tests.e2e.lifecycle import Lifecycle
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("release")

SERVICE = {
    "Resources": {
        "Web": {
            "Type": "Custom::EcsService",
            "Properties": {
                "ServiceToken": {"Fn::ImportValue": "cfn-settle-EcsService"},
                "ServiceTimeout": 600,
                "TaskDefinition": "web:1",
            },
        }
    }
}


def deploy(release, local, **parameters):
    [code], s3 = release.glob("*.zip"), local.client("s3")
    s3.create_bucket(Bucket="artifacts")
    s3.put_object(Bucket="artifacts", Key=f"releases/{code.name}", Body=code.read_bytes())
    where = {"ArtifactBucket": "artifacts", "ArtifactPrefix": "releases/"}
    template = (release / TEMPLATE).read_text()
    return succeeded(local.stack("cfn-settle").create(template, where | parameters))


@pytest.fixture
def short_lived(release, like_lambda):
    """The pack, with an ECS function whose invocations are shorter than a rollout."""
    function = deploy(release, like_lambda)["EcsService"]
    like_lambda.client("lambda").update_function_configuration(FunctionName=function, Timeout=45)
    like_lambda.aws.ecs.timing.rollout = 60
    return like_lambda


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


def test_a_stack_without_ram_is_created_updated_replaced_and_deleted(release, like_lambda):
    lifecycle = Lifecycle(like_lambda, with_ram=False)
    off = {"EnableRamShareAccepter": "false", "EnableRamResourceAssociation": "false"}
    outputs = deploy(release, like_lambda, ExportPrefix="pack", **lifecycle.pack_parameters, **off)
    assert outputs.keys() == {"Version", "EcsService", "EcsTask", "InstanceProfileAssociation"}
    lifecycle.run("pack")


def test_a_wait_that_outlasts_the_invocation_goes_on_in_another(short_lived):
    local = short_lived
    succeeded(local.stack("shop").create(SERVICE))
    [arn] = local.aws.ecs.active()
    assert local.aws.ecs.find(arn).primary["rolloutState"] == "COMPLETED"
    assert [call.operation for call in local.aws.calls if call.changes] == ["CreateService"]
    assert "HandedOff" in {line.get("outcome") for line in local.handler_log()}


def test_the_last_resort_answers_for_a_function_that_keeps_dying(short_lived):
    local, route = short_lived, short_lived.server.route

    def kill_any_continuation(method, path, headers, body):
        """ministack counts the depth of a chain of invocations in a header."""
        if int(headers.get("x-ministack-invoke-depth", 1)) > 1:
            for worker in psutil.Process(local.ministack.pid).children():
                if "EcsServiceFunction" in " ".join(worker.cmdline()):
                    worker.kill()
        return route(method, path, headers, body)

    local.server.route = kill_any_continuation
    outcome = local.stack("shop").create(SERVICE).wait()
    assert outcome.status == "ROLLBACK_COMPLETE"
    assert "died before it could answer" in outcome.failures[0]
