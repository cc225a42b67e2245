"""Whether the stack parameters that bound the pack's power allow what the deploy needs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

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


class Bounds:
    def __init__(self) -> None:
        # By a pack's stack, its parameter and what that lists: each missing item, and who needs it.
        self._missing: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)

    def need(self, who: str, declared: Declared, pack: Pack, parameter: str, value: Any) -> None:
        listed, kind = pack.listed(parameter), _LISTS_ARNS_OF.get(parameter)
        if "*" in listed or value in listed:
            return
        wanted, *patterns = (
            declared.arn(kind, each) if kind else known(each, "It") for each in (value, *listed)
        )
        if not _allows(patterns, wanted):
            wanted = re.sub(r"(:task-definition/.+):\d+$", r"\1:*", wanted)  # Every revision.
            self._missing[pack.stack_name, parameter, *patterns].setdefault(wanted, who)

    def failures(self) -> Iterator[Finding]:
        """One for each parameter, so that the value which it gives serves the whole deploy."""
        for (stack_name, parameter, *listed), missing in self._missing.items():
            yield Finding(
                ", ".join(dict.fromkeys(missing.values())),
                f"{parameter} of stack {stack_name} does not allow {', '.join(missing)}.",
                f"Deploy the pack with {parameter}={','.join([*listed, *missing])}",
            )


def _allows(patterns: list[str], wanted: str) -> bool:
    """IAM's wildcards are * and ?. A star in `wanted` is a part of a name that AWS makes up."""
    if any(fnmatchcase(wanted, pattern.replace("[", "[[]")) for pattern in patterns):
        return True
    stem = wanted.removesuffix("*")
    if stem != wanted and any(each.startswith(stem) and "*" in each for each in patterns):
        raise CannotTell(f"It depends on the name that CloudFormation gives {wanted}.")
    return False
