"""Starts the model and ministack, and routes the functions' calls between them."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import boto3

import cfn_settle
from cfn_settle.core.stack.records import Record
from cfn_settle_tools import bundle
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.local_aws.server import Server
from cfn_settle_tools.sandbox import containers, environments, ministack
from cfn_settle_tools.sandbox.guest import sitecustomize
from cfn_settle_tools.sandbox.native import Native
from cfn_settle_tools.sandbox.races import Races
from cfn_settle_tools.template.pack import STACK_NAME
from cfn_settle_tools.watch.driver import STACK_CALLS, StackDriver

_BUCKET = "cfn-settle-sandbox"
_POLL = 1.5
_MODELLED = (
    "EC2",
    "ECS",
    "ELASTIC_LOAD_BALANCING_V2",
    "IAM",
    "RAM",
    "RESOURCE_GROUPS_TAGGING_API",
    "ROUTE53RESOLVER",
)


class _Deployer(Reader):
    allowed = {
        "cloudformation": {*STACK_CALLS, "DescribeStackResources", "ExecuteChangeSet"},
        "sts": {"GetCallerIdentity"},
    }


class Sandbox:
    """Hold `server.lock` to touch `aws` while a stack is changing."""

    def __init__(self, server: Server, emulator: ministack.Ministack) -> None:
        self.aws = server.aws
        self.server = server
        self.ministack = emulator
        self.races = Races(self.aws)
        self.aws.ecs.runs.script_for = partial(containers.script, self.aws.ecs)
        server.route = Native(server, self.races).route
        self.client = cache(boto3.Session().client)
        self._deployer = _Deployer(None, None)
        self._s3, region = self.client("s3"), self.aws.account.region
        place = {"CreateBucketConfiguration": {"LocationConstraint": region}}
        self._s3.create_bucket(Bucket=_BUCKET, **{} if region == "us-east-1" else place)

    def install_pack(self, **parameters: str) -> dict[str, str]:
        """Deploys template.yaml, and returns its outputs.

        The zip holds the handlers only. Their interpreter has the pinned dependencies.
        """
        package = Path(cfn_settle.__file__).parent
        sources = {p.relative_to(package.parent).as_posix(): p for p in package.rglob("*.py")}
        self._s3.put_object(Bucket=_BUCKET, Key="code.zip", Body=bundle.archive(sources))
        template = self.publish(bundle.pack_template(_BUCKET, "code.zip"))
        pack = self.stack(STACK_NAME).create(template, parameters)
        if not (operation := pack.wait()).succeeded:
            raise environments.SandboxError(f"The pack could not be deployed. {operation.cause}")
        return pack.outputs()

    def stack(
        self, name: str, on_events: Callable[[list[Record]], None] = lambda _: None
    ) -> StackDriver:
        return StackDriver(self._deployer, name, lambda: time.sleep(_POLL), on_events)

    def publish(self, template: Json) -> str:
        """Returns the template's URL. One that is sent inline may have 51,200 bytes at most."""
        self._s3.put_object(Bucket=_BUCKET, Key="template", Body=json.dumps(template))
        return f"{self.ministack.url}/{_BUCKET}/template"

    def handler_log(self) -> Iterator[Json]:
        """The handlers' JSON lines, of invocations that have ended."""
        pages = self.client("logs").get_paginator
        for group in pages("describe_log_groups").paginate().search("logGroups[].logGroupName"):
            lines = (
                pages("filter_log_events").paginate(logGroupName=group).search("events[].message")
            )
            yield from (json.loads(line) for line in lines if line.startswith('{"level"'))


@contextmanager
def running(
    account: str, region: str, *, function_python: Path | None = None, enforce_iam: bool = False
) -> Iterator[Sandbox]:
    """While this is open, the process runs on the sandbox's clock, and its own AWS_* variables
    are hidden. Those that take their place lead any SDK or CLI here."""
    pythons = environments.for_ministack(), function_python or environments.for_functions()
    others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    origin = time.time()
    with (
        patch.dict(vars(time), sitecustomize.fast(origin)),
        Server(LocalAws(time.time, account, region)) as server,
    ):
        shared = {
            # ministack takes a key of twelve digits for the number of an account.
            "AWS_ACCESS_KEY_ID": account,
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": region,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "PYTHONPATH": str(Path(sitecustomize.__file__).parent),
            "no_proxy": "127.0.0.1",
            sitecustomize.ORIGIN: str(origin),
            **{f"AWS_ENDPOINT_URL_{service}": server.url for service in _MODELLED},
        }
        settings = shared | {
            # The functions read tasks' logs. A command reads the functions', which ministack has.
            "AWS_ENDPOINT_URL_CLOUDWATCH_LOGS": server.url,
            "AUTH": json.dumps(enforce_iam),
            "MINISTACK_ACCOUNT_ID": account,
            "MINISTACK_REGION": region,
        }
        with (
            ministack.running(*pythons, settings) as emulator,
            patch.dict(os.environ, others | shared | emulator.endpoint, clear=True),
        ):
            yield Sandbox(server, emulator)
