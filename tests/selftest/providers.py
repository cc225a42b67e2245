"""The native types of selftest's templates, as far as the local AWS needs to know of them."""

import math

from cfn_settle.core.arn import name_in
from cfn_settle_tools.local_aws.base import Call, Refused
from cfn_settle_tools.local_aws.ecs import Script
from cfn_settle_tools.selftest.templates import BAD_IMAGE


class Providers:
    """`live` has the type of each resource that exists, by physical id. `refusals` makes the
    requests of a type and an action fail."""

    def __init__(self, cloud, number):
        self.live = {}
        self.refusals = {}
        self.in_organization = False
        self._cloud, self._aws, self._number = cloud, cloud.aws, number
        cloud.aws.ecs.runs.script_for = _script

    def handle(self, event):
        kind, action = event["ResourceType"].rpartition("::")[2], event["RequestType"]
        physical_id = event.get("PhysicalResourceId")
        if reason := self.refusals.get((kind, action)):
            raise Refused("Failed", reason)
        if action == "Create":
            name = f"{event['StackId'].split('/')[1]}-{event['LogicalResourceId']}"
            arn_or_id = self._create(kind, name, event["ResourceProperties"])
            physical_id = name_in(arn_or_id) if kind == "ResolverQueryLoggingConfig" else arn_or_id
            self.live[physical_id] = kind
            return physical_id, {"Arn": arn_or_id, "Name": name_in(arn_or_id)}
        if action == "Delete" and physical_id in self.live:
            self._delete(kind, physical_id)
            del self.live[physical_id]
        return physical_id, {}

    def restart(self, arn):
        self._call("ecs", "UpdateService", **_address(arn), forceNewDeployment=True)

    def _create(self, kind, name, properties):
        aws = self._aws
        match kind:
            case "Cluster":
                aws.ecs.add_cluster(properties["ClusterName"])
                return properties["ClusterName"]
            case "TaskDefinition":
                bad = properties["ContainerDefinitions"][0]["Image"] == BAD_IMAGE
                revision = f"{properties['Family']}:1"
                return aws.ecs.add_task_definition(revision, "bad-image" if bad else "runs")
            case "Service":
                return aws.ecs.add_service(
                    serviceName=name,
                    cluster=properties["Cluster"],
                    taskDefinition=properties["TaskDefinition"],
                    desiredCount=int(properties["DesiredCount"]),
                ).state["serviceArn"]
            case "TargetGroup":
                return aws.elb.add_target_group(name, attached_after=math.inf)
            case "LoadBalancer":
                self._cloud.sleep(150)
            case "Listener":
                group = aws.elb.target_groups.get(properties["DefaultActions"][0]["TargetGroupArn"])
                group.attached_at = aws.account.now
            case "Instance":
                return aws.ec2.add_instance().id
            case "Role":
                return properties["RoleName"]
            case "InstanceProfile":
                aws.iam.add_profile(
                    name, role=aws.account.arn("iam", f"role/{properties['Roles'][0]}")
                )
            case "ResourceShare":
                share = aws.ram.add_share(owner=self._number, in_organization=self.in_organization)
                if properties.get("Principals") and not self.in_organization:
                    aws.ram.invite(share, after=5)
                return share.arn
            case "ResolverQueryLoggingConfig":
                return aws.resolver.add()
        return name

    def _delete(self, kind, physical_id):
        match kind:
            case "Cluster":
                if self._call("ecs", "ListServices", cluster=physical_id)["serviceArns"]:
                    raise Refused("ClusterContainsServicesException", "It has active services.")
                self._aws.ecs.clusters.remove(physical_id)
            case "Service":
                self._call("ecs", "DeleteService", **_address(physical_id), force=True)
            case "ResolverQueryLoggingConfig":
                asked = {"ResolverQueryLogConfigId": physical_id}
                self._call("route53resolver", "DeleteResolverQueryLogConfig", **asked)

    def _call(self, service, operation, /, **params):
        return self._aws.perform(Call(service, operation, params, self._aws.account.region))


def _script(params):
    """The command ends in `exit N`."""
    [container] = params["overrides"]["containerOverrides"]
    return Script(seconds=1, exit_code=int(container["command"][-1].split()[-1]))


def _address(arn):
    return {"cluster": arn.split("/")[1], "service": arn}
