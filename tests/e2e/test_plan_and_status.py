"""The installed command on ministack's CloudFormation and the model, around real deploys."""

import json
from pathlib import Path

from cfn_settle_tools import demo
from cfn_settle_tools.local_aws.base import Call
from tests.e2e.commands import CFN_SETTLE, run, succeeded
from tests.e2e.conftest import ACCOUNT, REGION, SENDER

SHOP = Path(demo.__file__).with_name("shop.yaml")


def ask(*arguments, expect=0):
    return json.loads(run(CFN_SETTLE, *arguments, "--format", "json", expect=expect))


def plan(*overrides, expect=0):
    given = ("--parameter-overrides", *overrides) if overrides else ()
    return ask("plan", SHOP, "--stack-name", "shop", *given, expect=expect)


def column(report, key):
    return {each["LogicalId"]: each[key] for each in report["Resources"]}


def test_plan_and_status_through_the_life_of_a_stack(local, tmp_path):
    aws = local.aws
    own = aws.ram.add_share(owner=ACCOUNT)
    parameters = {
        "InstanceId": aws.ec2.add_instance().id,
        "TargetGroupArn": aws.account.arn("elasticloadbalancing", "targetgroup/web/1"),
        "ReceivedShareArn": f"arn:aws:ram:{REGION}:{SENDER}:resource-share/dns",
        "OwnShareArn": own.arn,
        "QueryLogArn": aws.resolver.add(),
    }
    (tmp_path / "parameters.json").write_text(json.dumps(parameters))
    from_file = f"file://{tmp_path}/parameters.json"
    assert "Install the pack first" in plan(from_file, expect=2)["Failures"][0]["Message"]

    local.install_pack()
    advice = [each["Message"].rpartition(" ")[2] for each in plan(from_file, expect=2)["Failures"]]
    needed = dict(each.split("=") for each in advice)
    assert needed.keys() == {
        "EcsTaskDefinitionArns",
        "InstanceRoleArns",
        "RamSenderAccountIds",
        "RamShareArns",
    }
    cloudformation = local.client("cloudformation")
    cloudformation.update_stack(
        StackName="cfn-settle",
        UsePreviousTemplate=True,
        Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in needed.items()],
        Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
    )
    cloudformation.get_waiter("stack_update_complete").wait(
        StackName="cfn-settle", WaiterConfig={"Delay": 1}
    )
    assert set(column(plan(from_file), "Action").values()) == {"create"}

    shop = local.stack("shop")
    succeeded(shop.create(SHOP.read_text(), parameters))
    assert set(column(plan(), "Action").values()) == {"no change"}
    status = ask("status")
    assert list(column(status, "State").values()) == ["in sync"] * 5
    assert status["Packs"][0]["UsedBy"] == ["shop"]

    with local.server.lock:
        [service] = aws.ecs.active()
        hotfix = {"cluster": service.split("/")[1], "service": "web", "taskDefinition": "shop:7"}
        aws.perform(Call("ecs", "UpdateService", hotfix, REGION))
        aws.ecs.replica.lag = 0
        since = len(aws.calls)
    drift = column(ask("status", "--stack-name", "shop", expect=2), "Drift")
    assert drift["Web"] == [{"Property": "TaskDefinition", "Declared": "shop:1", "Live": "shop:7"}]
    lost = column(plan("Image=shop:2"), "OverwrittenDrift")
    assert lost["Web"] == [{"Property": "TaskDefinition", "Live": "shop:7"}]
    assert column(plan("ServiceName=store", expect=4), "Action")["Web"] == "replace"
    assert [call.action for call in aws.calls[since:] if call.changes] == []

    aws.ecs.timing.rollout = 90
    shop.update(None, parameters | {"Image": "shop:2"})
    watched = run(CFN_SETTLE, "status", "--stack-name", "shop", "--watch")
    assert "The deployment of shop:2" in watched
    assert "shop  UPDATE_COMPLETE" in watched
    assert "5 in sync." in watched
    assert watched.splitlines()[-1].startswith("The update of shop")
