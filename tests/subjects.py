"""The four types behind one face, for the tests that hold for them all.

Each has two targets, 0 and 1, and something foreign beside them. A change of `variant` is an
update in place, and a change of `target` is a replacement.
"""

from cfn_settle_tools.local_aws.base import Call
from tests.support import TGW, accepter, association, profile, service


class Subject:
    # What lets a declaration take the place of what was retained.
    over_retained = {}
    deletes_what_is_added_back = False
    shared_between_stacks = False

    def blind(self):
        """Deny the read that follows the creating call, so that a Create fails half done."""
        self.aws.deny(self.reading_action)

    def offer(self):
        """Do what others must before a target can be made."""


class EcsSubject(Subject):
    deletes_what_is_added_back = True
    reading_action = "ecs:DescribeServices"
    creating_call = "CreateService"
    removing_call = "DeleteService"
    stays_after_rollback = False

    def __init__(self, cloud):
        self.aws = cloud.aws
        self.aws.ecs.timing.rollout, self.aws.ecs.timing.drain = 8, 4
        self.bystander = self.aws.ecs.add_service(
            cluster="main", serviceName="foreign", taskDefinition="web:1", desiredCount=1
        )

    def declare(self, target=0, variant=0, **extra):
        given = {"Cluster": ("main", "other")[target], "TaskDefinition": f"web:{variant + 1}"}
        return service(**given | {"Tags": [{"Key": f"v{variant}", "Value": "x"}]} | extra)

    def failing(self, target=0, **extra):
        breaker = {"DeploymentCircuitBreaker": {"Enable": True, "Rollback": True}}
        return self.declare(
            target, TaskDefinition="broken:1", DeploymentConfiguration=breaker, **extra
        )

    def ours(self):
        return [self.aws.ecs.find(arn) for arn in self.aws.ecs.active() if "foreign" not in arn]

    def world(self):
        def variant(found):
            revision = found.state["taskDefinition"].rpartition("/")[2]
            keys = [key for key in found.tags if key.startswith("v")]
            shown = (revision, keys, found.primary["rolloutState"])
            settled = [(f"web:{v + 1}", [f"v{v}"], "COMPLETED") for v in (0, 1)]
            return settled.index(shown) if shown in settled else shown

        return sorted(
            ((int(found.key.startswith("other/")), variant(found)) for found in self.ours()),
            key=str,
        )

    def expected(self, target, variant):
        return [(target, variant)]

    def foreign(self):
        return repr(self.bystander.state)

    def drift(self, target):
        for found in self.ours():
            params = {"cluster": found.key.split("/")[0], "service": found.key.split("/")[1]}
            self.aws.perform(Call("ecs", "DeleteService", params | {"force": True}, "us-east-1"))


class ProfileSubject(Subject):
    over_retained = {"ReplaceExisting": True}
    shared_between_stacks = True
    reading_action = "ec2:DescribeInstances"
    creating_call = "AssociateIamInstanceProfile"
    removing_call = "DisassociateIamInstanceProfile"
    stays_after_rollback = False

    def __init__(self, cloud):
        self.aws = cloud.aws
        self.instances = [self.aws.ec2.add_instance(), self.aws.ec2.add_instance("stopped")]
        self.bystander = self.aws.ec2.add_instance(profile="legacy")
        self.aws.iam.add_profile("unusable", ec2_lag=1e9)

    def declare(self, target=0, variant=0, **extra):
        return profile(self.instances[target], ("app", "next")[variant], **extra)

    def failing(self, target=0, **extra):
        return profile(self.instances[target], "unusable", RetryTimeout=30, **extra)

    def world(self):
        return [
            (target, {"app": 0, "next": 1}.get(instance.profile, instance))
            for target, instance in enumerate(self.instances)
            if instance.profile or instance.tags
        ]

    def expected(self, target, variant):
        return [(target, variant)]

    def foreign(self):
        return repr(self.bystander)

    def drift(self, target):
        self.aws.ec2.swap(self.instances[target], None)


class AccepterSubject(Subject):
    reading_action = "ram:GetResourceShares"
    creating_call = "AcceptResourceShareInvitation"
    removing_call = "DisassociateResourceShare"
    stays_after_rollback = True

    def __init__(self, cloud):
        self.aws = cloud.aws
        self.shares = [self.aws.ram.add_share([TGW]) for _ in range(2)]
        self.bystander = self.aws.ram.add_share([TGW], member=True)
        cloud.on_request.append(lambda _: self.offer())

    def offer(self):
        for share in self.shares:
            invited = any(row["status"] == "PENDING" for row in share.invitations)
            if not (share.member or share.joining or invited):
                self.aws.ram.invite(share)

    def declare(self, target=0, variant=0, **extra):
        return accepter(self.shares[target], ExpectedResources=[TGW] * variant, **extra)

    def failing(self, target=0, **extra):
        given = {"ExpectedResources": [f"{TGW}0"], "ServiceTimeout": 300} | extra
        return accepter(self.shares[target], **given)

    def world(self):
        return [(target, 0) for target, share in enumerate(self.shares) if share.member]

    def expected(self, target, variant):
        return [(target, 0)]

    def foreign(self):
        return repr(self.bystander)

    def drift(self, target):
        self.aws.ram.remove_member(self.shares[target])


class AssociationSubject(Subject):
    shared_between_stacks = True
    reading_action = "ram:GetResourceShareAssociations"
    creating_call = "AssociateResourceShare"
    removing_call = "DisassociateResourceShare"
    stays_after_rollback = False

    def __init__(self, cloud):
        self.aws = cloud.aws
        self.aws.resolver.lag = 3
        self.bystander, self.unshareable, *self.resources = (
            self.aws.resolver.add() for _ in range(4)
        )
        self.share = self.aws.ram.add_share([self.bystander], owner=self.aws.account.number)
        self.aws.ram.unshareable[self.unshareable] = "The resource cannot be shared."

    def declare(self, target=0, variant=0, **extra):
        given = {"RetryTimeout": 300 + variant} | extra
        return association(self.share, self.resources[target], **given)

    def failing(self, target=0, **extra):
        return association(self.share, self.unshareable, **extra)

    def world(self):
        return [(target, 0) for target, arn in enumerate(self.resources) if self.share.holds(arn)]

    def expected(self, target, variant):
        return [(target, 0)]

    def foreign(self):
        return repr(self.share.associations[self.bystander])

    def drift(self, target):
        params = {"resourceShareArn": self.share.arn, "resourceArns": [self.resources[target]]}
        self.aws.perform(Call("ram", "DisassociateResourceShare", params, "us-east-1"))


SUBJECTS = {
    "ecs": EcsSubject,
    "profile": ProfileSubject,
    "accepter": AccepterSubject,
    "association": AssociationSubject,
}
