"""What becomes of a service's deployments: how they begin, fail, roll back and drain."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

from cfn_settle_tools.local_aws.base import Catalog, Json, last
from cfn_settle_tools.local_aws.ecs_rollout import Rollout
from cfn_settle_tools.local_aws.ecs_state import (
    ON_THE_DEPLOYMENT,
    REVISION,
    Service,
    TaskDefinition,
    Timing,
)
from cfn_settle_tools.local_aws.ecs_tasks import Tasks

# As in the recordings of cloud-custodian's tests.
_COPIED = ("launchType", "capacityProviderStrategy", "networkConfiguration", "platformFamily")
_ON_A_TASK_SET = ("serviceArn", "clusterArn", "loadBalancers", "serviceRegistries")


class Scheduler:
    """`hooks` is what each lifecycle hook function returns, by ARN."""

    def __init__(self, tasks: Tasks, definitions: Catalog[TaskDefinition], timing: Timing) -> None:
        self.hooks: dict[str, str] = {}
        self.publish = tasks.publish
        self.capacity = tasks.capacity
        tasks.on_drained = lambda service: self._rollouts[service.key].wake()
        self._account = tasks.account
        self._tasks = tasks
        self._definitions = definitions
        self._timing = timing
        self._rollouts: dict[str, Rollout] = {}

    def deploy(self, service: Service) -> None:
        state, now = service.state, self._account.now
        for record in service.records:
            if record["status"] in {"IN_PROGRESS", "ROLLBACK_IN_PROGRESS"}:
                reason = "Replaced by a new deployment."
                self._end(service, record, reason)
        for earlier in state.get("deployments", []):
            earlier["status"] = "ACTIVE"  # And still IN_PROGRESS, if it was (call 63).
        deployment = {
            "id": f"ecs-svc/{self._account.serial():019d}",
            "status": "PRIMARY",
            "taskDefinition": state["taskDefinition"],
            "runningCount": 0,
            "pendingCount": 0,
            "createdAt": now,
            "updatedAt": now,
        } | {key: state[key] for key in (*_COPIED, *ON_THE_DEPLOYMENT) if state.get(key)}
        if version := state.get("platformVersion"):
            deployment["platformVersion"] = version.replace("LATEST", "1.4.0")  # Call 46.
        if service.controller == "CODE_DEPLOY":
            deployment |= {"computedDesiredCount": 0, "scale": {"value": 100, "unit": "PERCENT"}}
            deployment |= {key: state[key] for key in _ON_A_TASK_SET}
            state["taskSets"] = [deployment | {"stabilityStatus": "STABILIZING"}]
        else:
            deployment |= {"desiredCount": 0, "failedTasks": 0}
            if not service.classic:
                reason = f"ECS deployment {deployment['id']} in progress."
                deployment |= {"rolloutState": "IN_PROGRESS", "rolloutStateReason": reason}
            state["deployments"] = [deployment, *state.get("deployments", [])]
            service.records.insert(0, self._record(service, deployment))
        revision = {key: deepcopy(state[key]) for key in REVISION if key in state}
        service.revisions[last(deployment["id"])] = revision
        self._roll_out(service).begin()

    def scale(self, service: Service) -> None:
        if service.primary:
            rollout = self._rollouts[service.key]
            rollout.timing = replace(self._timing)
            rollout.rescale()

    def skip_ahead(self, service: Service) -> None:
        """Finish the current deployment at once."""
        if service.primary:
            self._rollouts[service.key].skip_ahead()
            self._rollouts[service.key].halted = True
            self._roll_out(service)

    def stop(self, service: Service, why: str) -> None:
        """Unverified: what rolloutState says of a stopped deployment. Here it says nothing."""
        self._rollouts[service.key].halted = True
        self._end(service, service.records[0], why)

    def give_up(self, service: Service, why: str, rollback: bool) -> None:
        failed, record = service.deployments[0], service.records[0]
        failed.update(rolloutState="FAILED", rolloutStateReason=why)
        self._tasks.say(service, f"(deployment {failed['id']}) deployment failed: {why}")
        self.stop(service, why)
        good = service.last_completed
        if rollback:
            record["rollback"] = {"reason": why, "startedAt": self._account.now}
        if rollback and good and good is not failed:
            self._roll_back(service, failed, good)
        elif rollback:
            reason = "No rollback candidate was found to run the rollback."
            record.update(status="ROLLBACK_FAILED", statusReason=reason)

    def drain(self, service: Service, purge: Callable[[], object]) -> None:
        def finish() -> None:
            for each in service.deployments:
                self._tasks.retire(service, each, self._tasks.of(service, each))
            # An INACTIVE service keeps its PRIMARY deployment, and loses its events (call 193).
            service.state.update(status="INACTIVE", events=[])
            if self._timing.purge:
                self.publish(service)
            self._account.after(self._timing.purge, purge)

        service.state.update(status="DRAINING", desiredCount=0)
        for deployment in service.state.get("deployments", []):
            deployment["desiredCount"] = 0
            if deployment.get("rolloutState") == "IN_PROGRESS":
                deployment["rolloutState"] = "COMPLETED"  # Though it never was (call 174).
        self._account.after(self._timing.drain, finish)

    def _end(self, service: Service, record: Json, why: str) -> None:
        """Unverified: that a stopped record keeps the counts of that moment."""
        record.update(status="STOPPED", statusReason=why, finishedAt=self._account.now)
        record["targetServiceRevision"] = {"arn": record["targetServiceRevisionArn"]}
        listed = {last(each["id"]): each for each in service.deployments}
        for revision in (record["targetServiceRevision"], *record["sourceServiceRevisions"]):
            deployment = listed.get(last(revision["arn"]), {})
            revision["requestedTaskCount"] = deployment.get("desiredCount", 0)
            revision["runningTaskCount"] = deployment.get("runningCount", 0)

    def _roll_back(self, service: Service, failed: Json, good: Json) -> None:
        state, record = service.state, service.records[0]
        for key in REVISION:
            state.pop(key, None)
        state.update(deepcopy(service.revisions[last(good["id"])]))
        self._tasks.say(service, f"rolling back to deployment {good['id']}.")
        if self._timing.rollback_mints_id:
            number = f"{self._account.serial():019d}"
            service.revisions[number] = service.revisions[last(good["id"])]
            for task in service.placed_by(good):
                task["startedBy"] = f"ecs-svc/{number}"
            good.update(id=f"ecs-svc/{number}", createdAt=self._account.now)
        failed["status"] = "ACTIVE"
        good.update(status="PRIMARY", rolloutState="IN_PROGRESS")
        state["deployments"] = [good, *(d for d in state["deployments"] if d is not good)]
        record["status"] = "ROLLBACK_IN_PROGRESS"
        rollout = self._roll_out(service)
        rollout.halted = True

        def finish() -> None:
            if record["status"] == "ROLLBACK_IN_PROGRESS" and state["status"] == "ACTIVE":
                record.update(status="ROLLBACK_SUCCESSFUL", finishedAt=self._account.now)
                rollout.halted = False
                rollout.complete()
                if good["runningCount"] != state["desiredCount"]:
                    rollout.rescale()
                self.publish(service)

        self._account.after(self._timing.rollback, finish)

    def _roll_out(self, service: Service) -> Rollout:
        definition = self._definitions.get(last(service.state["taskDefinition"]))
        self._rollouts[service.key] = rollout = Rollout(
            self._tasks,
            service,
            definition or TaskDefinition(),
            replace(self._timing),
            self.hooks,
            lambda why, rollback: self.give_up(service, why, rollback),
        )
        return rollout

    def _record(self, service: Service, deployment: Json) -> Json:
        number, arn, now = last(deployment["id"]), self._account.arn, self._account.now
        record = {
            "serviceDeploymentArn": arn("ecs", f"service-deployment/{service.key}/d{number}"),
            "serviceArn": service.state["serviceArn"],
            "clusterArn": service.state["clusterArn"],
            "targetServiceRevisionArn": arn("ecs", f"service-revision/{service.key}/{number}"),
            "createdAt": now,
            "startedAt": now,
            "status": "IN_PROGRESS",
            "sourceServiceRevisions": [
                {"arn": arn("ecs", f"service-revision/{service.key}/{last(each['id'])}")}
                for each in service.deployments[1:]
            ],
        }

        def name_it() -> None:
            if record["status"] == "IN_PROGRESS":
                service.state["currentServiceDeployment"] = record["serviceDeploymentArn"]

        # For some seconds, reads name no current deployment or the one before (calls 48 to 59).
        self._account.after(self._timing.rollout / 10, name_it)
        return record
