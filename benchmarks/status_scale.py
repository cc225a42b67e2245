"""`cfn-settle status` on a whole region of 80 stacks, and of 800.

Each stack has one service, which the real handler made, in a cluster of its own, so that no two
share a DescribeServices call. The command runs as its own process against the local AWS over HTTP,
and each call takes 50 ms. The time is the median of three runs by the wall clock, start-up
included. Nothing is throttled: CloudFormation's limits on reads are not published.
"""

import json
import logging
import os
import subprocess
import sys
import time
from contextlib import redirect_stdout
from statistics import median

from benchmarks.harness import Json, Row, Tools
from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.server import Server
from tests.simulation.cloud import DUMMY_ENVIRONMENT, Cloud
from tests.simulation.stack import Declared
from tests.simulation.templates import add_pack, keep_templates

FEW, MANY = 80, 800
LATENCY = 0.05
SECONDS_FOR_FEW = 15
RUNS = 3


def measure(tools: Tools) -> Json:
    logging.disable()
    return {str(count): _time_status(_region_with(count), count) for count in (FEW, MANY)}


def rows(figures: Json) -> list[Row]:
    few, many = figures[str(FEW)], figures[str(MANY)]
    slower, busier = many["seconds"] / few["seconds"], many["calls"] / few["calls"]
    return [
        Row(
            f"`status` of {FEW} services in {FEW} stacks",
            {"Time": f"{few['seconds']:.1f} s", "Calls": str(few["calls"])},
            f"{SECONDS_FOR_FEW} s",
            few["seconds"] <= SECONDS_FOR_FEW,
        ),
        Row(
            f"{MANY} in {MANY}",
            {
                "Time": f"{many['seconds']:.1f} s, {slower:.1f} times",
                "Calls": f"{many['calls']}, {busier:.1f} times",
            },
            f"{MANY // FEW} times",
            max(slower, busier) <= MANY / FEW,
        ),
    ]


def _region_with(count: int) -> LocalAws:
    with Cloud().running() as cloud, open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        add_pack(cloud, keep_templates(cloud), "cfn-settle")
        cloud.aws.ecs.timing.rollout = 1
        cloud.aws.ecs.add_task_definition("web:1")
        for name in (f"app-{number}" for number in range(count)):
            cloud.aws.ecs.add_cluster(name)
            properties = {
                "ServiceToken": cloud.functions.arn("EcsServiceFunction"),
                "Cluster": name,
                "TaskDefinition": "web:1",
            }
            cloud.stack(name).deploy({"Web": Declared("Custom::EcsService", properties)})
    return cloud.aws


def _time_status(aws: LocalAws, count: int) -> Json:
    seconds = []
    with Server(aws, route=lambda *_: time.sleep(LATENCY)) as server:
        local = {"AWS_ENDPOINT_URL": server.url, "no_proxy": "127.0.0.1"}
        others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        command = [sys.executable, "-m", "cfn_settle_tools", "status", "--format", "json"]
        for _ in range(RUNS):
            aws.calls.clear()
            began = time.monotonic()
            printed = subprocess.check_output(
                [*command, "--region", aws.account.region], env=others | DUMMY_ENVIRONMENT | local
            )
            seconds.append(time.monotonic() - began)
            states = [each["State"] for each in json.loads(printed)["Resources"]]
            if states != ["in sync"] * count:
                raise RuntimeError(f"status did not find {count} services in sync.")
    return {"seconds": median(seconds), "calls": len(aws.calls)}
