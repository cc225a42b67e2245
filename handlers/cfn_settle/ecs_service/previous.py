"""What a service ran before a stack operation, for that operation's rollback to return to."""

from dataclasses import dataclass, field

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_service import drift, state
from cfn_settle.ecs_service.rollout import reads
from cfn_settle.ecs_service.service import Service
from cfn_settle.ecs_service.settings import DEPLOYING, controller


@dataclass(frozen=True)
class Previous:
    """The settings that served `until` the operation began, as far as ECS says. It keeps a history
    only of those that start a deployment."""

    until: float = 0
    settings: Json = field(default_factory=dict)

    def ran_another_task_definition(self, given: Json) -> bool:
        declared = {key: given[key] for key in {"taskDefinition"} & given.keys() & {*self.settings}}
        return bool(drift.differing(declared, self.settings))


def before_the_operation(service: Service, live: Json) -> Previous:
    began = service.run.operation_started_at()
    if began is None or controller(live) != "ECS":
        return Previous()
    try:
        return find(service.read, live, began)
    except AwsError as error:
        service.log_failed_read(error)
        return Previous(began)


def find(read: Read, service: Json, until: float) -> Previous:
    arn = _still_listed(service, until) or _on_record(read, service, until)
    found = read("ecs", "DescribeServiceRevisions", serviceRevisionArns=[arn]) if arn else {}
    revision: Json = next(iter(found.get("serviceRevisions", [])), {})
    # A setting that the revision leaves out may be unset, or just not shown.
    return Previous(until, {key: revision[key] for key in DEPLOYING if revision.get(key)})


def _still_listed(service: Json, until: float) -> str | None:
    """With two earlier deployments running, only the records say which had taken over."""
    serving = [
        each
        for each in service.get("deployments", [])
        if state.created(each) < until
        and each.get("rolloutState") != "FAILED"
        and (each["runningCount"] or each.get("rolloutState") == "COMPLETED")
    ]
    if len(serving) != 1:
        return None
    revisions = service["serviceArn"].replace(":service/", ":service-revision/")
    return f"{revisions}/{name_in(serving[0]['id'])}"


def _on_record(read: Read, service: Json, until: float) -> str | None:
    records = reads.records(read, service)
    for record in records:
        if state.created(record) < until and _served(read, record):
            return str(record["targetServiceRevisionArn"])
    # Records are kept for 90 days, but the oldest one names what it replaced.
    sources = reads.in_full(read, records[-1]).get("sourceServiceRevisions", []) if records else []
    return str(sources[0]["arn"]) if len(sources) == 1 else None


def _served(read: Read, record: Json) -> bool:
    """A deployment that was baking or draining when the next one began is STOPPED, yet served."""
    if record["status"] == "SUCCESSFUL" or record["status"].startswith("ROLLBACK"):
        return bool(record["status"] == "SUCCESSFUL")
    full = reads.in_full(read, record)
    if full.get("lifecycleStage") in state.TRAFFIC_MOVED:
        return True
    target, sources = full.get("targetServiceRevision", {}), full.get("sourceServiceRevisions", [])
    all_up = 0 < target.get("requestedTaskCount", 0) <= target.get("runningTaskCount", 0)
    return bool(all_up) and not any(source.get("runningTaskCount") for source in sources)
