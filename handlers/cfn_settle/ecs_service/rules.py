"""What ECS says while it catches up, and what this resource waits for."""

from dataclasses import replace
from functools import partial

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

_INVALID = "InvalidParameterException"
_on_create = partial(Lag, operations=("CreateService",), code=_INVALID)
_on_write = partial(Lag, operations=("CreateService", "UpdateService"), code=_INVALID)
_on_delete = partial(Lag, operations=("DeleteService",), code=_INVALID)

TARGET_GROUP_UNATTACHED = _on_write(
    name="target-group-unattached",
    message="does not have an associated load balancer",
    budget=OTHER_RESOURCE,
    reread=True,
    advice="No listener or rule forwards to target group {loadBalancers[].targetGroupArn}. "
    "Add one.",
)
ROLE_NOT_ASSUMABLE = _on_write(
    name="role-not-assumable",
    message="Unable to assume role",
    budget=PROPAGATION,
    advice="ECS cannot use role {role || 'AWSServiceRoleForECS'} on the load balancer. "
    "Check that it trusts ecs.amazonaws.com and may register targets.",
)
CONNECT_NAME_IN_USE = _on_write(
    name="service-connect-name-in-use",
    message="SC service is already used",
    budget=LIKELY_TYPO,
    advice="Another service has the Service Connect name of port "
    "{serviceConnectConfiguration.services[].portName}. Give it its own DiscoveryName.",
)
NAME_TAKEN = _on_create(
    name="name-taken",
    message="not idempotent",
    budget=PROPAGATION,
    reread=True,
    advice="ECS says that {serviceName} is taken, yet lists no such service. Deploy again.",
)
_SERVICE_NOT_FOUND = Lag(
    name="service-not-found",
    operations=("UpdateService", "DeleteService"),
    code="ServiceNotFoundException",
    budget=PROPAGATION,
    reread=True,
    advice="ECS lists {service}, yet refuses to change it. Deploy again.",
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

# The first rule that matches an error applies.
RULES = (
    TARGET_GROUP_UNATTACHED,
    _on_create(
        name="namesake-draining",
        message="still Draining",
        budget=OTHER_RESOURCE,
        advice="An earlier service {serviceName} is still draining. "
        "Let it finish, or use another name.",
    ),
    ROLE_NOT_ASSUMABLE,
    *common.RULES,
    CONNECT_NAME_IN_USE,
    replace(CONNECT_NAME_IN_USE, code="ClientException"),
    _on_write(
        name="namespace-not-found",
        code="NamespaceNotFoundException",
        budget=LIKELY_TYPO,
        advice='Cloud Map namespace "{serviceConnectConfiguration.namespace}" does not exist in '
        "{account}, {region}.",
    ),
    _on_write(
        name="registry-not-found",
        code="ClientException",
        message="The service registry could not be validated",
        budget=LIKELY_TYPO,
        advice="Cloud Map service {serviceRegistries[].registryArn} does not exist.",
    ),
    Lag(
        name="target-group-not-found",
        operations=("DescribeTargetGroups",),
        code="TargetGroupNotFound",
        budget=LIKELY_TYPO,
        advice="Target group {TargetGroupArns} does not exist.",
    ),
    Lag(
        name="role-not-found",
        operations=("GetRole",),
        code="NoSuchEntity",
        budget=LIKELY_TYPO,
        advice='Role "{RoleName}" does not exist in {account}.',
    ),
    _on_write(
        name="dependency-not-found",
        # ECS says this of a missing target group, and may of other things.
        message="does not exist",
        budget=LIKELY_TYPO,
        advice="What AWS names below does not exist in {account}, {region}. Check the ARN.",
    ),
    NAME_TAKEN,
    _SERVICE_NOT_FOUND,
    replace(
        _SERVICE_NOT_FOUND,
        operations=("TagResource", "UntagResource"),
        code="ResourceNotFoundException",
        advice="ECS lists {resourceArn}, yet refuses to tag it. Deploy again.",
    ),
    replace(_SERVICE_NOT_FOUND, name="service-not-active", code="ServiceNotActiveException"),
    _on_delete(
        name="deployments-active",
        message="cannot be stopped while deployments are active",
        advice="A deployment of {service} is still running. Stop it, then delete again.",
    ),
    _on_delete(
        name="dependent-object",
        code="DependencyViolation",
        message="has a dependent object",
        advice="Something still depends on {service}. Remove it, then delete again.",
    ),
    Refusal(
        code=_INVALID,
        message="No launch type to fall back to",
        advice="A service that began on a capacity provider cannot move to a launch type in place. "
        "Add LaunchType to ReplaceOnChange.",
    ),
    Refusal(
        code=_INVALID,
        message="with a CODE_DEPLOY deployment controller",
        advice="Only a CodeDeploy deployment can make this change. "
        "Put the property back as it was.",
    ),
    SERVICE_VISIBLE,
    DEPLOYMENT_VISIBLE,
    READ_BACK,
    ROLLOUT,
    DRAINING,
)
