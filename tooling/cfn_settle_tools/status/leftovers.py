"""Targets that no stack holds: those with our tags, and services that a native resource left.

RAM has no tags, so its memberships and associations cannot be found.
"""

import shlex
from collections.abc import Iterator
from itertools import islice

from cfn_settle.core.arn import name_in, stack_name
from cfn_settle.core.ownership import PREFIX, Owner
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT
from cfn_settle.core.stack.history import History
from cfn_settle.ecs_service import EcsService, state, tags
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.instance_profile.claim import Claim
from cfn_settle.instance_profile.instance import Slot
from cfn_settle.instance_profile.profile import among
from cfn_settle_tools.account.reader import Reader, in_parallel
from cfn_settle_tools.account.stacks import Stack, Stacks, in_progress
from cfn_settle_tools.account.targets import Targets, cluster_of
from cfn_settle_tools.status import ecs_task
from cfn_settle_tools.status.result import ORPHANED, RETAINED, Leftover
from cfn_settle_tools.template.pack import is_custom

Commands = list[list[str]]

_EVENTS_SEARCHED = 1000


class Leftovers:
    """`options` are those that make the AWS CLI act where `status` has read."""

    def __init__(self, reader: Reader, stacks: Stacks, options: list[str]) -> None:
        self._reader = reader
        self._stacks = stacks
        self._options = options
        self._targets = Targets(reader)

    def find(self, held: set[str | None], chosen: list[Stack] | None) -> list[Leftover]:
        """Of the chosen stacks, or else of the whole region. `held` targets are passed over."""
        names = {stack.name for stack in chosen or ()}
        tagged = [
            target
            for target, owner in self._tagged()
            if target not in held and (not chosen or stack_name(owner.stack_id) in names)
        ]
        # The tagging API lags, so each target is read again from ECS or EC2.
        self._targets.load(tagged)
        found = in_parallel(self._service, filter(EcsService.target_of, tagged))
        found += in_parallel(self._instance, filter(InstanceProfileAssociation.target_of, tagged))
        stacks = chosen or [*self._stacks.all(), *self._stacks.deleted()]
        untagged = in_parallel(lambda stack: list(self._left_by_native(stack, held)), stacks)
        leftovers = [*(each for left in untagged for each in left), *filter(None, found)]
        in_use = self._in_any_stack() if leftovers else ()
        unheld = {each.target: each for each in leftovers if each.target not in in_use}
        tasks = ecs_task.left_running(self._reader, self._stacks, names, self._options)
        return sorted([*unheld.values(), *tasks])

    def _in_any_stack(self) -> set[str]:
        """Another stack may have imported a service, or hold an instance's profile with no tag.

        A lookup by physical id would name one stack only, which may be the one that let go of it.
        """
        return {
            record.physical_id
            for resources in in_parallel(Stack.resources, self._stacks.all())
            for record in resources.values()
            if is_custom(record.resource_type) or record.resource_type == EcsService.native_type
        }

    def _tagged(self) -> Iterator[tuple[str, Owner]]:
        for row in self._reader.tagged(f"{PREFIX}stack-id", "ecs:service", "ec2:instance"):
            if owner := Owner.read({tag["Key"]: tag["Value"] for tag in row["Tags"]}):
                yield EcsService.target_of(row["ResourceARN"]) or name_in(row["ResourceARN"]), owner

    def _left_by_native(self, stack: Stack, held: set[str | None]) -> Iterator[Leftover]:
        """A move retains the native resource. A rollback or a stack deletion can then leave its
        service with no tags of ours, and only a DELETE_SKIPPED event names that service."""
        skipped = EcsService.native_type, "DELETE_SKIPPED"
        listed = ((each.resource_type, each.status) for each in stack.records())
        may_have_left_one = any(
            kind == EcsService.type_name or (kind, status) == skipped for kind, status in listed
        )
        if stack.in_progress or not may_have_left_one:
            return
        events = list(islice(stack.events(), _EVENTS_SEARCHED))
        for index, event in enumerate(events):
            arn = EcsService.target_of(event.physical_id)
            if (event.resource_type, event.status) != skipped or not arn or arn in held:
                continue
            live = self._targets.service(arn)
            if not live or state.created(live) > event.at:
                continue
            rollback = History.of(events[index:], stack.id, event.logical_id).latest.rolls_back
            mark, when = (ORPHANED, " in a rollback") if rollback else (RETAINED, "")
            why = f"It was {event.logical_id} of stack {stack.name}, which kept it{when}."
            commands = self._shell_lines([_service_removal(arn)])
            yield Leftover(arn, event.resource_type, mark, f"{why} To remove it:", commands)

    def _service(self, arn: str) -> Leftover | None:
        live = self._targets.service(arn)
        owner = Owner.read(tags.read(live or {}))
        if not (live and owner) or self._is_changing(owner):
            return None
        ours = sorted(key for key in tags.read(live) if key.startswith(PREFIX))
        untag = ["ecs", "untag-resource", "--resource-arn", arn, "--tag-keys", *ours]
        adopted = tags.read(live).get(tags.ORIGIN) == "adopted"
        removal = [untag if adopted else _service_removal(arn)]
        made = 0 <= state.created(live) - owner.since <= MAX_SERVICE_TIMEOUT
        return self._leftover(arn, EcsService.type_name, owner, removal, untag, made=made)

    def _instance(self, instance_id: str) -> Leftover | None:
        slot = self._targets.slot(instance_id)
        claim = Claim.read(slot.tags) if slot else None
        if not (slot and claim) or self._is_changing(claim.owner):
            return None
        commands = _profile_removal(instance_id, slot, claim)
        kind = InstanceProfileAssociation.type_name
        return self._leftover(instance_id, kind, claim.owner, commands, commands[-1])

    def _is_changing(self, owner: Owner) -> bool:
        """While its stack is changing, a target may be one that is being made or replaced."""
        return in_progress(self._stacks.status(owner.stack_id))

    def _leftover(
        self,
        target: str,
        kind: str,
        owner: Owner,
        removal: Commands,
        untag: list[str],
        *,
        made: bool = False,
    ) -> Leftover:
        """`made` says that the target dates from the request that its tags name."""
        stack = self._stacks.find(owner.stack_id)
        own = (
            event.status
            for event in (stack.events() if stack else ())
            if (event.logical_id, event.physical_id) == (owner.logical_id, target)
        )
        last, mark = next(own, ""), ORPHANED
        if last == "DELETE_SKIPPED":
            mark, why = RETAINED, f"It was {owner}, which kept it. To remove it:"
        elif last:
            why = f"It was {owner}, which neither removed nor retained it. To remove it:"
        elif made:
            why = f"It was made with the tags of {owner}, and no event names it. To remove it:"
        else:
            why = f"No stack event names it, so its tags of {owner} may be copies. To remove them:"
            removal = [untag]
        return Leftover(target, kind, mark, why, self._shell_lines(removal))

    def _shell_lines(self, commands: Commands) -> tuple[str, ...]:
        return tuple(shlex.join(["aws", *words, *self._options]) for words in commands)


def _service_removal(arn: str) -> list[str]:
    where = ["--cluster", cluster_of(arn), "--service", name_in(arn)]
    return ["ecs", "delete-service", *where, "--force"]


def _profile_removal(instance_id: str, slot: Slot, claim: Claim) -> Commands:
    """The last command removes the tags."""
    keys = (f"Key={key}" for key in sorted(claim.tags()))
    untag = ["ec2", "delete-tags", "--resources", instance_id, "--tags", *keys]
    if claim.adopted or not (slot.association and among(slot.profile, claim.ours)):
        return [untag]
    association = ["--association-id", slot.association["AssociationId"]]
    detach = ["ec2", "disassociate-iam-instance-profile", *association]
    if not claim.original:
        return [detach, untag]
    original = ["--iam-instance-profile", f"Name={claim.original}"]
    if slot.state == "running":
        return [["ec2", "replace-iam-instance-profile-association", *association, *original], untag]
    attach = ["ec2", "associate-iam-instance-profile", "--instance-id", instance_id, *original]
    return [detach, attach, untag]
