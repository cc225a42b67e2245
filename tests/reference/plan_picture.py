"""python -m tests.reference.plan_picture docs/plan.svg

Deploys a stack on the local AWS, lets a pipeline change a service, and draws the plan of
the next deploy.
"""

import io
import json
import re
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from cfn_settle_tools import sandbox
from cfn_settle_tools.demo.deployer import Deployer
from cfn_settle_tools.local_aws.base import Call, Json
from cfn_settle_tools.plan import report
from cfn_settle_tools.plan.settings import Settings
from cfn_settle_tools.plan.stack import plan_deploy

_COMMAND = "$ cfn-settle plan template.yaml --stack-name shop"
# rich loads a font from the web, which an image in a README may not do.
_WEB_FONT = re.compile(r"@font-face \{.*?\}", re.DOTALL)


def main(picture: str) -> None:
    with (
        sandbox.running("111122223333", "us-east-1") as local,
        tempfile.TemporaryDirectory() as tmp,
    ):
        deployer = Deployer(local)
        deployer.deploy_pack()
        deployed = _shop("shop:41", {}, Web={"DesiredCount": 2}, Worker={}, Reports={})
        deployer.require(deployer.stack("shop").create(json.dumps(deployed)))
        with local.server.lock:
            hotfix = {"cluster": "shop", "service": "web", "taskDefinition": "shop:7"}
            local.aws.perform(Call("ecs", "UpdateService", hotfix, "us-east-1"))
            local.aws.ecs.replica.lag = 0
        role = {"TaskRoleArn": "arn:aws:iam::111122223333:role/shop-task"}
        template = Path(tmp, "template.json")
        template.write_text(json.dumps(_shop("shop:42", role, Web={"DesiredCount": 4}, Worker={})))
        plan = plan_deploy(Settings(template, "shop"))
    console = Console(file=io.StringIO(), record=True, width=106)
    console.print(_COMMAND, *report.as_text(plan, plan.stopped_by([])), sep="\n", highlight=False)
    Path(picture).write_text(_WEB_FONT.sub("", console.export_svg(title="")), encoding="utf-8")


def _shop(image: str, task: Json, **services: Json) -> Json:
    """Only Web runs the stack's own task definition."""
    containers = [{"Name": "app", "Image": image, "Memory": 512}]
    resources = {
        "Cluster": {"Type": "AWS::ECS::Cluster", "Properties": {"ClusterName": "shop"}},
        "Task": {
            "Type": "AWS::ECS::TaskDefinition",
            "Properties": {"Family": "shop", "ContainerDefinitions": containers, **task},
        },
    }
    for name, own in services.items():
        properties = {
            "ServiceToken": {"Fn::ImportValue": "cfn-settle-EcsService"},
            "ServiceName": name.lower(),
            "Cluster": {"Ref": "Cluster"},
            "TaskDefinition": {"Ref": "Task"} if name == "Web" else "jobs:3",
        }
        resources[name] = {"Type": "Custom::EcsService", "Properties": properties | own}
    return {"Resources": resources}


if __name__ == "__main__":
    main(*sys.argv[1:])
