"""Explains one stopped task: why it stopped, the fix, and its container's log."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.findings import Finding, Label, cause, fix, quote
from cfn_settle.ecs_common.stops import STOPPED_BY_ECS, of_stop

# Called as read(service, operation, /, **params). A parameter may be named `service` too.
Read = Callable[..., Json]

_BATCH = 100
_LOG_LINES = 10


def may_quote_logs() -> bool:
    """Whether the pack's EcsLogGroupArns parameter lets this function read container logs."""
    return os.environ.get("CFN_SETTLE_QUOTE_LOGS") == "true"


def describe(read: Read, cluster: str, ids: Iterable[str]) -> list[Json]:
    wanted = list(dict.fromkeys(ids))
    batches = (wanted[at : at + _BATCH] for at in range(0, len(wanted), _BATCH))
    pages = (read("ecs", "DescribeTasks", cluster=cluster, tasks=batch) for batch in batches)
    return [task for page in pages for task in page.get("tasks", [])]


def explain(task: Json) -> Iterator[Finding]:
    stopped = task.get("stoppedReason", "no reason given")
    yield cause(f"Task {name_in(task['taskArn'])} stopped: {quote(stopped)}.")
    for container in task.get("containers", []):
        code = container.get("exitCode")
        reason = container.get("reason", "")
        facts = [f"exit code {code}" if code else "", "" if reason in stopped else quote(reason)]
        if any(facts):
            yield cause(f'Container "{container.get("name")}": {", ".join(filter(None, facts))}.')
    if advice := of_stop(task).advice:
        yield fix(advice)


def log(read: Read, task: Json, *, quoted: bool, container: str = "") -> Iterator[Finding]:
    """The command that reads a container's log, then its last lines if `quoted`.

    The container is the likeliest culprit, unless one is named. Either read may raise AwsError.
    """
    if task.get("stopCode") == "TaskFailedToStart":  # No container has written anything.
        return
    found = read("ecs", "DescribeTaskDefinition", taskDefinition=task["taskDefinitionArn"])
    defined = {each["name"]: each for each in found["taskDefinition"]["containerDefinitions"]}
    culprit = _likeliest_culprit(task, defined, container)
    logging = defined.get(culprit.get("name"), {}).get("logConfiguration", {})
    if logging.get("logDriver") != "awslogs":
        return
    options = logging.get("options", {})
    if not (stream := _log_stream(task, culprit, options)):
        return
    group = options["awslogs-group"]
    region = options["awslogs-region"]
    where = ["--log-group-name", group, "--log-stream-name", stream, "--region", region]
    yield Finding(Label.LOG_COMMAND, f"aws logs get-log-events {shlex.join(where)}")
    if quoted and region == Arn.parse(task["taskArn"]).region:
        page = read(
            "logs", "GetLogEvents", logGroupName=group, logStreamName=stream, limit=_LOG_LINES
        )
        for event in page.get("events", []):
            yield Finding(Label.LOG_LINE, event["message"].rstrip())


def _likeliest_culprit(task: Json, defined: Json, name: str) -> Json:
    def suspicion(container: Json) -> tuple[bool, ...]:
        own_exit = container.get("exitCode") not in {None, 0, *STOPPED_BY_ECS}
        essential = defined.get(container["name"], {}).get("essential", True)
        unhealthy = container.get("healthStatus") == "UNHEALTHY"
        has_reason = bool(container.get("reason"))
        return container["name"] == name, has_reason, unhealthy, own_exit and essential, essential

    return max(task.get("containers", []), key=suspicion, default={})


def _log_stream(task: Json, container: Json, options: Json) -> str | None:
    """Without a prefix, awslogs names the stream after the container's runtime id."""
    if prefix := options.get("awslogs-stream-prefix"):
        return f"{prefix}/{container['name']}/{name_in(task['taskArn'])}"
    return container.get("runtimeId")
