"""The local AWS as a whole: routing, the record of calls, rate limits and injected faults."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partialmethod
from typing import Any

from botocore import xform_name

from cfn_settle_tools.local_aws import wire
from cfn_settle_tools.local_aws.base import Account, Call, Json, Refused
from cfn_settle_tools.local_aws.ec2 import Ec2
from cfn_settle_tools.local_aws.ecs import Ecs
from cfn_settle_tools.local_aws.elb import Elb
from cfn_settle_tools.local_aws.iam import Iam
from cfn_settle_tools.local_aws.lookups import Ecr, SecretsManager, Ssm, Sts
from cfn_settle_tools.local_aws.ram import Ram
from cfn_settle_tools.local_aws.resolver import Resolver
from cfn_settle_tools.local_aws.tagging import Tagging

# ECS's published limits for an account and region: burst, and refill per second.
ECS_RATE_LIMITS = {
    ("CreateService", "UpdateService", "DeleteService"): (50, 5),
    ("DescribeServices", "ListServices"): (100, 20),
    ("ListServiceDeployments", "DescribeServiceDeployments"): (50, 20),
    ("ListTasks", "DescribeTasks"): (100, 20),
}
_THROTTLING = {
    "ec2": ("RequestLimitExceeded", "Request limit exceeded.", 503),
    "ecs": ("ThrottlingException", "Rate exceeded", 400),
    "ram": ("ThrottlingException", "Rate exceeded", 429),
}


def throttling(service: str) -> Refused:
    return Refused(*_THROTTLING.get(service, ("Throttling", "Rate exceeded", 400)))


@dataclass
class _Fault:
    pattern: str
    error: Refused | None
    times: float
    until: float


class LocalAws:
    """Not thread-safe. A service model is any object with a method per operation."""

    def __init__(
        self,
        clock: Callable[[], float] = time.time,
        account: str = "111122223333",
        region: str = "us-east-1",
        partition: str = "aws",
    ) -> None:
        self.account = Account(clock, account, region, partition)
        self.iam = Iam(self.account)
        self.elb = Elb(self.account)
        self.ecs = Ecs(self.account, self.iam, self.elb)
        self.ec2 = Ec2(self.account, self.iam)
        self.resolver = Resolver(self.account)
        self.ram = Ram(self.account, self.resolver)
        self.ecr = Ecr()
        self.secrets = SecretsManager(self.account)
        self.ssm = Ssm()
        self.services: dict[str, Any] = {
            "ec2": self.ec2,
            "ecr": self.ecr,
            "ecs": self.ecs,
            "elasticloadbalancing": self.elb,
            "iam": self.iam,
            "logs": self.ecs.logs,
            "ram": self.ram,
            "route53resolver": self.resolver,
            "secretsmanager": self.secrets,
            "ssm": self.ssm,
            "sts": Sts(self.account),
            "tagging": Tagging(self.ecs, self.ec2),
        }
        self.calls: list[Call] = []
        self.rate_limited = False
        self._faults: list[_Fault] = []
        self._limits: dict[str, float] = {}
        self._buckets: dict[object, tuple[float, float]] = {}

    def fail(
        self,
        pattern: str,
        error: Refused | None,
        *,
        times: float = math.inf,
        seconds: float = math.inf,
    ) -> None:
        """Refuse the calls whose `service:Operation` matches, before they have any effect.

        With no `error`, each gets its service's throttling error.
        """
        self._faults.append(_Fault(pattern, error, times, self.account.now + seconds))

    throttle = partialmethod(fail, error=None)

    def limit(self, pattern: str, per_second: float) -> None:
        """Give each operation that matches a rate limit of its own, with a second's burst."""
        self._limits[pattern] = per_second

    def deny(self, action: str) -> None:
        self.account.denied.add(action)

    def heal(self) -> None:
        self._faults.clear()
        self.account.denied.clear()

    def models(self, call: Call) -> bool:
        return hasattr(self.services.get(call.service), xform_name(call.operation))

    def respond(self, call: Call) -> wire.Response:
        try:
            return wire.encode(call, self.perform(call))
        except Refused as error:
            return wire.encode_error(call, error)

    def perform(self, call: Call) -> Json:
        self.account.catch_up()
        call.at = self.account.now
        self.calls.append(call)
        try:
            if not self.models(call):
                raise Refused("InvalidAction", f"The local AWS does not model {call.action}.")
            self._inject_faults(call)
            self._limit_rate(call)
            self.account.authorize(call, call.action)
            result: Json = getattr(self.services[call.service], xform_name(call.operation))(call)
        except Refused as error:
            call.error, call.lag = error.code, error.lag
            raise
        return result

    def _inject_faults(self, call: Call) -> None:
        for fault in self._faults:
            if fault.times and call.at < fault.until and fnmatchcase(call.action, fault.pattern):
                fault.times -= 1
                raise fault.error or throttling(call.service)

    def _limit_rate(self, call: Call) -> None:
        for operations, (burst, refill) in ECS_RATE_LIMITS.items():
            if self.rate_limited and call.operation in operations:
                self._take_token(call, operations, burst, refill)
        for pattern, rate in self._limits.items():
            if fnmatchcase(call.action, pattern):
                self._take_token(call, call.action, max(rate, 1), rate)

    def _take_token(self, call: Call, bucket: object, burst: float, refill: float) -> None:
        tokens, then = self._buckets.get(bucket, (burst, call.at))
        tokens = min(burst, tokens + (call.at - then) * refill)
        self._buckets[bucket] = (tokens - (tokens >= 1), call.at)
        if tokens < 1:
            raise throttling(call.service)
