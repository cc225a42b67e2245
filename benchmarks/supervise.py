"""`supervise --cancel` on a native service. In virtual time."""

import math

from benchmarks.harness import Json, Row, Tools
from benchmarks.harness.virtual import simulation
from tests.move.native import NativeProvider
from tests.rollout import draws
from tests.rollout.plays import Release
from tests.simulation.templates import keep_templates
from tests.supervise import drawn
from tests.supervise.harness import Said

# The release, ECS's words for its cause, and the target in seconds.
FAILING = {
    "Bad image": (Release(count=1, fate="bad-image"), "CannotPullContainerError", 180),
    "Crash on start": (Release(count=1, fate="exits"), "exit code 1", 420),
}
RELEASES = 300


def measure(_: Tools) -> Json:
    cancelled = [seed for seed in range(RELEASES) if _supervised(draws.draw(seed))[0].cancels]
    return {
        "failing": {name: _times(release, cause) for name, (release, cause, _) in FAILING.items()},
        "releases": RELEASES,
        "cancelled": len(cancelled),
        "wrongly": [seed for seed in cancelled if draws.ecs_alone(draws.draw(seed)) < math.inf],
    }


def _times(release: Release, cause: str) -> Json:
    said, began = _supervised(release)
    first = next(line for line in said.out.splitlines() if cause in line)
    hours, minutes, seconds = map(int, first[:8].split(":"))
    told = hours * 3600 + minutes * 60 + seconds - began % 86400
    return {"cause": told, "cancel": said.cancels[0].at - began}


def _supervised(release: Release) -> tuple[Said, float]:
    with simulation(seed=0, through_botocore=False) as cloud:
        keep_templates(cloud)
        NativeProvider(cloud)
        return drawn.supervised(cloud, cloud.stack(), release)


def rows(figures: Json) -> list[Row]:
    def failing(name: str, times: Json) -> Row:
        target = FAILING[name][2]
        cell = f"cause after {times['cause']:.0f} s, cancelled after {times['cancel']:.0f} s"
        return Row(name, {"supervise": cell}, f"{target} s", times["cancel"] <= target)

    wrongly = f"{len(figures['wrongly'])} of the {figures['cancelled']} that it cancelled"
    return [
        *(failing(name, times) for name, times in figures["failing"].items()),
        Row(
            f"Of {figures['releases']} drawn releases, cancelled though ECS would complete them",
            {"supervise": wrongly},
            "0",
            not figures["wrongly"],
        ),
    ]
