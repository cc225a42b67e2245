"""The native resources that the scenarios stand on."""

from collections.abc import Mapping

from cfn_settle.core.request import Json

IMAGE = "public.ecr.aws/docker/library/busybox:stable"
BAD_IMAGE = "public.ecr.aws/docker/library/busybox:does-not-exist"
_AMI = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
_CIDR = "10.0.0.0/24"


def template(**resources: Json) -> Json:
    return {"Description": "Made by cfn-settle selftest, which deletes it.", "Resources": resources}


def native(kind: str, **properties: object) -> Json:
    return {"Type": f"AWS::{kind}"} | ({"Properties": properties} if properties else {})


def ref(logical_id: str) -> Json:
    return {"Ref": logical_id}


def arn_of(logical_id: str) -> Json:
    return {"Fn::GetAtt": [logical_id, "Arn"]}


def named(suffix: str) -> Json:
    """After the stack, so that the pack's parameters can allow it by selftest's prefix."""
    return {"Fn::Sub": f"${{AWS::StackName}}-{suffix}"}


def _idle_task(name: str) -> Json:
    """For a service of count 0, which needs no network."""
    container = {"Name": "app", "Image": IMAGE, "Memory": 16}
    return native("ECS::TaskDefinition", Family=named(name), ContainerDefinitions=[container])


def _fargate_task(name: str, image: str) -> Json:
    """With a public image and no logs, it needs no role."""
    container = {
        "Name": "app",
        "Image": image,
        "Command": ["httpd", "-f", "-p", "80"],
        "PortMappings": [{"ContainerPort": 80}],
        "StopTimeout": 2,
    }
    return native(
        "ECS::TaskDefinition",
        Family=named(name),
        RequiresCompatibilities=["FARGATE"],
        NetworkMode="awsvpc",
        Cpu="256",
        Memory="512",
        ContainerDefinitions=[container],
    )


def _subnet(zone: int) -> Json:
    subnet = native(
        "EC2::Subnet",
        VpcId=ref("Vpc"),
        CidrBlock=f"10.0.0.{zone * 128}/25",
        AvailabilityZone={"Fn::Select": [zone, {"Fn::GetAZs": ""}]},
    )
    route = {"RouteTableId": ref("Routes"), "SubnetId": ref(f"Subnet{zone}")}
    return {
        f"Subnet{zone}": subnet,
        f"Routing{zone}": native("EC2::SubnetRouteTableAssociation", **route),
    }


_DEFAULT_ROUTE = {"DestinationCidrBlock": "0.0.0.0/0", "GatewayId": ref("Gateway")}
# Tasks pull their image through a public address. Nothing outside the VPC may connect.
_NETWORK = {
    "Vpc": native("EC2::VPC", CidrBlock=_CIDR),
    "Gateway": native("EC2::InternetGateway"),
    "Link": native("EC2::VPCGatewayAttachment", VpcId=ref("Vpc"), InternetGatewayId=ref("Gateway")),
    "Routes": native("EC2::RouteTable", VpcId=ref("Vpc")),
    "Route": native("EC2::Route", RouteTableId=ref("Routes"), **_DEFAULT_ROUTE)
    | {"DependsOn": "Link"},
    "Group": native(
        "EC2::SecurityGroup",
        VpcId=ref("Vpc"),
        GroupDescription="cfn-settle selftest",
        SecurityGroupIngress=[{"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "CidrIp": _CIDR}],
    ),
    **_subnet(0),
    **_subnet(1),
}
_CLUSTER = native("ECS::Cluster", ClusterName=named("cluster"))
_TRUST = {
    "Effect": "Allow",
    "Action": "sts:AssumeRole",
    "Principal": {"Service": "ec2.amazonaws.com"},
}

# What the scenarios need in the base stack.
IDLE = {"Cluster": _CLUSTER, "First": _idle_task("first"), "Second": _idle_task("second")}
FARGATE = _NETWORK | {
    "Cluster": _CLUSTER,
    "Web": _fargate_task("web", IMAGE),
    "Broken": _fargate_task("broken", BAD_IMAGE),
}
BALANCED = FARGATE | {
    "Targets": native(
        "ElasticLoadBalancingV2::TargetGroup",
        VpcId=ref("Vpc"),
        TargetType="ip",
        Protocol="HTTP",
        Port=80,
        Matcher={"HttpCode": "200-499"},  # httpd has no page to serve.
        HealthCheckIntervalSeconds=10,
        HealthyThresholdCount=2,
        TargetGroupAttributes=[{"Key": "deregistration_delay.timeout_seconds", "Value": "5"}],
    )
}
INSTANCE = _NETWORK | {
    "Instance": native(
        "EC2::Instance",
        ImageId=f"{{{{resolve:ssm:{_AMI}}}}}",
        InstanceType="t3.nano",
        PropagateTagsToVolumeOnCreation=True,
        SubnetId=ref("Subnet0"),
        SecurityGroupIds=[ref("Group")],
    ),
    # The role has no permissions.
    "Role": native(
        "IAM::Role",
        RoleName=named("role"),
        AssumeRolePolicyDocument={"Version": "2012-10-17", "Statement": [_TRUST]},
    ),
    "FirstProfile": native("IAM::InstanceProfile", Roles=[ref("Role")]),
    "SecondProfile": native("IAM::InstanceProfile", Roles=[ref("Role")]),
}


def on_fargate(base: Mapping[str, str], task: str = "Web") -> Json:
    """The properties that a service and a one-off task have in common."""
    placement = {
        "AssignPublicIp": "ENABLED",
        "SecurityGroups": [base["Group"]],
        "Subnets": [base["Subnet0"], base["Subnet1"]],
    }
    return {
        "Cluster": base["Cluster"],
        "TaskDefinition": base[task],
        "LaunchType": "FARGATE",
        "NetworkConfiguration": {"AwsvpcConfiguration": placement},
    }


def listener(base: Mapping[str, str]) -> Json:
    return {
        "Balancer": native(
            "ElasticLoadBalancingV2::LoadBalancer",
            Scheme="internal",
            Subnets=[base["Subnet0"], base["Subnet1"]],
            SecurityGroups=[base["Group"]],
        ),
        "Listener": native(
            "ElasticLoadBalancingV2::Listener",
            LoadBalancerArn=ref("Balancer"),
            Protocol="HTTP",
            Port=80,
            DefaultActions=[{"Type": "forward", "TargetGroupArn": base["Targets"]}],
        ),
    }
