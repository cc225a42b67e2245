"""What CloudFormation will ask of one resource, by the two templates and the stack's records."""

from dataclasses import dataclass, replace

from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.stack import previous
from cfn_settle_tools.plan.update import Update
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.verdict import Action, Verdict
from cfn_settle_tools.template.versions import Before


@dataclass(frozen=True)
class Request:
    """`old` and `new` are evaluated, and empty where there is no resource, as is `physical_id`.

    `kind` is None for a native service. `retry` says that the last update failed with rollback
    off, and `old_applied` is False if `old` may be that update's.
    """

    logical_id: str
    type_name: str
    kind: type[Resource] | None
    physical_id: str
    old: Json
    new: Json
    verdict: Verdict
    retry: bool = False
    old_applied: bool = True

    @property
    def is_sent(self) -> bool:
        return self.verdict.effect is not Action.NO_CHANGE or self.old != self.new or self.retry


def request_for(
    update: Update, comparison: Comparison, logical_id: str, verdict: Verdict
) -> Request:
    declared = comparison.new.resource(logical_id) or comparison.old.resource(logical_id)
    kind, record = pack.kind_of(declared), update.held.get(logical_id)
    made = record and record.created and (kind is None or kind.target_of(record.physical_id))
    physical_id = record.physical_id if record and made else ""
    old, new = written(comparison.before, logical_id), written(comparison.after, logical_id)
    request = Request(logical_id, str(declared.get("Type")), kind, physical_id, old, new, verdict)

    # After a failure with rollback off, the deployed template is the one that failed.
    if update.stack and record and record.status == "UPDATE_FAILED" and new:
        applied, known = previous.old_properties(old, new, update.stack.history(logical_id))
        applied |= {name: old[name] for name in old if is_open(old[name])}
        request = replace(request, old=applied, retry=True, old_applied=known)
    never_made = not made and (record or verdict.effect is not Action.REFUSED)
    if never_made and comparison.after.exists(logical_id) is True:
        request = replace(request, verdict=Verdict(Action.ADDED))

    problems = pack.schema_of(kind).inspect(new)[1] if kind and new and request.is_sent else []
    if problems:
        return replace(request, verdict=Verdict(Action.REFUSED, ("Properties",), str(problems[0])))
    return request


def written(side: Before, logical_id: str) -> Json:
    """A resource's evaluated properties. Empty where there are none to be had."""
    properties = side.properties(logical_id) if side.exists(logical_id) is not False else {}
    return properties if isinstance(properties, dict) else {}
