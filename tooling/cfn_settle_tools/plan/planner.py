"""What a resource type supplies to a plan: the answers that only the live account can give."""

from dataclasses import dataclass
from typing import Any

from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle_tools.account.stacks import Stack
from cfn_settle_tools.plan.installation import Installation
from cfn_settle_tools.plan.prerequisites import Prerequisites
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.update import Context
from cfn_settle_tools.template.verdict import Verdict


@dataclass(frozen=True)
class Planner:
    """One resource in a deploy. An answer of None leaves `verdict`, the templates' own, standing.

    `old` and `new` are parsed, and may hold open values. Each is empty where there is no resource,
    as is `physical_id`. `old_applied` is False if `old` may be that of an update that failed.
    """

    context: Context
    installation: Installation
    prerequisites: Prerequisites
    name: str
    stack: Stack | None
    logical_id: str
    physical_id: str
    old: Json
    new: Json
    verdict: Verdict
    old_applied: bool = True

    @property
    def stack_id(self) -> str:
        return self.stack.id if self.stack else ""

    def target(self) -> str | None:
        """What a Create with the new properties acts on. None if that is not known yet."""

    def create(self) -> Outcome | None:
        """Also asked of a replacement, which starts with a Create."""

    def update(self) -> Outcome | None: ...

    def remove(self) -> Outcome | None:
        """Also asked of a replacement, which ends with a Delete."""

    def untouched(self) -> Outcome | None:
        """For a resource that gets no request."""

    def check(self, outcome: Outcome) -> None:
        """Report what would make this outcome fail."""

    def need(self, parameter: str, value: Any) -> None:
        """The request fails unless this parameter of the pack allows the value."""
        self.installation.need(self.name, parameter, value)

    def is_owner(self, owner: Owner | None) -> bool:
        ours = self.stack_id, self.logical_id
        return bool(owner and (owner.stack_id, owner.logical_id) == ours)
