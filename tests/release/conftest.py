"""Each release's handlers, beside today's, on the same simulated account.

A zip is `git archive --format=zip COMMIT:handlers cfn_settle`, of 3c687b1 for 0.1.0 and of 02ede5f
for 0.2.0. Never edit one.
"""

import runpy
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from cfn_settle.core import clock
from cfn_settle.core.aws import clients
from cfn_settle.core.protocol import response

HERE = Path(__file__).parent
OWN_TYPE, LATEST = HERE / "instance_tag.py", "0.2.0"
PACKAGES = {
    "EcsServiceFunction": "ecs_service",
    "InstanceProfileAssociationFunction": "instance_profile",
    "RamShareAccepterFunction": "ram_accepter",
    "RamResourceAssociationFunction": "ram_association",
}

# Where each release keeps its HTTPS connection and its boto3 session.
SEAMS = {"0.1.0": ("answer", "aws"), "0.2.0": ("protocol.response", "aws.clients")}


def ours():
    return {name: m for name, m in sys.modules.items() if name.split(".")[0] == "cfn_settle"}


@pytest.fixture(scope="session", params=SEAMS)
def released_code(request):
    archive = HERE / f"handlers-{request.param}.zip"
    current = ours()
    for name in current:
        del sys.modules[name]
    try:
        with patch.object(sys, "path", [str(archive), *sys.path]):
            return SimpleNamespace(
                handlers={f: import_module(f"cfn_settle.{p}").handler for f, p in PACKAGES.items()},
                own_type=request.param == LATEST and runpy.run_path(str(OWN_TYPE))["handler"],
                seams=[
                    import_module(f"cfn_settle.core.{m}") for m in ("clock", *SEAMS[request.param])
                ],
            )
    finally:
        for name in ours():
            del sys.modules[name]
        sys.modules.update(current)


@pytest.fixture
def release(released_code, monkeypatch):
    """Call it inside a running cloud, to put the release on that cloud's clock and endpoints."""

    def connect():
        its_clock, its_response, its_clients = released_code.seams
        monkeypatch.setattr(its_clock, "time", clock.time)
        monkeypatch.setattr(its_clock, "Timer", clock.Timer)
        monkeypatch.setattr(its_response, "HTTPSConnection", response.HTTPSConnection)
        monkeypatch.setattr(its_clients, "session", clients.session)
        return released_code

    return connect
