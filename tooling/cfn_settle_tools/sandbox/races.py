"""Sets the model's races to a few seconds each, and creates what a handler names."""

import re
from collections.abc import Iterable

from cfn_settle.core.arn import Arn, name_in
from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.ec2 import Instance
from cfn_settle_tools.local_aws.ecs import TaskDefinition
from cfn_settle_tools.local_aws.elb import TargetGroup
from cfn_settle_tools.local_aws.iam import InstanceProfile, Role
from cfn_settle_tools.local_aws.ram import Share


class Races:
    """Anything but a cluster exists once a handler names it, and its lag runs from then."""

    def __init__(self, aws: LocalAws) -> None:
        self.lag = 8.0
        self.profile_roles: dict[str, str] = {}
        self._seeded: set[str] = set()
        self._aws = aws

        aws.ecs.replica.lag = self.lag
        aws.ecs.timing.rollout = 10
        aws.ecs.timing.drain = 3
        aws.ecs.timing.minute = 1
        aws.ecs.runs.starting = aws.ecs.runs.stopping = 2
        aws.ec2.associate_time = aws.ec2.disassociate_time = 2
        aws.ram.settle_time = 2
        aws.resolver.lag = 5

        ecs = aws.ecs
        ecs.add_cluster("default")
        for catalog in (ecs.registries, ecs.namespaces, ecs.capacity_providers):
            catalog.on_miss = lambda _: True
        ecs.task_definitions.on_miss = lambda _: TaskDefinition()
        aws.elb.target_groups.on_miss = lambda _: TargetGroup(aws.account.now + self.lag)
        aws.iam.roles.on_miss = lambda _: Role()
        aws.iam.profiles.on_miss = self._profile
        aws.ec2.instances.on_miss = Instance
        aws.ram.shares.on_miss = self._share

    def seed(self, arns: Iterable[str]) -> None:
        """ARNs tell what a name alone does not: a profile's path, the contents of other
        accounts' shares, and this account's resources in Route 53 Resolver."""
        for text in arns:
            self._seeded.add(text)
            arn = Arn.parse(text)
            if (arn.service, arn.account) == ("route53resolver", self._aws.account.number):
                self._aws.resolver.share_status[name_in(text)] = "NOT_SHARED"

    def _profile(self, name: str) -> InstanceProfile:
        """The model asks in lower case, and an ARN must keep its own case and path."""
        path = "/"
        for arn in self._seeded:
            found = re.search(":instance-profile(/(?:.*/)?)([^/]+)$", arn)
            if found and found[2].lower() == name:
                path, name = found[1], name_in(arn)
                break
        role = self.profile_roles.get(name, "")
        return self._aws.iam.add_profile(name, path=path, role=role, ec2_lag=self.lag)

    def _share(self, arn: str) -> Share:
        share, home = Share(arn), self._aws.account.number
        if share.owner != home:
            theirs = [held for held in self._seeded if Arn.parse(held).account != home]
            share.resources = sorted(held for held in theirs if Arn.parse(held).service != "ram")
            self._aws.ram.invite(share, after=self.lag)
        return share
