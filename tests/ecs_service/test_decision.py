"""What an update does, as a table, given the two templates and the live service."""

from datetime import UTC, datetime

import pytest

from cfn_settle.core.resource import Effect
from cfn_settle.core.schema import Unresolved
from cfn_settle.ecs_service import EcsService, in_place, planning, rollback
from cfn_settle.ecs_service.change import Change

ARN = "arn:aws:ecs:us-east-1:111122223333:service/main/web"
DRIFTED = {"taskDefinition": "web:9"}
FAILED = {
    "deployments": [{"status": "PRIMARY", "rolloutState": "FAILED", "createdAt": datetime.now(UTC)}]
}
IGNORING = {"IgnoreDrift": ["TaskDefinition"]}
WEB2, THREE = {"TaskDefinition": "web:2"}, {"DesiredCount": 3}
TO_WEB1, TO_WEB2 = {"taskDefinition": "web:1"}, {"taskDefinition": "web:2"}
NONCE = {"ForceNewDeployment": {"EnableForceNewDeployment": True, "ForceNewDeploymentNonce": "2"}}
FORCE = {"forceNewDeployment": True}


def template(given):
    return EcsService.schema().parse({"Cluster": "main", "TaskDefinition": "web:1"} | given)


def live(fields):
    return {"serviceArn": ARN, "clusterArn": "main", "desiredCount": 7} | TO_WEB1 | fields


def sent(update):
    return update.params | (FORCE if update.force else {})


def deploying(**members):
    return {"DeploymentConfiguration": members}


@pytest.mark.parametrize(
    ("old", "new", "service", "params", "overwritten"),
    [
        ({}, {}, DRIFTED, {}, []),
        ({}, {"ServiceTimeout": 60}, DRIFTED | FAILED, {}, []),
        ({}, WEB2, {}, TO_WEB2, []),
        ({}, WEB2, TO_WEB2, {}, []),
        ({}, WEB2, DRIFTED, TO_WEB2, ["TaskDefinition"]),
        ({}, THREE, DRIFTED, {"desiredCount": 3} | TO_WEB1, ["TaskDefinition"]),
        ({}, THREE | IGNORING, DRIFTED, {"desiredCount": 3}, []),
        (THREE, THREE | WEB2, {}, TO_WEB2, []),
        (THREE, {}, {}, {}, []),
        ({}, THREE, FAILED, {"desiredCount": 3} | FORCE, []),
        ({}, NONCE, {}, FORCE, []),
        ({}, {"EnableExecuteCommand": True}, {}, {"enableExecuteCommand": True} | FORCE, []),
        ({}, WEB2 | {"AdoptFrom": ARN}, DRIFTED, {}, []),
        ({"AdoptFrom": ARN}, {}, DRIFTED, {}, []),
        (
            {},
            deploying(Strategy="BLUE_GREEN"),
            {},
            {"deploymentConfiguration": {"bakeTimeInMinutes": 15, "strategy": "BLUE_GREEN"}},
            [],
        ),
        (
            {"LaunchType": "FARGATE"},
            {"LaunchType": "FARGATE"} | THREE,
            {"capacityProviderStrategy": [{"capacityProvider": "FARGATE_SPOT"}]},
            {"desiredCount": 3},
            [],
        ),
    ],
)
def test_what_is_sent_and_overwritten(old, new, service, params, overwritten):
    update = planning.plan(Change(template(old), template(new), ARN, live(service))).update
    assert sent(update) == params
    assert [each.path for each in update.overwritten] == overwritten


@pytest.mark.parametrize(
    ("failed", "restored", "service", "previous", "params"),
    [
        (WEB2, {}, TO_WEB2, {}, TO_WEB1),
        (WEB2, {}, {}, {}, {}),
        (THREE, {"DesiredCount": 2}, {"desiredCount": 3} | DRIFTED, {}, {"desiredCount": 2}),
        (THREE, {"DesiredCount": 2}, {}, {}, {}),
        (WEB2 | IGNORING, IGNORING, TO_WEB2, DRIFTED, DRIFTED),
        (WEB2 | IGNORING, IGNORING, {"taskDefinition": "web:10"}, DRIFTED, {}),
        ({}, NONCE, FAILED, {}, {}),
        (WEB2, {}, DRIFTED, {}, {}),
        ({}, {"DesiredCount": 2}, {}, {}, {}),
        (THREE, {}, {}, DRIFTED, DRIFTED),
    ],
)
def test_what_a_rollback_sends(failed, restored, service, previous, params):
    change = Change(template(failed), template(restored), ARN, live(service), rollback=True)
    update = rollback.decide(change, ran=previous, began=0)
    assert sent(update) == params


@pytest.mark.parametrize(
    ("old", "new", "without_service", "with_service"),
    [
        ({}, {"WaitFor": "Active"}, Effect.NONE, Effect.NONE),
        ({}, WEB2, Effect.IN_PLACE, Effect.IN_PLACE),
        ({}, {"Cluster": "other"}, Effect.REPLACE, Effect.REPLACE),
        ({}, {"ServiceName": "web"}, Effect.UNKNOWN, Effect.NONE),
        ({}, {"ServiceName": "api"}, Effect.UNKNOWN, Effect.REPLACE),
        ({}, {"LaunchType": "FARGATE"}, Effect.UNKNOWN, Effect.REPLACE),
        (
            {"ServiceName": "web"},
            {"ServiceName": "web", "Role": "r"},
            Effect.REFUSED,
            Effect.REFUSED,
        ),
        ({"AdoptFrom": ARN}, {"AdoptFrom": f"{ARN}2"}, Effect.REPLACE, Effect.REPLACE),
        ({"AdoptFrom": ARN}, {"Cluster": "other"}, Effect.REFUSED, Effect.REFUSED),
        (
            {},
            WEB2
            | deploying(Strategy="CANARY", CanaryConfiguration={"CanaryBakeTimeInMinutes": 90}),
            Effect.IN_PLACE,
            Effect.REFUSED,
        ),
    ],
)
def test_the_effect(old, new, without_service, with_service):
    templates = template(old), template(new)
    assert EcsService.plan(*templates).effect is without_service
    assert (
        planning.plan(Change(*templates, ARN, live({"launchType": "EC2"}))).effect is with_service
    )


def test_a_resumed_create_is_foreseen_though_its_deployment_configuration_is_unresolved():
    new = template(WEB2 | {"DeploymentConfiguration": Unresolved("Fn::If")})
    assert sent(in_place.resume(Change(new, new, live=live({})))) == TO_WEB2
