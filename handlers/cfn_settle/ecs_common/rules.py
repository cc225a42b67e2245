"""What ECS says, to a service's calls and to RunTask alike, while it catches up."""

from functools import partial

from cfn_settle.core.rules import LIKELY_TYPO, PROPAGATION, Denial, Lag, Refusal

_WRITE = ("CreateService", "UpdateService", "RunTask")
_invalid = partial(Lag, operations=_WRITE, code="InvalidParameterException", budget=PROPAGATION)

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
    _invalid(
        name="linked-role-not-ready",
        message="Unable to assume the service linked role",
        advice="ECS has no service-linked role here. Create it with: "
        "aws iam create-service-linked-role --aws-service-name ecs.amazonaws.com.",
    ),
    _invalid(
        name="infrastructure-role-not-assumable",
        # Seen for an EBS role. The roles for Lattice, TLS, listener rules and hooks race alike.
        message="unable to assume",
        advice="ECS cannot assume the role that AWS names below. Check that it exists, and that it "
        "trusts ecs.amazonaws.com.",
    ),
    _invalid(
        name="capacity-provider-not-active",
        message="is not in an ACTIVE state",
        advice="A capacity provider among {capacityProviderStrategy[].capacityProvider} is not "
        "ACTIVE. Check it.",
    ),
    _invalid(
        name="capacity-provider-not-associated",
        message="not associated with the cluster",
        advice="Cluster {cluster} lacks a capacity provider among "
        "{capacityProviderStrategy[].capacityProvider}. "
        "Add it to the cluster's capacity providers.",
    ),
    Lag(
        name="cluster-not-found",
        operations=("CreateService", "RunTask"),
        code="ClusterNotFoundException",
        budget=LIKELY_TYPO,
        advice='Cluster "{cluster}" does not exist in {account}, {region}.',
    ),
    TASK_DEFINITION_NOT_FOUND,
    _invalid(
        name="network-not-found",
        message="Error retrieving",
        budget=LIKELY_TYPO,
        advice="ECS cannot find a subnet among {networkConfiguration.awsvpcConfiguration.subnets}, "
        "or the security group that AWS names below.",
    ),
    INACTIVE_REVISION,
    Denial(action="iam:PassRole", parameter="EcsRoleArns"),
    Denial(action="logs:", parameter="EcsLogGroupArns"),
    Denial(action="ecs:", parameter="EcsClusterArns"),
)
