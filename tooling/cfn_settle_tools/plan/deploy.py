"""The deploy that is being planned, and the update of each stack in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import Stack, Stacks
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.plan.bounds import Bounds
from cfn_settle_tools.plan.declared import Declared, Native
from cfn_settle_tools.plan.result import StackPlan


@dataclass(frozen=True)
class Deploy:
    """What a stack shares with its nested stacks. `templates` holds those reached so far."""

    reader: Reader
    stacks: Stacks
    targets: Targets
    plan: StackPlan
    bounds: Bounds = field(default_factory=Bounds)
    templates: list[Declared] = field(default_factory=list)

    def creates(self, kind: Native, *names: str) -> bool:
        return any(template.named(kind, *names) for template in self.templates)


@dataclass(frozen=True)
class StackUpdate:
    """`stack` is None for a new one, and `given` holds the parameters that it is given. For a
    nested one, `files` holds the templates and `name` the logical ids that lead to it."""

    deploy: Deploy
    stack: Stack | None
    template: Json
    files: tuple[Path, ...]
    given: Mapping[str, str]
    name: str = ""

    @cached_property
    def held(self) -> dict[str, Record]:
        return self.stack.resources() if self.stack else {}

    @property
    def is_nested(self) -> bool:
        return bool(self.name)

    @property
    def stack_id(self) -> str:
        return self.stack.id if self.stack else ""

    def id_of(self, logical_id: str) -> str:
        """The physical id of a resource that the stack has made, or else empty."""
        record = self.held.get(logical_id)
        return record.physical_id if record and record.created else ""

    def name_of(self, logical_id: str) -> str:
        return f"{self.name}/{logical_id}" if self.is_nested else logical_id
