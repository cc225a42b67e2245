"""The state of one resource, from its target in the account and its status in the stack."""

from collections.abc import Sequence
from typing import NamedTuple

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService, deployments, drift, tags
from cfn_settle.ecs_service.drift import Drift
from cfn_settle.ecs_service.properties import native
from cfn_settle.ecs_service.rollout.verdict import Failed, Waiting
from cfn_settle.ecs_task import EcsTask, tasks
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.instance_profile.claim import Claim
from cfn_settle.instance_profile.profile import same_name
from cfn_settle.ram_accepter import RamShareAccepter
from cfn_settle.ram_association import RamResourceAssociation
from cfn_settle_tools.account.inventory import Deployed
from cfn_settle_tools.account.reader import Reader, in_parallel
from cfn_settle_tools.account.targets import Targets, cluster_of
from cfn_settle_tools.status.result import ADOPTED, CREATED, OURS, Resource, State
from cfn_settle_tools.status.rollout import LatestRollout

# These decide which differences are drift. If one is hidden, nothing is called drift.
_DECIDING = {"AdoptFrom", "DeploymentController", "IgnoreDrift"}
_IN_THE_ARN = {"Cluster", "ServiceName"}
_SHARE_STATES = {
    **dict.fromkeys(("ACTIVE", "ASSOCIATED"), State.IN_SYNC),
    **dict.fromkeys(("ASSOCIATING", "PENDING", "RESTORING"), State.ROLLING_OUT),
    **dict.fromkeys(("DELETING", "DISASSOCIATED", "DISASSOCIATING"), State.MISSING),
}


class Health(NamedTuple):
    """`details` are sentences. `origin` is None where the target does not say."""

    state: State
    details: Sequence[str] = ()
    origin: str | None = None
    drift: Sequence[Drift] = ()


def inspect_all(reader: Reader, resources: list[Deployed]) -> list[Resource]:
    targets = Targets(reader)
    targets.load(each.target for each in resources)
    return in_parallel(lambda each: _inspect(targets, each), resources)


def _inspect(targets: Targets, resource: Deployed) -> Resource:
    health = _health(targets, resource)
    return Resource(
        StackName=resource.stack.name,
        LogicalId=resource.record.logical_id,
        Type=resource.kind.type_name,
        PhysicalId=resource.record.physical_id or None,
        Pack=resource.pack.stack_name if resource.pack else None,
        Origin=health.origin,
        Stage=_stage(resource),
        State=health.state,
        Drift=[{"Property": d.path, "Declared": d.declared, "Live": d.live} for d in health.drift],
        Details=[sentence for sentence in health.details if sentence],
    )


def _health(targets: Targets, resource: Deployed) -> Health:
    target, record = resource.target, resource.record
    health = _BY_TYPE[resource.kind](targets, resource, target) if target else Health(State.UNKNOWN)
    if not record.status.endswith(("_FAILED", "_IN_PROGRESS")):
        return health
    failed = record.status.endswith("_FAILED") or health.state is State.FAILED
    details = [f"{record.status}: {record.reason}".removesuffix(": "), *health.details]
    # No drift, as the target may be anywhere between the recorded properties and the new ones.
    return Health(State.FAILED if failed else State.ROLLING_OUT, details, health.origin)


def _service(targets: Targets, resource: Deployed, arn: str) -> Health:
    live = targets.service(arn)
    if live is None:
        why = f"Cluster {cluster_of(arn)} has no ACTIVE service {name_in(arn)}."
        return Health(State.MISSING, [why])
    health = _settings(targets, resource, live)
    rollout = LatestRollout(targets.reader, live, resource.properties or {})
    match judged := rollout.judge():
        case Failed():
            said = f"{judged.cause} {judged.detail}".strip()
            state = State.FAILED
            details = [said, *rollout.diagnosis(said)]
        case Waiting():
            state = State.DRIFTED if health.drift else State.ROLLING_OUT
            details = [judged.state, judged.advice or ""]
            if not judged.more_time_helps:
                details += rollout.diagnosis(judged.state)
        case _:
            return health
    return health._replace(state=state, details=[*details, *health.details])


def _settings(targets: Targets, resource: Deployed, live: Json) -> Health:
    declared = resource.properties or {}
    live_tags = tags.read(live)
    unknown = {*resource.unknown} & {*native().members, *_DECIDING}
    unknown -= {"DesiredCount", *_IN_THE_ARN, *declared.get("IgnoreDrift", [])}
    # With AdoptFrom the native resource is in charge, and has its own drift detection.
    found = [] if unknown & _DECIDING or "AdoptFrom" in declared else drift.find(declared, live)
    # Without our tags the service may be someone else's, so the next update is refused.
    if not resource.is_owner(owner := Owner.read(live_tags)):
        ours = Owner(resource.stack.id, resource.record.logical_id, 0)
        found.append(Drift("Owner (cfn-settle tags)", str(ours), str(owner or "not set")))
    health = _compared(resource, live_tags.get(tags.ORIGIN), found, sorted(unknown))
    why = deployments.rolled_back(targets.reader.read, declared, live) if found else ()
    return health._replace(details=[*why, *health.details])


def _task(targets: Targets, resource: Deployed, started_by: str) -> Health:
    if not (cluster := (resource.properties or {}).get("Cluster")):
        return Health(State.UNKNOWN, ["The stack hides its Cluster."])
    try:
        running = tasks.find(targets.reader.read, tasks.Place(name_in(cluster)), started_by)
    except AwsError as error:
        if not error.denied:
            raise
        return Health(State.UNKNOWN, [f"Not checked: {error.cause}"])
    return Health(State.ROLLING_OUT if running else State.IN_SYNC, [*map(task_state, running)])


def _profile(targets: Targets, resource: Deployed, instance_id: str) -> Health:
    slot = targets.slot(instance_id)
    if slot is None:
        why = f"Instance {instance_id} is terminated or does not exist."
        return Health(State.MISSING, [why])
    origin = _origin_by_claim(resource, Claim.read(slot.tags))
    if slot.association is None:
        return Health(State.MISSING, [f"Instance {instance_id} has no profile."], origin)
    declared = (resource.properties or {}).get("InstanceProfile")
    if declared and not same_name(declared, slot.profile):
        swapped = Drift("InstanceProfile", name_in(declared), slot.profile)
        return _compared(resource, origin, [swapped], [])
    if slot.association["State"] == "associating" and slot.state == "running":
        return Health(State.ROLLING_OUT, [f"{slot.profile} is associating."], origin)
    return _compared(resource, origin, [], [] if declared else ["InstanceProfile"])


def _origin_by_claim(resource: Deployed, claim: Claim | None) -> str:
    """A resource that found its profile attached by another one does not own the tags."""
    return CREATED if claim and resource.is_owner(claim.owner) and not claim.adopted else ADOPTED


def _membership(targets: Targets, resource: Deployed, arn: str) -> Health:
    share = targets.share(arn)
    health = _in_ram(resource, share, "The share", f"This account is not a member of {arn}.")
    if health.state is not State.IN_SYNC:
        return health
    name = "ExpectedResources"
    expected = (resource.properties or {}).get(name, [])
    held = targets.received_resources(arn) if expected else []
    lost = [Drift(name, each, "not in the share") for each in expected if each not in held]
    return _compared(resource, health.origin, lost, [name] if name in resource.unknown else [])


def _association(targets: Targets, resource: Deployed, target: str) -> Health:
    """The physical id holds both properties."""
    share, arn = target.split("|")
    row = targets.association(share, arn)
    return _in_ram(resource, row, f"The association of {arn}", f"{arn} is not in the share.")


def task_state(task: Json) -> str:
    since = clock.iso(task["createdAt"].timestamp())[:19]
    return f"Task {name_in(task['taskArn'])}, started at {since}Z, is {task['lastStatus']}."


def _stage(resource: Deployed) -> str | None:
    """A service is adopted for as long as a native resource of its stack has it too."""
    if resource.kind is not EcsService or not resource.target:
        return None
    natives = (each.physical_id for each in resource.stack.of_type(EcsService.native_type))
    adopts = resource.target in natives or "AdoptFrom" in (resource.properties or {})
    return ADOPTED if adopts else OURS


def _compared(
    resource: Deployed, origin: str | None, found: list[Drift], unknown: list[str]
) -> Health:
    """For a target that is there. `unknown` names the properties that could not be compared."""
    details = []
    if resource.properties is None:
        details.append("Its stack events hide its properties, so there is nothing to compare.")
    elif unknown:
        details.append(f"Not compared, as the stack hides their values: {', '.join(unknown)}.")
    if found:
        return Health(State.DRIFTED, details, origin, found)
    return Health(State.UNKNOWN if details else State.IN_SYNC, details, origin)


def _in_ram(resource: Deployed, row: Json | None, subject: str, if_missing: str) -> Health:
    origin = ADOPTED if resource.record.physical_id.endswith("|adopted") else CREATED
    if row is None:
        return Health(State.MISSING, [if_missing], origin)
    state = _SHARE_STATES.get(row["status"], State.FAILED)
    said = f"{subject} is {row['status']}. {row.get('statusMessage', '')}".strip()
    return Health(state, [] if state is State.IN_SYNC else [said], origin)


_BY_TYPE = {
    EcsService: _service,
    EcsTask: _task,
    InstanceProfileAssociation: _profile,
    RamShareAccepter: _membership,
    RamResourceAssociation: _association,
}
