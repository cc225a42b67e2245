"""The scenarios, what each needs, and running them side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from cfn_settle.core.request import Json
from cfn_settle_tools.selftest import associations, services, templates
from cfn_settle_tools.selftest.account import Stopped
from cfn_settle_tools.selftest.assumptions import FULL, QUICK, RAM
from cfn_settle_tools.selftest.run import CheckFailed, Run


class Scenario(NamedTuple):
    """`base` is what it needs in the stack that all scenarios share."""

    part: str
    kind: str
    play: Callable[[Run], None]
    base: Json
    creates: str


# fmt: off
SCENARIOS = (
    Scenario(QUICK, "EcsService", services.lifecycle, templates.IDLE,
        "an ECS cluster, two task definitions, and services with no task"),
    Scenario(FULL, "EcsService", services.rollouts, templates.BALANCED,
        "a VPC, an internal load balancer, and a service with one small Fargate task"),
    Scenario(FULL, "EcsService", services.move, templates.FARGATE,
        "a native service with one small Fargate task, and a scaling target"),
    Scenario(FULL, "EcsTask", services.one_off_task, templates.FARGATE,
        "two Fargate tasks that exit at once"),
    Scenario(FULL, "InstanceProfileAssociation", associations.instance_profile, templates.INSTANCE,
        "a t3.nano instance, a role with no permissions, and two instance profiles"),
    Scenario(RAM, "RamShareAccepter", associations.accepter, {},
        "two empty shares in the second account, which this account joins"),
    Scenario(RAM, "RamResourceAssociation", associations.association, {},
        "a share with no principal, a Resolver query log config, and its log group"),
)
# fmt: on


def base_of(scenarios: Sequence[Scenario]) -> Json:
    return {name: resource for each in scenarios for name, resource in each.base.items()}


def play(run: Run, scenarios: Sequence[Scenario]) -> None:
    """A failed check ends its own scenario only. All have ended when this returns or raises."""
    with suppress(CheckFailed):
        if base := base_of(scenarios):
            with run.check("Create what the checks stand on"):
                stack = run.create("base", templates.template(**base))
                run.base = stack.expect("CREATE_COMPLETE").ids
        _side_by_side(run, scenarios)


def _side_by_side(run: Run, scenarios: Sequence[Scenario]) -> None:
    def play_one(scenario: Scenario) -> None:
        with suppress(CheckFailed, Stopped):
            scenario.play(run)

    accounts = list(filter(None, (run.account, run.sender)))
    pool = ThreadPoolExecutor(len(scenarios))
    try:
        list(pool.map(play_one, scenarios))
    finally:
        # Ctrl-C reaches the main thread only.
        for account in accounts:
            account.stopping = True
        pool.shutdown()
        for account in accounts:
            account.stopping = False
