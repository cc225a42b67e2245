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
        code, reason = container.get("exitCode"), container.get("reason", "")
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
    options, stream = _log_stream(task, found["taskDefinition"], container)
    if not stream:
        return
    group, region = options["awslogs-group"], options["awslogs-region"]
    where = ["--log-group-name", group, "--log-stream-name", stream, "--region", region]
    yield Finding(Label.LOG_COMMAND, f"aws logs get-log-events {shlex.join(where)}")
    if quoted and region == Arn.parse(task["taskArn"]).region:
        page = read(
            "logs", "GetLogEvents", logGroupName=group, logStreamName=stream, limit=_LOG_LINES
        )
        for event in page.get("events", []):
            yield Finding(Label.LOG_LINE, event["message"].rstrip())


def _log_stream(task: Json, definition: Json, name: str) -> tuple[Json, str | None]:
    """The log driver's options, and the stream's name if that driver is awslogs."""
    defined = {each["name"]: each for each in definition["containerDefinitions"]}

    def suspicion(container: Json) -> tuple[bool, ...]:
        own_exit = container.get("exitCode") not in {None, 0, *STOPPED_BY_ECS}
        essential = defined.get(container["name"], {}).get("essential", True)
        unhealthy = container.get("healthStatus") == "UNHEALTHY"
        has_reason = bool(container.get("reason"))
        return container["name"] == name, has_reason, unhealthy, own_exit and essential, essential

    container: Json = max(task.get("containers", []), key=suspicion, default={})
    logging = defined.get(container.get("name"), {}).get("logConfiguration", {})
    options = logging.get("options", {})
    stream = container.get("runtimeId")
    if prefix := options.get("awslogs-stream-prefix"):
        stream = f"{prefix}/{container['name']}/{name_in(task['taskArn'])}"
    return options, stream if logging.get("logDriver") == "awslogs" else None
