"""The property test of rollouts and rollbacks, on 10,000 drawn releases. In virtual time."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from benchmarks.harness import Json, Row, Tools
from benchmarks.harness.tools import say
from benchmarks.harness.virtual import simulation
from tests.rollout import draws

RELEASES = 10_000


def measure(_: Tools) -> Json:
    with ProcessPoolExecutor() as processes:
        ended = list(processes.map(_play, range(RELEASES), chunksize=50))
    return {
        "releases": RELEASES,
        "endings": dict(Counter(each for each in ended if each in draws.ENDINGS)),
        "exceptions": [each for each in ended if each not in draws.ENDINGS],
    }


def _play(seed: int) -> str:
    if seed % 500 == 0:
        say(f"{seed} of {RELEASES}")
    try:
        with simulation(seed, through_botocore=False) as cloud:
            return draws.check(cloud, seed)
    except AssertionError as error:
        say(said := f"Seed {seed}: {error}")
        return said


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
