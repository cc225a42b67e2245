"""Starts the model and ministack, and routes the functions' calls between them."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import boto3
from botocore.config import Config

import cfn_settle
from cfn_settle.core.stack.records import Record
from cfn_settle_tools import bundle
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.local_aws.server import Server
from cfn_settle_tools.sandbox import containers, environments, ministack
from cfn_settle_tools.sandbox.driver import StackDriver
from cfn_settle_tools.sandbox.environments import SandboxError
from cfn_settle_tools.sandbox.guest import sitecustomize
from cfn_settle_tools.sandbox.native import Native
from cfn_settle_tools.sandbox.races import Races
from cfn_settle_tools.template.pack import STACK_NAME

_BUCKET = "cfn-settle-sandbox"
_MODELLED = (
    "EC2",
    "ECS",
    "ELASTIC_LOAD_BALANCING_V2",
    "IAM",
    "RAM",
    "RESOURCE_GROUPS_TAGGING_API",
    "ROUTE53RESOLVER",
)


class Sandbox:
    """Hold `server.lock` to touch `aws` while a stack is changing."""

    def __init__(self, server: Server, emulator: ministack.Ministack) -> None:
        self.aws = server.aws
        self.server = server
        self.ministack = emulator
        self.races = Races(self.aws)
        self.client = cache(self._client)
        self._session = boto3.Session()
        self._reader = Reader(None, None)
        self.aws.ecs.runs.script_for = partial(containers.script, self.aws.ecs)
        server.route = Native(server, self.races).route

    def install_pack(self, **parameters: str) -> dict[str, str]:
        """Deploys template.yaml, and returns its outputs.

        The zip holds the handlers only. Their interpreter has the pinned dependencies.
        """
        package = Path(cfn_settle.__file__).parent
        sources = {p.relative_to(package.parent).as_posix(): p for p in package.rglob("*.py")}
        self._upload("handlers.zip", bundle.archive(sources))
        template = self.publish(STACK_NAME, bundle.pack_template(_BUCKET, "handlers.zip"))
        outcome = self.stack(STACK_NAME).create(template, parameters)
        if not outcome.succeeded:
            raise SandboxError(f"The pack could not be deployed. {outcome.cause}")
        return outcome.outputs

    def stack(
        self, name: str, on_events: Callable[[list[Record]], None] = lambda _: None
    ) -> StackDriver:
        return StackDriver(self.client("cloudformation"), self._reader, name, on_events)

    def publish(self, name: str, template: Json) -> str:
        """The template's URL. One that is sent inline may have 51,200 bytes at most."""
        return self._upload(f"{name}.json", json.dumps(template, default=str).encode())

    def handler_log(self) -> list[Json]:
        """The handlers' JSON lines, of invocations that have ended."""
        logs = self.client("logs")
        groups = logs.get_paginator("describe_log_groups").paginate()
        lines = [
            line
            for group in groups.search("logGroups[].logGroupName")
            for line in logs.get_paginator("filter_log_events")
            .paginate(logGroupName=group)
            .search("events[].message")
        ]
        return [json.loads(line) for line in lines if line.startswith('{"level"')]

    def _upload(self, key: str, body: bytes) -> str:
        s3, region = self.client("s3"), self.aws.account.region
        if not s3.list_buckets(Prefix=_BUCKET)["Buckets"]:
            place = {"CreateBucketConfiguration": {"LocationConstraint": region}}
            s3.create_bucket(Bucket=_BUCKET, **{} if region == "us-east-1" else place)
        s3.put_object(Bucket=_BUCKET, Key=key, Body=body)
        return f"{self.ministack.url}/{_BUCKET}/{key}"

    def _client(self, service: str) -> Any:
        """Always ministack's, even for a service that the functions get from the model."""
        config = Config(proxies={}, retries={"total_max_attempts": 2})
        return self._session.client(service, endpoint_url=self.ministack.url, config=config)


@contextmanager
def running(
    account: str,
    region: str,
    *,
    function_python: Path | None = None,
    enforce_iam: bool = False,
) -> Iterator[Sandbox]:
    """While this is open, the process runs on the sandbox's clock, and its own AWS_* variables
    are hidden. Those that take their place lead any SDK or CLI here."""
    ministack_python = environments.for_ministack()
    function_python = function_python or environments.for_functions()
    origin = time.time()
    with ExitStack() as resources:
        resources.enter_context(patch.dict(vars(time), sitecustomize.fast(origin)))
        scratch = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="cfn-settle-")))
        server = resources.enter_context(Server(LocalAws(time.time, account, region)))
        shared = _environment(server) | {sitecustomize.ORIGIN: str(origin)}
        settings = shared | {
            # The functions read tasks' logs. A command reads the functions', which ministack has.
            "AWS_ENDPOINT_URL_CLOUDWATCH_LOGS": server.url,
            "AUTH": json.dumps(enforce_iam),
            "CFN_SETTLE_MODEL_ADDRESS": server.url.removeprefix("http://"),
            "MINISTACK_ACCOUNT_ID": account,
            "MINISTACK_REGION": region,
        }
        emulator = resources.enter_context(
            ministack.running(ministack_python, function_python, scratch, settings)
        )
        trust = dict.fromkeys(("AWS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"), str(emulator.ca_bundle))
        endpoint = trust | {"AWS_ENDPOINT_URL": emulator.url}
        others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        resources.enter_context(patch.dict(os.environ, others | shared | endpoint, clear=True))
        yield Sandbox(server, emulator)


def _environment(server: Server) -> dict[str, str]:
    account = server.aws.account
    return {
        # ministack takes a key of twelve digits for the number of an account.
        "AWS_ACCESS_KEY_ID": account.number,
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": account.region,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "PYTHONPATH": str(Path(sitecustomize.__file__).parent),
        "no_proxy": "127.0.0.1",
        **{f"AWS_ENDPOINT_URL_{service}": server.url for service in _MODELLED},
    }
