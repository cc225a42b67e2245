"""The rollout's verdict as a table. We updated to web:2 at second 1000."""

from datetime import UTC, datetime

import pytest

from cfn_settle.ecs_common.stops import STOPS
from cfn_settle.ecs_service.rollout.events import EVENTS
from cfn_settle.ecs_service.rollout.judge import judge
from cfn_settle.ecs_service.rollout.snapshot import Snapshot
from cfn_settle.ecs_service.rollout.verdict import Done, Failed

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


def task(number, reason="Essential container in task exited", stopped=1100, code="X", ran=5):
    times = {"createdAt": at(stopped - ran - 5), "startedAt": at(stopped - ran)}
    why = {"stopCode": code, "stoppedReason": reason, "stoppedAt": at(stopped)}
    return {"taskArn": f"task/{number}", "startedBy": "ecs-svc/2"} | times | why


def live(since):
    times = {"createdAt": at(since - 5), "startedAt": at(since)}
    return {"taskArn": "task/live", "startedBy": "ecs-svc/2"} | times


def old(stopping, gone=None):
    times = {"createdAt": at(0), "stoppingAt": at(stopping)} | {"stoppedAt": at(gone or 0)}
    why = {"stopCode": "X", "stoppedReason": "Scaling activity initiated by"}
    found = {"taskArn": "task/old", "startedBy": "ecs-svc/1"} | times | why
    return found if gone else {key: found[key] for key in found.keys() - {"stoppedAt"}}


def loop(until, **how):
    return [task(second, stopped=second, **how) for second in range(1020, until, 20)]


def verdict(*deployments, now=1030, records=(), tasks=None, applied=(), given=(), **fields):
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
    properties = {"WaitFor": "Stable"} | dict(given)
    found = judge(Snapshot(sent, properties, SENT - 1, now, service, records, tasks, now))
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
MAX_5, GRACE = {"MaxFailedTasks": 5}, {"FailureGracePeriod": 120}
NO_IMAGE = {"reason": "CannotPullContainerError: app:2: not found", "ran": 0}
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
    row("replaced", "failed: The deployment of web:2 was replaced", THEIRS, DISPLACED),
    row("replaced by the pipeline", "follows the successor", THEIRS, DISPLACED, given=IGNORING),
    row("restarted", "follows the successor", THEIRS | {"taskDefinition": "web:2"}, DISPLACED),
    row("the pipeline, or a rollback with a new id", UNSEEN, THEIRS, given=IGNORING),

    row("baking", WAITS, deployment(running=2), records=BAKING, **GREEN),
    row("serving", "done", deployment(running=2), records=BAKING, given=SERVING, **GREEN),
    row("serving too few", WAITS, deployment(running=1), records=BAKING, given=SERVING, **GREEN),
    row("shifting", WAITS, deployment(running=2), records=SHIFTING, given=SERVING, **GREEN),
    row("rolling, baking", WAITS, deployment(running=2), records=BAKING, given=SERVING),

    row("failures in the grace period", WAITS, deployment(), tasks=FIVE, now=1110, given=MAX_5),
    row("failures", "failed: 5 tasks", deployment(), tasks=FIVE, now=1121, given=MAX_5),
    row("too few failures", WAITS, deployment(), tasks=FIVE[:4], now=1121, given=MAX_5),
    row("failures that healed", WAITS, deployment(running=2), tasks=FIVE, now=1121, given=MAX_5),
    row("running, and still failing", "failed: 6 tasks", deployment(running=2), given=MAX_5,
        tasks=[*FIVE, task(6, stopped=1130)], now=1135),
    row("the breaker's turn", WAITS, deployment(), tasks=FIVE, now=1290, given=GRACE, **GUARDED),
    row("the breaker has had it", "failed: 5 tasks", deployment(), tasks=FIVE, now=1301,
        given=GRACE, **GUARDED),
    row("a given limit outlasts the default", WAITS, deployment(), tasks=loop(1500), now=1500,
        given={"MaxFailedTasks": 50}),
    row("turned off", WAITS, deployment(), tasks=loop(3000), now=3000, given={"MaxFailedTasks": 0}),

    row("no image, briefly", WAITS, deployment(), tasks=loop(1110, **NO_IMAGE), now=1900),
    row("no image", "failed: 6 tasks", deployment(), tasks=loop(1130, **NO_IMAGE), now=1130),
    row("crashes, briefly", WAITS, deployment(), tasks=loop(1330), now=1900),
    row("a crash loop", "failed: 17 tasks", deployment(), tasks=loop(1350), now=1350),
    row("a young task is no progress", "failed: 17", deployment(running=1),
        tasks=[*loop(1350), live(1345)], now=1350),
    row("one that stays up is", WAITS, deployment(running=1), tasks=[*loop(1350), live(1300)],
        now=1350),
    row("so is an old task going", WAITS, deployment(), tasks=[*loop(1350), old(1010, 1200)],
        now=1350),
    row("an old task drains", WAITS, deployment(), tasks=[*loop(1350), old(1010)], now=1350),
    row("a first start", WAITS, deployment(running=1), tasks=[*loop(1350), live(1010)], now=1350,
        healthCheckGracePeriodSeconds=600),
    row("one try for each task", WAITS, deployment(), tasks=[task(1), task(2, stopped=1500)],
        now=1500),
    row("tasks that stayed up", WAITS, deployment(), now=4000,
        tasks=[task(at, stopped=at, ran=480) for at in range(1500, 4000, 490)]),
    row("crashes in a bake", WAITS, deployment(), tasks=loop(1350), now=1350, records=BAKING,
        **GREEN),
    row("spot interruptions", WAITS, deployment(), tasks=loop(1900, code="SpotInterruption"),
        now=1900),
    row("an earlier request's failures", WAITS, deployment(), now=1200,
        tasks=[task(at, stopped=at) for at in range(100, 900, 20)]),

    row("no capacity yet", WAITS, deployment(failedTasks=25), events=[UNPLACED], tasks=[],
        now=1590),
    row("no capacity", "failed: ECS cannot start", deployment(), events=[UNPLACED], tasks=[],
        now=1606),
    row("no capacity, and tasks unread", WAITS, deployment(), events=[UNPLACED], now=1606),
    row("capacity came", WAITS, deployment(running=1), now=2500, tasks=[],
        events=[event(1500, STARTED), UNPLACED]),
    row("an earlier deployment's event", WAITS, deployment(), now=1700, tasks=[],
        events=[UNPLACED | {"createdAt": at(900)}]),
    row("over a limit", "failed: ECS cannot start", deployment(), tasks=[], now=1100,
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


@pytest.mark.parametrize("table", [EVENTS, STOPS], ids=["events", "stops"])
def test_no_message_is_hidden_by_an_earlier_one(table):
    for index, message in enumerate(table):
        assert [each.says for each in table[:index] if each.matches(message.says)] == []
