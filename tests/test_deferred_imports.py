"""The build moves a library's import only where the module's own functions alone read it."""

import runpy

import pytest

from slim import MisfitError
from slim.imports import defer

MODULE = '''\
import os.path
from decimal import (
    Decimal as Exact,
    Context,
)


def exact(text):
    """Its docstring."""
    return Exact(text)


class Sums:
    def digits(self):
        return (lambda: Context(prec=3).prec)()

    def separator(self):
        return os.path.sep
'''


def test_the_import_leaves_the_module_and_each_function_still_works(tmp_path):
    path = tmp_path / "library.py"
    path.write_text(MODULE)
    defer(path, "decimal")

    module = runpy.run_path(path)
    assert module.keys() & {"Exact", "Context", "os"} == {"os"}
    assert repr(module["exact"]("1.5")) == "Decimal('1.5')"
    assert module["exact"].__doc__ == "Its docstring."
    assert module["Sums"]().digits() == 3


@pytest.mark.parametrize(
    ("addition", "complaint"),
    [
        ("ZERO = Exact(0)", "Exact"),
        ("class Money(Exact): ...", "Exact"),
        ("def add(start=Exact(0)): ...", "Exact"),
        ("def add(Exact):\n    return Exact", "Exact"),
        ("def add():\n    Exact = 1\n    return Exact", "Exact"),
        ("from decimal import ROUND_UP", "ROUND_UP"),
    ],
)
def test_a_name_that_cannot_wait_stops_the_build(tmp_path, addition, complaint):
    path = tmp_path / "library.py"
    path.write_text(MODULE + addition)
    with pytest.raises(MisfitError, match=f"loads with {complaint}"):
        defer(path, "decimal")
    assert path.read_text() == MODULE + addition


def test_an_import_that_has_gone_stops_the_build(tmp_path):
    path = tmp_path / "library.py"
    path.write_text(MODULE)
    with pytest.raises(MisfitError, match="imports nothing from dec"):
        defer(path, "dec")
