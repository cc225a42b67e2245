"""The model of ECS.

"Call N" in its comments is the entry with that sequence number in testdata/aws/ecs/services.json
of radkawar/stackd (9dc356f), a recording of real ECS. "Token call N" is one in task_tokens.json
beside it. "Roadmap N" is an issue of aws/containers-roadmap.
"""

from cfn_settle_tools.local_aws.base import Account
from cfn_settle_tools.local_aws.ecs.definitions import Fate, TaskDefinition
from cfn_settle_tools.local_aws.ecs.deployment_calls import DeploymentCalls
from cfn_settle_tools.local_aws.ecs.one_off import Script
from cfn_settle_tools.local_aws.ecs.scheduler import Scheduler
from cfn_settle_tools.local_aws.ecs.service import Service
from cfn_settle_tools.local_aws.ecs.service_calls import ServiceCalls
from cfn_settle_tools.local_aws.ecs.store import Timing
from cfn_settle_tools.local_aws.ecs.task_calls import Runs, TaskCalls
from cfn_settle_tools.local_aws.elb import Elb
from cfn_settle_tools.local_aws.iam import Iam

__all__ = ["Ecs", "Fate", "Script", "Service", "TaskDefinition", "Timing"]


class Ecs(ServiceCalls, DeploymentCalls, TaskCalls):
    def __init__(self, account: Account, iam: Iam, elb: Elb) -> None:
        super().__init__(account, iam, elb)
        self.scheduler = Scheduler(self)
        self.runs = Runs()
        self.ignored = set()
