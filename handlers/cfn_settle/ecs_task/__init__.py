"""Custom::EcsTask."""

from cfn_settle.core.provider import handler_for
from cfn_settle.ecs_task.resource import EcsTask

handler = handler_for(EcsTask)

__all__ = ["EcsTask", "handler"]
