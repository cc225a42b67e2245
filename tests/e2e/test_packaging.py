"""Installs the package in a clean environment, and uses it away from the checkout."""

import os
import shutil
import sys
from zipfile import ZipFile

import pytest

from cfn_settle import __version__
from tests.e2e.commands import pinned, run
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("packaging")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """The tests add to one environment, in the order of this file."""
    folder = tmp_path_factory.mktemp("clean")
    (folder / "pins.txt").write_text("\n".join(pinned("requirements/dev.txt")))
    run(sys.executable, "-m", "venv", "--without-pip", folder / "env")

    def install(*arguments):
        pip = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install"]
        run(*pip, "--no-compile", "--constraint", "pins.txt", *arguments, cwd=folder)
        return folder / "env/bin/cfn-settle"

    return install


@pytest.fixture(autouse=True)
def away_from_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("CFN_SETTLE_CACHE_DIR", raising=False)


def check_works(command, folder):
    assert run(command, "--version", cwd=folder) == f"cfn-settle {__version__}\n"
    example = (ROOT / "examples/ecs-service.yaml").read_text()
    (folder / "good.yaml").write_text(example)
    (folder / "typo.yaml").write_text(example.replace("LaunchType:", "LunchType:"))
    run(command, "check", "good.yaml", cwd=folder)
    assert "LaunchType" in run(command, "check", "typo.yaml", cwd=folder, expect=2)
    assert "Type: AWS::ECS::Service" in run(command, "migrate", "native", "good.yaml", cwd=folder)
    # With no region, these get as far as their first AWS call, and make none.
    nowhere = {"AWS_CONFIG_FILE": os.devnull, "AWS_DEFAULT_REGION": "", "AWS_REGION": ""}
    for arguments in (["plan", "good.yaml", "--stack-name", "app"], ["status"]):
        said = run(command, *arguments, cwd=folder, expect=1, **nowhere)
        assert "region" in said
        assert len(said.splitlines()) == 1


def test_the_wheel_holds_every_file_of_both_packages(wheel):
    tracked = run("git", "ls-files", "handlers/cfn_settle", "tooling/cfn_settle_tools").splitlines()
    with ZipFile(wheel) as archive:
        assert {path.partition("/")[2] for path in tracked} <= set(archive.namelist())


def test_without_the_extra_it_says_what_to_install(install, wheel, tmp_path):
    command = install(wheel)
    assert "demo" in run(command, "--help", cwd=tmp_path)
    assert "needs the `cli` extra" in run(command, "check", "any.yaml", cwd=tmp_path, expect=1)


def test_from_a_wheel_with_nothing_cached(install, wheel, tmp_path):
    command = install(f"cfn-settle[cli] @ {wheel.as_uri()}")
    check_works(command, tmp_path)
    shutil.copy(ROOT / "examples/instance-profile-association.yaml", tmp_path / "mine.yaml")
    demo = (command, "demo", "--template", "mine.yaml")
    assert "Races met" in run(*demo, cwd=tmp_path, XDG_CACHE_HOME=tmp_path / "cache")
    assert list(tmp_path.glob("cache/cfn-settle/ministack-*/installed"))


def test_from_the_last_commit(install, wheel, tmp_path):
    install(f"cfn-settle[cli] @ {wheel.as_uri()}")
    # The pip that comes with Python 3.11 takes a URL with no host for a path.
    url = ROOT.as_uri().replace("file://", "git+file://localhost")
    command = install("--force-reinstall", "--no-deps", url)
    [origin] = command.parents[1].glob("lib/*/site-packages/cfn_settle-*/direct_url.json")
    assert "commit_id" in origin.read_text()
    check_works(command, tmp_path)
