"""What a person reads."""

import re

import pytest

from cfn_settle_tools.local_aws.ecs import Script
from tests.ecs_task.support import task
from tests.move.native import native_service
from tests.supervise.harness import EXPIRED
from tests.support import service

HOSTILE = "``` <img src=x> [red]\x1b[2J\n::error::forged"


def crashing(aws, *log):
    aws.ecs.add_task_definition("web:9", "exits")
    aws.ecs.task_definitions.get("web:9").log = log or ("Starting", "Error: no DATABASE_URL")


def without_times(text):
    return [re.sub(r"^\d\d:\d\d:\d\d  ", "", line) for line in text.splitlines()]


def test_a_healthy_deploy_reads_as_its_steps_and_ends_with_its_result(stack, supervise, deploying):
    stack.deploy({"Web": native_service()})
    said = supervise(deploying(Web=native_service(TaskDefinition="web:2")))
    assert without_times(said.out)[:7] == [
        "app  UPDATE_IN_PROGRESS",
        "Web  UPDATE_IN_PROGRESS",
        "Web  ECS: has started 1 tasks.",
        "Web  The deployment of web:2 is IN_PROGRESS: 0 of 1 running.",
        "Web  The deployment of web:2 is IN_PROGRESS: 1 of 1 running.",
        "Web  ECS: has stopped 1 running tasks.",
        "Web  ECS: deployment completed.",
    ]
    assert said.last_line.startswith("The update of app succeeded: UPDATE_COMPLETE after ")


@pytest.mark.parametrize("kind", [native_service, service])
def test_a_failure_is_laid_out_once_as_cause_fix_and_log_lines(
    cloud, aws, stack, supervise, deploying, monkeypatch, kind
):
    monkeypatch.setenv("CFN_SETTLE_QUOTE_LOGS", "true")
    stack.deploy({"Web": kind()})
    crashing(aws)
    cloud.records.events_lag = 3
    said = supervise(deploying(Web=kind(TaskDefinition="web:9")), "--cancel")
    laid_out = [line.strip() for line in said.out.splitlines() if line.startswith(" ")]
    assert laid_out[0].startswith("Cause     Task ")
    assert laid_out[1:3] == ['Container "app": exit code 1.', "Fix       Read the container's log."]
    assert laid_out[5:7] == ["Log       Starting", "Error: no DATABASE_URL"]
    assert said.out.count("DATABASE_URL") == 1
    assert " | " not in said.out
    update = said.out[said.out.index("UPDATE_IN_PROGRESS") : said.out.index("Cause")]
    assert update.count("ECS: has started") == 1
    times = re.findall(r"^\d\d:\d\d:\d\d", said.out, re.MULTILINE)
    assert times == sorted(times)


def test_a_log_line_that_quotes_a_log_drivers_option_is_masked(aws, stack, supervise, deploying):
    options = {"LogDriver": "splunk", "Options": {"splunk-token": "hunter2"}}
    connect = {"Enabled": True, "Namespace": "shop", "LogConfiguration": options}
    aws.ecs.namespaces.add("shop", True)
    stack.deploy({"Web": native_service()})
    crashing(aws, "logger: bad token hunter2")
    update = native_service(TaskDefinition="web:9", ServiceConnectConfiguration=connect)
    said = supervise(deploying(Web=update), "--cancel")
    assert "bad token ****" in said.out
    assert "hunter2" not in said.out


def test_the_first_failed_task_is_told_long_before_the_verdict(aws, stack, supervise, deploying):
    stack.deploy({"Web": native_service()})
    aws.ecs.add_task_definition("web:9", "denied-secret", lasts=100)
    said = supervise(deploying(Web=native_service(TaskDefinition="web:9")), "--cancel")
    assert re.search("AccessDeniedException.* Waiting, in case that ends.", said.out)
    assert said.code == 0


@pytest.mark.parametrize("exit_code", [0, 3])
def test_a_task_is_followed_and_its_environment_is_never_shown(
    aws, supervise, deploying, exit_code
):
    aws.ecs.runs.script("web:1", Script(exit_code=exit_code, log=("Using hunter2-secret",)))
    secret = [{"Name": "PASSWORD", "Value": "hunter2-secret"}]
    said = supervise(deploying(Migrate=task(Environment=secret)), "--cancel")
    assert f"ended with exit code {exit_code}." in said.out
    assert ("Log       Using " in said.out) == bool(exit_code)
    assert "hunter2" not in said.out


def test_a_task_whose_log_is_out_of_reach_still_has_its_failure_shown(aws, supervise, deploying):
    aws.ecs.runs.script("web:1", Script(exit_code=3))
    aws.fail("logs:GetLogEvents", EXPIRED)
    said = supervise(deploying(Migrate=task()))
    assert 'Migrate  CREATE_FAILED Container "app" ended with exit code 3.' in said.out
    assert "Some progress is not shown. The AWS credentials have expired." in said.out


def test_a_service_whose_tasks_are_out_of_reach_still_has_its_failure_shown(
    aws, stack, supervise, deploying
):
    stack.deploy({"Web": service()})
    crashing(aws)
    aws.fail("ecs:ListTasks", EXPIRED)
    said = supervise(deploying(Web=service(TaskDefinition="web:9", ServiceTimeout=120)))
    assert "Web  UPDATE_FAILED" in said.out
    assert "app  UPDATE_ROLLBACK_IN_PROGRESS" in said.out
    assert "Some progress is not shown. The AWS credentials have expired." in said.out


def test_markdown_has_the_output_to_itself_and_logs_stay_text(aws, stack, supervise, deploying):
    stack.deploy({"Web": native_service()})
    crashing(aws, HOSTILE)
    update = deploying(Web=native_service(TaskDefinition="web:9"))
    said = supervise(update, "--cancel", "--format", "markdown")
    assert said.out.startswith("### cfn-settle supervise: `app`\n\n#### `Web`\n\n````text\n")
    [block] = re.findall(r"^````text\n(.*?)^````$", said.out, re.MULTILINE | re.DOTALL)
    assert r"``` <img src=x> [red]\x1b[2J\n::error::forged" in block
    assert "The update of app failed" in said.last_line
    assert r"[red]\x1b[2J\n::error::forged" in said.err


def test_a_lack_of_capacity_is_laid_out_too(aws, stack, supervise, deploying):
    stack.deploy({"Web": native_service()})
    aws.ecs.add_task_definition("web:9", "unplaceable")
    said = supervise(deploying(Web=native_service(TaskDefinition="web:9")), "--cancel")
    lines = [line.strip() for line in without_times(said.out)]
    at = lines.index("Web  ECS has started no task of web:9 in 10 min.")
    assert re.match("Cause .* has insufficient memory available", lines[at + 1])
    assert lines[at + 2] == "Fix       Add capacity that fits the task, or ask for less."
