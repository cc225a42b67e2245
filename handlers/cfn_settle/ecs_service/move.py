"""What the stack shows of a move from AWS::ECS::Service. Templates can come in any order."""

from dataclasses import replace

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.core.run import Run
from cfn_settle.ecs_service import creating
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.service import Service

NATIVE_TYPE = "AWS::ECS::Service"


def require_adopted_first(run: Run, properties: Json) -> None:
    """Refuses a Create that would run a second service, and have the native one deleted."""
    if "AdoptFrom" in properties:
        return
    native = _native_id(run, properties)
    if native is None:
        creating.require(creating.Creation(properties, stack_unreadable=True))
    if native:
        creating.require(creating.Creation(properties, holds_native=True))


def native_has(run: Run, properties: Json, arn: str) -> bool:
    """For a stack that is being deleted. If the native resource has another service, names it."""
    native = _native_id(run, properties, or_retained=True) or ""
    if _is_second_service(run, native, arn):
        name = name_in(native)
        run.note(f"{name} runs on if {properties['MovedFrom']} is retained, so check on it.")
    return native == arn


def with_native(run: Run, change: Change) -> Change:
    """For the update that finishes a move, what earlier ones left with rollback disabled."""
    if not (change.finishes_move and (native := _native_id(run, change.new))):
        return change
    runs = _is_second_service(run, native, change.arn)
    failed = run.history.operation.follows.endswith("_FAILED")
    return replace(change, native=native, native_runs=runs, follows_failure=failed)


def _native_id(run: Run, properties: Json, *, or_retained: bool = False) -> str | None:
    """The physical id of the native service that MovedFrom names.

    Empty if the stack does not hold one, and None if IAM denies the read. A stack that is being
    deleted may have passed the native resource already, and `or_retained` counts that too.
    """
    if "MovedFrom" not in properties:
        return ""
    if (records := run.other_resources(dropped=or_retained)) is None:
        return None
    for record in records:
        is_it = record.logical_id == properties["MovedFrom"] and record.resource_type == NATIVE_TYPE
        if is_it and record.status not in {"CREATE_FAILED", "DELETE_COMPLETE"}:
            return record.physical_id or record.logical_id
    return ""


def _is_second_service(run: Run, native: str, arn: str) -> bool:
    is_long_arn = native.count("/") > 1
    return native != arn and is_long_arn and bool(run.insist(Service(run, native).active))
