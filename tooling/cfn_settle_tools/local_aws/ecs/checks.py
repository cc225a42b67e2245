"""What ECS checks before it accepts settings, in the words that it refuses with."""

import json
import re
from collections.abc import Iterator

from cfn_settle_tools.local_aws.base import Call, Json, Refused, last, without
from cfn_settle_tools.local_aws.ecs.defaults import LINKED_ROLE, own_role
from cfn_settle_tools.local_aws.ecs.service import Service, controller_of
from cfn_settle_tools.local_aws.ecs.store import Store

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


def settings(ecs: Store, call: Call, merged: Json) -> None:
    """`merged` is what the service would be after the call."""
    params = call.params
    _permissions(ecs, call)
    for balancer in params.get("loadBalancers", []):
        _balancer(ecs, balancer.get("targetGroupArn"), own_role(params))
    for arn in _role_arns(params):
        _infrastructure_role(ecs, call, arn)
    for registry in params.get("serviceRegistries", []):
        _registry(ecs, registry.get("registryArn", ""))
    namespace = params.get("serviceConnectConfiguration", {}).get("namespace")
    if namespace and not ecs.namespaces.get(namespace):
        raise Refused("NamespaceNotFoundException", f"Failed to retrieve namespace for {namespace}")
    for item in params.get("capacityProviderStrategy", []):
        _capacity_provider(ecs, item["capacityProvider"])
    _scheduling(params, merged)


def update(service: Service, params: Json, has_default_strategy: bool) -> None:
    state = service.state
    controller = controller_of(state | params)
    for key in without(params, *_UPDATABLE.get(controller, params)):
        what = {"taskDefinition": "task definition", "networkConfiguration": "network parameters"}
        raise invalid(
            f"Unable to update {what.get(key, key)} on services with a {controller} deployment "
            "controller. Use AWS CodeDeploy to trigger a new deployment."
        )
    if "serviceRegistries" in params and LINKED_ROLE not in state.get("roleArn", LINKED_ROLE):
        raise invalid("The service must use the Amazon ECS service-linked role for this update.")
    strategy = state.get("capacityProviderStrategy", [])
    if (wanted := params.get("capacityProviderStrategy", strategy)) != strategy:
        if not params.get("forceNewDeployment"):
            raise invalid(
                "When switching from launch type to capacity provider strategy on an existing "
                "service, or making a change to a capacity provider strategy on a service that is "
                "already using one, you must force a new deployment."
            )
        if not (wanted or service.launch_type or has_default_strategy):
            raise invalid(
                "No launch type to fall back to for empty capacity provider strategy. "
                "Your service was not created with a launch type."
            )


def run_task(params: Json, definition: Json) -> None:
    overrides = params.get("overrides", {})
    names = {container["name"] for container in definition["containerDefinitions"]}
    for override in overrides.get("containerOverrides", []):
        if override.get("name") not in names:
            raise invalid(
                f"Override for container named {override.get('name')} is not a container in the "
                "TaskDefinition."
            )
    if len(json.dumps(overrides, separators=(",", ":"))) > 8192:
        raise invalid("Container Overrides length must be at most 8192")
    if not re.fullmatch("[!-~]{0,64}", params.get("clientToken", "")):
        raise invalid("clientToken must be at most 64 printable characters.")
    if not re.fullmatch("[A-Za-z0-9/_-]{0,128}", params.get("startedBy", "")):
        raise invalid("startedBy must be at most 128 letters, numbers, hyphens and slashes.")
    tag_count(len(params.get("tags", [])))
    if definition.get("networkMode") == "awsvpc" and "networkConfiguration" not in params:
        raise invalid("Network Configuration must be provided when networkMode 'awsvpc' is used.")
    one_kind_of_capacity(params)


def tag_count(count: int) -> None:
    if count > 50:
        raise invalid("A resource can have at most 50 tags.")


def one_kind_of_capacity(params: Json) -> None:
    if "launchType" in params and params.get("capacityProviderStrategy"):
        raise invalid(
            "Specifying both a launch type and capacity provider strategy is not supported."
        )


def _permissions(ecs: Store, call: Call) -> None:
    if "taskDefinition" in call.params:
        described = ecs.task_definition(call.params["taskDefinition"])[1].described
        roles = [described[key] for key in ("taskRoleArn", "executionRoleArn") if key in described]
        for role in roles or [ecs.account.arn("iam", "role/task")]:
            ecs.account.authorize(call, "iam:PassRole", role)
    if ecs.linked_role_at > ecs.account.now:
        ecs.account.authorize(call, "iam:CreateServiceLinkedRole")
        raise invalid(
            "Unable to assume the service linked role. "
            "Please verify that the ECS service linked role exists.",
            lag="service-linked role",
        )


def _balancer(ecs: Store, arn: str | None, role: str) -> None:
    """A Classic Load Balancer has no target group."""
    bad_role = role and not ecs.iam.is_assumable(role)
    if arn is None:
        if bad_role:
            raise invalid(
                "Unable to assume role and validate the listeners configured on your load "
                "balancer.  Please verify the role being passed has the proper permissions."
            )
        return
    group = ecs.elb.target_groups.get(arn)
    if group is None and not role:  # ansible-collections/community.aws#220.
        raise invalid(f"The target group {arn} does not exist.")
    if group is None or bad_role:
        raise invalid(
            "Unable to assume role and validate the specified targetGroupArn. Please verify "
            "that the ECS service role being passed has the proper permissions."
        )
    if group.attached_at > ecs.account.now:
        raise invalid(
            f"The target group with targetGroupArn {arn} does not have an associated load "
            "balancer.",
            lag="target group without a listener",
        )


def _role_arns(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if "roleArn" in value:
            yield value["roleArn"]
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _role_arns(item)


def _infrastructure_role(ecs: Store, call: Call, arn: str) -> None:
    """Seen for an EBS role (hashicorp/terraform-provider-aws#38538). Here all race alike."""
    ecs.account.authorize(call, "iam:PassRole", arn)
    if not ecs.iam.is_assumable(last(arn)):
        raise invalid(
            f"ECS was unable to assume the configured ECS Infrastructure Role '{arn}'. Please "
            "verify that the role being passed has the proper trust relationship with Amazon ECS.",
            lag="infrastructure role" if ecs.iam.roles.get(last(arn)) else "",
        )


def _registry(ecs: Store, arn: str) -> None:
    if ":service/" not in arn:
        raise invalid(f"The format of the supplied service registry ARN is invalid: {arn}.")
    if not ecs.registries.get(arn):
        message = 'The service registry could not be validated. Route 53 error: "ServiceNotFound."'
        raise Refused("ClientException", message)


def _capacity_provider(ecs: Store, name: str) -> None:
    if not ecs.capacity_providers.get(name):
        raise invalid(
            f"The specified capacity provider '{name}' is not in an ACTIVE state. Specify a valid "
            "capacity provider and try again."
        )
    if ecs.associated_at.get(name, 0) > ecs.account.now:
        raise invalid(  # RunTask's wording (dask/dask-cloudprovider#328).
            "The specified capacity provider strategy cannot contain a capacity provider that is "
            "not associated with the cluster. Associate the capacity provider with the cluster or "
            "specify a valid capacity provider and try again.",
            lag="capacity provider not associated",
        )


def _scheduling(params: Json, merged: Json) -> None:
    given = params.get("deploymentConfiguration", {})
    most = given.get("maximumPercent", 200)
    if most < 100:
        raise invalid("maximumPercent must be at least 100")  # Call 31.
    if given.get("minimumHealthyPercent", 0) > 100:
        raise invalid("minimumHealthyPercent must be at most 100")  # Call 32.
    if most == 100 and merged.get("availabilityZoneRebalancing") == "ENABLED":
        raise invalid(  # Call 57.
            "The service couldn't be updated because Availability Zone Rebalancing does not "
            "support maximumPercent <= 100 % as deployment configuration. Update deployment "
            "configuration and try again."
        )
    if merged.get("schedulingStrategy") == "DAEMON" and "desiredCount" in params:
        raise invalid(
            "The daemon scheduling strategy does not support a desired count for services. "
            "Remove the desired count value and try again"
        )
    if merged.get("launchType") == "FARGATE" and merged.get("placementStrategy"):
        raise invalid("Placement strategies are not supported with FARGATE launch type.")
