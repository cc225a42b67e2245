"""What becomes of a service's deployments: how they begin, fail, roll back and drain."""

from collections.abc import Iterator
from copy import copy, deepcopy
from functools import partial

from cfn_settle_tools.local_aws.base import Json, last, only
from cfn_settle_tools.local_aws.ecs.rollout import Rollout
from cfn_settle_tools.local_aws.ecs.service import Capacity, Service, is_classic
from cfn_settle_tools.local_aws.ecs.store import Store

ON_THE_DEPLOYMENT = (
    "serviceConnectConfiguration",
    "volumeConfigurations",
    "vpcLatticeConfigurations",
)
# As in the recordings of cloud-custodian's tests.
_COPIED = ("launchType", "capacityProviderStrategy", "networkConfiguration", *ON_THE_DEPLOYMENT)
REVISION = (
    "taskDefinition",
    "platformVersion",
    "loadBalancers",
    "serviceRegistries",
    "gatewayConnectors",
    "monitoring",
    *_COPIED,
)


class Scheduler:
    """`hooks` is what each lifecycle hook function returns, by ARN."""

    publish = staticmethod(Service.publish)

    def __init__(self, ecs: Store) -> None:
        self.hooks: dict[str, str] = {}
        self.capacity = Capacity()
        self._ecs = ecs
        self._account = ecs.account
        self._rollouts: dict[str, Rollout] = {}

    def deploy(self, service: Service) -> None:
        state, number = service.state, f"{self._account.serial():019d}"
        for record in service.records:
            if record["status"] in {"IN_PROGRESS", "ROLLBACK_IN_PROGRESS"}:
                self._end(service, record, "Replaced by a new deployment.")
        for earlier in state.get("deployments", []):
            earlier["status"] = "ACTIVE"  # And still IN_PROGRESS, if it was (call 63).
        deployment = self._deployment(state, number)
        if service.controller == "CODE_DEPLOY":
            deployment |= {"computedDesiredCount": 0, "scale": {"value": 100, "unit": "PERCENT"}}
            deployment |= only(
                state, "serviceArn", "clusterArn", "loadBalancers", "serviceRegistries"
            )
            state["taskSets"] = [deployment | {"stabilityStatus": "STABILIZING"}]
        else:
            deployment |= {"desiredCount": 0, "failedTasks": 0}
            if not is_classic(state):
                reason = f"ECS deployment {deployment['id']} in progress."
                deployment |= {"rolloutState": "IN_PROGRESS", "rolloutStateReason": reason}
            state["deployments"] = [deployment, *state.get("deployments", [])]
            self._account.run(self._add_record(service, number))
        service.revisions[number] = deepcopy(only(state, *REVISION))
        self._roll_out(service).begin()

    def scale(self, service: Service) -> None:
        if service.primary:
            rollout = self._rollouts[service.key]
            rollout.timing = copy(self._ecs.timing)
            rollout.rescale()

    def skip_ahead(self, service: Service) -> None:
        if service.primary:
            self._rollouts[service.key].skip_ahead()
            self._roll_out(service)

    def stop(self, service: Service, why: str) -> None:
        """Unverified: what rolloutState says of a stopped deployment. Here it says nothing."""
        self._rollouts[service.key].halted = True
        self._end(service, service.records[0], why)

    def give_up(self, service: Service, why: str, rollback: bool) -> None:
        failed, record, good = service.deployments[0], service.records[0], service.last_completed
        failed.update(rolloutState="FAILED", rolloutStateReason=why)
        service.say(f"(deployment {failed['id']}) deployment failed: {why}")
        self.stop(service, why)
        if not rollback:
            return
        record["rollback"] = {"reason": why, "startedAt": self._account.now}
        if good and good is not failed:
            failed["status"] = "ACTIVE"
            self._account.run(self._roll_back(service, good))
        else:
            reason = "No rollback candidate was found to run the rollback."
            record.update(status="ROLLBACK_FAILED", statusReason=reason)

    def drain(self, service: Service) -> Iterator[float]:
        ecs = self._ecs
        service.state.update(status="DRAINING", desiredCount=0)
        for deployment in service.state.get("deployments", []):
            deployment["desiredCount"] = 0
            if deployment.get("rolloutState") == "IN_PROGRESS":
                deployment["rolloutState"] = "COMPLETED"  # Though it never was (call 174).
        service.publish()
        yield ecs.timing.drain
        service.retire(service.wanted_by(*service.deployments))
        # An INACTIVE service keeps its PRIMARY deployment, and loses its events (call 193).
        service.state.update(status="INACTIVE", events=[])
        if ecs.timing.purge:
            service.publish()
        yield ecs.timing.purge
        if ecs.services.get(service.key) is service:
            del ecs.services[service.key]
            ecs.replica.publish(service.key, None)

    def _deployment(self, state: Json, number: str) -> Json:
        deployment = {
            "id": f"ecs-svc/{number}",
            "status": "PRIMARY",
            "taskDefinition": state["taskDefinition"],
            "runningCount": 0,
            "pendingCount": 0,
            "createdAt": self._account.now,
            "updatedAt": self._account.now,
        } | {key: state[key] for key in (*_COPIED, "platformFamily") if state.get(key)}
        if version := state.get("platformVersion"):
            deployment["platformVersion"] = version.replace("LATEST", "1.4.0")  # Call 46.
        return deployment

    def _add_record(self, service: Service, number: str) -> Iterator[float]:
        revision = partial(self._ecs.arn, "service-revision", service.key)
        record = only(service.state, "serviceArn", "clusterArn") | {
            "serviceDeploymentArn": self._ecs.arn("service-deployment", service.key, f"d{number}"),
            "targetServiceRevisionArn": revision(number),
            "sourceServiceRevisions": [
                {"arn": revision(last(each["id"]))} for each in service.deployments[1:]
            ],
            "createdAt": self._account.now,
            "startedAt": self._account.now,
            "status": "IN_PROGRESS",
        }
        service.records.insert(0, record)
        # For some seconds, reads name no current deployment or the one before (calls 48 to 59).
        yield self._ecs.timing.rollout / 10
        if record["status"] == "IN_PROGRESS":
            service.state["currentServiceDeployment"] = record["serviceDeploymentArn"]

    def _end(self, service: Service, record: Json, why: str) -> None:
        """Unverified: that a stopped record keeps the counts of that moment."""
        record.update(status="STOPPED", statusReason=why, finishedAt=self._account.now)
        record["targetServiceRevision"] = {"arn": record["targetServiceRevisionArn"]}
        listed = {last(each["id"]): each for each in service.deployments}
        for revision in (record["targetServiceRevision"], *record["sourceServiceRevisions"]):
            deployment = listed.get(last(revision["arn"]), {})
            revision["requestedTaskCount"] = deployment.get("desiredCount", 0)
            revision["runningTaskCount"] = deployment.get("runningCount", 0)

    def _roll_back(self, service: Service, good: Json) -> Iterator[float]:
        state, record, revision = (
            service.state,
            service.records[0],
            service.revisions[last(good["id"])],
        )
        for key in REVISION:
            state.pop(key, None)
        state.update(deepcopy(revision))
        service.say(f"rolling back to deployment {good['id']}.")
        if self._ecs.timing.rollback_mints_id:
            number = f"{self._account.serial():019d}"
            service.revisions[number] = revision
            for task in service.placed_by(good):
                task["startedBy"] = f"ecs-svc/{number}"
            good.update(id=f"ecs-svc/{number}", createdAt=self._account.now)
        good.update(status="PRIMARY", rolloutState="IN_PROGRESS")
        state["deployments"] = [good, *(each for each in state["deployments"] if each is not good)]
        record["status"] = "ROLLBACK_IN_PROGRESS"
        rollout = self._roll_out(service)
        rollout.halted = True
        yield self._ecs.timing.rollback
        if record["status"] == "ROLLBACK_IN_PROGRESS" and state["status"] == "ACTIVE":
            record.update(status="ROLLBACK_SUCCESSFUL", finishedAt=self._account.now)
            rollout.halted = False
            rollout.complete()
            if good["runningCount"] != state["desiredCount"]:
                rollout.rescale()
            service.publish()

    def _roll_out(self, service: Service) -> Rollout:
        rollout = Rollout(self._ecs, service, self.hooks, partial(self.give_up, service))
        self._rollouts[service.key] = rollout
        service.on_drained = rollout.wake
        return rollout
