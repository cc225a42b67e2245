"""Logs and metrics."""

import io
import json
import logging
import shlex

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle.core.telemetry import logger
from tests.simulation.protocol import SIGNATURE
from tests.support import service


@pytest.fixture
def log(caplog):
    """The function's own lines. `caplog` has every library's, down to DEBUG."""
    caplog.set_level(logging.DEBUG)
    stream, level = io.StringIO(), logger.log_level
    previous = logger.registered_handler.setStream(stream)
    logger.setLevel(logging.DEBUG)
    yield lambda: [json.loads(line) for line in stream.getvalue().splitlines()]
    logger.setLevel(level)
    logger.registered_handler.setStream(previous)


def test_the_signed_url_reaches_no_log_at_any_level(cloud, aws, app, log, caplog, capsys):
    aws.ecs.timing.rollout = minutes(20)
    app.given(service())
    cloud.put_status = lambda: 500
    app.stack.deploy({"It": service(Cluster="mian", ServiceTimeout=600)}, rollback=False)
    cloud.settle()
    everything = str(log()) + caplog.text + "".join(capsys.readouterr())
    assert "HandedOff" in everything
    assert "died before it could answer" in everything
    assert SIGNATURE not in everything
    assert "custom-resource-response" not in everything


def test_an_outcome_that_quotes_a_lone_surrogate_is_logged(app, log):
    app.deploy(service(**{"\ud800": "1"}))
    [failed] = (line for line in log() if line.get("outcome") == "Failed")
    assert b"\\ud800 is not a known property" in failed["message"].encode()


def test_there_is_a_line_for_each_retry_each_state_and_the_outcome(aws, app, log):
    app.given(service(behind=aws.elb.add_target_group("web", attached_after=20)))
    lines, event = log(), app.last.exchanges[0].event
    keys = {(line["stack_id"], line["logical_id"], line["request_id"]) for line in lines}
    assert keys == {(event["StackId"], "It", event["RequestId"])}

    def of(kind):
        return [line for line in lines if line["event"] == kind]

    refusals = [call for call in aws.calls if call.error]
    assert [line["rule"] for line in of("retry")] == ["target-group-unattached"] * len(refusals)
    assert [line["message"].rpartition(": ")[2] for line in of("state")] == [
        "The target group has no load balancer.",
        "0 of 1 running.",
        "1 of 1 running.",
    ]
    assert [line["outcome"] for line in of("outcome")] == ["Succeeded"]


def test_metrics_count_outcomes_time_waited_and_retries_by_rule(aws, app, capsys):
    app.deploy(service(Cluster="mian"), rollback=False)
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    outcome, retries = (line for line in lines if "_aws" in line)
    assert outcome["_aws"]["CloudWatchMetrics"][0]["Namespace"] == "CfnSettle"
    assert (outcome["Type"], outcome["Failed"]) == ("Custom::EcsService", [1])
    assert 19 < outcome["Waited"][0] <= 20
    refusals = [call for call in aws.calls if call.error]
    assert (retries["Rule"], retries["Retries"]) == ("cluster-not-found", [len(refusals) - 1])


def test_users_text_stays_text_in_the_log_and_in_the_command(cloud, app, log):
    hostile = '%s {0} \'; $(id) `id`\n{"level": "CRITICAL"}'
    cloud.on_request.append(lambda exchange: exchange.event.update(RequestId=hostile))
    answer = app.deploy(service(**{hostile: 1}), rollback=False)
    assert [line["level"] for line in log()] == ["INFO", "ERROR"]
    assert log()[1]["message"] == f"{hostile} is not a known property."
    command = shlex.split(answer.reason.rpartition(" Log: ")[2])
    assert (len(command), json.loads(command[-1])) == (10, hostile)
