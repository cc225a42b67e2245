"""Text reaches the container as written, and the values of Environment are never shown."""

import io
import logging

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle.core.telemetry import logger
from cfn_settle.ecs_task import EcsTask
from cfn_settle_tools.local_aws.base import Refused
from cfn_settle_tools.local_aws.ecs import Script
from tests.ecs_task.support import define, task
from tests.support import App

SECRET = "hunter2-hunter2"


def test_spaces_blanks_and_numbers_reach_the_container_as_written(aws, app):
    command = ["sh", "-c", "  echo é\n", "", 5]
    variables = {"EMPTY": "", "SPACE": " ", "FLAG": True}
    listed = [{"Name": name, "Value": value} for name, value in variables.items()]
    app.given(task(Command=command, Environment=listed))
    [override] = aws.ecs.runs.ran[0]["overrides"]["containerOverrides"]
    assert override["command"] == ["sh", "-c", "  echo é\n", "", "5"]
    assert [each["value"] for each in override["environment"]] == ["", " ", "true"]


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"Command": f"migrate --password {SECRET}"}, "Command must be a list of the program"),
        ({"Command": [[SECRET]]}, "Command[0] must be a string."),
        ({"Command": [SECRET * 600]}, "Command is too long. ECS takes 8,192 characters"),
        ({"Environment": f"A={SECRET}"}, "Environment must be a list of Name and Value."),
        ({"Environment": {"A": SECRET}}, "Environment must be a list of Name and Value."),
        ({"Environment": [f"A={SECRET}"]}, "Environment[0] must be a map of Name and Value."),
        ({"Environment": [{f"A={SECRET}": ""}]}, "Environment[0] must be a map of Name and"),
        ({"Environment": [{"Name": f"A={SECRET}"}]}, 'Name must be a name with no "=" in it.'),
        ({"Environment": [{"Value": SECRET}]}, "Environment[0].Name is required."),
        ({"Environment": [{"Name": "A", "Value": f"{SECRET}\ud800"}]}, "Value must be a string."),
        ({"Environment": [{"Name": "A", "Value": SECRET}] * 2}, '[1].Name repeats "A"'),
        ({"Environment": [{"Name": "A", "Value": "{{resolve:ssm-secure:a}}"}]}, "does not resolve"),
        ({"ServiceTimeout": 60}, "ServiceTimeout must be 120 or more"),
        ({"TaskDefinition": None}, "TaskDefinition is required."),
        ({"TaskRoleArn": "admin"}, "TaskRoleArn is not a known property."),
        ({"RunOn": ["Delete"]}, "RunOn[0] must be one of Create, Update"),
        ({"PropagateTags": "SERVICE"}, "must be one of TASK_DEFINITION, NONE"),
        ({"Memory": "2 gigs"}, "Memory must be MiB, or text such as 2 GB"),
        ({"Tags": [{"Key": "cfn-settle:run"}]}, "may not start with aws: or cfn-settle:"),
        (
            {"LaunchType": "EC2", "CapacityProviderStrategy": [{"CapacityProvider": "a"}]},
            "LaunchType cannot go with CapacityProviderStrategy.",
        ),
    ],
)
def test_a_mistake_is_named_without_its_value(given, says):
    [problem] = EcsTask.schema().inspect(task(**given).properties)[1]
    assert says in str(problem)
    assert SECRET not in str(problem)


def test_values_are_in_no_reason_and_no_log(aws, app, monkeypatch, caplog, capsys):
    monkeypatch.setenv("CFN_SETTLE_QUOTE_LOGS", "true")
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(logger.registered_handler, "stream", own := io.StringIO())
    log = (f"{'x' * 290} {SECRET}", f"url=db://{SECRET}@host pin=42 row 1042", "second line")
    script = Script(minutes(15), exit_code=1, reason=f"invalid variable A={SECRET}", log=log)
    values = {"A": SECRET, "PIN": "42", "KEY": "first line\nsecond line"}
    listed = [{"Name": name, "Value": value} for name, value in values.items()]
    answer = app.deploy(task(TaskDefinition=define(aws, script), Environment=listed))
    assert "'url=db://****@host pin=**** row 1042' | '****'." in answer.reason
    assert "exit code 1." in own.getvalue()
    assert "hunter" not in answer.reason + own.getvalue() + caplog.text + "".join(
        capsys.readouterr()
    )


def test_a_value_that_run_task_quotes_in_a_refusal_is_masked(aws, app):
    aws.fail("ecs:RunTask", Refused("InvalidParameterException", f"Invalid value {SECRET}."))
    answer = app.deploy(task(Environment=[{"Name": "A", "Value": SECRET}]))
    assert "Invalid value ****." in answer.reason


def test_the_longest_names_and_the_most_tags_fit(cloud, aws):
    stack = cloud.stack("s" * 128, tags={f"stack-{n}": "x" for n in range(44)})
    assert stack.deploy({"L" * 255: task(Tags=[{"Key": "one"}])}).answer.succeeded


def test_too_many_tags_are_refused_before_anything_runs(cloud, aws):
    app = App(cloud.stack(tags={f"stack-{n}": "x" for n in range(45)}))
    assert "come to 46" in app.deploy(task(Tags=[{"Key": "one"}])).reason
    assert aws.ecs.runs.tasks == {}
