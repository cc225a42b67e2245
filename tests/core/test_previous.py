"""Updates whose old properties, or whose properties, do not say where they start from."""

import pytest

from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.previous import old_properties
from tests.core.stacks import MASKED, STACK, it, stack
from tests.support import changes, service

BREAKER = {"DeploymentCircuitBreaker": {"Enable": True, "Rollback": True}}
NO_ROOM = {"MaximumPercent": 50}
IGNORING = {"IgnoreDrift": ["TaskDefinition"]}


@pytest.mark.parametrize(
    ("old", "new", "attempts", "expected", "readable"),
    [
        ({"A": "2"}, {"A": "2"}, [{"A": "2"}, {"A": "1"}], {"A": "1"}, True),
        ({"A": "2"}, {"A": "3"}, [{"A": "2"}, {"A": "1"}], {"A": "2"}, True),
        ({"A": "2"}, {"A": "2"}, [{"A": "2"}, {"B": "1"}], {"B": "1"}, True),
        ({"A": "1"}, {"A": "1"}, [{"A": "1"}, {"A": "2"}, {"A": "1"}], {"A": "2"}, True),
        ({"A": "2"}, {"A": "2"}, [{"A": "****"}, {"A": "****"}], {"A": "2"}, False),
        ({"A": "2"}, {"A": "2"}, [MASKED, MASKED], {"A": "2"}, False),
        ({"A": "2"}, {"A": "2"}, [{"A": "2"}, MASKED], {"A": "2"}, False),
    ],
)
def test_old_properties(old, new, attempts, expected, readable):
    """The attempts are newest first, and only the oldest succeeded."""
    *failed, applied = attempts
    events = [it("UPDATE_FAILED", -9, "web", given) for given in failed]
    events += [stack("UPDATE_IN_PROGRESS", -20), it("CREATE_COMPLETE", -99, "web", applied)]
    history = History.of([stack("UPDATE_FAILED", -1), *events], STACK, "It")
    assert old_properties(old, new, history) == (expected, readable)


@pytest.mark.parametrize(
    ("first", "failed", "retry"),
    [
        ({}, {"Nonsense": 1}, {"Nonsense": None}),
        (IGNORING, {"DeploymentConfiguration": NO_ROOM}, {"DeploymentConfiguration": {}}),
    ],
)
def test_a_retry_applies_the_revision_that_failed_to_apply(aws, app, first, failed, retry):
    live = aws.ecs.find(app.given(service(**first)).physical_id)
    failed = first | {"TaskDefinition": "web:2"} | failed
    assert not app.deploy(service(**failed), rollback=False).succeeded
    app.given(service(**failed | retry))
    assert live.state["taskDefinition"].endswith("web:2")


def test_a_retry_applies_the_count_that_the_failed_update_did_not(aws, app):
    live = aws.ecs.find(app.given(service(DesiredCount=2)).physical_id)
    app.deploy(service(TaskDefinition="missing:1", DesiredCount=5), rollback=False)
    app.given(service(TaskDefinition="web:2", DesiredCount=5))
    assert live.state["desiredCount"] == 5


def test_a_retry_with_a_longer_retry_timeout_applies_the_update(aws, app):
    live = aws.ecs.find(app.given(service()).physical_id)
    group = aws.elb.add_target_group("web", attached_after=100)
    app.deploy(service(behind=group, RetryTimeout=20), rollback=False)
    app.given(service(behind=group, RetryTimeout=300))
    assert [each["targetGroupArn"] for each in live.state["loadBalancers"]] == [group]


def test_a_retry_of_what_the_breaker_rolled_back_fails_again(cloud, app):
    app.given(service(DeploymentConfiguration=BREAKER))
    broken = {"TaskDefinition": "broken:1", "DeploymentConfiguration": BREAKER}
    app.deploy(service(**broken), rollback=False)
    cloud.sleep(120)
    assert not app.deploy(service(MaxFailedTasks=9, **broken)).succeeded


def test_a_rollback_returns_to_a_service_whose_name_the_template_does_not_give(aws, app):
    app.stack.rolls_back_by_update = True
    first = app.given(service(ServiceName="web"))
    app.given(service())
    app.deploy(service(Cluster="other"), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert aws.ecs.active() == [first.physical_id] == [app.stack.resources["It"].physical_id]
    assert changes(aws).count("DeleteService") == 1


def test_what_an_update_creates_is_undone_if_it_fails(aws, app):
    app.stack.retries_by_update = True
    app.deploy(service(Nonsense=1), rollback=False)
    for cluster in ("other", "main"):
        broken = service(
            Cluster=cluster, TaskDefinition="broken:1", DeploymentConfiguration=BREAKER
        )
        assert not app.deploy(broken, rollback=False).succeeded
    answer = app.given(service())
    assert aws.ecs.active() == [answer.physical_id]
