"""The property test of rollouts and rollbacks, on 10,000 drawn releases. In virtual time."""

from collections import Counter

from benchmarks.harness import Json, Row, Tools
from benchmarks.harness.tools import say
from benchmarks.harness.virtual import simulation
from tests.rollout import draws

RELEASES = 10_000


def measure(_: Tools) -> Json:
    endings: Counter[str] = Counter()
    exceptions = {}
    for seed in range(RELEASES):
        try:
            with simulation(seed, through_botocore=False) as cloud:
                endings[draws.check(cloud, seed)] += 1
        except AssertionError as error:
            exceptions[str(seed)] = str(error)
            say(f"Seed {seed}: {error}")
        if seed % 500 == 0:
            say(f"{seed} of {RELEASES}")
    return {"releases": RELEASES, "endings": dict(endings), "exceptions": exceptions}


def rows(figures: Json) -> list[Row]:
    exceptions = len(figures["exceptions"])
    return [
        *(
            Row(name, {"Releases": f"{figures['endings'].get(name, 0):,}"})
            for name in draws.ENDINGS
        ),
        Row(
            f"**Of {figures['releases']:,}: failed needlessly, succeeded untruly, or wedged**",
            {"Releases": str(exceptions)},
            "0",
            not exceptions,
        ),
    ]
