"""Sets the model's races to a few seconds each, and creates what a handler names."""

from collections.abc import Iterable

from cfn_settle.core.arn import Arn, name_in
from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.ec2 import Instance
from cfn_settle_tools.local_aws.ecs import TaskDefinition
from cfn_settle_tools.local_aws.elb import TargetGroup
from cfn_settle_tools.local_aws.iam import InstanceProfile, Role
from cfn_settle_tools.local_aws.ram import Share

LAG = 8


class Races:
    """Anything but a cluster exists once a handler names it, and its lag runs from then."""

    def __init__(self, aws: LocalAws) -> None:
        self._aws = aws
        self._offered: set[str] = set()
        # A profile's /path/Name and its role's ARN, by its name in lower case, as the model asks.
        self._profiles: dict[str, tuple[str, str]] = {}

        ecs = aws.ecs
        ecs.replica.lag = LAG
        ecs.timing.rollout, ecs.timing.drain, ecs.timing.minute = 10, 3, 1
        ecs.runs.starting = ecs.runs.stopping = 2
        aws.ec2.associate_time = aws.ec2.disassociate_time = aws.ram.settle_time = 2
        aws.resolver.lag = 5

        ecs.add_cluster("default")
        for catalog in (ecs.registries, ecs.namespaces, ecs.capacity_providers):
            catalog.on_miss = lambda _: True
        ecs.task_definitions.on_miss = lambda _: TaskDefinition()
        aws.elb.target_groups.on_miss = lambda _: TargetGroup(aws.account.now + LAG)
        aws.iam.roles.on_miss = lambda _: Role()
        aws.iam.profiles.on_miss = self._profile
        aws.ec2.instances.on_miss = Instance
        aws.ram.shares.on_miss = self._share

    def seed(self, arns: Iterable[str]) -> None:
        """ARNs tell what a name alone does not: a profile's path, the contents of other
        accounts' shares, and this account's resources in Route 53 Resolver."""
        for text in arns:
            arn = Arn.parse(text)
            if ":instance-profile/" in text:
                self.expect_profile(text)
            elif arn.account != self._aws.account.number and arn.service != "ram":
                self._offered.add(text)
            elif arn.service == "route53resolver":
                self._aws.resolver.share_status[name_in(text)] = "NOT_SHARED"

    def expect_profile(self, arn: str, role_arn: str = "") -> None:
        self._profiles[name_in(arn).lower()] = arn.partition(":instance-profile")[2], role_arn

    def _profile(self, name: str) -> InstanceProfile:
        path, role = self._profiles.get(name, (f"/{name}", ""))
        path, _, name = path.rpartition("/")
        return self._aws.iam.add_profile(name, path=f"{path}/", role=role, ec2_lag=LAG)

    def _share(self, arn: str) -> Share:
        share = Share(arn)
        if share.owner != self._aws.account.number:
            share.resources = sorted(self._offered)
            self._aws.ram.invite(share, after=LAG)
        return share
