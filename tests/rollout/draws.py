"""Draws releases at random, and checks our answers against what ECS does when left alone."""

import math
import random
from dataclasses import replace

from cfn_settle.core.clock import minutes
from cfn_settle.ecs_service import EcsService, settings
from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.base import Call, Json
from cfn_settle_tools.local_aws.ecs import Fate
from tests.rollout import plays
from tests.rollout.plays import Release
from tests.simulation import Cloud

# The longest fault of each kind that ends within its budget, with a retry and a poll to spare.
HEALING: dict[Fate, float] = {
    "bad-image": 80,
    "out-of-memory": 80,
    "exits": 290,
    "unhealthy": 290,
    "denied-secret": 290,
    "registry-unreachable": 290,
    "role-not-assumable": 260,
    "exits-cleanly": 590,
    "unplaceable": 560,
    "no-host-provisioned": 560,
}
# The handler stops waiting a minute before ServiceTimeout, and its last poll takes a moment.
IN_TIME = 3500
_HORIZON = minutes(240)

ENDINGS = SUCCEEDED, UNDONE, FAILED_EARLY, TIMED_OUT = (
    "Succeeded",
    "Succeeded, and was rolled back as another resource failed",
    "Failed early, as ECS would never complete it, and was rolled back",
    "Failed at ServiceTimeout, as ECS needs longer, and was rolled back",
)


def draw(seed: int) -> Release:
    """Three in five have a fault that ends, and one in five a fault that does not.

    The old revision can always serve again, so every rollback must succeed.
    """
    chance = random.Random(seed)
    pick = chance.choice
    count = pick([1, 1, 2, 2, 3, 4, 6, 12])
    least, most = pick([(100, 200), (100, 200), (100, 150), (100, 125), (50, 150), (0, 100)])
    if count * most // 100 == count and chance.random() < 0.9:  # Mostly with room to roll.
        least = min(least, 100 * (count - 1) // count)
    warm_up = pick([0, 0, 45, 280, 420])
    release = Release(
        count=count,
        least=least,
        most=most,
        strategy=pick(["ROLLING"] * 4 + ["BLUE_GREEN"]),
        bake=pick([0] * 10 + [3, 12, 70]),
        grace=warm_up if warm_up > 300 else pick([0, 0, 60]),
        breaker=pick([None, None, None, True, False]),
        pull=pick([0, 0, 0, 90, 400]),
        warm_up=warm_up,
        drain=pick([0, 0, 30, 300, 700]),
        spare=pick([math.inf] * 8 + [0, 1, 1, 2]),
        at_quota=pick([True, False]),
        lifetime=pick([math.inf] * 8 + [120, 480]),
    )
    fate = pick(list(HEALING))
    now_and_then: list[Fate] = ["exits", "unhealthy", "unplaceable"]
    lasts = chance.uniform(0.3, 1) * HEALING[fate]
    some = tuple(chance.sample(range(1, 2 * count + 1), chance.randint(1, count)))
    return pick(
        [
            release,
            replace(release, fate=fate, lasts=lasts),
            replace(release, fate=fate, lasts=lasts, outage=True),
            replace(release, fate=pick(now_and_then), failures=some),
            replace(release, fate=fate),
        ]
    )


def ecs_alone(release: Release) -> float:
    """After how long ECS completes the release. Infinite if it never does, or fails it."""
    now = [minutes(60)]
    aws = LocalAws(lambda: now[0])
    plays.seed(aws)
    found = aws.ecs.add_service(serviceName="web", **_api(release.before))
    release.begin(aws)
    began, update = now[0], {"service": "web"} | _api(release.after)
    aws.perform(Call("ecs", "UpdateService", update, aws.account.region))
    record = found.records[0]
    while record["status"] == "IN_PROGRESS" and now[0] < began + _patience(release):
        now[0] += 60
        aws.account.catch_up()
    return record["finishedAt"] - began if record["status"] == "SUCCESSFUL" else math.inf


def check(cloud: Cloud, seed: int) -> str:
    """Plays one release through the handler. Returns how it ended, or raises AssertionError."""
    release, stack, another_fails = draw(seed), cloud.stack(), seed % 4 == 0
    cloud.aws.ecs.replica.lag = seed % 3 * 4
    found, answer = plays.play(cloud.aws, stack, release, then_fail=another_fails)

    if not answer.succeeded:
        takes = ecs_alone(release)
        assert takes > IN_TIME, f"ECS takes {takes:.0f} s. {release}: {answer.reason}"
        assert takes == math.inf or answer.took > IN_TIME, f"Early. {release}: {answer.reason}"
    else:
        ran = [t for t in found.tasks.values() if t["taskDefinitionArn"].endswith("web:9")]
        healthy = sum(task["healthStatus"] == "HEALTHY" for task in ran)
        assert healthy >= release.count, f"Not true. {release}: {answer.reason}"
    if not answer.succeeded or another_fails:
        said = f"{release}: {stack.operations[-1].exchanges[1].outcome}"
        assert stack.record.status == "UPDATE_ROLLBACK_COMPLETE", f"Wedged. {said}"
        assert found.state["taskDefinition"].endswith("web:1"), f"Not rolled back. {said}"
    if answer.succeeded:
        return UNDONE if another_fails else SUCCEEDED
    return FAILED_EARLY if answer.took < IN_TIME else TIMED_OUT


def _patience(release: Release) -> float:
    endless = release.fate != "runs" and release.lasts == math.inf and release.failures is None
    return 0 if endless else _HORIZON


def _api(properties: Json) -> Json:
    return settings.of(EcsService.schema().parse(properties))
