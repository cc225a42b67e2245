"""A log driver's option values are never shown or logged."""

import pytest

from cfn_settle_tools.local_aws.base import Refused
from tests.ecs_service.support import out_of_band
from tests.support import service

DECLARED, LIVE = "t0ken-in-the-template", "t0ken-set-by-hand"


def logging(token=DECLARED, **properties):
    driver = {"LogDriver": "splunk", "Options": {"splunk-token": token, "region": "us-east-1"}}
    connect = {"Enabled": True, "LogConfiguration": driver}
    return service(ServiceConnectConfiguration=connect, **properties)


@pytest.fixture(autouse=True)
def nothing_leaks(cloud, caplog):
    yield
    reasons = [each.reason for exchange in cloud.exchanges.values() for each in exchange.answers]
    logged = str([vars(record) for record in caplog.get_records("call")])
    assert "Create of It." in logged
    assert "t0ken" not in logged
    assert "t0ken" not in str(reasons)


@pytest.mark.parametrize("edit", [{"DesiredCount": 2}, {"RetryTimeout": 60}])
@pytest.mark.parametrize(
    "by_hand",
    [
        {"logConfiguration": {"logDriver": "splunk", "options": {"splunk-token": LIVE}}},
        {"logConfiguration": {"logDriver": "splunk"}},
        {},
    ],
)
def test_drift_names_the_option_and_neither_value(cloud, aws, app, by_hand, edit):
    first = app.given(logging())
    out_of_band(aws, first, serviceConnectConfiguration={"enabled": True} | by_hand)
    cloud.sleep(60)
    assert "splunk-token" in app.deploy(logging(**edit), then_fail=True).reason


def test_a_refused_adoption_names_the_option_and_neither_value(aws, app):
    driver = {"logDriver": "splunk", "options": {"splunk-token": LIVE}}
    aws.ecs.add_service(
        cluster="main",
        serviceName="web",
        taskDefinition="web:1",
        desiredCount=1,
        serviceConnectConfiguration={"enabled": True, "logConfiguration": driver},
    )
    answer = app.deploy(logging(ServiceName="web", AdoptExisting=True))
    assert "Options.splunk-token is another value, not the template's" in answer.reason


@pytest.mark.parametrize("says", ["is invalid", "does not exist"], ids=["at-once", "retried"])
def test_an_error_that_quotes_a_value_is_masked(aws, app, says):
    arn = "arn:aws:ecs:us-east-1:111122223333:cluster/main"
    error = Refused("InvalidParameterException", f"splunk-token={DECLARED} {says} in {arn}.")
    aws.fail("ecs:CreateService", error)
    assert f"splunk-token=**** {says} in {arn}." in app.deploy(logging()).reason


def test_a_stopped_reason_that_quotes_a_value_is_masked(cloud, aws, app):
    def quote(_):
        for found in aws.ecs.services.values():
            for task in found.stopped:
                task["stoppedReason"] = f"failed to initialize logging driver: bad token {DECLARED}"

    cloud.before_call.append(quote)
    answer = app.deploy(logging(TaskDefinition="broken:1"))
    assert "failed to initialize logging driver: bad token ****" in answer.reason


def test_options_of_the_wrong_type_are_not_quoted(app):
    connect = {"Enabled": True, "LogConfiguration": {"LogDriver": "splunk", "Options": DECLARED}}
    assert (
        "Options must be a map" in app.deploy(service(ServiceConnectConfiguration=connect)).reason
    )
