"""A status as text."""

from collections import Counter
from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.account.terminal import Span, line, table
from cfn_settle_tools.catalog import short_name
from cfn_settle_tools.status.result import (
    ADOPTED,
    NATIVE,
    STAGES,
    State,
    Status,
    states_in,
    users_of,
)

_STYLES = {
    State.IN_SYNC: "green",
    State.DRIFTED: "yellow",
    State.MISSING: "red",
    State.ROLLING_OUT: "cyan",
    State.FAILED: "red",
    State.UNKNOWN: "magenta",
    State.RETAINED: "cyan",
    State.ORPHANED: "red",
    State.LEFT_RUNNING: "yellow",
}
_INDENT = " " * 4


def as_text(status: Status, *, whole_region: bool) -> Iterator[Text | Table]:
    place = f"{status['Account']}, {status['Region']}"
    packs = list(_packs(status))
    if whole_region and not status["Packs"]:
        packs.insert(0, line(f"cfn-settle is not installed in {place}."))
    not_checked = [line(("Not checked: ", "yellow"), text) for text in status["NotChecked"]]
    for section in (_overview(status), _details(status), _leftovers(status), packs, not_checked):
        if parts := list(section):
            yield from (*parts, line())
    counts = Counter(states_in(status))
    summary = ", ".join(f"{counts[state]} {state}" for state in State if counts[state])
    yield line((f"Status in {place}: {summary or 'no resource of cfn-settle'}.", "bold"))


def _overview(status: Status) -> Iterator[Text | Table]:
    rows: list[tuple[Span, ...]] = [
        (
            each["StackName"],
            each["LogicalId"],
            short_name(each["Type"]),
            each["Origin"] or "-",
            each["Stage"] or "-",
            _styled(each["State"]),
        )
        for each in status["Resources"]
    ]
    rows += [
        (each["StackName"], each["LogicalId"], EcsService.native_type, "-", NATIVE, "-")
        for each in status["NativeServices"]
    ]
    if rows:
        yield table(("Stack", "Resource", "Type", "Origin", "Stage", "State"), sorted(rows))
    stages = Counter(row[4] for row in rows)
    if stages[NATIVE] or stages[ADOPTED]:
        yield line()
        yield line(f"Services: {', '.join(f'{stages[stage]} {stage}' for stage in STAGES)}.")


def _details(status: Status) -> Iterator[Text]:
    for each in status["Resources"]:
        if each["Drift"] or each["Details"]:
            name = f"{each['StackName']}/{each['LogicalId']}"
            yield line((f"{name}: ", "bold"), _styled(each["State"]))
        for drift in each["Drift"]:
            declared, live = (drift["Declared"], "green"), (drift["Live"], "yellow")
            yield line(_INDENT, f"{drift['Property']}: declared ", declared, ", live ", live)
        yield from (line(_INDENT, sentence) for sentence in each["Details"])


def _leftovers(status: Status) -> Iterator[Text]:
    for each in status["Leftovers"]:
        yield line((f"{each['Target']}: ", "bold"), _styled(each["State"]))
        yield from (line(_INDENT, text) for text in (each["Reason"], *each["RemoveWith"]))


def _packs(status: Status) -> Iterator[Text]:
    unplaced = ", ".join(users_of(None, status["Resources"]))
    for pack in status["Packs"]:
        said = f"Stack {pack['StackName']} has cfn-settle {pack['Version']}."
        if pack["UsedBy"]:
            said += f" Used by: {', '.join(pack['UsedBy'])}."
        elif pack["UsedBy"] is not None:
            said += " No stack is known to use it." if unplaced else " No stack uses it."
        yield line(said)
    if unplaced:
        yield line(f"Its token is unknown, or that of no installed pack, in: {unplaced}.")


def _styled(state: State) -> Span:
    return state, _STYLES[state]
