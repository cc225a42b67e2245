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
    if (records := run.barrier.other_resources()) is None:
        return None
    absent = {"CREATE_FAILED", "DELETE_COMPLETE", "" if or_retained else "DELETE_SKIPPED"}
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
    finishes = "AdoptFrom" in change.old and "AdoptFrom" not in change.new
    if not finishes or change.rollback or not (native := native_id(run, change.new)):
        return change
    return replace(
        change,
        second_service=second_service(run, native, change.arn),
        adoption_unfinished=any(each.action == "Create" for each in run.barrier.history().recent),
    )
