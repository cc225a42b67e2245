"""The pack's resources in deployed stacks, with the properties that they last succeeded with."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from cfn_settle.core.errors import AwsError
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.packs import Pack, serving
from cfn_settle_tools.account.reader import Reader, in_parallel
from cfn_settle_tools.account.stacks import MASK, Stack, Stacks
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.template.files import Unreadable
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


def take(reader: Reader, stacks: Stacks, chosen: list[Stack], packs: list[Pack]) -> list[Deployed]:
    return resources_in(stacks, chosen, packs)


def resources_in(stacks: Stacks, chosen: list[Stack], packs: list[Pack]) -> list[Deployed]:
    found = in_parallel(lambda stack: list(_in_stack(stacks, packs, stack)), chosen)
    return sorted((each for resources in found for each in resources), key=str)


def _in_stack(stacks: Stacks, packs: list[Pack], stack: Stack) -> Iterator[Deployed]:
    # Any custom resource may be ours: the token decides, whatever the type is called.
    records = [each for each in stack.resources().values() if is_custom(each.resource_type)]
    events = stack.events_since_success(records)
    tokens = {event.logical_id: event.token for event in events if event.token}
    given = {
        each.logical_id: History.of(events, stack.id, each.logical_id).last_applied
        for each in records
    }
    # One NoEcho reference masks all of an event's properties, and long ones are cut short.
    foreign = {name for name, token in tokens.items() if packs and not serving(packs, token)}
    hidden = [name for name in given.keys() - foreign if given[name] is None]
    if hidden and stack.matches_template:
        given |= _from_template(stacks, stack, hidden)
    for record in records:
        properties = given[record.logical_id] or {}
        token = properties.get("ServiceToken") or tokens.get(record.logical_id)
        if found := _recognise(stack, record, properties, token, packs):
            yield found


def _from_template(stacks: Stacks, stack: Stack, names: list[str]) -> Json:
    # These import cfn-lint, which takes a second and is seldom needed.
    from cfn_settle_tools.account import templates
    from cfn_settle_tools.template.versions import Before

    with suppress(AwsError, Unreadable):
        template = Before(templates.deployed(stacks, stack))
        found = {name: template.properties(name) for name in names}
        return {name: each for name, each in found.items() if isinstance(each, dict)}
    return {}


def _recognise(
    stack: Stack, record: Record, given: Json, token: object, packs: list[Pack]
) -> Deployed | None:
    pack = serving(packs, token)
    kind = TYPES.get(pack.tokens[str(token)] if pack else record.resource_type)
    if kind is None:
        return None
    if not pack and record.created and not kind.target_of(record.physical_id):
        return None  # Another provider's type of the same name.
    known = {name: value for name, value in given.items() if _is_known(value)}
    properties, problems = schema_of(kind).inspect(known)
    unknown = (given.keys() - known.keys()) | {str(each.path[0]) for each in problems} & {*given}
    properties = {name: value for name, value in properties.items() if name not in unknown}
    return Deployed(stack, record, kind, pack, properties if given else None, (*sorted(unknown),))


def _is_known(value: object) -> bool:
    """CloudFormation shows a NoEcho value masked, a dynamic reference unresolved, and a question
    mark for each character beyond ASCII."""
    text = json.dumps(value)
    return not (sources_of(value) or any(mark in text for mark in (MASK, "{{resolve:", "?")))
