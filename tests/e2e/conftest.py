"""Run these with `make e2e`, which puts the SAM CLI and Python 3.13 on PATH."""

import sys

import pytest

from cfn_settle_tools import sandbox
from tests.e2e.commands import run

ACCOUNT, SENDER, REGION = "111122223333", "444455556666", "us-east-1"


@pytest.fixture
def local():
    with sandbox.running(ACCOUNT, REGION) as running:
        yield running


@pytest.fixture
def like_lambda(tmp_path):
    """A sandbox for a built artifact. Its functions run on a Python 3.13 that has no package,
    and ministack enforces their roles on the calls that it serves."""
    run("python3.13", "-m", "venv", "--without-pip", tmp_path / "runtime")
    python = tmp_path / "runtime/bin/python"
    with sandbox.running(ACCOUNT, REGION, function_python=python, enforce_iam=True) as running:
        yield running


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The folder that `make release` writes. The tests in the group "release" share one."""
    folder = tmp_path_factory.mktemp("release")
    run(sys.executable, "-m", "make_release", folder)
    return folder
