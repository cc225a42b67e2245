import json
import os
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import boto3
import botocore.session
import pytest
from botocore.awsrequest import AWSResponse
from greenlet import getcurrent

from cfn_settle.core.aws import clients
from cfn_settle_tools import cli
from cfn_settle_tools.account import reader
from cfn_settle_tools.local_aws import wire
from tests.live import oracle
from tests.live.deployer import Deployer
from tests.simulation.cloud import DUMMY_ENVIRONMENT
from tests.simulation.direct import DirectClient, typed_result
from tests.support import ROOT

POLICY = json.loads((ROOT / "examples/pipeline/read-only-policy.json").read_text())
GRANTED = {action for statement in POLICY["Statement"] for action in statement["Action"]}
# In these, the commands go through all of botocore.
OVER_HTTP = {"test_commands"}
_lock = threading.Lock()
_current = SimpleNamespace(aws=None, calls=None)


def _serve(request, **_):
    """The commands call from several threads, so a call takes no virtual time."""
    headers = {
        k.lower(): v if isinstance(v, str) else v.decode() for k, v in request.headers.items()
    }
    body = request.body.encode() if isinstance(request.body, str) else request.body or b""
    with _lock:
        call = wire.decode(request.url, headers, body)
        _current.calls.append(call)
        reply = _current.aws.respond(call)
    raw = SimpleNamespace(stream=lambda **_: [reply.body])
    return AWSResponse(request.url, reply.status, reply.headers, raw)


def local_session(**where):
    # Loading the services' models once more would take longer than these tests.
    core = botocore.session.get_session()
    core.register_component("data_loader", clients.session()._session.get_component("data_loader"))
    session = boto3.Session(botocore_session=core, **where)
    session.events.register("before-send", _serve)
    session.client = cache(session.client)
    return session


_shared_session = cache(local_session)


def _perform(call):
    with _lock:
        _current.calls.append(call)
        return typed_result(call, _current.aws.perform(call))


def _direct_session(profile_name, region_name):
    """Validates each call and hands it to the model with no HTTP between."""

    def client(service, region_name, config):
        signs_as = service.replace("resourcegroupstaggingapi", "tagging")
        return DirectClient(_perform, lambda _: None, signs_as, region_name)

    return SimpleNamespace(region_name=region_name or "us-east-1", client=client)


@dataclass
class Said:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def resources(self):
        return {each["LogicalId"]: each for each in self.json["Resources"]}

    @property
    def it(self):
        return self.resources["It"]

    @property
    def failures(self):
        return [each["Message"] for each in self.json["Failures"]]

    @property
    def not_checked(self):
        return [each["Message"] for each in self.json["NotChecked"]]


@pytest.fixture
def through_botocore():
    """Of the handlers' calls, which are not under test here."""
    return False


@pytest.fixture
def account(cloud):
    deployer = Deployer(cloud)
    deployer.install()
    cloud.aws.ecs.timing.rollout, cloud.aws.ecs.timing.drain = 2, 1
    return deployer


@pytest.fixture
def calls():
    """The commands' own calls. Every test checks that each is a read that the policy grants."""
    made = _current.calls = []
    yield made
    actions = {action for call in made for action in (call.action, *call.implied)}
    # The tagging API signs as `tagging`, and IAM calls it `tag`.
    assert {each.replace("tagging:", "tag:") for each in actions} <= {
        *GRANTED,
        "sts:GetCallerIdentity",
    }


@pytest.fixture
def pauses(cloud, monkeypatch):
    """How long the commands backed off. Only the handlers' pauses take virtual time."""
    seconds = []

    def sleep(pause):
        handler = getattr(getcurrent(), "owner", "")
        (cloud.sleep if handler else seconds.append)(pause)

    monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=sleep))
    # The adaptive rate limit waits in real time.
    monkeypatch.setattr("botocore.retries.bucket.TokenBucket.acquire", lambda *_: True)
    yield seconds
    monkeypatch.undo()


@pytest.fixture
def run(request, account, calls, pauses, capsys, monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("AWS_") or name in {"FORCE_COLOR", "TTY_COMPATIBLE", "NO_COLOR"}:
            monkeypatch.delenv(name)
    for name, value in (DUMMY_ENVIRONMENT | {"AWS_DEFAULT_REGION": "us-east-1"}).items():
        monkeypatch.setenv(name, value)
    session = _shared_session if request.path.stem in OVER_HTTP else _direct_session
    monkeypatch.setattr(reader, "boto3", SimpleNamespace(Session=session))
    monkeypatch.chdir(tmp_path)
    _current.aws = account.aws

    def run(*arguments):
        capsys.readouterr()
        code = cli.main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        # The handlers log to the same stream.
        own = (line for line in out.splitlines(True) if not line.startswith(('{"level', '{"_aws')))
        return Said(code, "".join(own), err)

    return run


@pytest.fixture
def plan(run, account):
    def plan(document, *options, format="json", stack="app"):
        for name, each in {"template.json": document, **account.files}.items():
            Path(name).write_text(json.dumps(each))
        named = ("--stack-name", stack) if stack else ()
        return run("plan", "template.json", *named, "--format", format, *options)

    return plan


@pytest.fixture
def deploy(account, plan):
    """Plans a template, deploys it, and fails unless the two agree. Gives the plan.

    `stops` is for a plan that fails a deploy which itself succeeds.
    """

    def deploy(document, *, stops=False, **parameters):
        overrides = [f"{name}={value}" for name, value in parameters.items()]
        said = plan(document, *(["--parameter-overrides", *overrides] if overrides else []))
        before = oracle.Snapshot(account, "app")
        operation = account.deploy(document, "app", parameters)
        oracle.compare(said, before, oracle.Snapshot(account, "app"), operation)
        succeeded = all(each.outcome.succeeded for each in operation.exchanges)
        assert bool(said.failures) is stops or not succeeded
        return said

    return deploy


@pytest.fixture
def status(run):
    return lambda *options, format="json": run("status", "--format", format, *options)
