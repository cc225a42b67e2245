"""The state of one resource, from its target in the account and its status in the stack."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cfn_settle.core.arn import name_in
from cfn_settle.core.ownership import Owner
from cfn_settle.core.resource import Resource
from cfn_settle.ecs_service import EcsService, drift, tags
from cfn_settle.ecs_service.drift import Drift
from cfn_settle.ecs_service.properties import native
from cfn_settle.ecs_service.rollout.facts import Done, Failed
from cfn_settle.ecs_task import EcsTask
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.instance_profile.claim import Claim
from cfn_settle.instance_profile.profile import same_name
from cfn_settle.ram_accepter import RamShareAccepter
from cfn_settle.ram_association import RamResourceAssociation
from cfn_settle_tools.account.inventory import Deployed
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.targets import Targets, cluster_of
from cfn_settle_tools.status import ecs_task
from cfn_settle_tools.status.result import ADOPTED, CREATED, Health, State, compared
from cfn_settle_tools.status.rollout import Rollout

# These decide which differences are drift. If one is hidden, nothing is called drift.
_DECIDING = {"AdoptFrom", "DeploymentController", "IgnoreDrift"}
_IN_THE_ARN = {"Cluster", "ServiceName"}
_SHARE_STATES = {
    "ACTIVE": State.IN_SYNC,
    "ASSOCIATED": State.IN_SYNC,
    "ASSOCIATING": State.ROLLING_OUT,
    "PENDING": State.ROLLING_OUT,
    "RESTORING": State.ROLLING_OUT,
    "DELETING": State.MISSING,
    "DISASSOCIATED": State.MISSING,
    "DISASSOCIATING": State.MISSING,
}


class Inspector:
    def __init__(self, reader: Reader, resources: list[Deployed]) -> None:
        self._reader = reader
        self._targets = Targets(reader)
        self._by_kind: dict[type[Resource], Callable[[Deployed, str], Health]] = {
            EcsService: self._service,
            EcsTask: partial(ecs_task.health, reader),
            InstanceProfileAssociation: self._profile,
            RamShareAccepter: self._membership,
            RamResourceAssociation: self._association,
        }
        self._targets.load(each.target for each in resources)

    def health(self, resource: Deployed) -> Health:
        target, record = resource.target, resource.record
        inspect = self._by_kind.get(resource.kind)
        health = inspect(resource, target) if inspect and target else Health(State.UNKNOWN)
        said = (f"{record.status}: {record.reason}".removesuffix(": "), *health.details)
        if record.status.endswith("_FAILED"):
            return replace(health, state=State.FAILED, drift=(), details=said)
        if record.status.endswith("_IN_PROGRESS"):
            # The target is on its way from the recorded properties to the new ones.
            state = State.FAILED if health.state is State.FAILED else State.ROLLING_OUT
            return replace(health, state=state, drift=(), details=said)
        return health

    def _service(self, resource: Deployed, arn: str) -> Health:
        live, declared = self._targets.service(arn), resource.properties or {}
        if live is None:
            return _missing(f"Cluster {cluster_of(arn)} has no ACTIVE service {name_in(arn)}.")
        unknown = {*resource.unknown} & {*native().members, *_DECIDING}
        unknown -= {"DesiredCount", *_IN_THE_ARN, *declared.get("IgnoreDrift", [])}
        # With AdoptFrom the native resource is in charge, and has its own drift detection.
        found = [] if unknown & _DECIDING or "AdoptFrom" in declared else drift.find(declared, live)
        found += _owner_drift(resource, Owner.read(tags.read(live)))
        health = compared(resource, tags.read(live).get(tags.ORIGIN, ""), found, sorted(unknown))
        if found and (why := self._targets.rolled_back(live, declared)):
            health = replace(health, details=(*why, *health.details))
        rollout = Rollout(self._reader, live, declared)
        judged = rollout.judge()
        if isinstance(judged, Done):
            return health
        if isinstance(judged, Failed):
            said = f"{judged.cause} {judged.detail}".strip()
            state, details = State.FAILED, [said, *rollout.diagnosis(said)]
        else:
            state = State.DRIFTED if found else State.ROLLING_OUT
            details = [judged.state, judged.advice or ""]
            details += [] if judged.more_time_helps else rollout.diagnosis(judged.state)
        return replace(health, state=state, details=(*filter(None, details), *health.details))

    def _profile(self, resource: Deployed, instance_id: str) -> Health:
        slot = self._targets.slot(instance_id)
        if slot is None:
            return _missing(f"Instance {instance_id} is terminated or does not exist.")
        claim = Claim.read(slot.tags)
        # A resource that found its profile attached by another one leaves no tags.
        made = claim and resource.is_owner(claim.owner) and not claim.adopted
        origin = CREATED if made else ADOPTED
        if slot.association is None:
            return _missing(f"Instance {instance_id} has no profile.", origin)
        declared = (resource.properties or {}).get("InstanceProfile")
        if declared and not same_name(declared, slot.profile):
            swapped = Drift("InstanceProfile", name_in(declared), slot.profile)
            return compared(resource, origin, [swapped])
        if slot.association["State"] == "associating" and slot.state == "running":
            return Health(State.ROLLING_OUT, origin, details=(f"{slot.profile} is associating.",))
        return compared(resource, origin, [], [] if declared else ["InstanceProfile"])

    def _membership(self, resource: Deployed, arn: str) -> Health:
        share, origin = self._targets.share(arn, "OTHER-ACCOUNTS"), _origin_in_id(resource)
        if share is None:
            return _missing(f"This account is not a member of {arn}.", origin)
        if (health := _of_share(share, "The share", origin)).state is not State.IN_SYNC:
            return health
        expected = (resource.properties or {}).get("ExpectedResources", [])
        held = self._targets.received_resources(arn) if expected else []
        lost = [
            Drift("ExpectedResources", r, "not in the share") for r in expected if r not in held
        ]
        unknown = [name for name in resource.unknown if name == "ExpectedResources"]
        return compared(resource, origin, lost, unknown)

    def _association(self, resource: Deployed, target: str) -> Health:
        """The physical id holds both properties."""
        share, shared = target.split("|")
        row, origin = self._targets.association(share, shared), _origin_in_id(resource)
        if row is None:
            return _missing(f"{shared} is not in the share.", origin)
        return _of_share(row, f"The association of {shared}", origin)


def _missing(why: str, origin: str = "") -> Health:
    return Health(State.MISSING, origin, details=(why,))


def _owner_drift(resource: Deployed, owner: Owner | None) -> list[Drift]:
    """Without our tags the service may be someone else's, so the next update is refused."""
    if resource.is_owner(owner):
        return []
    ours = Owner(resource.stack.id, resource.record.logical_id, 0)
    return [Drift("Owner (cfn-settle tags)", str(ours), str(owner or "not set"))]


def _origin_in_id(resource: Deployed) -> str:
    return ADOPTED if resource.record.physical_id.endswith("|adopted") else CREATED


def _of_share(row: dict[str, str], what: str, origin: str) -> Health:
    state = _SHARE_STATES.get(row["status"], State.FAILED)
    said = f"{what} is {row['status']}. {row.get('statusMessage', '')}".strip()
    return Health(state, origin, details=() if state is State.IN_SYNC else (said,))
