"""Runs the command in process: its calls go to the local AWS, and its threads are greenlets."""

import io
import math
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from cfn_settle_tools import cli
from cfn_settle_tools.account import reader
from cfn_settle_tools.selftest import command, scenarios
from tests import policy
from tests.selftest.cloudformation import CloudFormation
from tests.simulation.direct import DirectClient, typed_result
from tests.simulation.templates import add_pack

SENDER = "444455556666"


@dataclass
class Said:
    code: int
    out: str
    err: str

    @property
    def report(self):
        [path] = Path().glob("*.md")
        return path.read_text()

    @property
    def checks(self):
        return dict(
            re.findall(r"^\| (.+?) \| (passed|failed|skipped|interrupted) ", self.report, re.M)
        )

    def verdicts(self, verdict):
        return set(re.findall(rf"^\| `(.+?)` \| .+? \| {verdict} \|", self.report, re.M))


class Pool:
    """Stands in for ThreadPoolExecutor. Ctrl-C reaches the main thread, once `interrupt()`."""

    def __init__(self, timeline, interrupt, _workers):
        self._timeline, self._interrupt = timeline, interrupt

    def map(self, work, items):
        self._activities = [self._timeline.spawn(partial(work, item)) for item in items]
        self._timeline.wait(lambda: self._ended() or self._interrupt(), math.inf)
        if not self._ended():
            raise KeyboardInterrupt
        return []

    def shutdown(self):
        self._timeline.wait(self._ended, math.inf)

    def _ended(self):
        return all(activity.dead for activity in self._activities)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Selftest:
    """`calls` are the command's own. `ours` and `theirs` are each account's CloudFormation."""

    def __init__(self, cloud, capsys, monkeypatch):
        self.cloud, self.aws = cloud, cloud.aws
        self.ours = cloud.records = CloudFormation(cloud, policy.ACCOUNT)
        self.theirs = CloudFormation(cloud, SENDER)
        self.aws.services["cloudformation"] = self.ours
        self.calls = []
        self.endpoint = "http://127.0.0.1:4566"
        self.interrupt = lambda: False
        self._capsys, self._monkeypatch = capsys, monkeypatch
        self.install()
        pool = partial(Pool, cloud.timeline, lambda: self.interrupt())
        monkeypatch.setattr(scenarios, "ThreadPoolExecutor", pool)
        monkeypatch.setattr(reader, "boto3", SimpleNamespace(Session=self._session))
        monkeypatch.setattr("sys.stdin", io.StringIO())

    def __call__(self, *arguments):
        self._capsys.readouterr()
        code = cli.main(["selftest", *arguments])
        out, err = self._capsys.readouterr()
        # The handlers log to the same stream.
        own = (line for line in out.splitlines(True) if not line.startswith(('{"level', '{"_aws')))
        return Said(code, "".join(own), err)

    def install(self, name="cfn-settle", **given):
        self.ours.stacks = {k: v for k, v in self.ours.stacks.items() if f"/{name}/" not in k}
        add_pack(self.cloud, self.ours, name, **policy.BOUNDS | given)

    def only(self, *names):
        chosen = [each for each in scenarios.SCENARIOS if each.play.__name__ in names]
        self._monkeypatch.setattr(command, "SCENARIOS", chosen)

    def type(self, answer):
        self._monkeypatch.setattr("sys.stdin", Terminal(answer))

    @property
    def changes(self):
        return [call.operation for call in self.calls if call.changes]

    @property
    def stacks(self):
        """The names of those that exist, other than packs."""
        records = [*self.ours.stacks.values(), *self.theirs.stacks.values()]
        names = (each.id.split("/")[1] for each in records if each.status != "DELETE_COMPLETE")
        return sorted(name for name in names if name != "cfn-settle")

    def _session(self, profile_name, region_name):
        def client(service, region_name, config):
            perform = self._as_sender if profile_name == "sender" else self._as_receiver
            made = DirectClient(perform, self.cloud.sleep, service, region_name)
            made.meta = SimpleNamespace(endpoint_url=self.endpoint)
            return made

        return SimpleNamespace(region_name=region_name or "us-east-1", client=client)

    def _as_receiver(self, call):
        self.calls.append(call)
        return typed_result(call, self.aws.perform(call))

    def _as_sender(self, call):
        if call.service == "sts":
            return {"Arn": f"arn:aws:sts::{SENDER}:assumed-role/caller/cli"}
        self.aws.services["cloudformation"] = self.theirs
        try:
            return self._as_receiver(call)
        finally:
            self.aws.services["cloudformation"] = self.ours


@pytest.fixture
def selftest(cloud, capsys, monkeypatch, tmp_path):
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return Selftest(cloud, capsys, monkeypatch)
