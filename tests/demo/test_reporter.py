from threading import Lock
from types import SimpleNamespace

import pytest

from cfn_settle_tools.demo import console
from cfn_settle_tools.demo.reporter import Reporter
from cfn_settle_tools.local_aws.base import Call


def call(at, operation, lag="", **params):
    return Call("ecs", operation, params, "us-east-1", at=at, lag=lag)


def reporter_of(*calls):
    sandbox = SimpleNamespace(server=SimpleNamespace(lock=Lock()), aws=SimpleNamespace(calls=calls))
    return Reporter(sandbox)


def test_a_race_lasts_until_the_same_call_gets_through():
    reporter = reporter_of(
        call(10, "CreateService", "no listener"),
        call(11, "DescribeServices"),
        call(12, "CreateService", "no listener"),
        call(14, "CreateService"),
        call(15, "DescribeServices", "not visible"),
    )
    reporter.events([])
    reporter.events([])
    assert [(race.name, race.result) for race in reporter.races] == [
        ("no listener", "waited out in 4 s, 3 tries of CreateService"),
        ("not visible", "not waited out"),
    ]


def test_another_services_call_does_not_end_a_race():
    reporter = reporter_of(
        call(10, "CreateService", "no listener", serviceName="web"),
        call(11, "CreateService", serviceName="worker"),
        call(16, "CreateService", serviceName="web"),
    )
    reporter.events([])
    assert [race.result for race in reporter.races] == [
        "waited out in 6 s, 2 tries of CreateService"
    ]


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_is_for_terminals_that_want_it(capsys, monkeypatch, terminal, no_color, coloured):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    console.timed(0, "text", "red")
    assert ("\033" in capsys.readouterr().out) == coloured
