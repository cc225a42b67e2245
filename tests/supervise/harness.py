"""Runs `cfn-settle supervise` on the virtual clock, around a command that deploys a stack."""

import argparse
import subprocess
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from io import StringIO
from threading import Lock
from types import SimpleNamespace
from unittest.mock import patch

from cfn_settle_tools.account import reader
from cfn_settle_tools.local_aws.base import Call, Json, Refused
from cfn_settle_tools.supervise import child, command
from tests.simulation import Cloud
from tests.simulation.direct import DirectClient, typed_result

EXPIRED = Refused("ExpiredToken", "The security token included in the request is expired")


@dataclass
class Command:
    """Stands in for the process. It ends as `work` does, with 0 if that returns a true value."""

    cloud: Cloud
    work: Callable[[], object]
    code: int | None = None
    signals: list[int] = field(default_factory=list)

    def start(self, *_: object, **__: object) -> "Command":
        def run() -> None:
            self.code = 0 if self.work() else 1

        self.cloud.timeline.spawn(run)
        return self

    def poll(self) -> int | None:
        return self.code

    def wait(self, timeout: float = 3600) -> None:
        self.cloud.timeline.wait(lambda: self.code is not None, timeout)

    def send_signal(self, number: int) -> None:
        self.signals.append(number)
        self.code = -number


@dataclass
class Said:
    """`calls` are supervise's own."""

    code: int
    out: str
    err: str
    calls: list[Call]

    @property
    def last_line(self) -> str:
        return self.out.splitlines()[-1]

    @property
    def cancels(self) -> list[Call]:
        return [call for call in self.calls if call.operation == "CancelUpdateStack"]


def supervise(cloud: Cloud, deploy: Command | None, *options: str, stack: str = "app") -> Said:
    calls: list[Call] = []
    lock, too_long = Lock(), cloud.timeline.time() + 3600

    def perform(call: Call) -> Json:
        """The reader calls from several threads, so a call takes no virtual time."""
        if cloud.timeline.time() > too_long:
            raise SystemExit("A native service can wait for 36 hours, and a test cannot.")
        with lock:
            calls.append(call)
            return typed_result(call, cloud.aws.perform(call))

    def client(service: str, region_name: str, **_: object) -> DirectClient:
        return DirectClient(perform, lambda _: None, service, region_name)

    session = SimpleNamespace(region_name=cloud.aws.account.region, client=client)
    processes = SimpleNamespace(
        Popen=deploy and deploy.start, TimeoutExpired=subprocess.TimeoutExpired
    )
    command.configure(parser := argparse.ArgumentParser())
    arguments = ["--stack-name", stack, *options, *(["--", "deploy"] if deploy else [])]
    with (
        patch.object(reader, "boto3", SimpleNamespace(Session=lambda **_: session)),
        patch.object(child, "subprocess", processes),
        redirect_stdout(StringIO()) as out,
        redirect_stderr(StringIO()) as err,
    ):
        code = command.run(parser.parse_args(arguments))
    # The handlers log to the same stream.
    own = (line for line in out.getvalue().splitlines(True) if not line.startswith('{"'))
    return Said(code, "".join(own), err.getvalue(), calls)
