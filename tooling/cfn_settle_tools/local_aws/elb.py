"""Target groups: when a listener reaches them, and how their targets fare."""

from dataclasses import dataclass

from cfn_settle_tools.local_aws.base import Account, Call, Catalog, Json, Refused


@dataclass
class TargetGroup:
    attached_at: float = 0
    unhealthy: bool = False


class Elb:
    def __init__(self, account: Account) -> None:
        self.target_groups: Catalog[TargetGroup] = Catalog(account)
        self._account = account

    def add_target_group(self, name: str, *, attached_after: float = 0) -> str:
        arn = self._account.arn("elasticloadbalancing", f"targetgroup/{name}/73e2d6bc24d8a067")
        self.target_groups.add(arn, TargetGroup(self._account.now + attached_after))
        return arn

    def describe_target_groups(self, call: Call) -> Json:
        arns = call.params.get("TargetGroupArns", [])
        return {"TargetGroups": [self._described(arn) for arn in arns]}

    def describe_target_health(self, call: Call) -> Json:
        health = {"State": "healthy"}
        if self._find(call.params["TargetGroupArn"]).unhealthy:
            health = {
                "State": "unhealthy",
                "Reason": "Target.ResponseCodeMismatch",
                "Description": "Health checks failed with these codes: [502]",
            }
        return {
            "TargetHealthDescriptions": [{"Target": {"Id": "10.0.0.7"}, "TargetHealth": health}]
        }

    def _described(self, arn: str) -> Json:
        balancer = self._account.arn(
            "elasticloadbalancing", "loadbalancer/app/web/50dc6c495c0c9188"
        )
        attached = self._find(arn).attached_at <= self._account.now
        return {"TargetGroupArn": arn, "LoadBalancerArns": [balancer] if attached else []}

    def _find(self, arn: str) -> TargetGroup:
        group = self.target_groups.get(arn)
        if group is None:
            raise Refused("TargetGroupNotFound", "One or more target groups not found")
        return group
