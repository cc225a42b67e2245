"""The former names, until `apply` has moved."""

from cfn_settle.core.request import Json
from cfn_settle.ecs_service.in_place import Update
from cfn_settle.ecs_service.previous import before_the_operation as _before_the_operation
from cfn_settle.ecs_service.rollout import applied
from cfn_settle.ecs_service.service import Service

__all__ = ["_applied", "_before_the_operation"]


def _applied(
    service: Service, update: Update, new: Json, answer: Json, wanted: dict[str, str]
) -> applied.Applied:
    return applied.of_update(service.run, update, new, answer, wanted)
