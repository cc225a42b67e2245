import io
import json
import os
import re
import zipfile

import pytest

import make_release as release
from cfn_settle_tools import bundle
from cfn_settle_tools.catalog import TYPES
from tests.support import ROOT


@pytest.fixture(scope="module")
def plain():
    return release.plain_template("code.zip")


def test_the_template_needs_no_transform_and_can_be_sent_inline(plain):
    assert "Transform" not in plain
    assert "AWS::Serverless" not in json.dumps(plain)
    assert len(json.dumps(plain, indent=1)) < 51_200


def test_every_function_takes_its_code_from_the_bucket_parameter(plain):
    resources = plain["Resources"].values()
    codes = [r["Properties"]["Code"] for r in resources if r["Type"] == "AWS::Lambda::Function"]
    key = {"Fn::Sub": "${ArtifactPrefix}code.zip"}
    assert codes == (len(TYPES) + 1) * [{"S3Bucket": {"Ref": "ArtifactBucket"}, "S3Key": key}]


def test_no_parameter_is_replaced_by_its_default(plain):
    source = bundle.pack_template("bucket", "key")
    used = set(re.findall(r'"Ref": "(\w+)"', json.dumps(plain)))
    assert source["Parameters"].keys() <= used
    assert source["Resources"].keys() <= plain["Resources"].keys()


def test_new_code_gets_a_new_key_and_the_old_zip_goes(tmp_path):
    release.write(tmp_path, b"one")
    [first] = tmp_path.glob("*.zip")
    release.write(tmp_path, b"two")
    [second] = tmp_path.glob("*.zip")
    assert second != first
    assert second.name in (tmp_path / release.TEMPLATE).read_text()


def test_a_zip_ignores_order_times_and_modes(tmp_path):
    files = {name: tmp_path / name for name in ("a.py", "b.py")}
    for name, path in files.items():
        path.write_text(name)
    before = bundle.archive(files)
    os.utime(files["a.py"], (10**9, 10**9))
    files["b.py"].chmod(0o600)
    assert bundle.archive(dict(reversed(files.items()))) == before
    modes = {entry.external_attr >> 16 for entry in zipfile.ZipFile(io.BytesIO(before)).infolist()}
    assert modes == {0o100644}


def test_the_tests_run_on_the_versions_that_are_deployed():
    def pins(path):
        return set(re.findall(r"^\S+==\S+", (ROOT / path).read_text(), re.MULTILINE))

    assert set() < pins("handlers/requirements.txt") <= pins("requirements/dev.txt")
