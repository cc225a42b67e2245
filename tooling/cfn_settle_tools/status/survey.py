"""Reads one stack with its nested stacks, or the whole region."""

from cfn_settle.core.errors import AwsError
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.account import inventory
from cfn_settle_tools.account.packs import Pack, packs_in
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import Stack, Stacks
from cfn_settle_tools.status.health import inspect_all
from cfn_settle_tools.status.leftovers import Leftovers
from cfn_settle_tools.status.result import (
    NATIVE,
    Installation,
    Leftover,
    NativeService,
    Resource,
    Status,
    users_of,
)


def survey(reader: Reader, stack_name: str | None, profile: str | None) -> Status:
    """Of a pack's own stack, it reports the resources that use that pack, in whichever stack."""
    stacks = Stacks(reader)
    not_checked: list[str] = []
    named_stacks, named_packs = _named(stacks, stack_name) if stack_name else ([], [])
    chosen = named_stacks or stacks.all()
    packs = visible_packs(stacks, chosen, not_checked)

    found = inventory.resources_in(stacks, chosen, packs)
    held = {each.target for each in found}
    if named_packs:  # A resource whose pack is not known may use this one.
        found = [each for each in found if each.pack in (*named_packs, None)]
    resources = inspect_all(reader, found)
    return Status(
        Account=reader.account,
        Region=reader.region,
        Resources=resources,
        NativeServices=[] if named_packs else _native_services(chosen, held),
        Leftovers=_leftovers(Leftovers(stacks, named_stacks, held, profile), not_checked),
        Packs=_installations(named_packs or packs, resources, whole_region=not named_stacks),
        NotChecked=not_checked,
    )


def _named(stacks: Stacks, name: str) -> tuple[list[Stack], list[Pack]]:
    """Either the stack with its nested stacks, or the pack that it is."""
    root = stacks.named(name)
    if packs := packs_in([root]):
        return [], packs
    return stacks.with_nested(root), []


def visible_packs(stacks: Stacks, chosen: list[Stack], not_checked: list[str]) -> list[Pack]:
    """A caller that may read only its own stacks still sees a pack that is nested in them."""
    try:
        return packs_in(stacks.all())
    except AwsError as error:
        if not error.denied:
            raise
        not_checked.append("The pack's version. Access to the list of stacks was denied.")
        return packs_in(chosen)


def _leftovers(leftovers: Leftovers, not_checked: list[str]) -> list[Leftover]:
    try:
        return leftovers.find()
    except AwsError as error:
        if not error.denied:
            raise
        not_checked.append(f"Targets that no stack holds. {error.cause}")
        return []


def _native_services(stacks: list[Stack], held: set[str | None]) -> list[NativeService]:
    return [
        NativeService(StackName=stack.name, LogicalId=each.logical_id, PhysicalId=arn, Stage=NATIVE)
        for stack in stacks
        for each in stack.of_type(EcsService.native_type)
        if (arn := each.physical_id) not in held
    ]


def _installations(
    packs: list[Pack], resources: list[Resource], *, whole_region: bool
) -> list[Installation]:
    found = []
    for pack in packs:
        users = users_of(pack.stack_name, resources)
        if users or whole_region:
            known = users if whole_region else None
            found.append(
                Installation(StackName=pack.stack_name, Version=pack.version, UsedBy=known)
            )
    return found
