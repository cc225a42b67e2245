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


def cluster(prefix: str) -> Json:
    return {"Cluster": native("ECS::Cluster", ClusterName=prefix)}


def idle_tasks(prefix: str) -> Json:
    """For a service of count 0, which needs no network."""
    container = {"Name": "app", "Image": IMAGE, "Memory": 16}
    return {
        name: native(
            "ECS::TaskDefinition",
            Family=f"{prefix}-{name.lower()}",
            ContainerDefinitions=[container],
        )
        for name in ("First", "Second")
    }


def fargate_tasks(prefix: str) -> Json:
    """With a public image and no logs, they need no role."""
    container = {
        "Name": "app",
        "Command": ["httpd", "-f", "-p", "80"],
        "PortMappings": [{"ContainerPort": 80}],
        "StopTimeout": 2,
    }
    return {
        name: native(
            "ECS::TaskDefinition",
            Family=f"{prefix}-{name.lower()}",
            RequiresCompatibilities=["FARGATE"],
            NetworkMode="awsvpc",
            Cpu="256",
            Memory="512",
            ContainerDefinitions=[container | {"Image": image}],
        )
        for name, image in {"Web": IMAGE, "Broken": BAD_IMAGE}.items()
    }


def network() -> Json:
    """Tasks pull their image through a public address. Nothing outside the VPC may connect."""
    vpc = {"VpcId": ref("Vpc")}
    routes = {"RouteTableId": ref("Routes")}
    default_route = {"DestinationCidrBlock": "0.0.0.0/0", "GatewayId": ref("Gateway")}
    http = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "CidrIp": _CIDR}
    resources = {
        "Vpc": native("EC2::VPC", CidrBlock=_CIDR),
        "Gateway": native("EC2::InternetGateway"),
        "Attachment": native("EC2::VPCGatewayAttachment", **vpc, InternetGatewayId=ref("Gateway")),
        "Routes": native("EC2::RouteTable", **vpc),
        "Route": native("EC2::Route", **routes, **default_route) | {"DependsOn": "Attachment"},
        "Group": native(
            "EC2::SecurityGroup",
            **vpc,
            GroupDescription="cfn-settle selftest",
            SecurityGroupIngress=[http],
        ),
    }
    for zone in (0, 1):
        resources[f"Subnet{zone}"] = native(
            "EC2::Subnet",
            **vpc,
            CidrBlock=f"10.0.0.{zone * 128}/25",
            AvailabilityZone={"Fn::Select": [zone, {"Fn::GetAZs": ""}]},
        )
        resources[f"Routing{zone}"] = native(
            "EC2::SubnetRouteTableAssociation", **routes, SubnetId=ref(f"Subnet{zone}")
        )
    return resources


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


def target_group() -> Json:
    group = native(
        "ElasticLoadBalancingV2::TargetGroup",
        VpcId=ref("Vpc"),
        TargetType="ip",
        Protocol="HTTP",
        Port=80,
        # httpd has no page to serve.
        Matcher={"HttpCode": "200-499"},
        HealthCheckIntervalSeconds=10,
        HealthyThresholdCount=2,
        TargetGroupAttributes=[{"Key": "deregistration_delay.timeout_seconds", "Value": "5"}],
    )
    return {"Targets": group}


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


def instance(prefix: str) -> Json:
    """The role has no permissions."""
    trust = {
        "Effect": "Allow",
        "Action": "sts:AssumeRole",
        "Principal": {"Service": "ec2.amazonaws.com"},
    }
    return {
        "Instance": native(
            "EC2::Instance",
            ImageId=f"{{{{resolve:ssm:{_AMI}}}}}",
            InstanceType="t3.nano",
            PropagateTagsToVolumeOnCreation=True,
            SubnetId=ref("Subnet0"),
            SecurityGroupIds=[ref("Group")],
        ),
        "Role": native(
            "IAM::Role",
            RoleName=prefix,
            AssumeRolePolicyDocument={"Version": "2012-10-17", "Statement": [trust]},
        ),
        "FirstProfile": native("IAM::InstanceProfile", Roles=[ref("Role")]),
        "SecondProfile": native("IAM::InstanceProfile", Roles=[ref("Role")]),
    }
