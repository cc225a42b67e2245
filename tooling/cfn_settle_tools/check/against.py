"""`check NEW --against OLD`: compares the templates and prints the verdicts."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from cfnlint.helpers import REGION_PRIMARY, REGIONS

from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.check.pairing import pair
from cfn_settle_tools.template import parameters
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.loops import OpenLoop
from cfn_settle_tools.template.verdict import Action, Verdict
from cfn_settle_tools.template.versions import Version
from cfn_settle_tools.text import printable

# cfn-lint's exit codes, which add up, and those that each --non-zero-exit-code lets through.
_ERROR, _WARNING = 2, 4
_CODES = {Action.REFUSED: _ERROR, Action.REPLACEMENT: _WARNING, Action.UNKNOWN: _WARNING}
_FAILING = {"error": {_ERROR}, "none": set()}


def compare(args: argparse.Namespace) -> int:
    try:
        rows, notes = _results(args)
    except OpenLoop as error:
        return _cannot_compare(f"{error} Give --old-parameters, or --parameters too.")
    except Unreadable as error:
        return _cannot_compare(str(error))
    if args.format == "json":
        report = json.dumps({"Resources": rows, "Notes": notes}, indent=2)
    else:
        report = "\n".join(map(printable, _as_text(rows, notes)))
    if args.output_file:
        Path(args.output_file).write_text(f"{report}\n", encoding="utf-8")
    else:
        print(report)
    codes = {_CODES.get(row["Effect"], 0) for row in rows}
    codes &= _FAILING.get(args.non_zero_exit_code, {_ERROR, _WARNING})
    if any(row["FailsOn"] for row in rows):
        codes.add(_ERROR)  # --non-zero-exit-code has no say over a gate.
    return sum(codes)


def _cannot_compare(reason: str) -> int:
    print(printable(reason), file=sys.stderr)
    return _ERROR


def _results(args: argparse.Namespace) -> tuple[list[Json], list[str]]:
    region = (args.regions or [REGION_PRIMARY])[0]
    if region not in REGIONS:
        raise Unreadable(f"cfn-lint knows no region {region}.")
    old_values, new_values = map(parameters.from_arguments, (args.old_parameters, args.parameters))
    pairs, notes = pair(args.against, args.templates[0], old_values, new_values, region)
    rows = []
    for old, new in pairs:
        comparison = Comparison(old.version, new.version)
        verdicts = comparison.verdicts()
        for name, verdict in verdicts.items():
            if comparison.new.resource(name):
                rows.append(_row(name, verdict, new.filename, comparison.new, args.fail_on))
            else:
                rows.append(_row(name, verdict, old.filename, comparison.old, args.fail_on))
        if verdicts:
            notes += _assumptions(comparison.old, comparison.new)
        notes += _open_loops(comparison.old)
    return rows, list(dict.fromkeys(notes))


def _row(
    logical_id: str, verdict: Verdict, filename: str, version: Version, fail_on: list[str]
) -> Json:
    """The line is that of the first deciding property, or else the resource's."""
    resource = version.resource(logical_id)
    keys = [key for key in (*resource, *section(resource, "Properties")) if key in verdict.because]
    keys += (key for key in version.template["Resources"] if key == logical_id)
    mark = getattr(keys[0], "start_mark", None)
    # A gate fails what may happen, as well as what is sure to.
    possible = {action.name.lower().replace("_", "-") for action in verdict.possible}
    return {
        "LogicalId": logical_id,
        "Type": resource.get("Type"),
        "Effect": verdict.effect,
        "Removal": verdict.removal,
        "Properties": verdict.because,
        "Reason": verdict.why,
        "FailsOn": [gate for gate in dict.fromkeys(fail_on) if gate in possible],
        "Filename": filename,
        "Line": mark.line + 1 if mark else 1,
    }


def _as_text(rows: list[Json], notes: list[str]) -> Iterator[str]:
    if not rows:
        yield "Neither template has a resource of cfn-settle."
    for row in rows:
        deciding = f" ({', '.join(row['Properties'])})" if row["Properties"] else ""
        yield f"{row['Filename']}:{row['Line']}: {row['LogicalId']}: {row['Effect']}{deciding}"
        if row["Reason"]:
            yield f"    {row['Reason']}"
        if row["FailsOn"]:
            yield f"    Fails --fail-on {' '.join(row['FailsOn'])}."
    yield from (f"Note: {note}" for note in notes)


def _assumptions(old: Version, new: Version) -> Iterator[str]:
    not_given = section(new.template, "Parameters").keys() - new.parameters
    if not_given & section(old.template, "Parameters").keys():
        yield "Parameters that --parameters does not give are taken to keep their values."
    for macro in sorted(old.macros | new.macros):
        yield f"The macro {macro} is not run here, and is taken to change none of this."


def _open_loops(old: Version) -> Iterator[str]:
    for key, body in section(old.template, "Resources").items():
        if str(key).startswith("Fn::ForEach::") and EcsService.native_type in repr(body):
            yield f"The native services of {key} are not compared. Give --old-parameters."
