"""What is assumed about AWS, which part of selftest tries it, and the calls that it makes."""

from collections.abc import Iterator

from cfn_settle_tools.selftest.account import CALLS
from cfn_settle_tools.selftest.assumptions import BY_AREA
from tests.reference import Table


def tables() -> Iterator[Table]:
    heading = ("Name", "Assumption", "If it is wrong", "`selftest`")
    for area, assumptions in BY_AREA.items():
        rows = [(f"`{a.name}`", a.statement, a.if_wrong, a.tried_in) for a in assumptions]
        yield Table("assumptions", area, heading, rows)
    calls = [(f"`{service}`", ", ".join(sorted(names))) for service, names in CALLS.items()]
    yield Table("selftest", "calls", ("Service", "Calls"), calls)
