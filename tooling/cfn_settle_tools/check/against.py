"""`check NEW --against OLD`: compares the templates and prints the verdicts."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cfnlint.helpers import REGION_PRIMARY, REGIONS, ensure_list

from cfn_settle.core.request import Json
from cfn_settle.core.schema import suggestion
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.check import gates
from cfn_settle_tools.check.pairing import CannotCompare, Source, pair
from cfn_settle_tools.template import parameters
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.loops import OpenLoop
from cfn_settle_tools.template.verdict import Verdict
from cfn_settle_tools.template.versions import Version
from cfn_settle_tools.text import printable

_KNOWN_TRANSFORMS = {"AWS::Serverless-2016-10-31", "AWS::LanguageExtensions"}


def compare(args: argparse.Namespace) -> int:
    try:
        results, notes = _results(args)
    except (CannotCompare, Unreadable) as error:
        print(printable(str(error)), file=sys.stderr)
        return gates.ERROR
    rows = [row for _, row in results]
    if args.format == "json":
        report = json.dumps({"Resources": rows, "Notes": notes}, indent=2)
    else:
        lines = [line for row in rows for line in _as_text(row)]
        lines = lines or ["Neither template has a resource of cfn-settle."]
        report = _lines([*lines, *(f"Note: {note}" for note in notes)])
    if args.output_file:
        Path(args.output_file).write_text(f"{report}\n", encoding="utf-8")
    else:
        print(report)
    verdicts = [verdict for verdict, _ in results]
    return gates.exit_code(verdicts, args.fail_on, args.non_zero_exit_code)


def _results(args: argparse.Namespace) -> tuple[list[tuple[Verdict, Json]], list[str]]:
    [path], region = args.templates, (args.regions or [REGION_PRIMARY])[0]
    if region not in REGIONS:
        raise CannotCompare(f"cfn-lint knows no region {region}.")
    old_values = parameters.from_arguments(args.old_parameters or ())
    new_values = parameters.from_arguments(args.parameters or ())
    pairs, notes = pair(args.against, path)
    _require_declared(old_values, args.against, [old for old, _ in pairs])
    _require_declared(new_values, path, [new for _, new in pairs])
    results = []
    for old, new in pairs:
        try:
            comparison = Comparison(
                _version(old, old_values, region), _version(new, new_values, region)
            )
        except OpenLoop as error:
            raise CannotCompare(f"{error} Give --old-parameters, or --parameters too.") from None
        verdicts = comparison.verdicts()
        for name, verdict in verdicts.items():
            stays = comparison.new.resource(name)
            where = (new.filename, comparison.new) if stays else (old.filename, comparison.old)
            results.append((verdict, _row(name, verdict, *where, args.fail_on)))
        notes += _assumptions(comparison.old, comparison.new) if verdicts else ()
        notes += _open_loops(comparison.old)
    return results, list(dict.fromkeys(notes))


def _require_declared(values: Mapping[str, str], path: str, sources: list[Source]) -> None:
    declared = {str(name) for source in sources for name in section(source.template, "Parameters")}
    for name in values:
        if name not in declared:
            hint = suggestion(name, declared)
            raise CannotCompare(f"{path}: The template has no parameter {name}.{hint}")


def _version(source: Source, values: Mapping[str, str], region: str) -> Version:
    return Version(source.template, {} if source.nested else values, region)


def _row(
    logical_id: str, verdict: Verdict, filename: str, version: Version, fail_on: list[str]
) -> Json:
    """The line is that of the first deciding property, or else the resource's."""
    resource = version.resource(logical_id)
    keys = [key for key in (*resource, *section(resource, "Properties")) if key in verdict.because]
    keys += (key for key in version.template["Resources"] if key == logical_id)
    mark = getattr(keys[0], "start_mark", None)
    return {
        "LogicalId": logical_id,
        "Type": resource.get("Type"),
        "Effect": verdict.effect,
        "Removal": verdict.removal or None,
        "Properties": verdict.because,
        "Reason": verdict.why,
        "FailsOn": gates.tripped(verdict, fail_on),
        "Filename": filename,
        "Line": mark.line + 1 if mark else 1,
    }


def _as_text(row: Json) -> Iterator[str]:
    deciding = f" ({', '.join(row['Properties'])})" if row["Properties"] else ""
    yield f"{row['Filename']}:{row['Line']}: {row['LogicalId']}: {row['Effect']}{deciding}"
    if row["Reason"]:
        yield f"    {row['Reason']}"
    if row["FailsOn"]:
        yield f"    Fails --fail-on {' '.join(row['FailsOn'])}."


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))


def _open_loops(old: Version) -> Iterator[str]:
    for key, body in section(old.template, "Resources").items():
        if str(key).startswith("Fn::ForEach::") and EcsService.native_type in repr(body):
            yield f"The native services of {key} are not compared. Give --old-parameters."


def _assumptions(old: Version, new: Version) -> Iterator[str]:
    earlier = section(old.template, "Parameters").keys() - new.parameters
    if any(name in earlier for name in section(new.template, "Parameters")):
        yield "Parameters that --parameters does not give are taken to keep their values."
    declared = (ensure_list(version.template.get("Transform", [])) for version in (old, new))
    for macro in sorted({str(name) for names in declared for name in names} - _KNOWN_TRANSFORMS):
        yield f"The macro {macro} is not run here, and is taken to change none of this."
