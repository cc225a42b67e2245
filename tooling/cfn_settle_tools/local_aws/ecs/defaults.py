"""The form in which ECS stores a service's settings, with the defaults that nobody sent."""

from zlib import crc32

from cfn_settle_tools.local_aws.base import Account, Json, last
from cfn_settle_tools.local_aws.ecs.service import controller_of, is_classic

LINKED_ROLE = "aws-service-role/ecs.amazonaws.com/AWSServiceRoleForECS"
_DAEMON_INSTANCES = 2
_STEPS = {
    "LINEAR": ("linearConfiguration", {"stepPercent": 10.0, "stepBakeTimeInMinutes": 6}),
    "CANARY": ("canaryConfiguration", {"canaryPercent": 5.0, "canaryBakeTimeInMinutes": 10}),
}


def new_service(account: Account, cluster: str, params: Json) -> Json:
    """The fields of calls 11, 46 and 102."""
    arn, daemon = account.arn, params.get("schedulingStrategy") == "DAEMON"
    given = params.get("deploymentConfiguration", {})
    state = {
        "serviceArn": arn("ecs", f"service/{cluster}/{params['serviceName']}"),
        "clusterArn": arn("ecs", f"cluster/{cluster}"),
        "status": "ACTIVE",
        "createdAt": account.now,
        "createdBy": arn("iam", "role/caller"),
        "desiredCount": _DAEMON_INSTANCES if daemon else 0,
        "schedulingStrategy": "REPLICA",
        "deploymentController": {"type": "ECS"},
        "deploymentConfiguration": {
            "deploymentCircuitBreaker": {
                "enable": False,
                "rollback": False,
                "resetOnHealthyTask": True,
                "thresholdConfiguration": {"type": "BOUNDED_PERCENT", "value": 50},
            },
            "maximumPercent": 100 if daemon else 200,
            "minimumHealthyPercent": 0 if daemon else 100,
            "strategy": "ROLLING",
            # The 15 is from the schema of AWS::ECS::Service.
            "bakeTimeInMinutes": 0 if given.get("strategy", "ROLLING") == "ROLLING" else 15,
        },
        "availabilityZoneRebalancing": "ENABLED" if _rebalances(params) else "DISABLED",
        "resourceManagementType": "CUSTOMER",
        "healthCheckGracePeriodSeconds": 0,
        "enableECSManagedTags": False,
        "enableExecuteCommand": False,
        "propagateTags": "NONE",
        "loadBalancers": [],
        "serviceRegistries": [],
        "placementConstraints": [],
        "placementStrategy": [],
        "events": [],
        "tags": [],
    }
    if params.get("launchType") == "FARGATE":
        state |= {"platformVersion": "LATEST", "platformFamily": "Linux"}
    # A bridge service with no load balancer has no role (call 11).
    needs_role = ("role", "loadBalancers", "serviceRegistries", "networkConfiguration")
    if any(params.get(key) for key in needs_role):
        state["roleArn"] = arn("iam", f"role/{own_role(params) or LINKED_ROLE}")
    return state


def apply(account: Account, state: Json, given: Json) -> None:
    """An omitted setting stays as it is. `given` becomes part of `state`."""
    members = given.pop("deploymentConfiguration", {})
    configuration = state["deploymentConfiguration"]
    # Omitted members of the breaker keep their values too (calls 129, 134).
    breaker = configuration["deploymentCircuitBreaker"]
    breaker |= members.pop("deploymentCircuitBreaker", {})
    breaker["rollback"] = breaker["rollback"] and breaker["enable"]  # Call 134.
    configuration |= members
    if configuration["strategy"] in _STEPS:
        key, defaults = _STEPS[configuration["strategy"]]
        configuration[key] = defaults | configuration.get(key, {})
    for strategy in given.get("placementStrategy", []):
        spelt = {"host": "instanceId", "cpu": "CPU", "memory": "MEMORY"}
        if strategy.get("field") in spelt:
            strategy["field"] = spelt[strategy["field"]]
    for item in given.get("capacityProviderStrategy", []):
        item.update({"weight": 0, "base": 0} | item)
    if network := given.get("networkConfiguration", {}).get("awsvpcConfiguration"):
        network.update({"assignPublicIp": "DISABLED", "securityGroups": []} | network)
        network["subnets"].sort()
    if "namespace" in (connect := given.get("serviceConnectConfiguration", {})):
        connect["namespace"] = _namespace_arn(account, connect["namespace"])
    state.update(given)


def own_role(params: Json) -> str:
    """The name of the role that a call gives, unless that is the service-linked one."""
    name = last(params.get("role", ""))
    return "" if name == last(LINKED_ROLE) else name


def connect_names(account: Account, given: Json) -> set[tuple[str, str]]:
    """The namespace and name of each Service Connect endpoint. All clusters share one default."""
    connect = given.get("serviceConnectConfiguration", {})
    namespace = _namespace_arn(account, connect.get("namespace", "default"))
    endpoints = connect.get("services", []) if connect.get("enabled") else []
    return {(namespace, each.get("discoveryName", each["portName"])) for each in endpoints}


def _namespace_arn(account: Account, given: str) -> str:
    if given.startswith("arn:"):
        return given
    return account.arn("servicediscovery", f"namespace/ns-{crc32(given.encode()):08x}")


def _rebalances(params: Json) -> bool:
    """On by default where it is supported (calls 57, 63; the developer guide's list)."""
    first = [each.get("field") for each in params.get("placementStrategy", [])[:1]]
    return (
        params.get("schedulingStrategy") != "DAEMON"
        and params.get("launchType") != "EXTERNAL"
        and controller_of(params) == "ECS"
        and params.get("deploymentConfiguration", {}).get("maximumPercent", 200) > 100
        and not is_classic(params)
        and first in ([], ["attribute:ecs.availability-zone"])
    )
