"""The Resource Groups Tagging API, for ECS services and tasks, and EC2 instances."""

from cfn_settle_tools.local_aws.base import Account, Call, Json
from cfn_settle_tools.local_aws.ec2 import Ec2
from cfn_settle_tools.local_aws.ecs import Ecs


class Tagging:
    """Like AWS, it goes on listing a deleted service and a terminated instance for a while."""

    def __init__(self, account: Account, ecs: Ecs, ec2: Ec2) -> None:
        self._account = account
        self._ecs = ecs
        self._ec2 = ec2

    def get_resources(self, call: Call) -> Json:
        instances = filter(None, map(self._ec2.instances.get, self._ec2.instances.names()))
        tasks = (task.state for task in self._ecs.runs.tasks.values())
        by_type = {
            "ecs:task": {
                task["taskArn"]: {tag["key"]: tag.get("value", "") for tag in task.get("tags", [])}
                for task in tasks
            },
            "ecs:service": {s.state["serviceArn"]: s.tags for s in self._ecs.services.values()},
            "ec2:instance": {
                self._account.arn("ec2", f"instance/{i.id}"): i.tags for i in instances
            },
        }
        keys = {wanted["Key"] for wanted in call.params.get("TagFilters", [])}
        rows = [
            {"ResourceARN": arn, "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}
            for name in call.params.get("ResourceTypeFilters", by_type)
            for arn, tags in by_type[name].items()
            if keys <= tags.keys()
        ]
        start = int(call.params.get("PaginationToken") or 0)
        end = start + call.params.get("ResourcesPerPage", 50)
        token = str(end) if end < len(rows) else ""
        return {"ResourceTagMappingList": rows[start:end], "PaginationToken": token}
