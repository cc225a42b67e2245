"""A plan as text, as Markdown for a pull request, and as JSON."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from cfn_settle.core.request import Json
from cfn_settle_tools.account.markdown import backticks, code
from cfn_settle_tools.account.terminal import line
from cfn_settle_tools.plan.result import Finding, ResourcePlan, StackPlan
from cfn_settle_tools.plan.values import readable
from cfn_settle_tools.template.verdict import Action
from cfn_settle_tools.text import printable

# Each action's word, sign and colour. The signs are those that a Markdown diff block colours.
_LOOKS = {
    Action.ADDED: ("create", "+", "green"),
    Action.ADOPTED: ("adopt", "+", "green"),
    Action.NO_CHANGE: ("no change", " ", "dim"),
    Action.IN_PLACE: ("in place", "~", "yellow"),
    Action.REPLACEMENT: ("replace", "!", "red"),
    Action.DELETED: ("delete", "-", "red"),
    Action.RELEASED: ("release", "-", "cyan"),
    Action.RETAINED: ("retain", "-", "cyan"),
    Action.REFUSED: ("refused", "!", "red"),
    Action.UNKNOWN: ("unknown until deploy", "?", "magenta"),
}
_RESTARTS = {True: ", tasks restart", False: ", no restart", None: ""}
_INDENT = " " * 4


def as_text(plan: StackPlan, stopped_by: list[str]) -> list[Text]:
    ending = [line((_summary(plan), "bold"))]
    if stopped_by:
        ending.append(line((_stop(stopped_by), "bold red")))
    return [line((_title(plan), "bold")), line(), *_details(plan), *ending]


def as_markdown(plan: StackPlan, stopped_by: list[str]) -> str:
    """All that comes from AWS or a template is in a code span or block, where nothing renders."""
    parts = [f"### cfn-settle plan for {code(plan.stack_name)}", _summary(plan)]
    if stopped_by:
        parts.append(f"**{_stop(stopped_by)}**")
    rows = [
        f"| {_cell(each.name)} | {_cell(each.type)} | {_action(each)} |" for each in plan.resources
    ]
    if rows:
        parts.append("\n".join(["| Resource | Type | Action |", "|---|---|---|", *rows]))
    details = "\n".join([_title(plan), "", *(each.plain for each in _details(plan))]).rstrip()
    fence = backticks(details, 3)
    return "\n\n".join([*parts, f"{fence}diff\n{details}\n{fence}"])


def as_json(plan: StackPlan, stopped_by: list[str]) -> Json:
    def findings(found: list[Finding]) -> list[Json]:
        return [
            {"Resource": each.subject, "Message": readable(f"{each.text} {each.fix}".strip())}
            for each in found
        ]

    return {
        "StackName": plan.stack_name,
        "Account": plan.account,
        "Region": plan.region,
        "StackExists": plan.exists,
        "Resources": [
            {
                "LogicalId": each.name,
                "Type": each.type,
                "PhysicalId": each.physical_id or None,
                "Action": _word(each),
                "Reason": readable(each.outcome.reason),
                "RestartsTasks": each.outcome.restarts,
                "Changes": [
                    {"Property": edit.path, "Old": edit.old, "New": edit.new} for edit in each.edits
                ],
                "OverwrittenDrift": [
                    {"Property": drift.path, "Live": drift.live}
                    for drift in each.outcome.overwritten
                ],
            }
            for each in plan.resources
        ],
        "NotJudged": [{"LogicalId": k, "Change": v} for k, v in plan.not_judged.items()],
        "Failures": findings(plan.failures),
        "NotChecked": findings(plan.not_checked),
        "Notes": plan.notes,
        "StoppedBy": stopped_by,
    }


def _title(plan: StackPlan) -> str:
    kind = "Stack" if plan.exists else "New stack"
    return printable(f"{kind} {plan.stack_name} in {plan.account}, {plan.region}")


def _details(plan: StackPlan) -> Iterator[Text]:
    for each in plan.resources:
        yield from _resource(each)
    if plan.resources:
        yield line()
    for heading, style, items in (
        ("Will fail", "red", plan.failures),
        ("Not checked", "yellow", plan.not_checked),
        ("Other types, not judged: read the change set", "yellow", _other_types(plan)),
        ("Notes", "dim", [Finding("", note) for note in plan.notes]),
    ):
        if items:
            yield line((heading, f"bold {style}"))
            for item in items:
                subject = f"{item.subject}: " if item.subject else ""
                yield line(_INDENT, readable(subject + item.text))
                if item.fix:
                    yield line(_INDENT, (readable(item.fix), "bold"))
            yield line()


def _resource(planned: ResourcePlan) -> Iterator[Text]:
    outcome = planned.outcome
    _, sign, style = _LOOKS[outcome.action]
    yield line(
        (f"{sign} ", style),
        (planned.name, "bold"),
        (f" ({planned.type}): ", "dim"),
        (_action(planned), style),
    )
    for edit in planned.edits:
        yield line(_INDENT, f"{edit.path}: ", (edit.old, "red"), " -> ", (edit.new, "green"))
    for drift in outcome.overwritten:
        yield line(_INDENT, (f"Overwrites drift: the live {drift.path} is {drift.live}", "yellow"))
    if outcome.reason:
        yield line(_INDENT, readable(outcome.reason))


def _other_types(plan: StackPlan) -> list[Finding]:
    others = plan.not_judged
    return [
        Finding(change, ", ".join(name for name in others if others[name] == change))
        for change in dict.fromkeys(others.values())
    ]


def _word(planned: ResourcePlan) -> str:
    return _LOOKS[planned.outcome.action][0]


def _action(planned: ResourcePlan) -> str:
    return f"{_word(planned)}{_RESTARTS[planned.outcome.restarts]}"


def _summary(plan: StackPlan) -> str:
    counts = Counter(map(_word, plan.resources))
    actions = ", ".join(f"{counts[word]} {word}" for word, _, _ in _LOOKS.values() if counts[word])
    totals = {
        "Failures": plan.failures,
        "Not checked": plan.not_checked,
        "Changed resources of other types, not judged": plan.not_judged,
    }
    said = (f" {what}: {len(items)}." for what, items in totals.items() if items)
    return f"Plan: {actions or 'no resource of cfn-settle'}.{''.join(said)}"


def _stop(kinds: list[str]) -> str:
    return f"Stopped by: {', '.join(kinds)}. To go ahead anyway, add --allow {' '.join(kinds)}"


def _cell(text: str) -> str:
    return code(text).replace("|", "\\|")
