"""What the stack shows of a move from AWS::ECS::Service. Templates can come in any order."""

from dataclasses import replace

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
    if "MovedFrom" not in properties:
        return ""
    records = run.barrier.other_resources() if or_retained else run.other_resources()
    if records is None:
        return None
    absent = {"CREATE_FAILED", "DELETE_COMPLETE"}
    for record in records:
        is_named = record.logical_id == properties["MovedFrom"]
        if is_named and record.resource_type == NATIVE_TYPE and record.status not in absent:
            return record.physical_id or record.logical_id
    return ""


def second_service(run: Run, native: str, arn: str | None) -> str:
    """The name of the native resource's service, if that runs and is not the one at `arn`."""
    if native == arn or native.count("/") < 2:
        return ""
    second = Service(run, native)
    return second.name if run.insist(second.active) else ""


def with_stack(run: Run, change: Change) -> Change:
    """For the update that finishes a move, what earlier ones left with rollback disabled."""
    had_adopt_from = "AdoptFrom" in change.old or not change.old_applied
    finishes = had_adopt_from and "AdoptFrom" not in change.new and not change.rollback
    if not finishes or not (native := native_id(run, change.new)):
        return change
    operation = run.operation()
    follows_a_failure = operation is not None and operation.follows.endswith("_FAILED")
    return replace(
        change,
        second_service=second_service(run, native, change.arn),
        adoption_unfinished=follows_a_failure and native == change.arn,
    )
