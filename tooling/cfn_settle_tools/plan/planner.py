"""What each resource type supplies to a plan: the answers that only the live account can give."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle_tools.plan.declared import Declared
from cfn_settle_tools.plan.installation import Installation
from cfn_settle_tools.plan.prerequisites import Prerequisites
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.update import Context
from cfn_settle_tools.template.verdict import Verdict


@dataclass(frozen=True)
class Pending:
    """One resource in a deploy. `old` and `new` are parsed, and may hold open values.

    `stack_id` and `physical_id` are empty until there is one. `verdict` is the templates' alone.
    """

    name: str
    stack_id: str
    logical_id: str
    physical_id: str
    old: Json
    new: Json
    verdict: Verdict

    def is_owner(self, owner: Owner | None) -> bool:
        return bool(
            owner and (owner.stack_id, owner.logical_id) == (self.stack_id, self.logical_id)
        )


class Planner(ABC):
    def __init__(self, context: Context, declared: Declared, installation: Installation) -> None:
        self.context = context
        self.targets = context.targets
        self.declared = declared
        self.installation = installation

    def load(self, resources: list[Pending]) -> None:  # noqa: B027 (RAM has no batch reads)
        """Read the targets of all these at once."""

    @abstractmethod
    def target_for(self, resource: Pending) -> str | None:
        """What a Create with the new properties acts on. None if that is not known yet."""

    @abstractmethod
    def create(self, resource: Pending) -> Outcome:
        """Also asked of a replacement, which starts with a Create."""

    @abstractmethod
    def update(self, resource: Pending) -> Outcome | None:
        """None if the account adds nothing to what the templates say."""

    @abstractmethod
    def remove(self, resource: Pending) -> Outcome:
        """Delete or release."""

    @abstractmethod
    def check(self, resource: Pending, outcome: Outcome) -> None:
        """Report what would make this outcome fail."""

    def prerequisites(self, resource: Pending) -> Prerequisites:
        return Prerequisites(self.context, self.declared, resource.name)
