"""Plays a release on a native service, under `supervise --cancel`."""

from cfn_settle.core.clock import minutes
from tests.rollout import plays
from tests.simulation import Cloud
from tests.simulation.stack import Declared, Stack
from tests.supervise.harness import Command, Said, supervise

_HORIZON = minutes(40)


def supervised(cloud: Cloud, stack: Stack, release: plays.Release) -> tuple[Said, float]:
    """What it said, and when the update began. The command ends as the update does, or fails."""

    def deploy(properties: dict[str, object]) -> None:
        stack.deploy({"Web": Declared("AWS::ECS::Service", properties)})

    def update() -> None:
        cloud.timeline.spawn(lambda: deploy(release.after))
        cloud.sleep(10)
        cloud.timeline.wait(lambda: stack.record.status != "UPDATE_IN_PROGRESS", _HORIZON)

    plays.seed(cloud.aws)
    deploy(release.before)
    release.begin(cloud.aws)
    began = cloud.timeline.time()
    said = supervise(cloud, Command(cloud, update), "--cancel")
    assert "unsupervised" not in said.out, said.out
    return said, began
