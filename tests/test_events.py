"""Runs every sample request in events/."""

import pytest

from cfn_settle_tools.catalog import TYPES
from tests.ecs_task.support import ran
from tests.samples import Samples, load
from tests.support import ROOT

ACTIONS = ("create", "update", "delete")

# What the world shows after each action.
STORIES = {
    "ecs-service": (
        lambda s: [
            s.cloud.aws.ecs.find(a).state["taskDefinition"][-5:] for a in s.cloud.aws.ecs.active()
        ],
        [["web:1"], ["web:2"], []],
    ),
    "ecs-task": (lambda s: ran(s.cloud.aws), [["web:1"], ["web:1", "web:2"], ["web:1", "web:2"]]),
    "instance-profile-association": (lambda s: s.instance.profile, ["app", "next", None]),
    "ram-share-accepter": (lambda s: s.offered.member, [True, True, False]),
    "ram-resource-association": (lambda s: s.owned.holds(s.config), [True, True, False]),
}


def test_there_is_a_sample_for_every_type_and_action_and_no_other():
    names = {f"{story}-{action}" for story in STORIES for action in ACTIONS}
    assert {path.stem for path in (ROOT / "events").iterdir()} == names
    assert {load(name)["ResourceType"] for name in names} == TYPES.keys()


@pytest.mark.parametrize("story", STORIES)
def test_the_samples_create_update_and_delete(cloud, story):
    samples, (look, expected) = Samples(cloud), STORIES[story]
    for action, then in zip(ACTIONS, expected, strict=True):
        event = load(f"{story}-{action}")
        answer = samples.deliver(event)
        assert answer.physical_id == load(f"{story}-delete")["PhysicalResourceId"]
        assert look(samples) == then
        if action != "delete":
            assert answer.data.keys() == TYPES[event["ResourceType"]].attributes.keys()
