"""The Resource Groups Tagging API, for ECS services and tasks, and EC2 instances."""

from typing import NamedTuple

from cfn_settle_tools.local_aws.base import Call, Json, page
from cfn_settle_tools.local_aws.ec2 import Ec2
from cfn_settle_tools.local_aws.ecs import Ecs
from cfn_settle_tools.local_aws.ecs.service import tags_of


class Tagging(NamedTuple):
    """Like AWS, it goes on listing a deleted service and a terminated instance for a while."""

    ecs: Ecs
    ec2: Ec2

    def get_resources(self, call: Call) -> Json:
        ecs, params = self.ecs, call.params
        by_type = {
            "ecs:task": {t.state["taskArn"]: tags_of(t.state) for t in ecs.runs.tasks.values()},
            "ecs:service": {s.state["serviceArn"]: s.tags for s in ecs.services.values()},
            "ec2:instance": {
                ecs.account.arn("ec2", f"instance/{i.id}"): i.tags for i in self.ec2.instances
            },
        }
        keys = {wanted["Key"] for wanted in params.get("TagFilters", [])}
        rows = [
            {"ResourceARN": arn, "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}
            for name in params.get("ResourceTypeFilters", by_type)
            for arn, tags in by_type[name].items()
            if keys <= tags.keys()
        ]
        size = params.get("ResourcesPerPage", 50)
        found = page("ResourceTagMappingList", rows, params.get("PaginationToken"), size)
        found["PaginationToken"] = found.pop("nextToken", "")
        return found
