"""Targets that no stack holds: those with our tags, and services that a native resource left.

RAM has no tags, so its memberships and associations cannot be found.
"""

import shlex
from collections.abc import Iterator
from itertools import chain, groupby, islice
from operator import itemgetter

from cfn_settle.core.arn import name_in, stack_name
from cfn_settle.core.errors import ignoring
from cfn_settle.core.ownership import PREFIX, Owner
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_service import EcsService, deleting, state, tags
from cfn_settle.ecs_task import EcsTask, tasks
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.instance_profile.claim import Claim
from cfn_settle.instance_profile.instance import Slot
from cfn_settle.instance_profile.profile import among
from cfn_settle_tools.account.reader import in_parallel
from cfn_settle_tools.account.stacks import Stack, Stacks, in_progress
from cfn_settle_tools.account.targets import Targets, cluster_of
from cfn_settle_tools.status.health import task_state
from cfn_settle_tools.status.result import Leftover, State
from cfn_settle_tools.template.pack import is_custom

Commands = list[list[str]]

_EVENTS_SEARCHED = 1000


class Leftovers:
    """Of the `chosen` stacks, or else of the whole region. `held` targets are passed over."""

    def __init__(
        self, stacks: Stacks, chosen: list[Stack], held: set[str | None], profile: str | None
    ) -> None:
        self._reader = stacks.reader
        self._stacks = stacks
        self._chosen = chosen
        self._held = held
        self._targets = Targets(self._reader)
        self._cli_options = ["--region", self._reader.region]
        if profile:
            self._cli_options += ["--profile", profile]

    def find(self) -> list[Leftover]:
        tagged = [target for target in self._tagged() if target not in self._held]
        # The tagging API lags, so each target is read again from ECS or EC2.
        self._targets.load(tagged)
        ours = in_parallel(self._service, filter(EcsService.target_of, tagged))
        ours += in_parallel(self._instance, filter(InstanceProfileAssociation.target_of, tagged))
        stacks = self._chosen or [*self._stacks.all(), *self._stacks.deleted()]
        untagged = in_parallel(lambda stack: list(self._left_by_native(stack)), stacks)
        found = [*chain(*untagged), *filter(None, ours)]
        in_use = self._in_any_stack() if found else ()
        unheld = {each["Target"]: each for each in found if each["Target"] not in in_use}
        return sorted([*unheld.values(), *self._left_running()], key=itemgetter("Target"))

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

    def _is_chosen(self, owner: Owner) -> bool:
        return not self._chosen or stack_name(owner.stack_id) in {s.name for s in self._chosen}

    def _tagged(self) -> Iterator[str]:
        for row in self._reader.tagged(f"{PREFIX}stack-id", "ecs:service", "ec2:instance"):
            owner = Owner.read({tag["Key"]: tag["Value"] for tag in row["Tags"]})
            if owner and self._is_chosen(owner):
                yield EcsService.target_of(row["ResourceARN"]) or name_in(row["ResourceARN"])

    def _left_by_native(self, stack: Stack) -> Iterator[Leftover]:
        """A move retains the native resource. A rollback or a stack deletion can then leave its
        service with no tags of ours, and only a DELETE_SKIPPED event names that service."""
        if stack.in_progress or not any(map(_suggests_a_move, stack.records())):
            return
        events = list(islice(stack.events(), _EVENTS_SEARCHED))
        for index, event in enumerate(events):
            arn = event.physical_id
            if not _is_retained_native(event) or arn in self._held:
                continue
            live = self._targets.service(arn)
            if not live or state.created(live) > event.at:  # A later service has the same ARN.
                continue
            rollback = History.of(events[index:], stack.id, event.logical_id).latest.rolls_back
            mark, when = (State.ORPHANED, " in a rollback") if rollback else (State.RETAINED, "")
            why = f"It was {event.logical_id} of stack {stack.name}, which kept it{when}."
            removal = [_delete_service(arn)]
            yield self._leftover(arn, event.resource_type, mark, f"{why} To remove it:", removal)

    def _service(self, arn: str) -> Leftover | None:
        live = self._targets.service(arn) or {}
        if not (owner := Owner.read(tags.read(live))):
            return None
        keys = sorted(tags.only_ours(tags.read(live)))
        untag = ["ecs", "untag-resource", "--resource-arn", arn, "--tag-keys", *keys]
        fate = deleting.decide(deleting.Leaving({}, live)).verdict
        removal = [_delete_service(arn) if fate is deleting.Fate.DELETE else untag]
        made = 0 <= state.created(live) - owner.since <= MAX_SERVICE_TIMEOUT
        return self._explained(arn, EcsService.type_name, owner, removal, untag, made=made)

    def _instance(self, instance_id: str) -> Leftover | None:
        slot = self._targets.slot(instance_id)
        if not (slot and (claim := Claim.read(slot.tags))):
            return None
        keys = (f"Key={key}" for key in sorted(claim.tags()))
        untag = ["ec2", "delete-tags", "--resources", instance_id, "--tags", *keys]
        removal = [*_restore(slot, claim), untag]
        kind = InstanceProfileAssociation.type_name
        return self._explained(instance_id, kind, claim.owner, removal, untag)

    def _explained(
        self,
        target: str,
        kind: str,
        owner: Owner,
        removal: Commands,
        untag: list[str],
        *,
        made: bool = False,
    ) -> Leftover | None:
        """`made` says that the target dates from the request that its tags name."""
        stack = self._stacks.find(owner.stack_id)
        if stack and stack.in_progress:  # The target may be one that is being made or replaced.
            return None
        last = _last_status(stack, owner.logical_id, target) if stack else ""
        if last == "DELETE_SKIPPED":
            why = f"It was {owner}, which kept it. To remove it:"
        elif last:
            why = f"It was {owner}, which neither removed nor retained it. To remove it:"
        elif made:
            why = f"It was made with the tags of {owner}, and no event names it. To remove it:"
        else:
            why = f"No stack event names it, so its tags of {owner} may be copies. To remove them:"
            removal = [untag]
        mark = State.RETAINED if last == "DELETE_SKIPPED" else State.ORPHANED
        return self._leftover(target, kind, mark, why, removal)

    def _left_running(self) -> Iterator[Leftover]:
        """Tasks are found by their tags, as a rollback may have removed their resource."""
        for task in self._tagged_tasks():
            owner = Owner.read(tags.read(task))
            if not (owner and self._is_chosen(owner) and task["desiredStatus"] == "RUNNING"):
                continue
            record = self._stacks.record(owner)
            if record and in_progress(record.status):
                continue
            whose = f"It is the run of {owner}, which no deploy waits for."
            why = f"{task_state(task)} {whose} To stop it:"
            stop = [tasks.stop_arguments(task["taskArn"])]
            yield self._leftover(task["taskArn"], EcsTask.type_name, State.LEFT_RUNNING, why, stop)

    def _tagged_tasks(self) -> Iterator[Json]:
        """The tagging API goes on listing a task that has stopped, so each is read from ECS."""
        rows = self._reader.tagged(tasks.RUN_TAG, "ecs:task")
        for cluster, arns in groupby(sorted(row["ResourceARN"] for row in rows), tasks.cluster_of):
            with ignoring("ClusterNotFoundException"):
                yield from tasks.describe(self._reader.read, cluster, arns)

    def _leftover(self, target: str, kind: str, mark: State, why: str, fix: Commands) -> Leftover:
        lines = [shlex.join(["aws", *words, *self._cli_options]) for words in fix]
        return Leftover(Target=target, Type=kind, State=mark, Reason=why, RemoveWith=lines)


def _last_status(stack: Stack, logical_id: str, target: str) -> str:
    """Empty if no event of the resource names the target."""
    own = (e for e in stack.events() if (e.logical_id, e.physical_id) == (logical_id, target))
    return next((event.status for event in own), "")


def _suggests_a_move(resource: Record) -> bool:
    return resource.resource_type == EcsService.type_name or _is_retained_native(resource)


def _is_retained_native(record: Record) -> bool:
    skipped = (record.resource_type, record.status) == (EcsService.native_type, "DELETE_SKIPPED")
    return skipped and bool(EcsService.target_of(record.physical_id))


def _delete_service(arn: str) -> list[str]:
    where = ["--cluster", cluster_of(arn), "--service", name_in(arn)]
    return ["ecs", "delete-service", *where, "--force"]


def _restore(slot: Slot, claim: Claim) -> Commands:
    """What Delete would do to the instance's profile."""
    if claim.why_it_stays(slot) or not (slot.association and among(slot.profile, claim.attached)):
        return []
    association = ["--association-id", slot.association["AssociationId"]]
    detach = ["ec2", "disassociate-iam-instance-profile", *association]
    if not claim.original:
        return [detach]
    original = ["--iam-instance-profile", f"Name={claim.original}"]
    if slot.state == "running":
        return [["ec2", "replace-iam-instance-profile-association", *association, *original]]
    return [detach, ["ec2", "associate-iam-instance-profile", "--instance-id", slot.id, *original]]
