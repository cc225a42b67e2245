"""A status as text and as JSON."""

from collections import Counter
from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from cfn_settle.core.request import Json
from cfn_settle_tools.account.inventory import Deployed
from cfn_settle_tools.account.terminal import Span, line, table
from cfn_settle_tools.catalog import short_name
from cfn_settle_tools.status.result import (
    ADOPTED,
    LEFT_RUNNING,
    NATIVE,
    ORPHANED,
    RETAINED,
    STAGES,
    State,
    Status,
    stage_of,
)

_STYLES = {
    State.IN_SYNC: "green",
    State.DRIFTED: "yellow",
    State.MISSING: "red",
    State.ROLLING_OUT: "cyan",
    State.FAILED: "red",
    State.UNKNOWN: "magenta",
    RETAINED: "cyan",
    ORPHANED: "red",
    LEFT_RUNNING: "yellow",
}
_INDENT = " " * 4


def as_text(status: Status) -> Iterator[Text | Table]:
    for section in (_overview, _details, _leftovers, _packs, _not_checked):
        if parts := list(section(status)):
            yield from (*parts, line())
    yield line((_summary(status), "bold"))


def as_json(status: Status) -> Json:
    return {
        "Account": status.account,
        "Region": status.region,
        "Resources": [
            {
                "StackName": each.stack.name,
                "LogicalId": each.record.logical_id,
                "Type": each.kind.type_name,
                "PhysicalId": each.record.physical_id or None,
                "Pack": each.pack.stack_name if each.pack else None,
                "Origin": health.origin or None,
                "Stage": stage_of(each),
                "State": health.state,
                "Drift": [
                    {"Property": drift.path, "Declared": drift.declared, "Live": drift.live}
                    for drift in health.drift
                ],
                "Details": health.details,
            }
            for each, health in status.resources
        ],
        "NativeServices": [
            {
                "StackName": stack.name,
                "LogicalId": record.logical_id,
                "PhysicalId": record.physical_id,
                "Stage": NATIVE,
            }
            for stack, record in status.native_services
        ],
        "Leftovers": [
            {
                "Target": each.target,
                "Type": each.type,
                "State": each.mark,
                "Reason": each.reason,
                "RemoveWith": each.commands,
            }
            for each in status.leftovers
        ],
        "Packs": [
            {
                "StackName": pack.stack_name,
                "Version": pack.version,
                "UsedBy": _stack_names(status.users(pack)) if status.whole_region else None,
            }
            for pack in status.packs
        ],
        "NotChecked": status.not_checked,
    }


def _overview(status: Status) -> Iterator[Text | Table]:
    rows: list[tuple[Span, ...]] = [
        (
            each.stack.name,
            each.record.logical_id,
            short_name(each.kind.type_name),
            health.origin or "-",
            stage_of(each) or "-",
            (health.state, _STYLES[health.state]),
        )
        for each, health in status.resources
    ]
    rows += [
        (stack.name, record.logical_id, record.resource_type, "-", NATIVE, ("-", ""))
        for stack, record in status.native_services
    ]
    if rows:
        yield table(("Stack", "Resource", "Type", "Origin", "Stage", "State"), sorted(rows))
    stages = Counter(row[4] for row in rows)
    if stages[NATIVE] or stages[ADOPTED]:
        yield line()
        yield line(f"Services: {', '.join(f'{stages[stage]} {stage}' for stage in STAGES)}.")


def _details(status: Status) -> Iterator[Text]:
    for each, health in status.resources:
        if health.drift or health.details:
            yield line((f"{each}: ", "bold"), (health.state, _STYLES[health.state]))
        for drift in health.drift:
            declared, live = (drift.declared, "green"), (drift.live, "yellow")
            yield line(_INDENT, f"{drift.path}: declared ", declared, ", live ", live)
        yield from (line(_INDENT, sentence) for sentence in health.details)


def _leftovers(status: Status) -> Iterator[Text]:
    for each in status.leftovers:
        yield line((f"{each.target}: ", "bold"), (each.mark, _STYLES[each.mark]))
        yield line(_INDENT, each.reason)
        yield from (line(_INDENT, command) for command in each.commands)


def _packs(status: Status) -> Iterator[Text]:
    unplaced = _stack_names(status.users(None))
    for pack in status.packs:
        users = ", ".join(_stack_names(status.users(pack)))
        nobody = "No stack is known to use it." if unplaced else "No stack uses it."
        use = (f" Used by: {users}." if users else f" {nobody}") if status.whole_region else ""
        yield line(f"Stack {pack.stack_name} has cfn-settle {pack.version}.{use}")
    if status.whole_region and not status.packs:
        yield line(f"cfn-settle is not installed in {status.account}, {status.region}.")
    if unplaced:
        yield line(
            f"Its token is unknown, or that of no installed pack, in: {', '.join(unplaced)}."
        )


def _not_checked(status: Status) -> Iterator[Text]:
    yield from (line(("Not checked: ", "yellow"), text) for text in status.not_checked)


def _stack_names(resources: list[Deployed]) -> list[str]:
    return sorted({each.stack.name for each in resources})


def _summary(status: Status) -> str:
    counts: Counter[str] = Counter(health.state for _, health in status.resources)
    counts.update(each.mark for each in status.leftovers)
    said = ", ".join(f"{counts[name]} {name}" for name in _STYLES if counts[name])
    return f"Status in {status.account}, {status.region}: {said or 'no resource of cfn-settle'}."
