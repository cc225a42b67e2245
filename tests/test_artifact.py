"""The artifact keeps part of the AWS SDK: all that the handlers use, and none of it edited."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution

import pytest
from botocore.exceptions import DataNotFoundError, UnknownServiceError
from botocore.loaders import Loader
from botocore.model import ServiceModel

from tests import policy, wheels
from tests.simulation.cloud import DUMMY_ENVIRONMENT
from tests.support import ROOT

WHOLE = Loader()
DEPENDENCIES = [
    distribution(name)
    for name in re.findall(r"^(\S+)==", (ROOT / "handlers/requirements.txt").read_text(), re.M)
]
MODEL_OF = {"elasticloadbalancing": "elbv2"}
OPERATION_OF = {"InvokeFunction": "Invoke"}
# The runtime writes the log. ECS and RAM do the rest with the caller's permissions.
CALLED_BY_AWS = (
    "logs:CreateLogStream|logs:PutLogEvents"
    "|iam:CreateServiceLinkedRole|iam:PassRole|route53resolver:.*Policy"
)


def wheel_records():
    """pip copies a wheel's hashes into the RECORD that it installs. It moves scripts away."""
    recorded = wheels.hashes(package.read_text("RECORD") for package in DEPENDENCIES)
    return {name: digest for name, digest in recorded.items() if not name.startswith("..")}


def build(folder):
    """From the installed wheels. tests/e2e/test_dependencies.py checks the real build."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "handlers" / "cfn_settle", folder / "cfn_settle", ignore=ignore)
    for name in wheel_records():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(DEPENDENCIES[0].locate_file(name), folder / name)
    subprocess.run([sys.executable, "-m", "slim", folder], cwd=ROOT / "handlers", check=True)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def run_on(artifact, script):
    """What the script prints, where the artifact's libraries hide the installed ones."""
    check = f"import botocore; assert botocore.__file__.startswith({str(artifact)!r})"
    environment = DUMMY_ENVIRONMENT | {"PYTHONPATH": f"{artifact}:{ROOT}:{ROOT / 'tooling'}"}
    command = [sys.executable, "-BP", "-c", f"{check}\n{script}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    return build(tmp_path_factory.mktemp("artifact"))


@pytest.fixture(scope="module")
def slimmed(artifact):
    folders = (artifact / "cfn_settle" / "service_models", artifact / "botocore" / "data")
    return Loader(list(map(str, folders)), include_default_search_paths=False)


def granted_calls():
    """Every other test checks its calls against these grants, so no call can be missing here."""
    resources = policy.template()["Resources"]
    functions = [k for k, v in resources.items() if v["Type"] == "AWS::Serverless::Function"]
    actions = {action for function in functions for action in policy.granted(function)}
    calls = (action.split(":") for action in actions if not re.fullmatch(CALLED_BY_AWS, action))
    return sorted(
        (MODEL_OF.get(service, service), OPERATION_OF.get(name, name)) for service, name in calls
    )


def operation(loader, service, name):
    return ServiceModel(loader.load_service_model(service, "service-2")).operation_model(name)


def outline(shape, within=()):
    """All that validating, serializing and parsing read of a shape."""
    if shape is None or shape.name in within:
        return None
    parts = {
        name: getattr(shape, name) for name in ("member", "key", "value") if hasattr(shape, name)
    }
    parts |= getattr(shape, "members", {})
    inner = {name: outline(part, (*within, shape.name)) for name, part in parts.items()}
    return shape.type_name, shape.serialization, shape.metadata, inner


@pytest.mark.parametrize(("service", "name"), granted_calls())
def test_each_granted_call_is_modelled_as_botocore_models_it(slimmed, service, name):
    def described(loader):
        model = operation(loader, service, name)
        shapes = (model.input_shape, model.output_shape, *model.error_shapes)
        return model.http, model.metadata, [outline(shape) for shape in shapes]

    assert described(slimmed) == described(WHOLE)


@pytest.mark.parametrize("service", dict(granted_calls()))
def test_each_service_keeps_its_endpoint_rules(slimmed, service):
    rules = slimmed.load_service_model(service, "endpoint-rule-set-1")
    assert rules == WHOLE.load_service_model(service, "endpoint-rule-set-1")


def test_each_client_has_the_endpoint_that_plain_boto3_gives_it(artifact):
    script = f"""
import boto3
from cfn_settle.core.aws import clients

for region in ("us-east-1", "us-gov-west-1", "cn-north-1"):
    for service in {sorted(dict(granted_calls()))}:
        ours, plain = clients.client(service, region), boto3.client(service, region)
        assert ours.meta.endpoint_url == plain.meta.endpoint_url
print("done")
"""
    assert run_on(artifact, script) == "done"


def test_what_the_handlers_do_not_call_is_gone(slimmed):
    assert "RunInstances" not in slimmed.load_service_model("ec2", "service-2")["operations"]
    with pytest.raises(UnknownServiceError):
        slimmed.load_service_model("dynamodb", "service-2")
    with pytest.raises(DataNotFoundError):
        slimmed.load_service_model("ecs", "examples-1")


def test_each_file_of_a_dependency_is_as_its_wheel_records_it(artifact):
    assert wheels.edited_or_added(contents(artifact), wheel_records()) == []


def test_only_service_models_are_left_out(artifact):
    left_out = {name for name in wheel_records() if not (artifact / name).exists()}
    assert [name for name in left_out if not re.match("botocore/data/.+/", name)] == []


def test_each_type_is_created_updated_replaced_and_deleted_on_it(artifact):
    script = f"""
import os
from cfn_settle.core.aws import clients
from tests.simulation.cloud import DUMMY_ENVIRONMENT, Cloud
from tests.subjects import SUBJECTS
from tests.support import App, seed_account

# The simulation hides every other AWS_ variable.
DUMMY_ENVIRONMENT["AWS_DATA_PATH"] = os.environ["AWS_DATA_PATH"]
for service in {sorted(dict(granted_calls()))}:
    clients.client(service, "us-east-1")
for kind in SUBJECTS.values():
    with Cloud().running() as cloud:
        seed_account(cloud.aws)
        subject, app = kind(cloud), App(cloud.stack())
        for state in ((0, 0), (0, 1), (1, 1)):
            app.given(subject.declare(*state))
            assert subject.world() == subject.expected(*state)
        assert app.delete().succeeded
        assert subject.world() == []
print("done")
"""
    assert run_on(artifact, script) == "done"


def test_a_second_build_writes_the_same_bytes(artifact, tmp_path):
    assert contents(build(tmp_path)) == contents(artifact)
