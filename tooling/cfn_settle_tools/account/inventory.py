"""The pack's resources in deployed stacks, with the properties that they last succeeded with."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from cfn_settle.core.errors import AwsError
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle_tools.account.packs import Pack, serving
from cfn_settle_tools.account.reader import Reader, in_parallel
from cfn_settle_tools.account.stacks import MASK, Stack, StackResource, Stacks
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.pack import schema_of
from cfn_settle_tools.template.values import sources_of


@dataclass(frozen=True)
class Deployed:
    """`properties` is None if none are on record, and leaves out those named in `unknown`."""

    stack: Stack
    record: StackResource
    kind: type[Resource]
    pack: Pack | None
    properties: Json | None
    unknown: tuple[str, ...]

    @property
    def target(self) -> str | None:
        return self.kind.target_of(self.record.physical_id)

    def is_owner(self, owner: Owner | None) -> bool:
        ours = self.stack.id, self.record.logical_id
        return bool(owner and (owner.stack_id, owner.logical_id) == ours)

    def __str__(self) -> str:
        return f"{self.stack.name}/{self.record.logical_id}"


def take(reader: Reader, stacks: Stacks, chosen: list[Stack], packs: list[Pack]) -> list[Deployed]:
    # schema_of edits the environment, which is not safe once threads are making clients.
    for kind in TYPES.values():
        schema_of(kind)
    found = in_parallel(lambda stack: list(_in_stack(reader, stacks, packs, stack)), chosen)
    return sorted((each for resources in found for each in resources), key=str)


def is_known(value: object) -> bool:
    """An event may hold a NoEcho value masked, and a dynamic reference unresolved."""
    text = json.dumps(value)
    return not (sources_of(value) or MASK in text or "{{resolve:" in text)


def _in_stack(
    reader: Reader, stacks: Stacks, packs: list[Pack], stack: Stack
) -> Iterator[Deployed]:
    # Any custom resource may be ours: the token decides, whatever the type is called.
    records = [record for record in stack.resources().values() if record.is_custom]
    recorded = stack.recorded_properties(records)
    unrecorded = [each.logical_id for each in records if not recorded.get(each.logical_id)]
    if unrecorded and stack.matches_template:
        recorded |= _from_template(reader, stacks, stack, unrecorded)
    for record in records:
        given = recorded.get(record.logical_id)
        if found := _recognise(stack, record, given if isinstance(given, dict) else {}, packs):
            yield found


def _from_template(reader: Reader, stacks: Stacks, stack: Stack, names: list[str]) -> Json:
    # These import cfn-lint, which takes a second and is seldom needed.
    from cfn_settle_tools.account import templates
    from cfn_settle_tools.template.versions import Before

    with suppress(AwsError, Unreadable):
        template = Before(templates.deployed(reader, stacks, stack))
        return {name: template.properties(name) for name in names}
    return {}


def _recognise(
    stack: Stack, record: StackResource, given: Json, packs: list[Pack]
) -> Deployed | None:
    token = given.get("ServiceToken")
    pack = serving(packs, token)
    kind = TYPES.get(pack.tokens[str(token)] if pack else record.type)
    if kind is None:
        return None
    if not pack and record.created and not kind.target_of(record.physical_id):
        return None  # Another provider's type of the same name.
    deployed = partial(Deployed, stack, record, kind, pack)
    if not given:
        return deployed(None, ())
    known = {name: value for name, value in given.items() if is_known(value)}
    properties, problems = schema_of(kind).inspect(known)
    unknown = (given.keys() - known.keys()) | {str(each.path[0]) for each in problems} & {*given}
    properties = {name: value for name, value in properties.items() if name not in unknown}
    return deployed(properties, tuple(sorted(unknown)))
