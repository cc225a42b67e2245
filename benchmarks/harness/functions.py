"""A built artifact as a contender: a process for each resource, and CloudFormation's part."""

import json
import ssl
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory
from typing import IO, cast

import trustme

from benchmarks.harness import runtime
from benchmarks.harness.scenarios import Template
from benchmarks.harness.stage import Stage
from benchmarks.harness.trial import Apply, Outcome, Usage
from cfn_settle_tools.local_aws.base import Account, Json
from cfn_settle_tools.local_aws.server import Server
from cfn_settle_tools.local_aws.wire import Response
from tests.simulation.cloud import DUMMY_ENVIRONMENT
from tests.simulation.ledger import Ledger
from tests.simulation.protocol import stringified
from tests.simulation.records import StackRecord
from tests.simulation.timeline import Timeline


@dataclass(frozen=True)
class Artifact:
    """`modules` gives the handler's module for each resource type. `depth` frames lie under it."""

    python: str
    folder: Path
    modules: dict[str, str]
    depth: int = 0

    @contextmanager
    def __call__(self, stage: Stage, server: Server) -> Iterator["Stack"]:
        with ExitStack() as cleanup:
            yield Stack(self, stage, server, cleanup)


class Function:
    """One execution environment. It sees only the artifact, and cannot write bytecode."""

    def __init__(self, artifact: Artifact, stage: Stage, settings: dict[str, str], log: Path):
        module = artifact.modules[stage.scenario.type]
        arn = stage.account.arn("lambda", "function:benchmark")
        self._log = log
        with log.open("w") as stderr:
            self._process = Popen(
                [artifact.python, "-BPS", runtime.__file__, module, arn, str(artifact.depth)],
                env=DUMMY_ENVIRONMENT | settings | {"PYTHONPATH": str(artifact.folder)},
                stdin=PIPE,
                stdout=PIPE,
                stderr=stderr,
                text=True,
            )
        self._read()

    def invoke(self, event: Json) -> None:
        print(json.dumps(event), file=self._process.stdin, flush=True)

    def wait(self) -> Usage:
        return Usage(**json.loads(self._read()))

    def cpu(self) -> float:
        return int(Path(f"/proc/{self._process.pid}/schedstat").read_text().split()[0]) / 1e9

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _read(self) -> str:
        if line := cast("IO[str]", self._process.stdout).readline():
            return line
        raise RuntimeError(f"The function died: {self._log.read_text()[-2000:]}")


class _AccountTime(Timeline):
    """Lets the simulation's ledger stamp its events in real time."""

    def __init__(self, account: Account) -> None:
        super().__init__()
        self._account = account

    def time(self) -> float:
        self._account.catch_up()
        return self._account.now


class Stack:
    """Sends all of a deployment's requests at once, and takes the answers over HTTPS."""

    def __init__(self, artifact: Artifact, stage: Stage, server: Server, cleanup: ExitStack):
        self.functions: dict[str, Function] = {}
        self._artifact = artifact
        self._stage = stage
        self._server = server
        self._cleanup = cleanup
        self._folder = Path(cleanup.enter_context(TemporaryDirectory()))
        self._deployed: Template = {}
        self._answers: dict[str, Json] = {}
        self._bucket = self._open_bucket()
        stack_id = stage.account.arn("cloudformation", f"stack/app/{uuid.uuid4()}")
        record = StackRecord(stack_id, "REVIEW_IN_PROGRESS", stage.account.now)
        stage.records.stacks[stack_id] = record
        self._ledger = Ledger(record, stage.records, _AccountTime(stage.account))
        self._events: dict[str, Json] = {}

    def plan(self, template: Template) -> Apply:
        """Importing is left out here, as the cold start has a measure of its own."""
        region = self._stage.account.region
        settings = {
            "AWS_ENDPOINT_URL": self._server.url,
            "AWS_LAMBDA_FUNCTION_NAME": "benchmark",
            "AWS_REGION": region,
            "AWS_DEFAULT_REGION": region,
            "SSL_CERT_FILE": str(self._folder / "ca.pem"),
            "BENCHMARK_CLOCK": self._stage.clock.path if self._stage.clock else "",
        }
        for name in self._stage.template:
            function = Function(self._artifact, self._stage, settings, self._folder / name)
            self._cleanup.callback(function.close)
            self.functions[name] = function
        return lambda: self._apply(template)

    def _apply(self, template: Template) -> dict[str, Outcome]:
        action = "Create" if not self._deployed else "Update" if template else "Delete"
        with self._server.lock:
            self._ledger.enter(f"{action.upper()}_IN_PROGRESS")
            self._events = {name: self._event(action, name, template) for name in self.functions}
            self._answers.clear()
            for event in self._events.values():
                self._note(event, "IN_PROGRESS", event.get("PhysicalResourceId", ""))
        for name, function in self.functions.items():
            function.invoke(self._events[name])
        outcomes = {}
        for name, function in self.functions.items():
            usage, answer = function.wait(), self._answers[name]
            succeeded = answer["Status"] == "SUCCESS"
            outcomes[name] = Outcome(succeeded, answer["at"], answer["Reason"], usage)
        with self._server.lock:
            self._ledger.enter(f"{action.upper()}_COMPLETE")
        self._deployed = template
        return outcomes

    def _event(self, action: str, name: str, template: Template) -> Json:
        signed = datetime.fromtimestamp(self._stage.account.now, UTC)
        event = {
            "RequestType": action,
            "RequestId": str(uuid.uuid4()),
            "ResponseURL": f"{self._bucket}/{name}?X-Amz-Date={signed:%Y%m%dT%H%M%SZ}",
            "StackId": self._ledger.id,
            "LogicalResourceId": name,
            "ResourceType": self._stage.scenario.type,
            "ResourceProperties": stringified((template or self._deployed)[name]),
        }
        if action == "Update":
            event["OldResourceProperties"] = stringified(self._deployed[name])
        if action != "Create":
            event["PhysicalResourceId"] = self._answers[name]["PhysicalResourceId"]
        return event

    def _note(self, event: Json, status: str, physical_id: str) -> None:
        self._ledger.note(
            event["LogicalResourceId"],
            event["ResourceType"],
            f"{event['RequestType'].upper()}_{status}",
            physical_id,
            current=True,
            ResourceProperties=json.dumps(event["ResourceProperties"]),
        )

    def _open_bucket(self) -> str:
        def receive(method: str, path: str, headers: dict[str, str], body: bytes) -> Response:
            answer = json.loads(body)
            name = answer["LogicalResourceId"]
            status = "COMPLETE" if answer["Status"] == "SUCCESS" else "FAILED"
            with self._server.lock:
                self._note(self._events[name], status, answer["PhysicalResourceId"])
                self._answers[name] = answer | {"at": self._stage.account.now}
            return Response(200, {}, b"")

        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.cert_pem.write_to_path(self._folder / "ca.pem")
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        bucket = Server(self._stage, receive)
        bucket.socket = tls.wrap_socket(
            bucket.socket, server_side=True, do_handshake_on_connect=False
        )
        return self._cleanup.enter_context(bucket).url.replace("http:", "https:")
