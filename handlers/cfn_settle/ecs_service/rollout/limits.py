"""What the template and the circuit breaker say about how many tasks may fail."""

import math
from dataclasses import dataclass

from cfn_settle.core.clock import minutes
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import settings
from cfn_settle.ecs_service.rollout.facts import Goal

GRACE = minutes(2)
_FEWEST_FAILURES = 5
_BREAKER_FIRST = minutes(5)
_DEFAULT_THRESHOLD = {"type": "BOUNDED_PERCENT", "value": 50}


@dataclass(frozen=True)
class Limits:
    """With `given` empty, `failures` and `grace` do not apply, and progress alone decides."""

    given: frozenset[str]
    failures: int
    grace: float
    # How many failed tasks a breaker with a threshold of the user's own lets pass.
    tolerated: int
    # RetryTimeout only lengthens a budget: a short one is meant for refused calls.
    least_wait: float


def of(goal: Goal, service: Json) -> Limits:
    properties, count = goal.properties, service.get("desiredCount", 0)
    breaker = settings.deployment_configuration(service)["deploymentCircuitBreaker"]
    chosen, threshold = breaker["thresholdConfiguration"], 0
    if breaker["enable"]:
        share = math.ceil(count * chosen["value"] / 100)
        threshold = chosen["value"] if chosen["type"] == "COUNT" else share
    usual: int = max(_FEWEST_FAILURES, count, threshold + 1)
    grace = properties.get("FailureGracePeriod", GRACE)
    if breaker["enable"] and "MaxFailedTasks" not in properties:
        grace = max(grace, _BREAKER_FIRST)
    # The limits are there to begin a rollback, so they do not end one.
    named = () if goal.is_rollback else ("MaxFailedTasks", "FailureGracePeriod")
    return Limits(
        given=frozenset(properties.keys() & named),
        failures=properties.get("MaxFailedTasks", usual),
        grace=grace,
        tolerated=0 if chosen == _DEFAULT_THRESHOLD else threshold,
        least_wait=properties.get("RetryTimeout", 0),
    )
