"""The former names in `applied`, until their last users have moved."""

from cfn_settle.ecs_service.rollout.applied import Applied as Receipt
from cfn_settle.ecs_service.rollout.applied import after, of

__all__ = ["Receipt", "after", "of"]
