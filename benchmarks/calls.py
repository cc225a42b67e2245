"""The AWS calls of a healthy rollout, beside those of the latest release.

Both builds meet today's local AWS, in virtual time: on a busy machine a poller makes fewer calls.
"""

from collections import Counter
from pathlib import Path

from benchmarks.harness import Json, Row, Tools, builds, cells, trial
from benchmarks.harness.cells import all_succeeded, calls_each
from benchmarks.harness.functions import Artifact
from benchmarks.harness.runtime import FileClock
from benchmarks.harness.scenarios import HEALTHY_ROLLOUTS, Action, Scenario
from benchmarks.harness.stage import Stage
from tests.simulation.timeline import START

RELEASE = "02ede5f"
ACTIONS: tuple[Action, ...] = ("Create", "Update")


def measure(tools: Tools) -> Json:
    release = builds.released(tools.python, tools.scratch / "release", RELEASE)
    return {
        action: {
            name: _rollouts(artifact, action, tools.scratch)
            for name, artifact in {"ours": tools.ours, "release": release}.items()
        }
        for action in ACTIONS
    }


def rows(trials: Json) -> list[Row]:
    return [_row(action, **trials[action]) for action in ACTIONS]


def _rollouts(artifact: Artifact, action: Action, scratch: Path) -> Json:
    clock, runs = FileClock(str(scratch / "clock")), []
    for case in HEALTHY_ROLLOUTS:
        clock.set(START + case.rollout)
        scenario = Scenario("calls", (case,), action=action)
        runs.append(trial.run(artifact, Stage(scenario, clock)))
    return {
        "resources": len(runs),
        "succeeded": sum(run["succeeded"] for run in runs),
        "calls": sum((Counter(run["calls"]) for run in runs), Counter[str]()),
    }


def _row(action: str, ours: Json, release: Json) -> Row:
    def cell(runs: Json) -> str:
        return cells.calls(runs) if all_succeeded(runs) else cells.tally(runs)

    return Row(
        f"{action}, mean of {ours['resources']} rollouts of 17 to 109 s",
        {"cfn-settle": cell(ours), f"Release `{RELEASE}`": cell(release)},
        "the release's",
        all_succeeded(ours) and calls_each(ours) <= calls_each(release),
    )
