"""The rollout's verdict as a table. We updated to web:2 at second 1000."""

from datetime import UTC, datetime

import pytest

from cfn_settle.ecs_service.rollout import messages
from cfn_settle.ecs_service.rollout.facts import Done, Evidence, Failed, Goal
from cfn_settle.ecs_service.rollout.verdict import judge

SENT = 1000


def at(second):
    return datetime.fromtimestamp(second, UTC)


def deployment(number=2, state="IN_PROGRESS", running=0, created=SENT, **fields):
    return {
        "id": f"ecs-svc/{number}",
        "status": "PRIMARY",
        "taskDefinition": f"web:{number}",
        "createdAt": at(created),
        "desiredCount": 2,
        "runningCount": running,
    } | ({"rolloutState": state} if state else {}) | fields  # fmt: skip


def record(number, status, **fields):
    return {"targetServiceRevisionArn": f"revision/{number}", "status": status} | fields


def event(second, message):
    return {"createdAt": at(second), "message": f"(service web) {message}"}


def task(number, reason="Essential container in task exited", stopped=1100, code="X"):
    times = {"createdAt": at(stopped - 10), "stoppedAt": at(stopped)}
    return {"taskArn": f"task/{number}", "stopCode": code, "stoppedReason": reason} | times


def verdict(*deployments, now=1030, records=(), stopped=None, applied=(), given=(), **fields):
    service = {
        "serviceName": "web",
        "status": "ACTIVE",
        "createdAt": at(0),
        "desiredCount": 2,
        "taskDefinition": deployments[0]["taskDefinition"],
        "deployments": list(deployments),
    } | fields
    sent = {
        "created_at": 0,
        "asked": {"taskDefinition": "web:2"},
        "tags": {},
        "follow": True,
        "since": SENT,
        "deployment": "ecs-svc/2",
        "deployed_at": SENT,
        "task_definition": "web:2",
    } | dict(applied)
    goal = Goal(sent, {"WaitFor": "Stable", "FailureGracePeriod": 120} | dict(given), SENT - 1)
    found = judge(goal, Evidence(now, service, list(records), stopped))
    if isinstance(found, Done | Failed):
        return "done" if isinstance(found, Done) else f"failed: {found.cause}"
    return "follows the successor" if found.successor else f"waits: {found.rule.name}"


UP = deployment(state="COMPLETED", running=2)
OLD = deployment(1, "COMPLETED", 2, created=0)
LEAVING = OLD | {"status": "ACTIVE"}
THEIRS = deployment(3, created=1020)
DISPLACED = deployment(status="ACTIVE")
SCALED = {"asked": {"desiredCount": 4}, "deployed_at": 0}
EARLY = {"deploymentConfiguration": {"earlySuccessCriteria": {"enable": True}}}
GREEN = {"deploymentConfiguration": {"strategy": "BLUE_GREEN"}}
GUARDED = {"deploymentConfiguration": {"deploymentCircuitBreaker": {"enable": True}}}
TIGHT = {"deploymentConfiguration": {"maximumPercent": 125, "minimumHealthyPercent": 75}}
SERVING, IGNORING = {"WaitFor": "Serving"}, {"IgnoreDrift": ["TaskDefinition"]}
BAKING = [record(2, "IN_PROGRESS", lifecycleStage="BAKE_TIME")]
SHIFTING = [record(2, "IN_PROGRESS", lifecycleStage="PRODUCTION_TRAFFIC_SHIFT")]
STEADY, STARTED = "has reached a steady state.", "has started 2 tasks."
UNPLACED = event(1005, "was unable to place a task because no container instance met all of its")
FIVE = [task(number) for number in range(5)]
WAITS, UNSEEN = "waits: rollout", "waits: deployment-not-visible"


def row(name, expected, *deployments, **facts):
    return pytest.param(expected, deployments, facts, id=name)


# fmt: off
TABLE = [
    row("completed", "done", UP),
    row("in progress", WAITS, deployment(running=2)),
    row("completed, but not running", WAITS, UP | {"runningCount": 0}),
    row("completed early, as asked", "done", UP | {"runningCount": 1}, **EARLY),
    row("not waited for", "done", deployment(), given={"WaitFor": "Active"}),
    row("an earlier namesake", "waits: service-not-visible", UP, createdAt=at(-50)),
    row("a later namesake", "failed: web was deleted", UP, createdAt=at(1010)),
    row("deleted, which completes it", "failed: web was deleted", UP, status="DRAINING"),
    row("tags not shown", "waits: read-back", UP, applied={"tags": {"a": "b"}}),

    row("its count trails", WAITS, UP, applied=SCALED, desiredCount=4,
        events=[event(1025, STEADY)]),
    row("scaled", "done", UP | {"desiredCount": 4, "runningCount": 4}, applied=SCALED,
        desiredCount=4, events=[event(1025, STEADY)]),
    row("scaled, unchecked", WAITS, UP | {"desiredCount": 4, "runningCount": 4}, applied=SCALED,
        desiredCount=4, events=[event(1003, STARTED)], now=1300),
    row("scaled, and never announced", "done", UP | {"desiredCount": 4, "runningCount": 4},
        applied=SCALED, desiredCount=4, events=[event(1003, STARTED)], now=1304),
    row("a read from before the scaling", "waits: read-back", UP, applied=SCALED, now=1100,
        events=[event(1025, STEADY)]),
    row("autoscaling has moved on", "done", UP | {"updatedAt": at(1005)}, applied=SCALED,
        events=[event(1025, STEADY)]),

    row("classic, unchecked", WAITS, deployment(state=None, running=2),
        events=[event(1003, STARTED), event(5, STEADY)]),
    row("classic, events behind", WAITS, deployment(state=None, running=2),
        events=[event(5, STEADY)]),
    row("classic, steady", "done", deployment(state=None, running=2),
        events=[event(1025, STEADY), event(1003, STARTED)]),

    row("a stale read", UNSEEN, OLD),
    row("failed", "failed: The deployment of web:2 failed.", deployment(state="FAILED")),
    row("being rolled back", "failed: The deployment of web:2 failed, and", OLD, DISPLACED),
    row("rolled back", "failed: The deployment of web:2 failed, and", OLD,
        records=[record(2, "ROLLBACK_SUCCESSFUL")]),
    row("stopped", "failed: The deployment of web:2 was stopped", deployment(),
        records=[record(2, "STOPPED")]),
    row("stopped once, and returned to", WAITS, deployment(),
        records=[record(3, "STOPPED"), record(2, "STOPPED")]),
    row("overtaken", "failed: The deployment of web:2 was overtaken", THEIRS, DISPLACED),
    row("overtaken by the pipeline", "follows the successor", THEIRS, DISPLACED, given=IGNORING),
    row("restarted", "follows the successor", THEIRS | {"taskDefinition": "web:2"}, DISPLACED),
    row("the pipeline, or a rollback with a new id", UNSEEN, THEIRS, given=IGNORING),

    row("baking", WAITS, deployment(running=2), records=BAKING, **GREEN),
    row("serving", "done", deployment(running=2), records=BAKING, given=SERVING, **GREEN),
    row("serving too few", WAITS, deployment(running=1), records=BAKING, given=SERVING, **GREEN),
    row("shifting", WAITS, deployment(running=2), records=SHIFTING, given=SERVING, **GREEN),
    row("rolling, baking", WAITS, deployment(running=2), records=BAKING, given=SERVING),

    row("failures in the grace period", WAITS, deployment(), stopped=FIVE, now=1110),
    row("failures", "failed: 5 tasks", deployment(), stopped=FIVE, now=1121),
    row("too few failures", WAITS, deployment(), stopped=FIVE[:4], now=1121),
    row("failures that healed", WAITS, deployment(running=2), stopped=FIVE, now=1121),
    row("running, and still failing", "failed: 6 tasks", deployment(running=2),
        stopped=[*FIVE, task(6, stopped=1130)], now=1135),
    row("the breaker's turn", WAITS, deployment(), stopped=FIVE, now=1290, **GUARDED),
    row("the breaker has had it", "failed: 5 tasks", deployment(), stopped=FIVE, now=1301,
        **GUARDED),
    row("turned off", WAITS, deployment(), stopped=FIVE, now=3000, given={"MaxFailedTasks": 0}),
    row("spot interruptions", WAITS, deployment(), now=1200,
        stopped=[task(number, "", code="SpotInterruption") for number in range(9)]),
    row("an earlier request's failures", WAITS, deployment(), now=1200,
        stopped=[task(number, stopped=900) for number in range(9)]),

    row("no capacity yet", WAITS, deployment(failedTasks=25), events=[UNPLACED], now=1590),
    row("no capacity", "failed: ECS cannot start", deployment(), events=[UNPLACED], now=1606),
    row("capacity came", WAITS, deployment(running=1), now=2500,
        events=[event(1500, STARTED), UNPLACED]),
    row("an earlier deployment's event", WAITS, deployment(), now=1700,
        events=[UNPLACED | {"createdAt": at(900)}]),
    row("over a limit", "failed: ECS cannot start", deployment(),
        events=[event(1005, "The requested CPU configuration is above your limit.")]),
    row("no room, it seems", WAITS, deployment(), LEAVING, **TIGHT),
    row("no room", "failed: The deployment of web:2 cannot start", deployment(), LEAVING,
        now=1121, **TIGHT),
    row("room after all", WAITS, deployment(pendingCount=1), LEAVING, now=1121, **TIGHT),
]
# fmt: on


@pytest.mark.parametrize(("expected", "deployments", "facts"), TABLE)
def test_the_verdict(expected, deployments, facts):
    assert verdict(*deployments, **facts).startswith(expected)


@pytest.mark.parametrize("table", [messages.EVENTS, messages.STOPS], ids=["events", "stops"])
def test_no_message_is_hidden_by_an_earlier_one(table):
    for index, message in enumerate(table):
        assert [each.says for each in table[:index] if each.says in message.says] == []
