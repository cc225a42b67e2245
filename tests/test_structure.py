"""Which package may import which, as docs/architecture.md gives it."""

import ast

import pytest

from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.cli import COMMANDS
from tests.support import ROOT

HANDLERS, TOOLS = ROOT / "handlers/cfn_settle", ROOT / "tooling/cfn_settle_tools"
TYPE_PACKAGES = {kind.__module__.split(".")[1] for kind in TYPES.values()}


def imported(folder):
    """The dotted name of everything that the folder's modules import."""
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(("root", "leaves"), [(HANDLERS, TYPE_PACKAGES), (TOOLS, {*COMMANDS})])
def test_no_package_imports_a_type_or_a_command(root, leaves):
    crossings = {
        (package.parent.name, name)
        for package in root.glob("*/__init__.py")
        for name in imported(package.parent)
        for leaf in leaves - {package.parent.name}
        if f"{name}.".startswith(f"{root.name}.{leaf}.")
    }
    assert crossings == set()


@pytest.mark.parametrize(
    ("root", "absent"),
    [(HANDLERS, {"cfn_settle_tools", "tests", "benchmarks"}), (TOOLS, {"tests", "benchmarks"})],
)
def test_what_ships_imports_nothing_that_does_not_ship_with_it(root, absent):
    assert {name.partition(".")[0] for name in imported(root)} & absent == set()
