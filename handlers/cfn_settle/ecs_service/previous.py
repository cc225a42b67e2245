"""What a service ran before a stack operation, for that operation's rollback to return to."""

from dataclasses import dataclass, field

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_service import drift, state
from cfn_settle.ecs_service.rollout import reads
from cfn_settle.ecs_service.settings import DEPLOYING


@dataclass(frozen=True)
class Previous:
    """The settings that ran `until` the operation began, as far as ECS says. It keeps a history
    only of those that start a deployment."""

    until: float = 0
    settings: Json = field(default_factory=dict)

    def ran_another_task_definition(self, given: Json) -> bool:
        declared = {key: given[key] for key in {"taskDefinition"} & given.keys() & {*self.settings}}
        return bool(drift.differing(declared, self.settings))


def find(read: Read, service: Json, until: float) -> Previous:
    arn = _still_listed(service, until) or _on_record(read, service, until)
    found = read("ecs", "DescribeServiceRevisions", serviceRevisionArns=[arn]) if arn else {}
    revision: Json = next(iter(found.get("serviceRevisions", [])), {})
    # A setting that the revision leaves out may be unset, or just not shown.
    return Previous(until, {key: revision[key] for key in DEPLOYING if revision.get(key)})


def _still_listed(service: Json, until: float) -> str | None:
    serving = [
        each
        for each in service.get("deployments", [])
        if state.created(each) < until
        and each.get("rolloutState") != "FAILED"
        and (each["runningCount"] or each["status"] == "PRIMARY")
    ]
    if not serving:
        return None
    revisions = service["serviceArn"].replace(":service/", ":service-revision/")
    return f"{revisions}/{name_in(max(serving, key=state.created)['id'])}"


def _on_record(read: Read, service: Json, until: float) -> str | None:
    records = reads.records(read, service)
    for record in records:
        # One that was baking or draining when ours began is STOPPED, yet it was what ran.
        if state.created(record) < until and not record["status"].startswith("ROLLBACK"):
            return str(record["targetServiceRevisionArn"])
    # Records are kept for 90 days, but the operation's first one names what it replaced.
    since = [record for record in records if state.created(record) >= until]
    sources = reads.in_full(read, since[-1]).get("sourceServiceRevisions", []) if since else []
    return str(sources[0]["arn"]) if len(sources) == 1 else None
