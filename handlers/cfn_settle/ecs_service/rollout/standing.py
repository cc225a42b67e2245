"""Where does our deployment stand, by ECS's own account?

The docstring of each condition is its row in docs/rollouts.md.
"""

from dataclasses import dataclass
from enum import Enum

from cfn_settle.core.decision import Row, always
from cfn_settle.core.request import Json
from cfn_settle.core.run import STALE_READS
from cfn_settle.ecs_service import drift, feasibility, settings, state
from cfn_settle.ecs_service.rollout.facts import Evidence, Goal
from cfn_settle.ecs_service.rollout.progress import STAYED_UP


class Standing(Enum):
    DONE = "succeed"
    FAILED = "fail"
    NOT_VISIBLE = "read again, for 5 minutes at most"
    RESTARTED = "follow the later deployment"
    UNDER_WAY = "judge its progress"


@dataclass(frozen=True)
class Deployment:
    """`ours` and `record` are empty where ECS does not show them."""

    goal: Goal
    seen: Evidence
    ours: Json
    record: Json
    primary: Json

    @classmethod
    def of(cls, goal: Goal, seen: Evidence) -> "Deployment":
        wanted = goal.applied["deployment"]
        ours: Json = next((d for d in state.listed(seen.service) if d["id"] == wanted), {})
        record = seen.record_of(wanted)
        # When ECS returns to an earlier deployment, that one's record is only history.
        if ours.get("status") == "PRIMARY" and record and record is not seen.records[0]:
            record = {}
        return cls(goal, seen, ours, record, settings.primary(seen.service))

    @property
    def status(self) -> str:
        return str(self.record.get("status", ""))

    @property
    def is_primary(self) -> bool:
        return self.ours.get("status") == "PRIMARY"

    @property
    def has_successor(self) -> bool:
        if self.is_primary or not self.primary:
            return False
        # An update can return to an older deployment, and a stale read show the one it ended.
        created, applied = state.created(self.primary), self.goal.applied
        fresh = max(created, self.seen.now - STALE_READS) >= applied["since"]
        return fresh and created >= applied["deployed_at"]

    @property
    def gave_way_to_an_older_one(self) -> bool:
        older = not self.primary or state.created(self.primary) < self.goal.applied["deployed_at"]
        return self.goal.is_new and older

    @property
    def said(self) -> str:
        if self.ours.get("rolloutState") == "FAILED":
            return str(self.ours.get("rolloutStateReason", ""))
        return f"{self.status}: {self.record.get('statusReason', '')}" if self.status else ""

    @property
    def label(self) -> str:
        return self.goal.label

    @property
    def differences(self) -> str:
        service = self.seen.service
        expected = self.goal.applied.get("revision", {}) | self.goal.applied["asked"]
        theirs = {key: expected[key] for key in drift.drifted(expected, service, self.goal.ignored)}
        return "; ".join(map(str, drift.describe(theirs, service)))


def failed(it: Deployment) -> bool:
    """ECS has failed it"""
    return it.ours.get("rolloutState") == "FAILED" or it.status == "ROLLBACK_FAILED"


def rolled_back(it: Deployment) -> bool:
    """ECS has rolled it back, even between two polls"""
    return it.status.startswith("ROLLBACK")


def replaced(it: Deployment) -> bool:
    """A later deployment has other settings, and `IgnoreDrift` does not name them"""
    return it.has_successor and bool(it.differences)


def restarted(it: Deployment) -> bool:
    """A later deployment runs what we asked for"""
    # With no record, a deployment that is no longer listed may have been rolled back.
    ended = it.status in {"STOPPED", "STOP_REQUESTED", "SUCCESSFUL"}
    return it.has_successor and (bool(it.ours) or ended)


def abandoned(it: Deployment) -> bool:
    """Someone has stopped it, and an older deployment is the current one"""
    stopped = it.status.startswith("STOP") and it.record is it.seen.records[0]
    return it.gave_way_to_an_older_one and stopped


def rolling_back(it: Deployment) -> bool:
    """It is still listed, and an older deployment is the current one"""
    return it.gave_way_to_an_older_one and bool(it.ours)


def not_current(it: Deployment) -> bool:
    """It is not the current one, as in a stale read"""
    return not it.is_primary


def is_up(it: Deployment) -> bool:
    """It has completed, and the service's count is running"""
    goal, service, ours = it.goal, it.seen.service, it.ours
    # A task counts as running before any health check. The steady-state event comes after.
    starts = goal.applied.get("starts", True) and service["desiredCount"]
    steady = not starts or state.last_said(service, state.STEADY) >= goal.issued_at
    if "rolloutState" not in ours:  # Behind a Classic Load Balancer.
        return steady and state.is_finished(service) and state.has_the_count(service, ours)
    if ours["rolloutState"] != "COMPLETED":
        return False
    if goal.is_new:  # Early success completes a deployment before all its tasks run.
        early = settings.deployment_configuration(service)["earlySuccessCriteria"].get("enable")
        return bool(early) or state.has_the_count(service, ours)
    # A change of count leaves COMPLETED as it is. A busy service may never be announced steady.
    last_change = max(goal.applied["since"], state.last_said(service, state.STARTED))
    proven = it.seen.now - last_change > STAYED_UP + service.get("healthCheckGracePeriodSeconds", 0)
    return (steady or proven) and state.has_the_count(service, ours)


def is_serving(it: Deployment) -> bool:
    """With `WaitFor: Serving`: all production traffic has shifted to it"""
    service = it.seen.service
    moved = it.status == "IN_PROGRESS" and it.record.get("lifecycleStage") in state.TRAFFIC_MOVED
    asked = it.goal.wait_for == "Serving" and feasibility.shifts_traffic(service)
    return asked and moved and state.has_the_count(service, it.ours)


def stopped(it: Deployment) -> bool:
    """Someone has stopped it"""
    return it.status.startswith("STOP")


_UNCLEAR = "{label} is not the service's current one."

# fmt: off
ROWS: tuple[Row[Deployment, Standing], ...] = (
    Row("failed", failed, Standing.FAILED, "{label} failed."),
    Row("rolled-back", rolled_back, Standing.FAILED, "{label} failed, and ECS rolled it back."),
    Row("replaced", replaced, Standing.FAILED,
        "{label} was replaced by another: {differences}. "
        "Deploy again, or name the property in IgnoreDrift."),
    Row("restarted", restarted, Standing.RESTARTED, _UNCLEAR),
    Row("abandoned", abandoned, Standing.FAILED, "{label} was stopped."),
    Row("rolling-back", rolling_back, Standing.FAILED,
        "{label} failed, and ECS is rolling it back."),
    Row("not-current", not_current, Standing.NOT_VISIBLE, _UNCLEAR),
    Row("up", is_up, Standing.DONE, ""),
    Row("serving", is_serving, Standing.DONE, ""),
    Row("stopped", stopped, Standing.FAILED,
        "{label} was stopped. ForceNewDeployment starts it again."),
    Row("under-way", always, Standing.UNDER_WAY, ""),
)
# fmt: on
