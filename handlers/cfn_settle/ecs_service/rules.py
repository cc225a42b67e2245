"""What ECS says while it catches up, and what this resource waits for."""

from dataclasses import replace

from cfn_settle.core.rules import (
    LIKELY_TYPO,
    OTHER_RESOURCE,
    PROPAGATION,
    SLOW_POLL,
    Lag,
    Refusal,
    Wait,
)
from cfn_settle.ecs_common import rules as common

_CREATE = ("CreateService",)
_WRITE = ("CreateService", "UpdateService")
_INVALID = "InvalidParameterException"

TARGET_GROUP_UNATTACHED = Lag(
    name="target-group-unattached",
    operations=_WRITE,
    code=_INVALID,
    message="does not have an associated load balancer",
    budget=OTHER_RESOURCE,
    reread=True,
    advice="No listener or rule forwards to target group {loadBalancers[].targetGroupArn}. "
    "Add one.",
)
NAMESAKE_DRAINING = Lag(
    name="namesake-draining",
    operations=_CREATE,
    code=_INVALID,
    message="still Draining",
    budget=OTHER_RESOURCE,
    advice="An earlier service {serviceName} is still draining. "
    "Let it finish, or use another name.",
)
ROLE_NOT_ASSUMABLE = Lag(
    name="role-not-assumable",
    operations=_WRITE,
    code=_INVALID,
    message="Unable to assume role",
    budget=PROPAGATION,
    advice="ECS cannot use role {role || 'AWSServiceRoleForECS'} on the load balancer. "
    "Check that it trusts ecs.amazonaws.com and may register targets.",
)
DEPENDENCY_NOT_FOUND = Lag(
    name="dependency-not-found",
    operations=_WRITE,
    code=_INVALID,
    # ECS says this of a missing target group, and may of other things.
    message="does not exist",
    budget=LIKELY_TYPO,
    advice="What AWS names below does not exist in {account}, {region}. Check the ARN.",
)
CONNECT_NAME_IN_USE = Lag(
    name="service-connect-name-in-use",
    operations=_WRITE,
    code=_INVALID,
    message="SC service is already used",
    budget=LIKELY_TYPO,
    advice="Another service has the Service Connect name of port "
    "{serviceConnectConfiguration.services[].portName}. Give it its own DiscoveryName.",
)
NAMESPACE_NOT_FOUND = Lag(
    name="namespace-not-found",
    operations=_WRITE,
    code="NamespaceNotFoundException",
    budget=LIKELY_TYPO,
    advice='Cloud Map namespace "{serviceConnectConfiguration.namespace}" does not exist in '
    "{account}, {region}.",
)
REGISTRY_NOT_FOUND = Lag(
    name="registry-not-found",
    operations=_WRITE,
    code="ClientException",
    message="The service registry could not be validated",
    budget=LIKELY_TYPO,
    advice="Cloud Map service {serviceRegistries[].registryArn} does not exist.",
)
TARGET_GROUP_NOT_FOUND = Lag(
    name="target-group-not-found",
    operations=("DescribeTargetGroups",),
    code="TargetGroupNotFound",
    budget=LIKELY_TYPO,
    advice="Target group {TargetGroupArns} does not exist.",
)
ROLE_NOT_FOUND = Lag(
    name="role-not-found",
    operations=("GetRole",),
    code="NoSuchEntity",
    budget=LIKELY_TYPO,
    advice='Role "{RoleName}" does not exist in {account}.',
)
NAME_TAKEN = Lag(
    name="name-taken",
    operations=_CREATE,
    code=_INVALID,
    message="not idempotent",
    budget=PROPAGATION,
    reread=True,
    advice="ECS says that {serviceName} is taken, yet lists no such service. Deploy again.",
)
SERVICE_NOT_FOUND = Lag(
    name="service-not-found",
    operations=("UpdateService", "DeleteService"),
    code="ServiceNotFoundException",
    budget=PROPAGATION,
    reread=True,
    advice="ECS lists {service}, yet refuses to change it. Deploy again.",
)
TAGGED_SERVICE_NOT_FOUND = replace(
    SERVICE_NOT_FOUND,
    operations=("TagResource", "UntagResource"),
    code="ResourceNotFoundException",
    advice="ECS lists {resourceArn}, yet refuses to tag it. Deploy again.",
)
SERVICE_NOT_ACTIVE = Lag(
    name="service-not-active",
    operations=("UpdateService", "DeleteService"),
    code="ServiceNotActiveException",
    budget=PROPAGATION,
    reread=True,
    advice=SERVICE_NOT_FOUND.advice,
)
DEPLOYMENTS_ACTIVE = Lag(
    name="deployments-active",
    operations=("DeleteService",),
    code=_INVALID,
    message="cannot be stopped while deployments are active",
    advice="A deployment of {service} is still running. Stop it, then delete again.",
)
DEPENDENT_OBJECT = Lag(
    name="dependent-object",
    operations=("DeleteService",),
    code="DependencyViolation",
    message="has a dependent object",
    advice="Something still depends on {service}. Remove it, then delete again.",
)

NO_LAUNCH_TYPE = Refusal(
    code=_INVALID,
    message="No launch type to fall back to",
    advice="A service that began on a capacity provider cannot move to a launch type in place. "
    "Add LaunchType to ReplaceOnChange.",
)
CODE_DEPLOY_DECIDES = Refusal(
    code=_INVALID,
    message="with a CODE_DEPLOY deployment controller",
    advice="Only a CodeDeploy deployment can make this change. Put the property back as it was.",
)

SERVICE_VISIBLE = Wait(
    name="service-not-visible",
    budget=PROPAGATION,
    advice="ECS accepted the service, but never showed it. Deploy again.",
)
DEPLOYMENT_VISIBLE = Wait(
    name="deployment-not-visible",
    budget=PROPAGATION,
    advice="ECS may have rolled it back. Check the service's deployments in the console.",
)
READ_BACK = Wait(
    name="read-back",
    budget=PROPAGATION,
    advice="ECS accepted the change, but does not show it. If it cannot make this change in "
    "place, name the property in ReplaceOnChange.",
)
ROLLOUT = Wait(
    name="rollout",
    pace=SLOW_POLL,
    advice="To succeed without waiting for it, set WaitFor: Active.",
)
DRAINING = Wait(
    name="draining",
    advice="Check the target group's deregistration delay, then delete again.",
)

RULES = (
    TARGET_GROUP_UNATTACHED,
    NAMESAKE_DRAINING,
    ROLE_NOT_ASSUMABLE,
    *common.RULES,
    CONNECT_NAME_IN_USE,
    replace(CONNECT_NAME_IN_USE, code="ClientException"),
    NAMESPACE_NOT_FOUND,
    REGISTRY_NOT_FOUND,
    TARGET_GROUP_NOT_FOUND,
    ROLE_NOT_FOUND,
    DEPENDENCY_NOT_FOUND,
    NAME_TAKEN,
    SERVICE_NOT_FOUND,
    TAGGED_SERVICE_NOT_FOUND,
    SERVICE_NOT_ACTIVE,
    DEPLOYMENTS_ACTIVE,
    DEPENDENT_OBJECT,
    NO_LAUNCH_TYPE,
    CODE_DEPLOY_DECIDES,
    SERVICE_VISIBLE,
    DEPLOYMENT_VISIBLE,
    READ_BACK,
    ROLLOUT,
    DRAINING,
)
