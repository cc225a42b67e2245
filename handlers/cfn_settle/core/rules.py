"""What is waited for, for how long, and what to say when that is not enough."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jmespath

from cfn_settle.core.clock import minutes
from cfn_settle.core.errors import AwsError

LIKELY_TYPO = 20.0
PROPAGATION = minutes(5)
OTHER_RESOURCE = minutes(10)

_PLACEHOLDER = re.compile(r"\{([A-Za-z][^{}]*)\}")


class Pace(NamedTuple):
    """Seconds between tries: `share` of the time waited so far, kept within two bounds."""

    shortest: float
    share: float
    longest: float

    def gap(self, waited: float) -> float:
        return min(max(self.shortest, waited * self.share), self.longest)


FAST_POLL = Pace(shortest=1, share=1 / 40, longest=10)
SLOW_POLL = Pace(shortest=2.5, share=1 / 40, longest=15)
STACK_POLL = Pace(shortest=2, share=1 / 2, longest=8)
# For repeating a change. ECS allows an account five a second, for all of its stacks.
WRITE_RETRY = Pace(shortest=5, share=2, longest=10)


@dataclass(frozen=True, kw_only=True)
class Wait:
    """A state that is polled for. With no budget, until just before ServiceTimeout."""

    name: str
    advice: str
    budget: float | None = None
    pace: Pace = FAST_POLL


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """An error of AWS's that is known by its code and a fragment of its message.

    `advice` may name `{account}`, `{region}`, and the call's parameters by JMESPath, such as
    `{cluster}` or `{loadBalancers[].targetGroupArn}`.
    """

    code: str
    advice: str
    message: str = ""
    operations: tuple[str, ...] = ()

    def matches(self, error: AwsError) -> bool:
        return (
            error.code == self.code
            and self.message in error.message
            and (not self.operations or error.operation in self.operations)
        )

    def advice_for(self, values: Mapping[str, object]) -> str:
        def fill(placeholder: re.Match[str]) -> str:
            try:
                found = jmespath.search(placeholder[1], values)
            except ValueError:
                found = None
            if isinstance(found, list):
                found = ", ".join(map(str, found))
            return placeholder[0] if found in (None, "") else str(found)

        return _PLACEHOLDER.sub(fill, self.advice)


@dataclass(frozen=True, kw_only=True)
class Lag(Refusal, Wait):
    """A refusal that time can cure.

    The call is repeated. With `reread`, the wait around it is, because what was read to
    prepare the call is out of date.
    """

    pace: Pace = WRITE_RETRY
    reread: bool = False


class Denial(NamedTuple):
    """The stack parameter that governs the actions whose name holds `action`."""

    action: str
    parameter: str


Rule = Wait | Refusal | Denial

AWS_UNAVAILABLE = Wait(
    name="aws-unavailable",
    pace=STACK_POLL,
    advice="AWS kept throttling or failing the call. Deploy again, or fewer resources at once.",
)
