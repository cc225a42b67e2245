"""`cfn-settle supervise` as a process, around another, on a stack with a native service."""

import sys

from tests.e2e.commands import CFN_SETTLE, run, succeeded
from tests.support import ROOT

TEMPLATE = ROOT / "tooling/cfn_settle_tools/demo/legacy.yaml"
DEPLOY = """
import sys, time, boto3
stacks = boto3.client("cloudformation")
image = [{"ParameterKey": "Image", "ParameterValue": "api:missing"}]
stacks.update_stack(StackName="shop", TemplateBody=open(sys.argv[1]).read(), Parameters=image)
print("The deploy has begun.", flush=True)
while stacks.describe_stacks(StackName="shop")["Stacks"][0]["StackStatus"].endswith("PROGRESS"):
    time.sleep(5)
sys.exit(3)
"""


def test_it_cancels_a_missing_image_and_passes_on_the_commands_output_and_status(local):
    succeeded(local.stack("shop").create(TEMPLATE.read_text(), {}))
    deploy = (sys.executable, "-c", DEPLOY, TEMPLATE)
    said = run(CFN_SETTLE, "supervise", "--stack-name", "shop", "--cancel", "--", *deploy, expect=3)
    assert "The deploy has begun." in said
    assert "Fix       Check the image name and tag." in said
    assert said.splitlines()[-1].startswith("The update of shop failed: UPDATE_ROLLBACK_COMPLETE")
