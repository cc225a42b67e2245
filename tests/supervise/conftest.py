import json

import pytest

from tests.move.native import NativeProvider
from tests.simulation.templates import keep_templates
from tests.supervise import harness
from tests.supervise.harness import Command
from tests.support import ROOT

POLICY = json.loads((ROOT / "examples/pipeline/read-only-policy.json").read_text())
READS = {action for statement in POLICY["Statement"] for action in statement["Action"]}


@pytest.fixture
def stack(cloud):
    keep_templates(cloud)
    NativeProvider(cloud)
    return cloud.stack()


@pytest.fixture
def supervise(cloud, stack):
    """Every run also checks that it stays within the example policy, but for its one change."""

    def supervise(work, *options, **where):
        command = work if isinstance(work, Command | None) else Command(cloud, work)
        said = harness.supervise(cloud, command, *options, **where)
        cancel = {"cloudformation:CancelUpdateStack"} if "--cancel" in options else set()
        assert {call.action for call in said.calls} <= {*READS, *cancel, "sts:GetCallerIdentity"}
        assert len([call for call in said.cancels if not call.error]) <= 1
        return said

    return supervise


@pytest.fixture
def deploying(stack):
    """What a deploy command does: it waits for the stack, and says whether that succeeded."""

    def deploying(**resources):
        return lambda: stack.deploy(resources).status in {"CREATE_COMPLETE", "UPDATE_COMPLETE"}

    return deploying
