"""What AWS asks IAM about a call: the resources' ARNs and the condition keys.

They follow the service authorization reference. Where denials show that AWS gives IAM less than
the reference says, so does this.
"""

from cfn_settle.core.arn import Arn, name_in

# The parameter that names the resource, and the resource's type in its ARN.
_IN_A_CLUSTER = {
    "serviceName": "service",
    "service": "service",
    "services": "service",
    "task": "task",
    "tasks": "task",
    "serviceDeploymentArn": "service-deployment",
    "serviceDeploymentArns": "service-deployment",
    "serviceRevisionArns": "service-revision",
}
_ECS_LINKED_ROLE = "role/aws-service-role/ecs.amazonaws.com/AWSServiceRoleForECS"


def requests(aws, call, action, resource):
    """Pairs of an ARN and its keys. IAM must allow every one."""
    if action == "iam:PassRole":
        return [(resource, {"iam:PassedToService": _passed_to(call, resource)})]
    if action == "iam:CreateServiceLinkedRole":
        keys = {"iam:AWSServiceName": "ecs.amazonaws.com"}
        return [(aws.account.arn("iam", _ECS_LINKED_ROLE), keys)]
    found = _SERVICES.get(call.service, lambda *_: [])(aws, call) or [("*", {})]
    if action == "ecs:TagResource" and action != call.action:
        arn = found[0][0] if resource == "*" else resource
        return [(arn, {"ecs:CreateAction": call.operation})]
    return found if resource == "*" else [(resource, {})]


def _passed_to(call, role):
    """A task's roles come with its definition. Those that a call names are ECS's own."""
    if call.service == "ecs" and name_in(role) not in _role_names(call.params):
        return "ecs-tasks.amazonaws.com"
    return f"{call.service}.amazonaws.com"


def _role_names(value, key=""):
    if isinstance(value, dict):
        return [name for key, item in value.items() for name in _role_names(item, key)]
    if isinstance(value, list):
        return [name for item in value for name in _role_names(item, key)]
    return [name_in(value)] if key in {"role", "roleArn"} else []


def _arn(aws, service, kind, given):
    return given if given.startswith("arn:") else aws.account.arn(service, f"{kind}/{given}")


def _many(value):
    return value if isinstance(value, list) else [value]


def _cloudformation(aws, call):
    name = call.params.get("StackName")
    return [(_arn(aws, "cloudformation", "stack", name), {})] if name else []


def _ecs(aws, call):
    params = call.params
    cluster = _arn(aws, "ecs", "cluster", params.get("cluster", "default"))
    match call.operation:
        case "DescribeTaskDefinition":
            return []
        case "DescribeClusters":
            return [(_arn(aws, "ecs", "cluster", name), {}) for name in params["clusters"]]
        case "TagResource" | "UntagResource" | "ListTagsForResource":
            return [(params["resourceArn"], {})]
        case "ListTasks" | "ListServices":  # cdklabs/construct-hub#1207
            return [("*", {"ecs:cluster": cluster})]
        case "RunTask":
            definition = _arn(aws, "ecs", "task-definition", params["taskDefinition"])
            return [(definition, {"ecs:cluster": cluster})]
    [parameter] = params.keys() & _IN_A_CLUSTER.keys()
    kind = f"{_IN_A_CLUSTER[parameter]}/{name_in(cluster)}"
    arns = [_arn(aws, "ecs", kind, given) for given in _many(params[parameter])]
    tags = _task_tags(aws, params["task"]) if parameter == "task" else {}
    return [(arn, {"ecs:cluster": _cluster_of(arn) or cluster} | tags) for arn in arns]


def _task_tags(aws, given):
    task = aws.ecs.runs.tasks.get(name_in(given))
    tags = task.state.get("tags", []) if task else []
    return {f"aws:ResourceTag/{tag['key']}": tag["value"] for tag in tags}


def _cluster_of(arn):
    """Empty for an ARN of the old, short format."""
    prefix, _, resource = arn.rpartition(":")
    parts = resource.split("/")
    return f"{prefix}:cluster/{parts[1]}" if len(parts) > 2 else ""


def _ec2(aws, call):
    params = call.params
    if not call.changes:
        return []
    if "AssociationId" in params:
        instance = aws.ec2.instance_of(params["AssociationId"])
        ids = [instance.id if instance else "*"]
    else:
        ids = params.get("Resources") or [params["InstanceId"]]
    keys = {"aws:TagKeys": tuple(tag["Key"] for tag in params.get("Tags", [])) or None}
    return [(_arn(aws, "ec2", "instance", each), keys) for each in ids]


def _iam(aws, call):
    if name := call.params.get("RoleName"):
        return [(_arn(aws, "iam", "role", name), {})]
    return [(_arn(aws, "iam", "instance-profile", call.params["InstanceProfileName"]), {})]


def _lambda(aws, call):
    return [(call.params["FunctionName"], {})]


def _logs(aws, call):
    group, stream = call.params["logGroupName"], call.params.get("logStreamName", "")
    place = f"{call.region}:{aws.account.number}"
    return [(f"arn:aws:logs:{place}:log-group:{group}:log-stream:{stream}", {})]


def _ram(aws, call):
    if invitation := call.params.get("resourceShareInvitationArn"):
        return [(invitation, {"ram:ShareOwnerAccountId": Arn.parse(invitation).account})]
    return [(call.params["resourceShareArn"], {})] if call.changes else []


def _resolver(aws, call):
    kinds = {
        "FirewallRuleGroupId": "firewall-rule-group",
        "ResolverQueryLogConfigId": "resolver-query-log-config",
        "ResolverRuleId": "resolver-rule",
    }
    named = kinds.keys() & call.params.keys()
    return [(_arn(aws, "route53resolver", kinds[key], call.params[key]), {}) for key in named]


_SERVICES = {
    "cloudformation": _cloudformation,
    "ec2": _ec2,
    "ecs": _ecs,
    "iam": _iam,
    "lambda": _lambda,
    "logs": _logs,
    "ram": _ram,
    "route53resolver": _resolver,
}
