"""ECS's calls about services."""

from copy import deepcopy
from typing import Any

from cfn_settle_tools.local_aws.base import Call, Json, Refused, last, without
from cfn_settle_tools.local_aws.ecs import checks, defaults
from cfn_settle_tools.local_aws.ecs.checks import invalid
from cfn_settle_tools.local_aws.ecs.scheduler import ON_THE_DEPLOYMENT, REVISION, Scheduler
from cfn_settle_tools.local_aws.ecs.service import Service, controller_of, tags_of
from cfn_settle_tools.local_aws.ecs.store import Store, batch

_A_DAY = 86400


class ServiceCalls(Store):
    scheduler: Scheduler
    # The settings that UpdateService accepts and does not apply.
    ignored: set[str]
    honours_tokens = True
    # Reports differ: it may be ClientException (aws/copilot-cli#5431).
    connect_collision_code = "InvalidParameterException"

    def add_service(self, *, short_arn: bool = False, **params: Any) -> Service:
        """A steady service that someone else made a day ago, or now if its name was in use."""
        key = f"{self.cluster(params)}/{params['serviceName']}"
        age = 0 if key in self.replica.versions else _A_DAY
        self.create_service(Call("ecs", "CreateService", params, self.account.region))
        service = self.services[key]
        state = service.state
        if short_arn:
            state["serviceArn"] = self.arn("service", params["serviceName"])
        self.scheduler.skip_ahead(service)
        for each in (state, *state["events"], *service.deployments, *service.records):
            each["createdAt"] -= age
        service.publish(long_ago=True)
        return service

    def find(self, arn: str) -> Service:
        return self.services[arn.split("/", 1)[1]]

    def active(self) -> list[str]:
        states = (service.state for service in self.services.values())
        return [state["serviceArn"] for state in states if state["status"] == "ACTIVE"]

    def create_service(self, call: Call) -> Json:
        params = call.params
        if params.get("tags"):
            self.account.authorize(call, "ecs:TagResource")
        cluster = self.cluster(params)
        if len(params.get("clientToken", "")) > 36:
            raise invalid("idempotency token longer than 36.")
        checks.settings(self, call, params)
        service = self._repeated(cluster, params) or self._create(cluster, params)
        return {"service": _view(service.state, tags=True)}

    def update_service(self, call: Call) -> Json:
        service, params = self._active(call.params), without(call.params, *self.ignored)
        state, before = service.state, service.state.copy()
        checks.update(service, params, service.cluster in self.default_strategies)
        checks.settings(self, call, state | params)
        self._check_connect_names(params, service)
        self._apply(service, params)
        if params.get("loadBalancers"):  # Even one that had its own role (roadmap 2575).
            state["roleArn"] = self.account.arn("iam", f"role/{defaults.LINKED_ROLE}")
        revised = any((before.get(key) or None) != (state.get(key) or None) for key in REVISION)
        if service.controller == "ECS" and (
            revised or params.get("forceNewDeployment") or not state.get("deployments")
        ):
            state.pop("taskSets", None)
            self.scheduler.deploy(service)
        elif state["desiredCount"] != before["desiredCount"]:
            self.scheduler.scale(service)
        service.publish()
        return {"service": _view(state)}

    def delete_service(self, call: Call) -> Json:
        service = self.services.get(f"{self.cluster(call.params)}/{last(call.params['service'])}")
        if service is None:
            raise Refused("ServiceNotFoundException", "")  # With no message (call 28).
        if service.state["status"] != "DRAINING":  # A second delete succeeds (call 95).
            state = self._active(call.params).state
            scaled = state["desiredCount"] and state["schedulingStrategy"] != "DAEMON"
            if scaled and not call.params.get("force"):
                raise invalid("The service cannot be stopped while it is scaled above 0.")
            self.account.run(self.scheduler.drain(service))
        return {"service": _view(service.state)}

    def describe_services(self, call: Call) -> Json:
        if len(call.params["services"]) > 10:
            raise invalid("service names can have at most 10 items.")
        cluster, moment, lookups = self.cluster(call.params), self.replica.moment(), []
        tags = "TAGS" in call.params.get("include", [])
        for given in call.params["services"]:
            key = f"{cluster}/{last(given)}"
            state, actual = self.replica.read(key, moment), self.services.get(key)
            if actual and (state is None or state["createdAt"] != actual.state["createdAt"]):
                call.lag = "new service not visible"
            lookups.append((self.arn("service", key), state and _view(state, tags=tags)))
        return batch("services", lookups)

    def list_services(self, call: Call) -> Json:
        cluster = self.cluster(call.params)
        states = (each.state for each in self.services.values() if each.cluster == cluster)
        return {"serviceArns": [s["serviceArn"] for s in states if s["status"] != "INACTIVE"]}

    def tag_resource(self, call: Call) -> Json:
        service = self._taggable(call.params["resourceArn"])
        return _retag(service, service.tags | tags_of(call.params))

    def untag_resource(self, call: Call) -> Json:
        service = self._taggable(call.params["resourceArn"])
        return _retag(service, without(service.tags, *call.params["tagKeys"]))

    def _repeated(self, cluster: str, params: Json) -> Service | None:
        """The service that an earlier call with this token made."""
        namesake = self.services.get(f"{cluster}/{params['serviceName']}")
        if namesake is None or namesake.state["status"] == "INACTIVE":
            return None
        if namesake.state["status"] == "DRAINING":
            raise invalid("Unable to Start a service that is still Draining.", "namesake draining")
        # A repeat with other tags succeeds, and the first tags stay (call 14).
        same = without(params, "tags") == without(namesake.request, "tags")
        if not (same and params.get("clientToken") and self.honours_tokens):
            raise invalid("Creation of service was not idempotent.")
        return namesake

    def _create(self, cluster: str, params: Json) -> Service:
        external = controller_of(params) == "EXTERNAL"
        if not (
            "desiredCount" in params or params.get("schedulingStrategy") == "DAEMON" or external
        ):
            raise invalid("DesiredCount is missing")
        checks.one_kind_of_capacity(params)
        self._check_connect_names(params)
        state = defaults.new_service(self.account, cluster, params)
        service = Service(state, deepcopy(params), self.replica, self.scheduler.capacity)
        if not params.get("capacityProviderStrategy") and not external:
            fallback = None if cluster in self.default_strategies else "EC2"
            service.launch_type = params.get("launchType", fallback)
        self._apply(service, params)
        self.services[service.key] = service
        if not external:
            self.scheduler.deploy(service)
        service.publish()
        return service

    def _apply(self, service: Service, params: Json) -> None:
        """With no strategy, a service has the launch type that it was created with, or else the
        cluster's default strategy (the AWS::ECS::Service reference)."""
        state = service.state
        given = without(params, "cluster", "service", "clientToken", "role", "forceNewDeployment")
        if "taskDefinition" in given:
            given["taskDefinition"] = self.task_definition(given["taskDefinition"])[0]
        defaults.apply(self.account, state, deepcopy(given))
        if state.get("capacityProviderStrategy"):
            state.pop("launchType", None)
        elif service.launch_type:
            state["launchType"] = service.launch_type
        elif service.cluster in self.default_strategies and service.controller != "EXTERNAL":
            state["capacityProviderStrategy"] = deepcopy(self.default_strategies[service.cluster])

    def _check_connect_names(self, params: Json, own: Service | None = None) -> None:
        wanted = defaults.connect_names(self.account, params)
        for other in self.services.values():
            if wanted and other is not own and other.state["status"] != "INACTIVE":
                for namespace, _ in wanted & defaults.connect_names(self.account, other.state):
                    message = f"SC service is already used by {namespace}"
                    raise Refused(self.connect_collision_code, message)

    def _active(self, params: Json) -> Service:
        service = self.service(params)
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


def _retag(service: Service, tags: dict[str, str]) -> Json:
    checks.tag_count(len(tags))
    service.state["tags"] = [{"key": key, "value": value} for key, value in tags.items()]
    service.publish()
    return {}


def _view(state: Json, *, tags: bool = False) -> Json:
    """Only a create, and a read that asks, return tags, and only if there are any (call 55)."""
    shown = without(state, "gatewayConnectors", "monitoring", *ON_THE_DEPLOYMENT)
    return shown if tags and state["tags"] else without(shown, "tags")
