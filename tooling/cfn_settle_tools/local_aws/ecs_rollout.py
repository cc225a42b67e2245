"""One deployment's work: replacing the tasks of the others, within the percentages."""

import math
from collections.abc import Callable, Mapping

from cfn_settle_tools.local_aws import ecs_stages
from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.local_aws.ecs_state import Fate, Service, TaskDefinition, Timing
from cfn_settle_tools.local_aws.ecs_tasks import REFUSALS, STOPS, Tasks

_NO_ROOM = (
    "was unable to stop or start tasks during a deployment because of the service deployment "
    "configuration. Update the minimumHealthyPercent or maximumPercent value and try again."
)


class Rollout:
    """Of `timing.rollout`, tasks start at a tenth, run at six tenths and replace old ones at eight.

    `give_up` takes the reason, and whether to roll back.
    """

    def __init__(
        self,
        tasks: Tasks,
        service: Service,
        definition: TaskDefinition,
        timing: Timing,
        hooks: Mapping[str, str],
        give_up: Callable[[str, bool], None],
    ) -> None:
        self.timing = timing
        self.halted = False
        self._tasks = tasks
        self._service = service
        self._deployment = service.deployments[0]
        self._definition = definition
        self._give_up = give_up
        self._tries = 0
        self._retrying = False
        self._finishing = False
        self._record = service.record_of(self._deployment)
        self._is_rolling = service.configuration["strategy"] == "ROLLING"
        self._began = self._in_stages = False
        self._past_stages = self._record.get("status") != "IN_PROGRESS"
        self._stages = ecs_stages.Stages(
            tasks.account, self._record, service.configuration, hooks, self._hook_failed
        )

    def begin(self) -> None:
        self._stages.walk(ecs_stages.BEFORE_TASKS, self.rescale)

    def rescale(self) -> None:
        # A deployment's count trails the service's, and its state with it (calls 101, 144).
        self._after(self.timing.rollout / 10, self._take_the_count)

    def wake(self) -> None:
        if self._began:
            self._after(0, self._reconcile)

    def complete(self) -> None:
        deployment, service = self._deployment, self._service
        self._retire(self._old_tasks(), drain=0)
        if service.state.get("deployments"):
            service.state["deployments"] = [deployment]
        if deployment.get("rolloutState") == "IN_PROGRESS":
            reason = f"ECS deployment {deployment['id']} completed."
            deployment.update(rolloutState="COMPLETED", rolloutStateReason=reason)
            self._tasks.say(service, f"(deployment {deployment['id']}) deployment completed.")
            service.last_completed = deployment
        if self._record.get("status") == "IN_PROGRESS":
            self._record.update(status="SUCCESSFUL", finishedAt=self._tasks.account.now)
        if "stabilityStatus" in deployment:
            deployment["stabilityStatus"] = "STEADY_STATE"
        service.state.pop("currentServiceDeployment", None)
        self._tasks.say(service, "has reached a steady state.")

    def skip_ahead(self) -> None:
        """Be at the end already."""
        self._deployment[self._count_key] = self._service.state["desiredCount"]
        if missing := self._missing():
            self._tasks.start(self._service, self._deployment, missing)
        self._tasks.run(self._service, self._deployment, self._own_tasks())
        for task in self._own_tasks():
            task["healthStatus"] = "HEALTHY"
        self.complete()

    @property
    def _count_key(self) -> str:
        return "computedDesiredCount" if "scale" in self._deployment else "desiredCount"

    @property
    def _count(self) -> int:
        return int(self._deployment[self._count_key])

    def _take_the_count(self) -> None:
        self._began = True
        self._deployment[self._count_key] = self._service.state["desiredCount"]
        self._deployment["updatedAt"] = self._tasks.account.now
        self._reconcile()

    def _reconcile(self) -> None:
        self._retire(self._own_tasks()[self._count :], self.timing.deregistration)
        self._stop_old_tasks()
        if self._missing():
            self._start_new_tasks()
        else:
            self._finish_if_up()

    def _stop_old_tasks(self) -> None:
        service, drain = self._service, self.timing.deregistration
        self._retire([task for task in self._old_tasks() if not _is_healthy(task)], drain)
        old = self._old_tasks()
        if self._is_rolling:
            healthy = len(old) + sum(map(_is_healthy, self._own_tasks()))
            least = math.ceil(self._count * service.configuration["minimumHealthyPercent"] / 100)
            draining = sum(task["desiredStatus"] == "STOPPED" for task in service.placed)
            in_the_way = self._missing() - min(self._headroom(), self._free()) - draining
            spare = max(healthy - self._count, min(in_the_way, healthy - least), 0)
            self._retire(old[: int(spare)], drain)
        elif self._past_stages:
            self._retire(old, drain)
        # The old deployment leaves while the new one is still IN_PROGRESS (calls 77, 80).
        if listed := service.state.get("deployments"):
            listed[1:] = filter(service.placed_by, listed[1:])

    def _start_new_tasks(self) -> None:
        service, tasks = self._service, self._tasks
        if "stabilityStatus" in self._deployment:
            self._deployment["stabilityStatus"] = "STABILIZING"
        wanted = int(max(min(self._missing(), self._headroom()), 0))
        if not wanted and all(map(_is_healthy, self._own_tasks())):
            # For ever, if the percentages leave no room (roadmap 485). Here in a drain as well.
            tasks.complain(service, _NO_ROOM)
        fates: list[Fate] = []
        refusal = None
        while len(fates) < min(wanted, self._free()) and not refusal:
            self._tries += 1
            fate = self._definition.fate_of(self._tries, tasks.account.now)
            if not (refusal := REFUSALS.get(fate)):
                fates.append(fate)
        if fates:
            started = tasks.start(service, self._deployment, len(fates))
            for fate in dict.fromkeys(fates):
                self._launch(
                    [t for t, its in zip(started, fates, strict=True) if its == fate], fate
                )
        if len(fates) < wanted:
            tasks.complain(service, refusal or tasks.capacity.refusal())
            self._count_failures(1)  # A failure to place counts in failedTasks (roadmap 1273).
            self._retry()

    def _launch(self, started: list[Json], fate: str) -> None:
        timing = self.timing

        def run() -> None:
            self._tasks.run(self._service, self._deployment, started)

        for task in started:
            task["healthStatus"] = "UNKNOWN"
        if fate == "runs":
            runs_after = timing.pull + timing.rollout / 2
            self._after(runs_after, run)
            self._after(runs_after + timing.warm_up, lambda: self._pass_checks(started))
            return
        fails_after = timing.task_failure
        if STOPS[fate].runs_first:
            # They count as running, also behind a Classic Load Balancer (boto/botocore#1021).
            self._after(timing.pull + timing.task_failure / 4, run)
            fails_after += timing.pull
        if fate == "unhealthy":
            fails_after += self._service.state.get("healthCheckGracePeriodSeconds", 0)
        self._after(fails_after, lambda: self._fail(started, fate))

    def _pass_checks(self, tasks: list[Json]) -> None:
        for task in tasks:
            task["healthStatus"] = "HEALTHY"
        if "failedTasks" in self._deployment:
            self._deployment["failedTasks"] = 0
        self._after(self.timing.rollout / 5, self._reconcile)
        if (lifetime := self._definition.lifetime) < math.inf:
            self._after(lifetime, lambda: self._fail(tasks, "exits-cleanly"))

    def _fail(self, tasks: list[Json], fate: str) -> None:
        tasks = [task for task in tasks if task["desiredStatus"] == "RUNNING"]
        self._tasks.fail(self._service, self._deployment, tasks, fate, self._definition.log)
        # Tasks that start and exit can leave failedTasks at 0, and the breaker idle (roadmap 1206).
        self._count_failures(0 if STOPS[fate].runs_first else len(tasks))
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
        alone = len(self._service.deployments) == 1

        def leave_stages() -> None:
            self._past_stages = True
            self.wake()

        def complete_if_up() -> None:
            self._finishing = False
            if self._is_up():
                self.complete()

        if self._finishing or not self._is_up():
            return
        if self._past_stages and alone:
            self._finishing = True
            self._after(self.timing.rollout / 5, complete_if_up)
        elif not (self._past_stages or self._in_stages) and (alone or not self._is_rolling):
            self._in_stages = True
            stages = ecs_stages.after_tasks(self._service.configuration, self.timing.minute)
            self._stages.walk(stages, leave_stages)

    def _own_tasks(self) -> list[Json]:
        return self._tasks.of(self._service, self._deployment)

    def _old_tasks(self) -> list[Json]:
        """Those of the latest deployment go first."""
        others = self._service.deployments[1:]
        return [task for other in others for task in self._tasks.of(self._service, other)]

    def _retire(self, tasks: list[Json], drain: float) -> None:
        for deployment in self._service.deployments:
            its = [task for task in tasks if task["startedBy"] == deployment["id"]]
            self._tasks.retire(self._service, deployment, its, drain)

    def _missing(self) -> int:
        return self._count - len(self._own_tasks())

    def _headroom(self) -> float:
        """How many more tasks MaximumPercent allows. Here a draining task counts against it."""
        if not self._is_rolling:
            return math.inf
        most = self._count * self._service.configuration["maximumPercent"] // 100
        return float(max(most, self._count) - len(self._service.placed))

    def _free(self) -> float:
        return self._tasks.capacity.free(self._service.cluster)

    def _is_up(self) -> bool:
        return bool(sum(map(_is_healthy, self._own_tasks())) == self._service.state["desiredCount"])

    def _retry(self) -> None:
        def again() -> None:
            self._retrying = False
            self._reconcile()

        if not self._retrying:
            self._retrying = True
            self._after(self.timing.task_failure, again)

    def _hook_failed(self, why: str) -> None:
        if self._is_current():
            self._give_up(why, True)
            self._tasks.publish(self._service)

    def _is_current(self) -> bool:
        active = self._service.state["status"] == "ACTIVE"
        return active and self._service.primary is self._deployment and not self.halted

    def _after(self, seconds: float, step: Callable[[], None]) -> None:
        def happen() -> None:
            if self._is_current():
                step()
                self._tasks.publish(self._service)

        self._tasks.account.after(seconds, happen)


def _is_healthy(task: Json) -> bool:
    return task.get("healthStatus") == "HEALTHY"
