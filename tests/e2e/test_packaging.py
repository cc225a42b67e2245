"""Installs the package in a clean environment, and uses it away from the checkout."""

import os
import sys
from zipfile import ZipFile

import pytest

from cfn_settle import __version__
from tests.e2e.commands import pinned, run
from tests.e2e.test_demo import FROM_THE_LAST_COMMIT, RACES, rehearse_example
from tests.support import ROOT

of_the_wheel = pytest.mark.xdist_group("wheel")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
    [built] = folder.glob("*.whl")
    return built


def install(folder, requirement):
    """Into the folder's environment, which is made if there is none. Returns the command."""
    (folder / "pins.txt").write_text("\n".join(pinned("requirements/dev.txt")))
    run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    pip = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install"]
    run(*pip, "--no-compile", "--constraint", "pins.txt", requirement, cwd=folder)
    return folder / "env/bin/cfn-settle"


@pytest.fixture(scope="module")
def without_the_extra(wheel):
    return install(wheel.parent, wheel)


@pytest.fixture(scope="module")
def with_the_extra(wheel):
    """It adds to the same environment, so the tests that use it come later in this file."""
    return install(wheel.parent, f"cfn-settle[cli] @ {wheel.as_uri()}")


@pytest.fixture(autouse=True)
def away_from_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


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


@of_the_wheel
def test_the_wheel_holds_every_file_of_both_packages(wheel):
    tracked = run("git", "ls-files", "handlers/cfn_settle", "tooling/cfn_settle_tools").splitlines()
    with ZipFile(wheel) as archive:
        assert {path.partition("/")[2] for path in tracked} <= set(archive.namelist())


@of_the_wheel
def test_without_the_extra_it_says_what_to_install(without_the_extra, tmp_path):
    command = without_the_extra
    assert "demo" in run(command, "--help", cwd=tmp_path)
    assert "needs the `cli` extra" in run(command, "check", "any.yaml", cwd=tmp_path, expect=1)


@of_the_wheel
def test_with_nothing_cached_the_tour_meets_every_race_and_reads_none_of_the_users_settings(
    with_the_extra, tmp_path, monkeypatch
):
    monkeypatch.delenv("CFN_SETTLE_CACHE_DIR", raising=False)
    # botocore fails on any of these that it reads.
    unreadable = tmp_path / "not-ini"
    unreadable.write_text("not a section\n")
    output = run(
        with_the_extra,
        "demo",
        cwd=tmp_path,
        XDG_CACHE_HOME=tmp_path / "cache",
        AWS_CONFIG_FILE=unreadable,
        AWS_SHARED_CREDENTIALS_FILE=unreadable,
        AWS_PROFILE="production",
        AWS_ENDPOINT_URL="not a url",
        AWS_ENDPOINT_URL_CLOUDFORMATION="not a url",
        AWS_CA_BUNDLE=tmp_path / "absent.pem",
    )
    assert list(tmp_path.glob("cache/cfn-settle/ministack-*/installed"))
    summary = output.partition("Races met")[2]
    for race in (race for races in RACES.values() for race in races):
        assert race in summary
    assert "not waited out" not in summary
    assert "needs the ARN of a Cloud Map service" in output
    assert "still a member" in output
    assert "column email already exists" in output
    assert "checked: the migration ran once, and the rollback ran none" in output
    assert "$ cfn-settle status" in output
    assert "It was cancelled, as the rollout of Api failed." in output
    assert output.count("$ cfn-settle plan") == 2
    assert output.count("checked: nothing but tags changed in ECS") == 2
    assert "\033" not in output


@of_the_wheel
def test_from_a_wheel(with_the_extra, tmp_path):
    check_works(with_the_extra, tmp_path)


def test_from_the_last_commit(tmp_path):
    # The pip that comes with Python 3.11 takes a URL with no host for a path.
    url = ROOT.as_uri().replace("file://", "git+file://localhost")
    command = install(tmp_path, f"cfn-settle[cli] @ {url}")
    [origin] = command.parents[1].glob("lib/*/site-packages/cfn_settle-*/direct_url.json")
    assert "commit_id" in origin.read_text()
    check_works(command, tmp_path)
    assert "Races met" in rehearse_example(command, FROM_THE_LAST_COMMIT, tmp_path)
