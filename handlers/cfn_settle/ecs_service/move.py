"""What the stack shows of a move from AWS::ECS::Service. Templates can come in any order."""

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.core.run import Run
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.service import Service

NATIVE_TYPE = "AWS::ECS::Service"


def native_id(run: Run, properties: Json, *, or_retained: bool = False) -> str | None:
    """The physical id of the native service that MovedFrom names.

    Empty if the stack does not hold one, and None if IAM denies the read. A stack that is being
    deleted may have passed the native resource already, and `or_retained` counts that too.
    """
    records = run.other_resources(dropped=or_retained) if "MovedFrom" in properties else []
    for record in records or ():
        is_named = (record.logical_id, record.resource_type) == (
            properties["MovedFrom"],
            NATIVE_TYPE,
        )
        if is_named and record.status not in {"CREATE_FAILED", "DELETE_COMPLETE"}:
            return record.physical_id or record.logical_id
    return None if records is None else ""


def native_has(run: Run, properties: Json, arn: str) -> bool:
    """For a stack that is being deleted. If the native resource has another service, names it."""
    native = native_id(run, properties, or_retained=True) or ""
    if _is_second_service(run, native, arn):
        name = name_in(native)
        run.note(f"{name} runs on if {properties['MovedFrom']} is retained, so check on it.")
    return native == arn


def with_native(run: Run, change: Change) -> Change:
    """For the update that finishes a move, what earlier ones left with rollback disabled."""
    if not (change.finishes_move and (native := native_id(run, change.new))):
        return change
    runs = _is_second_service(run, native, change.arn)
    failed = run.history.operation.follows.endswith("_FAILED")
    return change._replace(native=native, native_runs=runs, follows_failure=failed)


def _is_second_service(run: Run, native: str, arn: str) -> bool:
    return native != arn and native.count("/") > 1 and bool(run.insist(Service(run, native).active))
