"""The README's way to deploy, with the real SAM CLI."""

import json
import os
from importlib.metadata import distributions
from unittest.mock import patch

import pytest

from cfn_settle import __version__
from cfn_settle_tools.catalog import TYPES, short_name
from tests.e2e.commands import pinned, run
from tests.e2e.lifecycle import Lifecycle
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("sam")

FUNCTIONS = [f"{name}Function" for name in (*map(short_name, TYPES), "LastResort")]


@pytest.fixture(scope="module")
def sam(tmp_path_factory):
    home = tmp_path_factory.mktemp("sam")
    # The weekly check for a newer release has no switch. A last check in the future skips it.
    settings = {"telemetryEnabled": False, "lastVersionCheck": 4102444800}
    (home / "metadata.json").write_text(json.dumps(settings))
    variables = {
        "__SAM_CLI_APP_DIR": home,
        "AWS_EC2_METADATA_DISABLED": "true",
        "DOCKER_HOST": f"unix://{home}/no-docker.sock",
        "SAM_CLI_POLL_DELAY": "1",
        "SAM_CLI_TELEMETRY": "0",
    }
    return lambda *arguments: run("sam", *arguments, **variables)


@pytest.fixture(scope="module")
def build(sam, tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    no_files = {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with patch.dict(os.environ, others | no_files, clear=True):
        sam("build", "--build-dir", folder)
    return folder


@pytest.fixture
def deploy(sam, build):
    template, config = build / "template.yaml", ROOT / "samconfig.toml"
    return lambda *more: sam("deploy", "--template", template, "--config-file", config, *more)


def test_the_template_is_valid(sam, like_lambda):
    assert "is a valid SAM Template" in sam("validate", "--lint")


@pytest.mark.parametrize("function", FUNCTIONS)
def test_an_artifact_holds_the_pinned_dependencies_and_the_handlers_only(build, function):
    artifact = build / function
    packages = list(distributions(path=[str(artifact)]))
    installed = {f"{p.name.lower().replace('_', '-')}=={p.version}" for p in packages}
    assert installed == pinned("handlers/requirements.txt")

    theirs = {file.parts[0] for package in packages for file in package.files}
    assert {path.name for path in artifact.iterdir()} - theirs - {"__pycache__"} == {"cfn_settle"}
    assert _sources(artifact / "cfn_settle") == _sources(ROOT / "handlers" / "cfn_settle")


def test_deploy_needs_no_argument_and_exports_a_token_for_each_type(build, like_lambda, deploy):
    deploy()
    cloudformation = like_lambda.client("cloudformation")
    exports = {row["Name"] for row in cloudformation.list_exports()["Exports"]}
    assert exports == {f"cfn-settle-{short_name(name)}" for name in TYPES}
    assert like_lambda.stack("cfn-settle").outputs()["Version"] == __version__


def test_under_another_name_each_type_is_created_updated_replaced_and_deleted(
    build, like_lambda, deploy
):
    lifecycle = Lifecycle(like_lambda, with_ram=True)
    like_lambda.client("s3").create_bucket(Bucket="artifacts")
    where = ["--stack-name", "pack", "--no-resolve-s3", "--s3-bucket", "artifacts"]
    deploy(*where, "--parameter-overrides", *map("=".join, lifecycle.pack_parameters.items()))
    lifecycle.run("pack")


def _sources(package):
    return {path.relative_to(package) for path in package.rglob("*.py")}
