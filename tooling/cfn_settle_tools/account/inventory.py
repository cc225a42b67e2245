"""The pack's resources in deployed stacks, with the properties that they last succeeded with."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.packs import Pack, serving
from cfn_settle_tools.account.reader import in_parallel
from cfn_settle_tools.account.stacks import MASK, Stack, Stacks
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.template.pack import is_custom, schema_of
from cfn_settle_tools.template.values import sources_of


@dataclass(frozen=True)
class Deployed:
    """`properties` is None if none are on record, and leaves out those named in `unknown`."""

    stack: Stack
    record: Record
    kind: type[Resource]
    pack: Pack | None
    properties: Json | None
    unknown: tuple[str, ...]

    @property
    def target(self) -> str | None:
        return self.kind.target_of(self.record.physical_id)

    def is_owner(self, owner: Owner | None) -> bool:
        return owner is not None and owner.resource == (self.stack.id, self.record.logical_id)

    def __str__(self) -> str:
        return f"{self.stack.name}/{self.record.logical_id}"


def resources_in(stacks: Stacks, chosen: list[Stack], packs: list[Pack]) -> list[Deployed]:
    found = in_parallel(lambda stack: list(_in_stack(stacks, packs, stack)), chosen)
    return sorted((each for resources in found for each in resources), key=str)


def _in_stack(stacks: Stacks, packs: list[Pack], stack: Stack) -> Iterator[Deployed]:
    # Any custom resource may be ours: the token decides, whatever the type is called.
    records = [each for each in stack.resources().values() if is_custom(each.resource_type)]
    events = stack.events_since_success(records)
    tokens = {event.logical_id: event.token for event in events if event.token}
    in_template = cache(partial(_in_template, stacks, stack))
    for record in records:
        name = record.logical_id
        if name in tokens and not _kind_of(record, packs, tokens[name]):
            continue  # Another provider's resource is no reason to read the template.
        # One NoEcho reference masks all of an event's properties, and long ones are cut short.
        given = History.of(events, stack.id, name).last_applied or in_template().get(name, {})
        token = given.get("ServiceToken", tokens.get(name))
        if kind := _kind_of(record, packs, token):
            yield Deployed(stack, record, kind, serving(packs, token), *_parsed(kind, given))


def _kind_of(record: Record, packs: list[Pack], token: object) -> type[Resource] | None:
    if pack := serving(packs, token):
        return TYPES[pack.tokens[str(token)]]
    # Another provider's type may have the same name, and has ids of another form.
    kind = TYPES.get(record.resource_type)
    return kind if kind and (kind.target_of(record.physical_id) or not record.created) else None


def _in_template(stacks: Stacks, stack: Stack) -> dict[str, Json]:
    if not stack.matches_template:
        return {}
    # This imports cfn-lint, which takes a second and is seldom needed.
    from cfn_settle_tools.account import templates

    return templates.deployed_properties(stacks, stack)


def _parsed(kind: type[Resource], given: Json) -> tuple[Json | None, tuple[str, ...]]:
    if not given:
        return None, ()
    known = {name: value for name, value in given.items() if _is_known(value)}
    parsed, problems = schema_of(kind).inspect(known)
    invalid = {problem.path[0] for problem in problems}
    unknown = sorted(name for name in given if name not in known or name in invalid)
    return {name: value for name, value in parsed.items() if name not in unknown}, tuple(unknown)


def _is_known(value: object) -> bool:
    """CloudFormation shows a NoEcho value masked, a dynamic reference unresolved, and a question
    mark for each character beyond ASCII."""
    text = json.dumps(value)
    return not (sources_of(value) or any(mark in text for mark in (MASK, "{{resolve:", "?")))
