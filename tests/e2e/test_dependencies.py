"""The release's zip against the pinned wheels, downloaded afresh."""

import re
import sys
from zipfile import ZipFile

import pytest

from tests import wheels
from tests.e2e.commands import run
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("release")

BYTECODE = re.compile(r"__pycache__/(.+)\.cpython-313\.pyc$")


@pytest.fixture(scope="module")
def shipped(release):
    with ZipFile(*release.glob("*.zip")) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    pins = ("--require-hashes", "--requirement", ROOT / "handlers" / "requirements.txt")
    run(sys.executable, "-m", "pip", "download", "--no-deps", *pins, "--dest", folder)
    records = {}
    for path in folder.iterdir():
        with ZipFile(path) as wheel:
            records |= {n: wheel.read(n) for n in wheel.namelist() if n.endswith("-info/RECORD")}
    themselves = {name: wheels.digest(record) for name, record in records.items()}
    return wheels.hashes(record.decode() for record in records.values()) | themselves


def test_each_file_of_a_dependency_is_as_its_wheel_records_it(shipped, recorded):
    files = {name: content for name, content in shipped.items() if not BYTECODE.search(name)}
    assert wheels.edited_or_added(files, recorded) == []


def test_only_service_models_are_left_out(shipped, recorded):
    left_out = recorded.keys() - shipped.keys()
    assert [name for name in left_out if not re.match("botocore/data/.+/", name)] == []


def test_there_is_bytecode_for_each_source_file_and_for_nothing_else(shipped):
    compiled = {BYTECODE.sub(r"\1.py", name) for name in shipped if BYTECODE.search(name)}
    assert compiled == {name for name in shipped if name.endswith(".py")}
