"""Failing rollouts, and slow but healthy ones. In real time, all in parallel."""

from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.harness import Json, Row, Tools, cells, side_by_side
from benchmarks.harness.cells import CONTENDERS, by_contender, explained_within
from benchmarks.harness.scenarios import Case, Scenario
from benchmarks.harness.trial import Contender
from benchmarks.harness.virtual import simulation
from tests.rollout import draws, plays

USES_TERRAFORM = True

NO_CAPACITY = "No capacity ever"
NO_CAPACITY_LIMIT = 600 + 21  # Its budget, and the longest poll: 15 s with 40% of jitter.
# The others have half of Terraform's time.
LIMITS = {
    "Bad image": 180,
    "Crash on start": 420,
    "Crash loop that never trips the circuit breaker": 420,
    NO_CAPACITY: NO_CAPACITY_LIMIT,
}
DOOMED = {
    "Bad image": Case(fate="bad-image", cause="CannotPullContainerError"),
    "Missing secret": Case(fate="missing-secret", cause="unable to retrieve secret"),
    "Crash on start": Case(fate="exits", cause="Essential container in task exited"),
    "Crash loop that never trips the circuit breaker": Case(
        fate="exits",
        configuration={"DeploymentCircuitBreaker": {"Enable": True, "Rollback": True}},
        cause="Essential container in task exited",
    ),
    "Failing health checks": Case(fate="unhealthy", cause="failed ELB health checks"),
    "Out of memory": Case(fate="out-of-memory", cause="OutOfMemoryError"),
    "Task role that ECS cannot assume": Case(fate="role-not-assumable", cause="unable to assume"),
    NO_CAPACITY: Case(fate="unplaceable", cause="insufficient memory"),
    "No room: one task at 50% and 150%": Case(
        configuration={"MinimumHealthyPercent": 50, "MaximumPercent": 150}, cause="MaximumPercent"
    ),
}
HEALTHY = {
    "Healthy: hosts join after 4 min": Case(fate="unplaceable", fate_lasts=240),
    "Healthy: a start that takes 8 min": Case(rollout=480),
    "Healthy: one early crash": Case(fate="exits", failures=1),
    "Healthy: a drain of 8 min": Case(deregistration=480),
    "Healthy: blue/green with a bake of 8 min": Case(
        load_balanced=False, configuration={"Strategy": "BLUE_GREEN", "BakeTimeInMinutes": 8}
    ),
}


# The harness cannot hand a wait off to a second invocation, which begins after 810 s.
ONE_INVOCATION = 780


def measure(tools: Tools) -> Json:
    """Ours takes the rollouts that outlast one invocation in virtual time. The peers take all."""
    troubled = {f"Healthy: {name[0].lower()}{name[1:]}": r for name, r in plays.HEALTHY.items()}
    long = {name: r for name, r in troubled.items() if draws.ecs_alone(r) > ONE_INVOCATION}
    healthy = HEALTHY | {name: _case(release) for name, release in troubled.items()}
    cases, peers = DOOMED | healthy, tools.contenders()
    ours = {"ours": peers.pop("ours")}
    short = {name: case for name, case in cases.items() if name not in long}
    with ThreadPoolExecutor() as threads:
        by_peers, by_us = threads.map(_in_real_time, (peers, ours), (cases, short))
    by_us |= {name: {"ours": _in_virtual_time(release)} for name, release in long.items()}
    return {
        "doomed": {name: by_us[name] | by_peers[name] for name in DOOMED},
        "healthy": {name: by_us[name] | by_peers[name] for name in healthy},
    }


def _in_real_time(contenders: dict[str, Contender], cases: dict[str, Case]) -> Json:
    scenario = Scenario("rollouts", tuple(cases.values()), action="Update")
    trials = side_by_side.run(contenders, [scenario])[scenario.name]
    return {name: cells.case(trials, number) for number, name in enumerate(cases)}


def _in_virtual_time(release: plays.Release) -> Json:
    with simulation(seed=0) as cloud:
        _, answer = plays.play(cloud.aws, cloud.stack(), release)
    ended = {"succeeded": answer.succeeded, "seconds": answer.took, "reason": answer.reason}
    return ended | {"virtual": True}


def _case(release: plays.Release) -> Case:
    return Case(
        pull=release.pull,
        warm_up=release.warm_up,
        deregistration=release.drain,
        count=release.count,
        spare=release.spare,
        grace=release.grace,
        lifetime=release.lifetime,
        fate=release.fate,
        failures=release.failures,
        fate_lasts=release.lasts,
        load_balanced=release.strategy == "ROLLING",
        configuration=release.configuration,
    )


def rows(figures: Json) -> list[Row]:
    overall = summary(figures["doomed"])
    return [
        *(_doomed(name, trials) for name, trials in figures["doomed"].items()),
        Row(
            f"**Median of the {len(figures['doomed'])} doomed rollouts**",
            by_contender(overall, "{median:.0f} s".format_map),
        ),
        *(_healthy(name, trials) for name, trials in figures["healthy"].items()),
    ]


def summary(doomed: Json) -> Json:
    """A rollout that a contender takes for a success is never reported."""

    def of(trials: list[Json]) -> Json:
        return {
            "median": median(float("inf") if t["succeeded"] else t["seconds"] for t in trials),
            "explained": sum(trial["names_cause"] for trial in trials),
            "kinds": len(trials),
        }

    return {name: of([trials[name] for trials in doomed.values()]) for name in CONTENDERS}


def _doomed(name: str, trials: Json) -> Row:
    target, limit = "half of Terraform's", trials["terraform"]["seconds"] / 2
    if name in LIMITS:
        target, limit = f"{LIMITS[name]} s", LIMITS[name]
    met = explained_within(trials["ours"], limit)
    return Row(name, by_contender(trials, cells.failure), f"{target}, with the cause", met)


def _healthy(name: str, trials: Json) -> Row:
    def cell(trial: Json) -> str:
        ended = f"{'succeeds' if trial['succeeded'] else 'FAILS'}, {trial['seconds']:.0f} s"
        return f"{ended} of virtual time" if trial.get("virtual") else ended

    return Row(name, by_contender(trials, cell), "no failure", trials["ours"]["succeeded"])
