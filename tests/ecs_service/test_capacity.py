"""Launch types and capacity providers, which UpdateService reaches only indirectly."""

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle.core.resource import Effect
from cfn_settle.ecs_service import EcsService
from tests.ecs_service.support import out_of_band, runs, updates
from tests.simulation.stack import Deployed
from tests.support import service

SPOT = {"CapacityProviderStrategy": [{"CapacityProvider": "FARGATE_SPOT", "Weight": 1}]}
FARGATE, EC2, NEITHER = {"LaunchType": "FARGATE"}, {"LaunchType": "EC2"}, {}
RECORDS_EXPIRE = minutes(91 * 24 * 60)


def runs_on(aws):
    [arn] = aws.ecs.active()
    state = aws.ecs.find(arn).state
    providers = [each["capacityProvider"] for each in state.get("capacityProviderStrategy", [])]
    return f"provider {providers[0]}" if providers else state["launchType"]


def through(aws, app, default, history):
    aws.ecs.add_capacity_provider("hosts")
    aws.ecs.add_cluster("main", default_provider=default)
    return [app.given(service(**each)) for each in history][-1]


@pytest.mark.parametrize(
    ("default", "history", "new", "expected", "replaced"),
    [
        ("", [FARGATE], SPOT, "provider FARGATE_SPOT", False),
        ("hosts", [FARGATE, SPOT], FARGATE, "FARGATE", False),
        ("hosts", [SPOT], FARGATE, "FARGATE", True),
        ("", [SPOT], FARGATE, "FARGATE", True),
        ("hosts", [NEITHER], FARGATE, "FARGATE", True),
        ("hosts", [FARGATE], NEITHER, "provider hosts", False),
        ("hosts", [FARGATE, SPOT], NEITHER, "provider hosts", False),
        ("", [EC2], NEITHER, "EC2", False),
        ("", [EC2, SPOT], NEITHER, "EC2", False),
    ],
)
def test_the_service_runs_where_a_new_one_would(
    aws, app, default, history, new, expected, replaced
):
    first = through(aws, app, default, history)
    before = runs_on(aws)
    app.deploy(service(**new), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs_on(aws) == before

    answer = app.given(service(**new))
    assert runs_on(aws) == expected
    assert (answer.physical_id != first.physical_id) is replaced
    offline = EcsService.plan(
        *(EcsService.schema().parse(service(**each).properties) for each in (history[-1], new))
    )
    assert offline.effect in {Effect.UNKNOWN, Effect.REPLACE if replaced else Effect.IN_PLACE}


@pytest.mark.parametrize("history", [[FARGATE], [SPOT]])
def test_with_no_default_strategy_dropping_the_capacity_is_refused(aws, app, history):
    through(aws, app, "", history)
    answer = app.deploy(service())
    assert answer.reason.startswith("The cluster has no default capacity provider strategy")
    assert not any(updates(aws))
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


def test_a_named_service_that_cannot_reach_the_launch_type_is_refused_untouched(aws, app):
    through(aws, app, "hosts", [SPOT | {"ServiceName": "web"}])
    answer = app.deploy(service(ServiceName="web", **FARGATE))
    assert answer.reason.startswith("A change of LaunchType replaces the service.")
    assert not any(updates(aws))
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


@pytest.mark.parametrize(
    ("default", "history", "said"),
    [
        ("hosts", [SPOT], "ECS moved the service to capacity provider hosts, not to launch type"),
        ("", [EC2, SPOT], "ECS moved the service to EC2, not to launch type FARGATE"),
        ("FARGATE_SPOT", [SPOT], "LaunchType"),
        ("", [SPOT], "No launch type to fall back to"),
    ],
)
def test_once_ecs_has_forgotten_the_first_launch_type_the_result_is_read_back(
    cloud, aws, app, default, history, said
):
    through(aws, app, default, history)
    cloud.sleep(RECORDS_EXPIRE)
    answer = app.deploy(service(**FARGATE))
    assert not answer.succeeded
    assert said in answer.reason
    assert "ReplaceOnChange" in answer.reason
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs_on(aws) == "provider FARGATE_SPOT"

    app.given(service(ReplaceOnChange=["LaunchType"], **FARGATE))
    assert runs_on(aws) == "FARGATE"


def test_an_old_service_returns_to_its_first_launch_type_in_place(cloud, aws, app):
    first = through(aws, app, "hosts", [FARGATE, SPOT])
    cloud.sleep(RECORDS_EXPIRE)
    assert app.given(service(**FARGATE)).physical_id == first.physical_id
    assert runs_on(aws) == "FARGATE"


@pytest.mark.parametrize("age", [0, RECORDS_EXPIRE])
@pytest.mark.parametrize("default", ["", "hosts", "FARGATE_SPOT"])
def test_a_launch_type_that_the_service_never_reached_blocks_no_release(
    cloud, aws, app, default, age
):
    first = through(aws, app, default, [SPOT])
    # Both version 0.2 and the native type can report such a move as complete.
    app.stack.resources["It"] = Deployed(service(**FARGATE), first.physical_id)
    cloud.sleep(age)
    answer = app.given(service(TaskDefinition="web:2", **FARGATE))
    assert "This drift stays: LaunchType is not set, not FARGATE." in answer.reason
    assert runs(aws.ecs.find(first.physical_id)) == "web:2"
    assert runs_on(aws) == "provider FARGATE_SPOT"


def test_a_service_that_someone_moved_returns_to_its_first_launch_type(cloud, aws, app):
    first = through(aws, app, "hosts", [FARGATE])
    spot = [{"capacityProvider": "FARGATE_SPOT", "weight": 1}]
    out_of_band(aws, first, capacityProviderStrategy=spot, forceNewDeployment=True)
    cloud.sleep(300)
    answer = app.given(service(TaskDefinition="web:2", **FARGATE))
    assert "LaunchType was not set, now FARGATE" in answer.reason
    assert runs_on(aws) == "FARGATE"


@pytest.mark.parametrize("default", ["", "hosts"])
def test_a_rollback_leaves_a_service_that_was_created_again_on_its_provider(
    cloud, aws, app, default
):
    out_of_band(aws, through(aws, app, default, [FARGATE]), "DeleteService", force=True)
    cloud.sleep(minutes(10))
    app.deploy(service(**SPOT), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs_on(aws) == "provider FARGATE_SPOT"
    assert "stays on its capacity provider" in app.last.exchanges[-1].outcome.reason
