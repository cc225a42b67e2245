"""What CloudFormation masks must not mislead, and what may be a credential is never printed."""

import pytest

from tests.live.deployer import WEB, outside, ref, web

NO_ECHO = {"Parameters": {"Key": {"Type": "String", "NoEcho": True}}}
TAGGED = {"Tags": [{"Key": "licence", "Value": ref("Key")}]}


def test_status_sees_drift_though_no_echo_masks_the_events(cloud, account, aws, status):
    account.given(web(**TAGGED) | NO_ECHO, Key="hunter2")
    said = status()
    assert (said.it["State"], said.it["Pack"]) == ("unknown", "cfn-settle")
    assert said.it["Details"] == ["Not compared, as the stack hides their values: Tags."]

    outside(aws, "UpdateService", WEB, taskDefinition="web:3")
    cloud.sleep(60)
    said = status()
    assert (said.code, said.it["State"]) == (2, "drifted")
    assert said.it["Drift"] == [
        {"Property": "TaskDefinition", "Declared": "web:1", "Live": "web:3"}
    ]


def test_with_masked_events_and_no_template_nothing_is_in_sync(account, aws, status):
    account.given(web() | NO_ECHO, Key="hunter2")
    assert status().it["State"] == "in sync"
    aws.deny("cloudformation:GetTemplate")
    assert status().it["State"] == "unknown"


def test_a_question_mark_in_the_deployed_template_is_no_drift(account, status):
    account.given(web(Tags=[{"Key": "team", "Value": "Grüße"}]) | NO_ECHO, Key="hunter2")
    assert status().it["Drift"] == []


def test_plan_neither_prints_a_no_echo_value_nor_takes_it_for_drift(account, aws, plan, deploy):
    def version(subnet, **more):
        network = {"AwsvpcConfiguration": {"Subnets": [subnet, ref("Key")]}}
        return web(NetworkConfiguration=network, **TAGGED, **more) | NO_ECHO

    account.given(version("subnet-a"), Key="hunter2")
    assert plan(version("subnet-a", DesiredCount=2)).it["OverwrittenDrift"] == []

    hotfix = {"awsvpcConfiguration": {"subnets": ["subnet-b", "hunter2"]}}
    outside(aws, "UpdateService", WEB, networkConfiguration=hotfix)
    said = deploy(version("subnet-a", DesiredCount=2), Key="hunter2")
    assert [each["Live"] for each in said.it["OverwrittenDrift"]] == ["(not shown)"]
    assert "hunter2" not in said.out


def logging_with(token):
    options = {"LogDriver": "splunk", "Options": {"splunk-token": token}}
    connect = {"Enabled": True, "Namespace": "shop", "LogConfiguration": options}
    return web(ServiceConnectConfiguration=connect)


@pytest.mark.parametrize("format", ["text", "markdown", "json"])
def test_a_log_drivers_option_is_named_and_its_value_is_not(account, aws, plan, status, format):
    aws.ecs.namespaces.add("shop", True)
    account.given(web())
    printed = [plan(logging_with("hunter1"), format=format).out]

    account.given(logging_with("hunter1"))
    options = {"logDriver": "splunk", "options": {"splunk-token": "hunter2"}}
    connect = {"enabled": True, "namespace": "shop", "logConfiguration": options}
    outside(aws, "UpdateService", WEB, serviceConnectConfiguration=connect)
    printed += [plan(each, format=format).out for each in (logging_with("hunter3"), web())]
    printed += [status(format=format.replace("markdown", "text")).out]
    assert ["splunk-token" in each for each in printed] == [True] * 4
    assert "hunter" not in "".join(printed)


def test_a_stop_reason_that_quotes_an_option_is_masked(cloud, account, aws, status):
    aws.ecs.namespaces.add("shop", True)
    account.given(logging_with("hunter1"))
    outside(aws, "UpdateService", WEB, taskDefinition="broken:1")
    cloud.sleep(600)
    for task in aws.ecs.find(WEB).stopped:
        task["stoppedReason"] = "failed to initialize logging driver: bad token hunter1"
    said = status()
    assert "bad token ****" in said.out
    assert "hunter1" not in said.out
