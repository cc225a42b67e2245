import logging

import pytest

from cfn_settle.core.telemetry import logger
from cfn_settle_tools.catalog import TYPES, short_name
from tests.live.deployer import WEB, outside, template
from tests.support import service


@pytest.fixture
def handler_log(aws):
    """Sends the handlers' lines to the pack's log group, as Lambda does."""
    for kind in map(short_name, TYPES):
        aws.ecs.logs.write(f"cfn-settle-{kind}", "stream", "START RequestId: 1")

    class Collector(logging.Handler):
        def emit(self, record):
            text = logger.registered_formatter.format(record)
            aws.ecs.logs.write("cfn-settle-EcsService", "stream", text)

    logger.addHandler(collector := Collector())
    yield
    logger.removeHandler(collector)


@pytest.fixture
def watch(cloud, account, aws, status, handler_log):
    aws.ecs.timing.rollout = 20

    def watch(work, format="text"):
        cloud.timeline.spawn(work)
        cloud.sleep(4)
        return status("--stack-name", "app", "--watch", format=format)

    return watch


def in_order(text, *parts):
    places = [text.find(part) for part in parts]
    return -1 not in places and places == sorted(places)


def test_it_follows_a_create_through_a_race_to_its_end(account, aws, watch):
    group = aws.elb.add_target_group("web", attached_after=25)
    said = watch(lambda: account.deploy(template(It=service(behind=group, DesiredCount=2))))
    assert said.code == 0
    assert in_order(
        said.out,
        "It  CREATE_IN_PROGRESS",
        "does not have an associated load balancer",
        "That wait was over after",
        "of 2 running",
        "has reached a steady state",
        "app  CREATE_COMPLETE",
        "1 in sync",
    ), said.out
    assert said.out.count("does not have an associated load balancer") == 1
    assert said.out.splitlines()[-1].startswith("The create of app succeeded")


def test_it_shows_the_stage_of_a_blue_green_deployment(account, watch):
    baking = {"DeploymentConfiguration": {"Strategy": "BLUE_GREEN", "BakeTimeInMinutes": 1}}
    account.given(template(It=service(**baking)))
    said = watch(lambda: account.deploy(template(It=service(TaskDefinition="web:2", **baking))))
    assert "The deployment of web:2 is IN_PROGRESS at BAKE_TIME" in said.out


def test_a_deploy_that_is_rolled_back_is_trouble(account, watch):
    account.given(template(It=service()))
    broken = template(It=service(TaskDefinition="broken:1", ServiceTimeout=90))
    said = watch(lambda: account.deploy(broken), format="json")
    assert (said.code, said.it["State"]) == (2, "in sync")
    assert in_order(said.err, "It  UPDATE_FAILED", "app  UPDATE_ROLLBACK_COMPLETE")
    assert "CREATE_" not in said.err
    assert said.err.splitlines()[-1].startswith("The update of app failed")


def test_it_follows_a_stack_that_is_being_deleted(account, watch):
    said = watch(account.given(template(It=service())).delete)
    assert said.code == 0
    assert "app  DELETE_COMPLETE" in said.out


def test_with_no_deploy_it_follows_a_pipelines_rollout(account, aws, watch):
    account.given(template(It=service(ServiceName="web", IgnoreDrift=["TaskDefinition"])))
    said = watch(lambda: outside(aws, "UpdateService", WEB, taskDefinition="web:2"))
    assert in_order(said.out, "no deploy is under way", "The deployment of web:2", "1 in sync")


@pytest.mark.parametrize("fault", ["deny", "throttle"])
def test_without_the_log_it_goes_on(account, aws, watch, fault):
    getattr(aws, fault)("logs:FilterLogEvents")
    said = watch(lambda: account.deploy(template(It=service())))
    assert said.code == 0
    assert said.out.count("waits are not shown.") == 1


def test_it_needs_a_stack(status):
    assert status("--watch").err == "cfn-settle status: --watch needs --stack-name.\n"
