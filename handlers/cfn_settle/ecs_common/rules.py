"""What ECS says, to a service's calls and to RunTask alike, while it catches up."""

from cfn_settle.core.rules import LIKELY_TYPO, PROPAGATION, Denial, Lag, Refusal

_CREATE = ("CreateService", "RunTask")
_WRITE = ("CreateService", "UpdateService", "RunTask")
_INVALID = "InvalidParameterException"

LINKED_ROLE_NOT_READY = Lag(
    name="linked-role-not-ready",
    operations=_WRITE,
    code=_INVALID,
    message="Unable to assume the service linked role",
    budget=PROPAGATION,
    advice="ECS has no service-linked role here. Create it with: "
    "aws iam create-service-linked-role --aws-service-name ecs.amazonaws.com.",
)
CAPACITY_PROVIDER_NOT_ACTIVE = Lag(
    name="capacity-provider-not-active",
    operations=_WRITE,
    code=_INVALID,
    message="is not in an ACTIVE state",
    budget=PROPAGATION,
    advice="A capacity provider among {capacityProviderStrategy[].capacityProvider} is not "
    "ACTIVE. Check it.",
)
CAPACITY_PROVIDER_NOT_ASSOCIATED = Lag(
    name="capacity-provider-not-associated",
    operations=_WRITE,
    code=_INVALID,
    message="not associated with the cluster",
    budget=PROPAGATION,
    advice="Cluster {cluster} lacks a capacity provider among "
    "{capacityProviderStrategy[].capacityProvider}. Add it to the cluster's capacity providers.",
)
INFRASTRUCTURE_ROLE_NOT_ASSUMABLE = Lag(
    name="infrastructure-role-not-assumable",
    operations=_WRITE,
    code=_INVALID,
    # Seen for an EBS role. The roles for Lattice, TLS, listener rules and hooks race the same way.
    message="unable to assume",
    budget=PROPAGATION,
    advice="ECS cannot assume the role that AWS names below. Check that it exists, and that it "
    "trusts ecs.amazonaws.com.",
)
NETWORK_NOT_FOUND = Lag(
    name="network-not-found",
    operations=_WRITE,
    code=_INVALID,
    message="Error retrieving",
    budget=LIKELY_TYPO,
    advice="ECS cannot find a subnet among {networkConfiguration.awsvpcConfiguration.subnets}, or "
    "the security group that AWS names below.",
)
CLUSTER_NOT_FOUND = Lag(
    name="cluster-not-found",
    operations=_CREATE,
    code="ClusterNotFoundException",
    budget=LIKELY_TYPO,
    advice='Cluster "{cluster}" does not exist in {account}, {region}.',
)
TASK_DEFINITION_NOT_FOUND = Lag(
    name="task-definition-not-found",
    operations=_WRITE,
    code="ClientException",
    message="TaskDefinition not found",
    budget=LIKELY_TYPO,
    advice='Task definition "{taskDefinition}" does not exist in {account}, {region}.',
)
INACTIVE_REVISION = Refusal(
    code="ClientException",
    message="TaskDefinition is inactive",
    advice="Task definition {taskDefinition} is deregistered. Name an ACTIVE revision.",
)

RULES = (
    LINKED_ROLE_NOT_READY,
    INFRASTRUCTURE_ROLE_NOT_ASSUMABLE,
    CAPACITY_PROVIDER_NOT_ACTIVE,
    CAPACITY_PROVIDER_NOT_ASSOCIATED,
    CLUSTER_NOT_FOUND,
    TASK_DEFINITION_NOT_FOUND,
    NETWORK_NOT_FOUND,
    INACTIVE_REVISION,
    Denial(action="iam:PassRole", parameter="EcsRoleArns"),
    Denial(action="logs:", parameter="EcsLogGroupArns"),
    Denial(action="ecs:", parameter="EcsClusterArns"),
)
