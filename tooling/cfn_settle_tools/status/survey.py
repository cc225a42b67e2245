"""Reads one stack with its nested stacks, or the whole region."""

from cfn_settle.core.errors import AwsError
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.account import inventory
from cfn_settle_tools.account.packs import Pack, packs_in
from cfn_settle_tools.account.reader import CannotRun, Reader, in_parallel
from cfn_settle_tools.account.stacks import Stack, Stacks
from cfn_settle_tools.status.health import Inspector
from cfn_settle_tools.status.leftovers import Leftovers
from cfn_settle_tools.status.result import Status


def survey(reader: Reader, stack_name: str | None, profile: str | None) -> Status:
    """Of a pack's own stack, it reports the resources that use that pack, in whichever stack."""
    stacks = Stacks(reader)
    root = named(reader, stacks, stack_name) if stack_name else None
    own = packs_in([root]) if root else []
    chosen = stacks.with_nested(root) if root and not own else stacks.all()
    status = Status(reader.account, reader.region, whole_region=not root or bool(own))
    packs = visible_packs(stacks, chosen, status.not_checked)

    resources = inventory.take(reader, stacks, chosen, packs)
    held = {each.target for each in resources}
    resources = [each for each in resources if not own or each.pack in (*own, None)]
    healths = in_parallel(Inspector(reader, resources).health, resources)
    status.resources = list(zip(resources, healths, strict=True))
    status.packs = own or [pack for pack in packs if not root or status.users(pack)]

    status.native_services = [
        (stack, record)
        for stack in (() if own else chosen)
        for record in stack.of_type(EcsService.native_type)
        if record.physical_id not in held
    ]

    options = ["--region", reader.region, *(["--profile", profile] if profile else [])]
    try:
        leftovers = Leftovers(reader, stacks, options)
        status.leftovers = leftovers.find(held, None if status.whole_region else chosen)
    except AwsError as error:
        if not error.denied:
            raise
        status.not_checked.append(f"Targets that no stack holds. {error.cause}")
    return status


def named(reader: Reader, stacks: Stacks, name: str) -> Stack:
    if stack := stacks.find(name):
        return stack
    raise CannotRun(f'Stack "{name}" does not exist in {reader.place}.')


def visible_packs(stacks: Stacks, chosen: list[Stack], not_checked: list[str]) -> list[Pack]:
    """A caller that may read only its own stacks still sees a pack that is nested in them."""
    try:
        return packs_in(stacks.all())
    except AwsError as error:
        if not error.denied:
            raise
        not_checked.append("The pack's version. Access to the list of stacks was denied.")
        return packs_in(chosen)
