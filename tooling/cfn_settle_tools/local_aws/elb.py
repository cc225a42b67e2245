"""Target groups: when a listener reaches them, and how their targets fare."""

from dataclasses import dataclass

from cfn_settle_tools.local_aws.base import Account, Call, Catalog, Json, Refused

_SERVICE = "elasticloadbalancing"


@dataclass
class TargetGroup:
    attached_at: float = 0
    unhealthy: bool = False


class Elb:
    def __init__(self, account: Account) -> None:
        self.target_groups: Catalog[TargetGroup] = Catalog(account)
        self._account = account

    def add_target_group(self, name: str, *, attached_after: float = 0) -> str:
        arn = self._account.arn(_SERVICE, f"targetgroup/{name}/73e2d6bc24d8a067")
        self.target_groups.add(arn, TargetGroup(self._account.now + attached_after))
        return arn

    def describe_target_groups(self, call: Call) -> Json:
        balancer = self._account.arn(_SERVICE, "loadbalancer/app/web/50dc6c495c0c9188")
        groups = []
        for arn in call.params.get("TargetGroupArns", []):
            attached = self._find(arn).attached_at <= self._account.now
            groups += [{"TargetGroupArn": arn, "LoadBalancerArns": [balancer] if attached else []}]
        return {"TargetGroups": groups}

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

    def _find(self, arn: str) -> TargetGroup:
        if group := self.target_groups.get(arn):
            return group
        raise Refused("TargetGroupNotFound", "One or more target groups not found")
