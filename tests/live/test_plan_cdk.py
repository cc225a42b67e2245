"""`plan` on a cdk.out that the CDK wrote: a stage, a nested stack and a bootstrap parameter."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

BOOTSTRAP = "/cdk-bootstrap/hnb659fds/version"
STACK = Path("cdk.out/assembly-Prod/ProdShop82526E42.template.json")
NESTED = Path("cdk.out/assembly-Prod/ProdShopBackendE109E521.nested.template.json")
WEB = "BackendNestedStackBackendNestedStackResource93EB27D0/Web"


@pytest.fixture
def plan(run, aws):
    shutil.copytree(Path(__file__).with_name("cdk") / "cdk.out", "cdk.out")
    aws.ssm.parameters[BOOTSTRAP] = "28"
    return lambda: run("plan", "cdk.out", "--format", "json")


def test_a_first_deploy(account, plan):
    account.install(EcsRoleArns="")
    said = plan()
    assert said.json["StackName"] == "Prod-Shop"
    assert said.resources[WEB]["Action"] == "create"
    [failure] = said.failures
    assert failure.endswith("EcsRoleArns=arn:aws:iam::111122223333:role/Prod-Shop*")
    assert said.not_checked == []


def test_an_account_that_is_not_bootstrapped(aws, plan):
    del aws.ssm.parameters[BOOTSTRAP]
    [failure] = plan().failures
    assert failure.startswith(f'SSM parameter "{BOOTSTRAP}" does not exist')


def test_a_release(account, plan):
    account.files = defaultdict(lambda: json.loads(NESTED.read_text()))
    account.given(json.loads(STACK.read_text()), "Prod-Shop")
    said = plan()
    assert said.resources[WEB]["Action"] == "no change"
    assert said.json["NotJudged"] == []

    NESTED.write_text(NESTED.read_text().replace("shop:1", "shop:2"))
    said = plan()
    assert (said.code, said.not_checked) == (0, [])
    assert said.resources[WEB]["RestartsTasks"] is True
    assert said.resources[WEB]["Changes"][-1]["New"] == "shop:2"
