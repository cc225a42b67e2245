"""The former names, until `status` and `supervise` have moved to `Follower`."""

from cfn_settle.ecs_service.rollout.snapshot import Snapshot
from cfn_settle.ecs_service.rollout.verdict import Done, Failed, Verdict, Waiting

__all__ = ["Done", "Evidence", "Failed", "Goal", "Verdict", "Waiting"]

Goal = Snapshot


def Evidence(*seen):  # type: ignore[no-untyped-def]
    return seen
