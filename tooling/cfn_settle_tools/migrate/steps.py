"""What a step of the command is given, and what it gives back."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from cfn_settle_tools.template.document import Document


class Options(NamedTuple):
    resources: Collection[str] = ()
    renames: Mapping[str, str] = {}
    export: str | None = None
    stage: str | None = None
    per_stack: bool = False

    def picks(self, *ids: str) -> bool:
        """A service may be named by the logical id of either of its resources."""
        return not self.resources or any(name in self.resources for name in ids)


class Result(NamedTuple):
    document: Document
    notes: list[str]
    next_steps: Sequence[str]
    # The native resources that are to be imported, by the logical id of the custom one.
    imports: Mapping[str, str] = {}
