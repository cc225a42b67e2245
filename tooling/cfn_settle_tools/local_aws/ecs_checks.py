"""What ECS checks before it accepts a service's settings, in the words that it refuses with."""

from cfn_settle_tools.local_aws.base import Account, Call, Catalog, Json, Refused, last
from cfn_settle_tools.local_aws.ecs_defaults import own_role
from cfn_settle_tools.local_aws.ecs_state import Service, TaskDefinition
from cfn_settle_tools.local_aws.elb import Elb
from cfn_settle_tools.local_aws.iam import Iam

_ANY_CONTROLLER = {
    "cluster",
    "service",
    "desiredCount",
    "deploymentController",
    "healthCheckGracePeriodSeconds",
    "placementConstraints",
    "placementStrategy",
    "enableECSManagedTags",
    "enableExecuteCommand",
    "availabilityZoneRebalancing",
    "propagateTags",
}
_UPDATABLE = {
    "CODE_DEPLOY": _ANY_CONTROLLER | {"deploymentConfiguration"},
    "EXTERNAL": _ANY_CONTROLLER,
}


def invalid(message: str, lag: str = "") -> Refused:
    return Refused("InvalidParameterException", message, lag=lag)


class Surroundings:
    """The things that a service refers to."""

    def __init__(self, account: Account, iam: Iam, elb: Elb) -> None:
        self.clusters: Catalog[bool] = Catalog(account)
        self.default_strategies: dict[str, list[Json]] = {}
        self.task_definitions: Catalog[TaskDefinition] = Catalog(account)
        self.registries: Catalog[bool] = Catalog(account)
        self.namespaces: Catalog[bool] = Catalog(account)
        self.capacity_providers: Catalog[bool] = Catalog(account)
        self.associated_at: dict[str, float] = {}
        self.linked_role_at = 0.0
        self._account = account
        self._iam = iam
        self._elb = elb
        for provider in ("FARGATE", "FARGATE_SPOT"):
            self.capacity_providers.add(provider, True)

    def cluster(self, params: Json) -> str:
        name = last(params.get("cluster", "default"))
        if not self.clusters.get(name):
            raise Refused("ClusterNotFoundException", "Cluster not found.")
        return name

    def look_up(self, given: str) -> tuple[str, TaskDefinition | None]:
        name = last(given)
        if ":" not in name:
            family = [n for n in self.task_definitions.names() if n.split(":")[0] == name]
            name = max(family, key=lambda n: int(n.split(":")[1]), default=f"{name}:1")
        return self._account.arn("ecs", f"task-definition/{name}"), self.task_definitions.get(name)

    def task_definition(self, given: str) -> tuple[str, TaskDefinition]:
        arn, definition = self.look_up(given)
        if definition is None:
            raise Refused("ClientException", "TaskDefinition not found.")
        if not definition.active:  # Even if the service runs it (aws/aws-cdk#33195).
            raise Refused("ClientException", "TaskDefinition is inactive")
        return arn, definition

    def check(self, call: Call, merged: Json) -> None:
        """`merged` is what the service would be after the call."""
        params = call.params
        if "taskDefinition" in params:
            described = self.task_definition(params["taskDefinition"])[1].described
            roles = [
                described[key] for key in ("taskRoleArn", "executionRoleArn") if key in described
            ]
            for role in roles or [self._account.arn("iam", "role/task")]:
                self._account.authorize(call, "iam:PassRole", role)
        if self.linked_role_at > self._account.now:
            self._account.authorize(call, "iam:CreateServiceLinkedRole")
            raise invalid(
                "Unable to assume the service linked role. "
                "Please verify that the ECS service linked role exists.",
                lag="service-linked role",
            )
        for balancer in params.get("loadBalancers", []):
            self._check_balancer(balancer, own_role(params))
        for arn in _infrastructure_roles(params):
            self._check_infrastructure_role(call, arn)
        for registry in params.get("serviceRegistries", []):
            self._check_registry(registry.get("registryArn", ""))
        namespace = params.get("serviceConnectConfiguration", {}).get("namespace")
        if namespace and not self.namespaces.get(namespace):
            raise Refused(
                "NamespaceNotFoundException", f"Failed to retrieve namespace for {namespace}"
            )
        for item in params.get("capacityProviderStrategy", []):
            if not self.capacity_providers.get(item["capacityProvider"]):
                raise invalid(
                    f"The specified capacity provider '{item['capacityProvider']}' is not in an "
                    "ACTIVE state. Specify a valid capacity provider and try again."
                )
            if self.associated_at.get(item["capacityProvider"], 0) > self._account.now:
                # RunTask's wording (dask/dask-cloudprovider#328).
                raise invalid(
                    "The specified capacity provider strategy cannot contain a capacity provider "
                    "that is not associated with the cluster. Associate the capacity provider "
                    "with the cluster or specify a valid capacity provider and try again.",
                    lag="capacity provider not associated",
                )
        _check_percentages(params, merged)
        if merged.get("schedulingStrategy") == "DAEMON" and "desiredCount" in params:
            raise invalid(
                "The daemon scheduling strategy does not support a desired count for services. "
                "Remove the desired count value and try again"
            )
        if merged.get("launchType") == "FARGATE" and merged.get("placementStrategy"):
            raise invalid("Placement strategies are not supported with FARGATE launch type.")

    def _check_infrastructure_role(self, call: Call, arn: str) -> None:
        """Seen for an EBS role (hashicorp/terraform-provider-aws#38538). Here all race alike."""
        self._account.authorize(call, "iam:PassRole", arn)
        role = self._iam.roles.get(last(arn))
        if role is None or role.assumable_at > self._account.now:
            raise invalid(
                f"ECS was unable to assume the configured ECS Infrastructure Role '{arn}'. Please "
                "verify that the role being passed has the proper trust relationship with "
                "Amazon ECS.",
                lag="infrastructure role" if role else "",
            )

    def _check_balancer(self, balancer: Json, role_name: str) -> None:
        role = self._iam.roles.get(role_name) if role_name else None
        role_usable = not role_name or (role and role.assumable_at <= self._account.now)
        arn = balancer.get("targetGroupArn")
        if arn is None:
            if not role_usable:
                raise invalid(
                    "Unable to assume role and validate the listeners configured on your load "
                    "balancer.  Please verify the role being passed has the proper permissions."
                )
            return
        group = self._elb.target_groups.get(arn)
        if group is None and not role_name:  # ansible-collections/community.aws#220.
            raise invalid(f"The target group {arn} does not exist.")
        if group is None or not role_usable:
            raise invalid(
                "Unable to assume role and validate the specified targetGroupArn. Please verify "
                "that the ECS service role being passed has the proper permissions."
            )
        if group.attached_at > self._account.now:
            raise invalid(
                f"The target group with targetGroupArn {arn} does not have an associated load "
                "balancer.",
                lag="target group without a listener",
            )

    def _check_registry(self, arn: str) -> None:
        if ":service/" not in arn:
            raise invalid(f"The format of the supplied service registry ARN is invalid: {arn}.")
        if not self.registries.get(arn):
            raise Refused(
                "ClientException",
                'The service registry could not be validated. Route 53 error: "ServiceNotFound."',
            )


def _infrastructure_roles(value: object) -> list[str]:
    if isinstance(value, dict):
        own = [value["roleArn"]] if "roleArn" in value else []
        return own + _infrastructure_roles(list(value.values()))
    return (
        [r for item in value for r in _infrastructure_roles(item)]
        if isinstance(value, list)
        else []
    )


def _check_percentages(params: Json, merged: Json) -> None:
    given = params.get("deploymentConfiguration", {})
    if given.get("maximumPercent", 100) < 100:
        raise invalid("maximumPercent must be at least 100")  # Call 31.
    if given.get("minimumHealthyPercent", 0) > 100:
        raise invalid("minimumHealthyPercent must be at most 100")  # Call 32.
    if (
        given.get("maximumPercent") == 100
        and merged.get("availabilityZoneRebalancing") == "ENABLED"
    ):
        raise invalid(  # Call 57.
            "The service couldn't be updated because Availability Zone Rebalancing does not "
            "support maximumPercent <= 100 % as deployment configuration. Update deployment "
            "configuration and try again."
        )


def check_update(service: Service, params: Json, default_strategy: list[Json]) -> None:
    state = service.state
    controller = params.get("deploymentController", {}).get("type", service.controller)
    for key in params.keys() - _UPDATABLE.get(controller, params.keys()):
        what = {"taskDefinition": "task definition", "networkConfiguration": "network parameters"}
        raise invalid(
            f"Unable to update {what.get(key, key)} on services with a {controller} deployment "
            "controller. Use AWS CodeDeploy to trigger a new deployment."
        )
    explicit_role = "/aws-service-role/" not in state.get("roleArn", "/aws-service-role/")
    if explicit_role and "serviceRegistries" in params:
        raise invalid("The service must use the Amazon ECS service-linked role for this update.")
    strategy = params.get("capacityProviderStrategy")
    if strategy is not None and strategy != state.get("capacityProviderStrategy", []):
        if not params.get("forceNewDeployment"):
            raise invalid(
                "When switching from launch type to capacity provider strategy on an existing "
                "service, or making a change to a capacity provider strategy on a service that is "
                "already using one, you must force a new deployment."
            )
        if not (strategy or service.launch_type or default_strategy):
            raise invalid(
                "No launch type to fall back to for empty capacity provider strategy. "
                "Your service was not created with a launch type."
            )
