"""What ECS's deployment records say of a service's past. It keeps them for 90 days."""

from contextlib import suppress

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_service import drift, settings, state
from cfn_settle.ecs_service.rollout import reads
from cfn_settle.ecs_service.rollout.progress import STAYED_UP
from cfn_settle.ecs_service.settings import DEPLOYING, LAUNCH_TYPE, STRATEGY

HOW_TO_DEPLOY = "To deploy it again, change ForceNewDeployment's nonce, or any other setting."
_REVISION = "targetServiceRevisionArn"
# A deployment that began this soon after the service was created is its first.
_FIRST_DEPLOYMENT = 5
# Stands for the launch type of a service that was created on a capacity provider.
_NO_LAUNCH_TYPE = "none"


def recent(read: Read, service: Json) -> list[Json]:
    """The latest records, newest first, each with the settings of its `revision` if ECS has them.

    Empty if they cannot be read: each decision has a safe answer for a service with no records.
    """
    with suppress(AwsError):
        records = reads.records(read, service)
        revisions = _revisions(read, *(record[_REVISION] for record in records))
        return [record | {"revision": revisions.get(record[_REVISION], {})} for record in records]
    return []


def first_launch_type(service: Json, records: list[Json]) -> str | None:
    """The launch type that the service was created with, or None if ECS no longer shows that."""
    for each in (service, *(record["revision"] for record in records)):
        if each.get(LAUNCH_TYPE) and not each.get(STRATEGY):
            return str(each[LAUNCH_TYPE])
    for record in records:
        is_first = state.created(record) < state.created(service) + _FIRST_DEPLOYMENT
        if is_first and record["revision"].get(STRATEGY):
            return _NO_LAUNCH_TYPE
    return None


def revision_drift(given: Json, service: Json, ignored: set[str]) -> Json:
    """The drifted settings whose repair would start a deployment."""
    drifted = drift.drifted(given, service, ignored)
    return {key: given[key] for key in drifted if key in {*DEPLOYING, LAUNCH_TYPE}}


def why_rolled_back(given: Json, records: list[Json]) -> str | None:
    """A sentence, if ECS rolled back the latest revision that had these settings, or may have."""
    known = [record for record in records if record["revision"]]
    if not known:
        return "ECS no longer says whether it rolled back the template's revision."
    latest = next((each for each in known if not drift.differing(given, each["revision"])), None)
    if latest is None or not latest["status"].startswith("ROLLBACK"):
        return None
    reason = f" ({latest['statusReason'].rstrip('. ')})" if latest.get("statusReason") else ""
    return f"ECS rolled back the template's revision{reason}, and it stays rolled back."


def rolled_back(read: Read, declared: Json, service: Json) -> tuple[str, ...]:
    """If ECS rolled the declared revision back: the cause, and how to deploy it again."""
    given = revision_drift(settings.of(declared), service, settings.named(declared, "IgnoreDrift"))
    records = recent(read, service) if given and "AdoptFrom" not in declared else []
    cause = why_rolled_back(given, records) if records else None
    return (cause, HOW_TO_DEPLOY) if cause else ()


def serving_at(until: float, read: Read, service: Json) -> Json:
    """The settings that served at that time. ECS keeps only those that start a deployment."""
    arn = _still_listed(service, until) or _on_record(read, service, until)
    revision: Json = next(iter(_revisions(read, arn).values()), {}) if arn else {}
    # A setting that the revision leaves out may be unset, or just not shown.
    return {key: revision[key] for key in DEPLOYING if revision.get(key)}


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
    if serving[0].get("rolloutState") != "COMPLETED" and not _was_healthy(service, until):
        return None
    revisions = service["serviceArn"].replace(":service/", ":service-revision/")
    return f"{revisions}/{name_in(serving[0]['id'])}"


def _on_record(read: Read, service: Json, until: float) -> str | None:
    records = reads.records(read, service)
    for record in records:
        if state.created(record) < until and _served(read, record, service, until):
            return str(record[_REVISION])
        until = min(until, state.created(record))  # The next deployment ended the one before.
    # The oldest record names the revision that it replaced, whose own record may have expired.
    sources = reads.in_full(read, records[-1]).get("sourceServiceRevisions", []) if records else []
    return str(sources[0]["arn"]) if len(sources) == 1 else None


def _served(read: Read, record: Json, service: Json, until: float) -> bool:
    """A deployment that was baking or draining when the next one began is STOPPED, yet served."""
    if record["status"] == "SUCCESSFUL" or record["status"].startswith("ROLLBACK"):
        return bool(record["status"] == "SUCCESSFUL")
    full = reads.in_full(read, record)
    if full.get("lifecycleStage") in state.TRAFFIC_MOVED:
        return True
    target, sources = full.get("targetServiceRevision", {}), full.get("sourceServiceRevisions", [])
    all_up = 0 < target.get("requestedTaskCount", 0) <= target.get("runningTaskCount", 0)
    alone = all_up and not any(source.get("runningTaskCount") for source in sources)
    # The record has the percentages of its own time.
    return bool(alone) and _was_healthy(service | full, until)


def _was_healthy(service: Json, until: float) -> bool:
    """Whether an unfinished deployment, the only one with running tasks, was not in a crash loop.

    ECS stops the last old task only once new ones are healthy, unless MinimumHealthyPercent is 0.
    In that case, the service's events must show that the last task to start stayed up.
    """
    if settings.deployment_configuration(service)["minimumHealthyPercent"]:
        return True
    starts = map(state.created, state.events(service, 0, state.STARTED))
    last = max((at for at in starts if at < until), default=until)
    return bool(until - last > service.get("healthCheckGracePeriodSeconds", 0) + STAYED_UP)


def _revisions(read: Read, *arns: str) -> dict[str, Json]:
    unique = sorted(set(arns))
    found = read("ecs", "DescribeServiceRevisions", serviceRevisionArns=unique) if arns else {}
    return {each["serviceRevisionArn"]: each for each in found.get("serviceRevisions", [])}
