"""The tables in each type's page: properties, attributes, retries and waits."""

import re
from collections.abc import Iterator, Sequence

from cfn_settle.core import clock, schema
from cfn_settle.core.properties import COMMON
from cfn_settle.core.resource import Resource
from cfn_settle.core.rules import AWS_UNAVAILABLE, Lag, Wait
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_service.properties import EXTRAS
from cfn_settle.ecs_task import EcsTask
from cfn_settle.ecs_task.planning import NO_REASON_TO_RUN
from cfn_settle_tools.catalog import TYPES, short_name
from tests.reference import Table


def tables() -> Iterator[Table]:
    for kind in TYPES.values():
        page = "-".join(re.findall("[A-Z][a-z]+", short_name(kind.type_name))).lower()
        heading = ("Property", "Type", "Default", "A change", "Meaning")
        yield Table(page, "properties", heading, [*_properties(kind)])
        if attributes := [(f"`{name}`", value) for name, value in kind.attributes.items()]:
            yield Table(page, "attributes", ("`Fn::GetAtt`", "Value"), attributes)
        heading = ("Rule", "Calls", "AWS says", "Budget", "Advice when it ends")
        yield Table(page, "retries", heading, [*_retries(kind)])
        yield Table(page, "waits", ("Wait", "Budget", "Advice when it ends"), [*_waits(kind)])


def _properties(kind: type[Resource]) -> Iterator[Sequence[str]]:
    for name, member in {**kind.schema().members, **COMMON}.items():
        default = "" if member.default is None else f"`{member.default}`"
        if isinstance(member.default, bool):
            default = default.lower()
        if isinstance(member.default, list):
            default = f"`[{', '.join(member.default)}]`"
        required = member.required or name == "ServiceToken"
        change = "replaces" if member.replaces else "in place"
        if name in COMMON or (kind is EcsService and name in EXTRAS):
            change = "is refused" if name == "ServiceToken" else "changes no setting"
        elif kind is EcsTask:
            change = "runs nothing" if name in NO_REASON_TO_RUN else "runs the task"
        meaning = member.doc or "As native."
        yield f"`{name}`", _type(member.type), "required" if required else default, change, meaning


def _type(kind: schema.Type) -> str:
    if isinstance(kind, schema.Choice):
        return ", ".join(f"`{value}`" for value in kind.values)
    names = {schema.Struct: "map", schema.ListOf: "list", schema.Text: "string"}
    known = (name for base, name in names.items() if isinstance(kind, base))
    return next(known, type(kind).__name__.lower())


def _retries(kind: type[Resource]) -> Iterator[Sequence[str]]:
    for rule in kind.rules:
        if isinstance(rule, Lag):
            says = f"`{rule.code}`" + (f' "{rule.message}"' if rule.message else "")
            yield (
                f"`{rule.name}`",
                ", ".join(rule.operations) or "any",
                says,
                _budget(rule),
                _advice(rule),
            )
    rule = AWS_UNAVAILABLE
    yield f"`{rule.name}`", "any", "Throttling, 5xx, a lost connection", _budget(rule), rule.advice


def _waits(kind: type[Resource]) -> Iterator[Sequence[str]]:
    for rule in kind.rules:
        if isinstance(rule, Wait) and not isinstance(rule, Lag):
            yield f"`{rule.name}`", _budget(rule), rule.advice


def _advice(rule: Wait) -> str:
    """Without the path of each value that a reason fills in."""
    return re.sub(r"\{[^{}]*\}", "…", rule.advice)


def _budget(rule: Wait) -> str:
    return "`ServiceTimeout`" if rule.budget is None else clock.spell(rule.budget)
