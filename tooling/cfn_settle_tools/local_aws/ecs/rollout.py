"""One deployment's work: replacing the tasks of the others, within the percentages."""

import math
from collections.abc import Callable, Mapping
from copy import copy

from cfn_settle_tools.local_aws.base import Json, last
from cfn_settle_tools.local_aws.ecs import stages
from cfn_settle_tools.local_aws.ecs.definitions import STOPS, Fate, TaskDefinition, family_of
from cfn_settle_tools.local_aws.ecs.service import Service, is_healthy
from cfn_settle_tools.local_aws.ecs.store import Store

_NO_ROOM = (
    "was unable to stop or start tasks during a deployment because of the service deployment "
    "configuration. Update the minimumHealthyPercent or maximumPercent value and try again."
)
_NO_HOST = (
    "was unable to place a task because no container instance met all of its requirements. The "
    "closest matching (container-instance 0a1b) has insufficient memory available. For more "
    "information, see the Troubleshooting section."
)
_AT_QUOTA = (
    "was unable to place a task. Reason: You've reached the limit on the number of tasks you can "
    "run concurrently. For more information, see the Troubleshooting section."
)
# With these fates, ECS makes no task at all.
_REFUSALS = {
    "unplaceable": _NO_HOST,
    "role-not-assumable": "failed to launch a task with (error ECS was unable to assume the role "
    "'role/task' that was provided for this task. Please verify that the role being passed has "
    "the proper trust relationship and permissions).",
}


class Rollout:
    """Of `timing.rollout`, tasks start at a tenth, run at six tenths and replace old ones at eight.

    `give_up` takes the reason, and whether to roll back.
    """

    def __init__(
        self,
        ecs: Store,
        service: Service,
        answers: Mapping[str, str],
        give_up: Callable[[str, bool], None],
    ) -> None:
        self.timing = copy(ecs.timing)
        self.halted = False
        self._ecs = ecs
        self._account = ecs.account
        self._service = service
        self._deployment = service.deployments[0]
        self._count_key = "computedDesiredCount" if "scale" in self._deployment else "desiredCount"
        name = last(service.state["taskDefinition"])
        self._definition = ecs.task_definitions.get(name) or TaskDefinition()
        self._give_up = give_up
        self._tries = 0
        self._due: set[Callable[[], None]] = set()
        self._record = service.record_of(self._deployment)
        self._is_rolling = service.configuration["strategy"] == "ROLLING"
        self._began = self._in_stages = False
        self._past_stages = self._record.get("status") != "IN_PROGRESS"
        hooks = service.configuration.get("lifecycleHooks", [])
        self._stages = stages.Stages(
            ecs.account, self._record, hooks, self._is_rolling, answers, self._hook_failed
        )

    def begin(self) -> None:
        self._account.run(self._stages.walk(stages.BEFORE_TASKS, self.rescale))

    def rescale(self) -> None:
        def take_the_count() -> None:
            self._began = True
            self._deployment[self._count_key] = self._service.state["desiredCount"]
            self._deployment["updatedAt"] = self._account.now
            self._reconcile()

        # A deployment's count trails the service's, and its state with it (calls 101, 144).
        self._after(self.timing.rollout / 10, take_the_count)

    def wake(self) -> None:
        if self._began:
            self._after(0, self._reconcile)

    def complete(self) -> None:
        deployment, service = self._deployment, self._service
        service.retire(self._old_tasks())
        if service.state.get("deployments"):
            service.state["deployments"] = [deployment]
        if deployment.get("rolloutState") == "IN_PROGRESS":
            reason = f"ECS deployment {deployment['id']} completed."
            deployment.update(rolloutState="COMPLETED", rolloutStateReason=reason)
            service.say(f"(deployment {deployment['id']}) deployment completed.")
            service.last_completed = deployment
        if self._record.get("status") == "IN_PROGRESS":
            self._record.update(status="SUCCESSFUL", finishedAt=self._account.now)
        if "stabilityStatus" in deployment:
            deployment["stabilityStatus"] = "STEADY_STATE"
        service.state.pop("currentServiceDeployment", None)
        service.say("has reached a steady state.")

    def skip_ahead(self) -> None:
        """Take a new service's first deployment to its end at once."""
        count = self._deployment[self._count_key] = self._service.state["desiredCount"]
        tasks = self._service.start_tasks(self._deployment, count)
        self._service.run_tasks(self._deployment, tasks)
        for task in tasks:
            task["healthStatus"] = "HEALTHY"
        self.complete()
        self.halted = True

    def _reconcile(self) -> None:
        self._service.retire(self._own_tasks()[self._count :], self.timing.deregistration)
        self._stop_old_tasks()
        if self._missing():
            self._start_new_tasks()
        else:
            self._finish_if_up()

    def _stop_old_tasks(self) -> None:
        service, drain = self._service, self.timing.deregistration
        service.retire([task for task in self._old_tasks() if not is_healthy(task)])
        old = self._old_tasks()
        if self._is_rolling:
            healthy = len(old) + self._healthy()
            least = math.ceil(self._count * service.configuration["minimumHealthyPercent"] / 100)
            draining = sum(task["desiredStatus"] == "STOPPED" for task in service.placed)
            in_the_way = self._missing() - min(self._headroom(), self._free()) - draining
            spare = max(healthy - self._count, min(in_the_way, healthy - least), 0)
            service.retire(old[: int(spare)], drain)
        elif self._past_stages:
            service.retire(old, drain)
        # The old deployment leaves while the new one is still IN_PROGRESS (calls 77, 80).
        if listed := service.state.get("deployments"):
            listed[1:] = filter(service.placed_by, listed[1:])

    def _start_new_tasks(self) -> None:
        service, capacity = self._service, self._service.capacity
        if "stabilityStatus" in self._deployment:
            self._deployment["stabilityStatus"] = "STABILIZING"
        wanted = max(min(self._missing(), self._headroom()), 0)
        if not wanted and all(map(is_healthy, self._own_tasks())):
            # For ever, if the percentages leave no room (roadmap 485). Here in a drain as well.
            service.complain(_NO_ROOM)
        fates, refusal = self._next_fates(min(wanted, self._free()))
        started = service.start_tasks(self._deployment, len(fates))
        for fate in dict.fromkeys(fates):
            self._launch([t for t, its in zip(started, fates, strict=True) if its == fate], fate)
        if len(started) < wanted:
            at_quota = capacity.used.total() >= capacity.quota
            service.complain(refusal or (_AT_QUOTA if at_quota else _NO_HOST))
            self._count_failures(1)  # A failure to place counts in failedTasks (roadmap 1273).
            self._once(self.timing.task_failure, self._reconcile)

    def _next_fates(self, most: float) -> tuple[list[Fate], str]:
        """Those of the tasks to start, up to the first that ECS refuses, and its reason."""
        fates: list[Fate] = []
        while len(fates) < most:
            self._tries += 1
            fate = self._definition.fate_of(self._tries, self._account.now)
            if fate in _REFUSALS:
                return fates, _REFUSALS[fate]
            fates.append(fate)
        return fates, ""

    def _launch(self, tasks: list[Json], fate: Fate) -> None:
        timing = self.timing

        def run() -> None:
            self._service.run_tasks(self._deployment, tasks)

        if fate == "runs":
            runs_after = timing.pull + timing.rollout / 2
            self._after(runs_after, run)
            self._after(runs_after + timing.warm_up, lambda: self._pass_checks(tasks))
            return
        fails_after = timing.task_failure
        if STOPS[fate].container:
            # They count as running, also behind a Classic Load Balancer (boto/botocore#1021).
            self._after(timing.pull + timing.task_failure / 4, run)
            fails_after += timing.pull
        if fate == "unhealthy":
            fails_after += self._service.state.get("healthCheckGracePeriodSeconds", 0)
        self._after(fails_after, lambda: self._fail(tasks, fate))

    def _pass_checks(self, tasks: list[Json]) -> None:
        for task in tasks:
            task["healthStatus"] = "HEALTHY"
        if "failedTasks" in self._deployment:
            self._deployment["failedTasks"] = 0
        self._after(self.timing.rollout / 5, self._reconcile)
        if (lifetime := self._definition.lifetime) < math.inf:
            self._after(lifetime, lambda: self._fail(tasks, "exits-cleanly"))

    def _fail(self, tasks: list[Json], fate: Fate) -> None:
        tasks, stop = [task for task in tasks if task["desiredStatus"] == "RUNNING"], STOPS[fate]
        self._service.stop_tasks(self._deployment, tasks, stop)
        for task in tasks if stop.container else []:
            group = f"/ecs/{family_of(task['taskDefinitionArn'])}"
            self._ecs.logs.write(group, f"ecs/app/{last(task['taskArn'])}", *self._definition.log)
        for balancer in self._service.state["loadBalancers"] if fate == "unhealthy" else []:
            if targets := self._ecs.elb.target_groups.get(balancer.get("targetGroupArn", "")):
                targets.unhealthy = True
        # Tasks that start and exit can leave failedTasks at 0, and the breaker idle (roadmap 1206).
        self._count_failures(0 if stop.container else len(tasks))
        if self._is_current():
            self._reconcile()

    def _count_failures(self, count: int) -> None:
        deployment = self._deployment
        if "failedTasks" not in deployment:
            return
        deployment["failedTasks"] += count
        breaker = self._service.configuration["deploymentCircuitBreaker"]
        kind, threshold = (breaker["thresholdConfiguration"][key] for key in ("type", "value"))
        if kind != "COUNT":
            threshold = math.ceil(self._service.state["desiredCount"] * threshold / 100)
        if kind == "BOUNDED_PERCENT":
            threshold = min(max(threshold, 3), 200)
        watching = breaker["enable"] and deployment.get("rolloutState") == "IN_PROGRESS"
        if watching and deployment["failedTasks"] >= threshold:
            why = "ECS deployment circuit breaker: tasks failed to start."
            self._give_up(why, breaker["rollback"])

    def _finish_if_up(self) -> None:
        """A rolling deployment bakes once the old tasks are gone, and any other before they go."""
        if not self._is_up():
            return
        alone = len(self._service.deployments) == 1
        if self._past_stages and alone:
            self._once(self.timing.rollout / 5, self._complete_if_up)
        elif not (self._past_stages or self._in_stages) and (alone or not self._is_rolling):
            self._in_stages = True
            rest = stages.after_tasks(self._service.configuration, self.timing.minute)
            self._account.run(self._stages.walk(rest, self._leave_stages))

    def _leave_stages(self) -> None:
        self._past_stages = True
        self.wake()

    def _complete_if_up(self) -> None:
        if self._is_up():
            self.complete()

    def _hook_failed(self, why: str) -> None:
        if self._is_current():
            self._give_up(why, True)
            self._service.publish()

    @property
    def _count(self) -> int:
        return int(self._deployment[self._count_key])

    def _own_tasks(self) -> list[Json]:
        return self._service.wanted_by(self._deployment)

    def _old_tasks(self) -> list[Json]:
        """Those of the latest deployment go first."""
        return self._service.wanted_by(*self._service.deployments[1:])

    def _missing(self) -> int:
        return self._count - len(self._own_tasks())

    def _healthy(self) -> int:
        return sum(map(is_healthy, self._own_tasks()))

    def _headroom(self) -> float:
        """How many more tasks MaximumPercent allows. Here a draining task counts against it."""
        if not self._is_rolling:
            return math.inf
        most: int = self._count * self._service.configuration["maximumPercent"] // 100
        return max(most, self._count) - len(self._service.placed)

    def _free(self) -> float:
        return self._service.capacity.free(self._service.cluster)

    def _is_up(self) -> bool:
        return bool(self._healthy() == self._service.state["desiredCount"])

    def _is_current(self) -> bool:
        active = self._service.state["status"] == "ACTIVE"
        return active and self._service.primary is self._deployment and not self.halted

    def _once(self, seconds: float, step: Callable[[], None]) -> None:
        """Unless that step is due already."""

        def happen() -> None:
            self._due.remove(step)
            step()

        if step not in self._due:
            self._due.add(step)
            self._after(seconds, happen)

    def _after(self, seconds: float, step: Callable[[], None]) -> None:
        def happen() -> None:
            if self._is_current():
                step()
                self._service.publish()

        self._account.after(seconds, happen)
