"""Our handlers in process, on the virtual clock."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial

from benchmarks.harness.scenarios import Scenario
from benchmarks.harness.trial import Outcome, summary
from cfn_settle_tools.local_aws.base import Json
from tests.simulation import Cloud
from tests.simulation.stack import Declared


@contextmanager
def simulation(seed: int, *, through_botocore: bool = True) -> Iterator[Cloud]:
    """It turns logging off for good, which a part may do as it has a process of its own."""
    logging.disable()
    running = Cloud(seed).running(through_botocore=through_botocore)
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), running as cloud:
        yield cloud


def run(scenario: Scenario, seed: int) -> Json:
    """Creates the scenario's resources all at once, each in a stack of its own."""
    with simulation(seed) as cloud:
        cloud.aws.ecs.timing.rollout = max(case.rollout for case in scenario.cases)
        template = scenario.seed_account(cloud.aws)
        for name, properties in template.items():
            declared = {"Service": Declared(scenario.type, properties)}
            cloud.timeline.spawn(partial(cloud.stack(name).deploy, declared, rollback=False))

        def begin(_: object) -> None:
            cloud.before_call.clear()
            scenario.begin(cloud.aws, template)

        cloud.before_call.append(begin)
        cloud.settle()
    outcomes = [
        Outcome(answer.succeeded, exchange.issued_at + answer.took, answer.reason)
        for exchange in cloud.exchanges.values()
        for answer in exchange.answers[:1]
    ]
    return summary(outcomes, cloud.aws.calls) | {"floor": scenario.floor}
