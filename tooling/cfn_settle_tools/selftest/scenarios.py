"""The scenarios, what each needs, and running them side by side."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from cfn_settle.core.request import Json
from cfn_settle_tools.selftest import associations, services, templates
from cfn_settle_tools.selftest.account import Stopped
from cfn_settle_tools.selftest.assumptions import FULL, QUICK, RAM
from cfn_settle_tools.selftest.run import CheckFailed, Run


@dataclass(frozen=True)
class Scenario:
    """`base` gives its resources in the stack that all share, from the run's prefix."""

    part: str
    kind: str
    creates: str
    play: Callable[[Run], None]
    base: Callable[[str], Json] = lambda _: {}
    bounds: Mapping[str, str] = field(default_factory=dict)


def _idle(prefix: str) -> Json:
    return templates.cluster(prefix) | templates.idle_tasks(prefix)


def _fargate(prefix: str) -> Json:
    return templates.cluster(prefix) | templates.network() | templates.fargate_tasks(prefix)


# What a parameter of the pack must allow. {name} is the run's prefix, and {any} is up to AWS.
_CLUSTER = {"EcsClusterArns": "arn:{partition}:ecs:{region}:{account}:cluster/{name}{any}"}
_TASK = {
    "EcsTaskDefinitionArns": "arn:{partition}:ecs:{region}:{account}:task-definition/{name}{any}"
}

SCENARIOS = (
    Scenario(
        QUICK,
        "EcsService",
        "an ECS cluster, two task definitions, and services with no task",
        services.lifecycle,
        _idle,
        _CLUSTER,
    ),
    Scenario(
        FULL,
        "EcsService",
        "a VPC, an internal load balancer, and a service with one small Fargate task",
        services.rollouts,
        lambda prefix: _fargate(prefix) | templates.target_group(),
        _CLUSTER,
    ),
    Scenario(
        FULL,
        "EcsService",
        "a native service with one small Fargate task, and a scaling target",
        services.move,
        _fargate,
        _CLUSTER,
    ),
    Scenario(
        FULL,
        "EcsTask",
        "two Fargate tasks that exit at once",
        services.one_off_task,
        _fargate,
        _CLUSTER | _TASK,
    ),
    Scenario(
        FULL,
        "InstanceProfileAssociation",
        "a t3.nano instance, a role with no permissions, and two instance profiles",
        associations.instance_profile,
        lambda prefix: templates.network() | templates.instance(prefix),
        {"InstanceRoleArns": "arn:{partition}:iam::{account}:role/{name}"},
    ),
    Scenario(
        RAM,
        "RamShareAccepter",
        "two empty shares in the second account, which this account joins",
        associations.accepter,
        bounds={"RamSenderAccountIds": "{sender}"},
    ),
    Scenario(
        RAM,
        "RamResourceAssociation",
        "a share with no principal, a Resolver query log config, and its log group",
        associations.association,
        bounds={"RamShareArns": "arn:{partition}:ram:{region}:{account}:resource-share/{any}"},
    ),
)


def base_template(prefix: str, scenarios: Sequence[Scenario]) -> Json:
    resources = {name: each for one in scenarios for name, each in one.base(prefix).items()}
    return templates.template(**resources)


def play(run: Run, scenarios: Sequence[Scenario]) -> None:
    """A failed check ends its own scenario only. All have ended when this returns or raises."""
    base = base_template(run.prefix, scenarios)
    try:
        if base["Resources"]:
            with run.check("Create what the checks stand on"):
                stack = run.create("base", base)
                stack.wait().expect("CREATE_COMPLETE")
                run.base = stack.ids
    except CheckFailed:
        return

    def play_one(scenario: Scenario) -> None:
        with suppress(CheckFailed, Stopped):
            scenario.play(run)

    accounts = list(filter(None, (run.account, run.sender)))
    pool = ThreadPoolExecutor(len(scenarios))
    try:
        list(pool.map(play_one, scenarios))
    finally:
        for account in accounts:
            account.stopping = True
        pool.shutdown()
        for account in accounts:
            account.stopping = False
