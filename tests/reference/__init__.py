"""Writes the docs' generated tables from the definitions that the product uses."""

import pkgutil
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from tests.reference import pages

DOCS = Path(__file__).parents[2] / "docs"


@dataclass(frozen=True)
class Table:
    """Goes between `<!-- generated: name -->` and `<!-- end -->` in `docs/<page>.md`."""

    page: str
    name: str
    heading: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def path(self) -> Path:
        return DOCS / f"{self.page}.md"

    def written_into(self, text: str) -> str:
        block = re.search(rf"<!-- generated: {self.name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if block is None:
            raise ValueError(f"{self.path.name} has no place for the table {self.name}.")
        lines = [self.heading, ["---"] * len(self.heading), *self.rows]
        markdown = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return text[: block.start(1)] + markdown + text[block.end(1) :]


def tables() -> list[Table]:
    modules = pkgutil.iter_modules(pages.__path__, f"{pages.__name__}.")
    return [table for module in modules for table in import_module(module.name).tables()]
