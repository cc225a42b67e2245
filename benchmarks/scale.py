"""More resources at once than one machine can run in real time, on the virtual clock."""

from collections.abc import Iterator
from statistics import mean

from benchmarks.harness import Json, Row, Tools, cells, virtual
from benchmarks.harness.cells import all_succeeded, by_contender
from benchmarks.harness.scenarios import INSTANT, PROFILE, Scenario, crowd
from tests.simulation.stack import Declared

SEEDS_BY_CROWD = {60: 10, 600: 3}
# How many profile associations are deleted, and the calls a second that each stack read allows.
THROTTLED_DELETES = ((60, 2), (200, 10))
DELETE_SEEDS = 3
STACK_SIZE = 500


def measure(tools: Tools) -> Json:
    return {
        "crowds": {
            str(size): [virtual.run(crowd(size), seed) for seed in range(seeds)]
            for size, seeds in SEEDS_BY_CROWD.items()
        },
        "deletes": [
            [_delete_throttled(count, per_second, seed) for seed in range(DELETE_SEEDS)]
            for count, per_second in THROTTLED_DELETES
        ],
    }


def rows(figures: Json) -> list[Row]:
    crowds = _crowds(figures["crowds"]["60"], figures["crowds"]["600"])
    return [*crowds, *map(_deletes, figures["deletes"])]


def _delete_throttled(count: int, per_second: int, seed: int) -> Json:
    with virtual.simulation(seed) as cloud:
        aws, stack = cloud.aws, cloud.stack()
        template = Scenario("deletes", (INSTANT,) * count, PROFILE).seed_account(aws)

        def attached() -> int:
            instances = map(aws.ec2.instances.get, template)
            return sum(bool(each and each.profile) for each in instances)

        stack.parallel = True
        stack.pad(STACK_SIZE - count)
        stack.deploy({name: Declared(PROFILE, given) for name, given in template.items()})
        cloud.settle()
        if attached() != count:
            raise RuntimeError(
                f"Only {attached()} of {count} profiles were attached to begin with."
            )

        aws.calls.clear()
        aws.limit("cloudformation:*", per_second=per_second)
        deletion = stack.delete()
        return {
            "resources": count,
            "per_second": per_second,
            "status": deletion.status,
            "left": attached(),
            "seconds": stack.record.events[-1]["Timestamp"] - stack.record.since,
            "reads": sum(call.service == "cloudformation" for call in aws.calls) / count,
        }


def _deletes(runs: list[Json]) -> Row:
    left, seconds, reads = (max(run[key] for run in runs) for key in ("left", "seconds", "reads"))
    failed = any(run["status"] != "DELETE_COMPLETE" for run in runs)
    cell = f"{left} left, {seconds:.0f} s, {reads:.1f} stack reads each"
    return Row(
        f"{runs[0]['resources']} profile associations deleted, at {runs[0]['per_second']} calls a "
        f"second for each stack read, worst of {len(runs)} seeds",
        {"cfn-settle": cell + ("; DELETE_FAILED" if failed else "")},
        "none left, 10 min",
        not failed and not left and seconds <= 600,
    )


def _worst(runs: list[Json]) -> Json:
    highest = {key: max(run[key] for run in runs) for key in ("seconds", "throttled")}
    return min(runs, key=lambda run: run["succeeded"]) | highest


def _crowds(few: list[Json], many: list[Json]) -> Iterator[Row]:
    yield Row(
        f"60 services under ECS's rate limits, worst of {len(few)} seeds",
        by_contender({"ours": _worst(few)}, cells.crowd),
        "all by 150 s, 10% throttled",
        cells.copes_with_crowd(_worst(few)),
    )
    growth = mean(run["seconds"] for run in many) / mean(run["seconds"] for run in few)
    forced = many[0]["floor"] / few[0]["floor"]
    yield Row(
        f"600 services, worst of {len(many)} seeds",
        {"cfn-settle": f"{cells.crowd(_worst(many))}; on average {growth:.2f} times as long as 60"},
        f"all; {forced:.2f} times, as the floor goes from "
        f"{few[0]['floor']:.0f} s to {many[0]['floor']:.0f} s",
        all_succeeded(_worst(many)) and growth <= forced,
    )
