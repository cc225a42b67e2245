"""ECS's service calls."""

import math
from collections.abc import Collection
from copy import deepcopy
from typing import Any

from cfn_settle_tools.local_aws import ecs_defaults
from cfn_settle_tools.local_aws.base import Account, Call, Json, Refused, Replica, last
from cfn_settle_tools.local_aws.ecs_checks import check_update, invalid
from cfn_settle_tools.local_aws.ecs_reads import EcsReads
from cfn_settle_tools.local_aws.ecs_run import Runs
from cfn_settle_tools.local_aws.ecs_run_task import Script
from cfn_settle_tools.local_aws.ecs_scheduler import Scheduler
from cfn_settle_tools.local_aws.ecs_state import (
    ON_THE_DEPLOYMENT,
    REVISION,
    Fate,
    Service,
    TaskDefinition,
    Timing,
)
from cfn_settle_tools.local_aws.ecs_tasks import Tasks
from cfn_settle_tools.local_aws.elb import Elb
from cfn_settle_tools.local_aws.iam import Iam
from cfn_settle_tools.local_aws.logs import Logs

__all__ = ["Ecs", "Fate", "Script", "Service", "TaskDefinition", "Timing"]

_NOT_SETTINGS = {"cluster", "service", "clientToken", "role", "forceNewDeployment"}
_WRITE_ONLY = {"gatewayConnectors", "monitoring", *ON_THE_DEPLOYMENT}
_A_DAY = 86400


class Ecs(EcsReads):
    """`ignored` names settings that UpdateService accepts and does not apply.

    Reports differ on `connect_collision_code`: it may be ClientException (aws/copilot-cli#5431).
    """

    def __init__(self, account: Account, iam: Iam, elb: Elb) -> None:
        super().__init__(account, iam, elb)
        self.timing = Timing()
        self.replica = Replica(account)
        self.logs = Logs(account)
        self.runs = Runs(account, self, self.logs, self.replica)
        self.ignored: set[str] = set()
        self.connect_collision_code = "InvalidParameterException"
        self.honours_tokens = True
        tasks = Tasks(account, elb, self.logs, self.replica)
        self.scheduler = Scheduler(tasks, self.task_definitions, self.timing)

    def add_cluster(self, name: str, *, after: float = 0, default_provider: str = "") -> str:
        self.clusters.add(name, True, after)
        if default_provider:
            item = {"capacityProvider": default_provider, "weight": 1, "base": 0}
            self.default_strategies[name] = [item]
        return self._account.arn("ecs", f"cluster/{name}")

    def add_task_definition(
        self,
        name: str,
        fate: Fate = "runs",
        *,
        failures: int | Collection[int] | None = None,
        lasts: float = math.inf,
        after: float = 0,
        **described: Any,
    ) -> str:
        """Its tasks meet `fate` for `lasts` seconds. ECS knows of it `after` seconds."""
        definition = TaskDefinition(fate, failures, until=self._account.now + lasts)
        definition.described = described
        self.task_definitions.add(name, definition, after)
        return self._account.arn("ecs", f"task-definition/{name}")

    def add_capacity_provider(self, name: str, *, associated_after: float = 0) -> None:
        self.capacity_providers.add(name, True)
        self.associated_at[name] = self._account.now + associated_after

    def add_registry(self, name: str, *, after: float = 0) -> str:
        arn = self._account.arn("servicediscovery", f"service/srv-{name}")
        self.registries.add(arn, True, after)
        return arn

    def add_service(self, *, short_arn: bool = False, **params: Any) -> Service:
        """A steady service that someone else made a day ago, or now if its name was in use."""
        key = f"{last(params.get('cluster', 'default'))}/{params['serviceName']}"
        age = 0 if key in self.replica.published() else _A_DAY
        made = self.create_service(Call("ecs", "CreateService", params, self._account.region))
        service = self.find(made["service"]["serviceArn"])
        if short_arn:
            service.state["serviceArn"] = self._account.arn(
                "ecs", f"service/{params['serviceName']}"
            )
        self.scheduler.skip_ahead(service)
        state = service.state
        for each in (state, *state["events"], *service.deployments, *service.records):
            each["createdAt"] -= age
        self.scheduler.publish(service, long_ago=True)
        return service

    def find(self, arn: str) -> Service:
        return self.services[arn.split("/", 1)[1]]

    def active(self) -> list[str]:
        states = (service.state for service in self.services.values())
        return [state["serviceArn"] for state in states if state["status"] == "ACTIVE"]

    def create_service(self, call: Call) -> Json:
        params, account = call.params, self._account
        if params.get("tags"):
            account.authorize(call, "ecs:TagResource")
        cluster = self.cluster(params)
        if len(params.get("clientToken", "")) > 36:
            raise invalid("idempotency token longer than 36.")
        self.check(call, params)
        namesake = self.services.get(f"{cluster}/{params['serviceName']}")
        if namesake and namesake.state["status"] == "DRAINING":
            raise invalid("Unable to Start a service that is still Draining.", "namesake draining")
        if namesake and namesake.state["status"] == "ACTIVE":
            # A repeat with other tags succeeds, and the first tags stay (call 14).
            repeat = params.get("clientToken") and _untagged(params) == _untagged(namesake.request)
            if self.honours_tokens and repeat:
                return {"service": _view(namesake.state, tags=True)}
            raise invalid("Creation of service was not idempotent.")
        daemon = params.get("schedulingStrategy") == "DAEMON"
        external = params.get("deploymentController", {}).get("type") == "EXTERNAL"
        if "desiredCount" not in params and not daemon and not external:
            raise invalid("DesiredCount is missing")
        if "launchType" in params and params.get("capacityProviderStrategy"):
            raise invalid(
                "Specifying both a launch type and capacity provider strategy is not supported."
            )
        self._check_connect_names(params)

        service = Service(
            ecs_defaults.new_service(account, cluster, params), request=deepcopy(params)
        )
        self._apply(service, params)
        if not params.get("capacityProviderStrategy") and not external:
            on_default = "launchType" not in params and cluster in self.default_strategies
            service.launch_type = None if on_default else params.get("launchType", "EC2")
            self._choose_capacity(service)
        self.services[service.key] = service
        if not external:
            self.scheduler.deploy(service)
        self.scheduler.publish(service)
        return {"service": _view(service.state, tags=True)}

    def update_service(self, call: Call) -> Json:
        service = self._active(call.params)
        params = {key: value for key, value in call.params.items() if key not in self.ignored}
        check_update(service, params, self.default_strategies.get(self.cluster(params), []))
        self.check(call, service.state | params)
        self._check_connect_names(params, service)
        before = deepcopy(service.state)
        self._apply(service, params)
        state = service.state
        if params.get("loadBalancers"):  # Even one that had its own role (roadmap 2575).
            state["roleArn"] = self._account.arn("iam", f"role/{ecs_defaults.LINKED_ROLE}")
        self._choose_capacity(service)
        revised = any((before.get(key) or None) != (state.get(key) or None) for key in REVISION)
        if service.controller == "ECS" and (
            revised or params.get("forceNewDeployment") or not state.get("deployments")
        ):
            state.pop("taskSets", None)
            self.scheduler.deploy(service)
        elif state["desiredCount"] != before["desiredCount"]:
            self.scheduler.scale(service)
        self.scheduler.publish(service)
        return {"service": _view(state)}

    def delete_service(self, call: Call) -> Json:
        if f"{self.cluster(call.params)}/{last(call.params['service'])}" not in self.services:
            raise Refused("ServiceNotFoundException", "")  # With no message (call 28).
        if (service := self._named(call.params, "service")).state["status"] == "DRAINING":
            return {"service": _view(service.state)}  # A second delete succeeds (call 95).
        state = self._active(call.params).state
        scaled = state["desiredCount"] and state["schedulingStrategy"] != "DAEMON"
        if scaled and not call.params.get("force"):
            raise invalid("The service cannot be stopped while it is scaled above 0.")

        def purge() -> None:
            if self.services.get(service.key) is service:
                del self.services[service.key]
                self.replica.publish(service.key, None)

        self.scheduler.drain(service, purge)
        self.scheduler.publish(service)
        return {"service": _view(state)}

    def describe_services(self, call: Call) -> Json:
        if len(call.params["services"]) > 10:
            raise invalid("service names can have at most 10 items.")
        cluster, moment = self.cluster(call.params), self.replica.moment()
        found: Json = {"services": [], "failures": []}
        for given in call.params["services"]:
            key = f"{cluster}/{last(given)}"
            state, actual = self.replica.read(key, moment), self.services.get(key)
            if actual and (state is None or state["createdAt"] != actual.state["createdAt"]):
                call.lag = "new service not visible"
            if state is None:
                arn = self._account.arn("ecs", f"service/{key}")
                found["failures"].append({"arn": arn, "reason": "MISSING"})
                continue
            found["services"].append(_view(state, tags="TAGS" in call.params.get("include", [])))
        return found

    def list_services(self, call: Call) -> Json:
        cluster = self.cluster(call.params)
        states = [
            each.state for key, each in self.services.items() if key.startswith(f"{cluster}/")
        ]
        return {"serviceArns": [s["serviceArn"] for s in states if s["status"] != "INACTIVE"]}

    def tag_resource(self, call: Call) -> Json:
        service = self._taggable(call.params["resourceArn"])
        return self._retag(
            service, service.tags | {t["key"]: t.get("value", "") for t in call.params["tags"]}
        )

    def untag_resource(self, call: Call) -> Json:
        service = self._taggable(call.params["resourceArn"])
        return self._retag(
            service, {k: v for k, v in service.tags.items() if k not in call.params["tagKeys"]}
        )

    def stop_service_deployment(self, call: Call) -> Json:
        service, record = self._record(call.params["serviceDeploymentArn"])
        if record["status"] != "IN_PROGRESS":
            raise Refused("ConflictException", "The service deployment is not in progress.")
        if call.params.get("stopType") == "ROLLBACK":
            self.scheduler.give_up(service, "Service deployment rolled back by user.", True)
        else:
            self.scheduler.stop(service, "Service deployment stopped by user.")
        self.scheduler.publish(service)
        return {"serviceDeploymentArn": record["serviceDeploymentArn"]}

    def continue_service_deployment(self, call: Call) -> Json:
        _, record = self._record(call.params["serviceDeploymentArn"])
        for hook in record.get("lifecycleHookDetails", []):
            if hook["hookId"] == call.params["hookId"]:
                hook["status"] = (
                    "FAILED" if call.params.get("action") == "ROLLBACK" else "SUCCEEDED"
                )
        return {"serviceDeploymentArn": record["serviceDeploymentArn"]}

    def run_task(self, call: Call) -> Json:
        return self.runs.run_task(call)

    def stop_task(self, call: Call) -> Json:
        return self.runs.stop_task(call)

    def list_tasks(self, call: Call) -> Json:
        of_service = "serviceName" in call.params
        return super().list_tasks(call) if of_service else self.runs.list_tasks(call)

    def describe_tasks(self, call: Call) -> Json:
        return self.runs.describe_tasks(call, super().describe_tasks(call)["tasks"])

    def describe_clusters(self, call: Call) -> Json:
        found = super().describe_clusters(call)
        for cluster in found["clusters"]:
            strategy = self.default_strategies.get(cluster["clusterName"], [])
            cluster["defaultCapacityProviderStrategy"] = strategy
        return found

    def _choose_capacity(self, service: Service) -> None:
        """With no strategy, a service has the launch type that it was created with, or else the
        cluster's default strategy (the AWS::ECS::Service reference)."""
        state = service.state
        default = self.default_strategies.get(last(state["clusterArn"]))
        if state.get("capacityProviderStrategy"):
            state.pop("launchType", None)
        elif service.launch_type:
            state["launchType"] = service.launch_type
        elif default and service.controller != "EXTERNAL":
            state["capacityProviderStrategy"] = deepcopy(default)

    def _check_connect_names(self, params: Json, own: Service | None = None) -> None:
        wanted = ecs_defaults.connect_names(self._account, params)
        for other in self.services.values():
            if wanted and other is not own and other.state["status"] != "INACTIVE":
                for namespace, _ in wanted & ecs_defaults.connect_names(self._account, other.state):
                    message = f"SC service is already used by {namespace}"
                    raise Refused(self.connect_collision_code, message)

    def _active(self, params: Json) -> Service:
        service = self._named(params, "service")
        if service.state["status"] != "ACTIVE":
            raise Refused("ServiceNotActiveException", "Service was not ACTIVE.")
        return service

    def _taggable(self, arn: str) -> Service:
        service = self.services.get(arn.split("/", 1)[1])
        if arn.count("/") < 2 or (service and service.state["serviceArn"] != arn):
            raise invalid("Long arn format must be used for tagging operations.")
        if service is None or service.state["status"] == "INACTIVE":
            raise Refused("ResourceNotFoundException", "The specified resource could not be found.")
        return service

    def _retag(self, service: Service, tags: dict[str, str]) -> Json:
        if len(tags) > 50:
            raise invalid("A resource can have at most 50 tags.")
        service.state["tags"] = [{"key": key, "value": value} for key, value in tags.items()]
        self.scheduler.publish(service)
        return {}

    def _apply(self, service: Service, params: Json) -> None:
        given = {key: value for key, value in params.items() if key not in _NOT_SETTINGS}
        if "taskDefinition" in given:
            given["taskDefinition"] = self.task_definition(given["taskDefinition"])[0]
        ecs_defaults.apply(self._account, service.state, given)


def _view(state: Json, *, tags: bool = False) -> Json:
    """Only a create, and a read that asks, return tags, and only if there are any (call 55)."""
    hidden = _WRITE_ONLY if tags and state["tags"] else {*_WRITE_ONLY, "tags"}
    return {key: value for key, value in state.items() if key not in hidden}


def _untagged(params: Json) -> Json:
    return {key: value for key, value in params.items() if key != "tags"}
