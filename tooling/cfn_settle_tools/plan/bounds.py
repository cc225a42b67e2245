"""Whether the stack parameters that bound the pack's power allow what the deploy needs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.plan.declared import CLUSTER, ROLE, SHARE, TASK_DEFINITION, Declared
from cfn_settle_tools.plan.result import Finding
from cfn_settle_tools.plan.values import CannotTell, known

# RamSenderAccountIds is the one that lists no ARNs.
_LISTS_ARNS_OF = {
    "EcsClusterArns": CLUSTER,
    "EcsRoleArns": ROLE,
    "EcsTaskDefinitionArns": TASK_DEFINITION,
    "InstanceRoleArns": ROLE,
    "RamShareArns": SHARE,
}


class _Bound(NamedTuple):
    """A parameter of one pack, and the patterns that it lists."""

    stack_name: str
    parameter: str
    patterns: tuple[str, ...]


class Bounds:
    def __init__(self) -> None:
        # Each item that a bound does not allow, with the first resource that needs it.
        self._missing: dict[_Bound, dict[str, str]] = defaultdict(dict)

    def need(self, who: str, declared: Declared, pack: Pack, parameter: str, value: Any) -> None:
        listed = pack.listed(parameter)
        if "*" in listed or value in listed:
            return
        wanted = _resolved(declared, parameter, value)
        patterns = tuple(_resolved(declared, parameter, item) for item in listed)
        if not _allows(patterns, wanted):
            wanted = re.sub(r"(:task-definition/.+):\d+$", r"\1:*", wanted)  # Every revision.
            self._missing[_Bound(pack.stack_name, parameter, patterns)].setdefault(wanted, who)

    def failures(self) -> Iterator[Finding]:
        """One for each parameter, so that the value which it gives serves the whole deploy."""
        for (stack_name, parameter, patterns), missing in self._missing.items():
            yield Finding(
                ", ".join(dict.fromkeys(missing.values())),
                f"{parameter} of stack {stack_name} does not allow {', '.join(missing)}.",
                f"Deploy the pack with {parameter}={','.join([*patterns, *missing])}",
            )


def _resolved(declared: Declared, parameter: str, value: Any) -> str:
    kind = _LISTS_ARNS_OF.get(parameter)
    return declared.arn(kind, value) if kind else known(value, "It")


def _allows(patterns: tuple[str, ...], wanted: str) -> bool:
    """IAM's wildcards are * and ?. A star in `wanted` is a part of a name that AWS makes up."""
    if any(fnmatchcase(wanted, pattern.replace("[", "[[]")) for pattern in patterns):
        return True
    stem = wanted.removesuffix("*")
    if stem != wanted and any(each.startswith(stem) and "*" in each for each in patterns):
        raise CannotTell(f"It depends on the name that CloudFormation gives {wanted}.")
    return False
