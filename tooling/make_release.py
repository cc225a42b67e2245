"""`make release`: the pack as plain CloudFormation, since StackSets refuse a transform."""

import argparse
import hashlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import boto3
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator

from cfn_settle import __version__
from cfn_settle_tools import bundle
from cfn_settle_tools.bundle import Json

TEMPLATE = "cfn-settle.template.json"
CHECKSUMS = "SHA256SUMS"

_PARAMETERS = {
    "ArtifactBucket": {
        "Type": "String",
        "AllowedPattern": "[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]",
        "Description": "The S3 bucket that holds the release's zip, in this stack's region.",
    },
    "ArtifactPrefix": {
        "Type": "String",
        "Default": "",
        "AllowedPattern": "(.+/)?",
        "Description": "The folder of the zip in that bucket, ending in a slash.",
    },
    "ExportPrefix": {
        "Type": "String",
        "Default": "",
        "AllowedPattern": "[A-Za-z0-9:-]*",
        "Description": "What the exports' names start with. Blank for the stack's name.",
    },
}


def build_zip(python: str) -> bytes:
    """Every function has the same artifact, built as `sam build` builds it."""
    with tempfile.TemporaryDirectory() as scratch:
        command = ["make", "--silent", "-C", str(bundle.shipped("handlers/Makefile").parent)]
        settings = [f"ARTIFACTS_DIR={scratch}", f"PYTHON={python}"]
        subprocess.run([*command, "build-EcsServiceFunction", *settings], check=True)
        files = [path for path in Path(scratch).rglob("*") if path.is_file()]
        return bundle.archive({path.relative_to(scratch).as_posix(): path for path in files})


def plain_template(zip_name: str) -> Json:
    source = bundle.pack_template(
        {"Ref": "ArtifactBucket"}, {"Fn::Sub": "${ArtifactPrefix}" + zip_name}
    )
    source["Parameters"] = _PARAMETERS | source["Parameters"]
    groups = source["Metadata"]["AWS::CloudFormation::Interface"]["ParameterGroups"]
    groups.insert(0, {"Label": {"default": "Release"}, "Parameters": list(_PARAMETERS)})
    _let_exports_be_named(source)
    # The translator wants a region, and makes no call.
    translator = Translator({}, Parser(), boto_session=boto3.Session(region_name="us-east-1"))
    template: Json = translator.translate(source, parameter_values={})
    return template


def _let_exports_be_named(template: Json) -> None:
    """A StackSet makes up each stack's name, so no template could import by that."""
    blank = {"Fn::Equals": [{"Ref": "ExportPrefix"}, ""]}
    template["Conditions"]["HasExportPrefix"] = {"Fn::Not": [blank]}
    for name, output in template["Outputs"].items():
        if export := output.get("Export"):
            prefixed = {"Fn::Sub": "${ExportPrefix}-" + name}
            export["Name"] = {"Fn::If": ["HasExportPrefix", prefixed, export["Name"]]}


def write(folder: Path, code: bytes) -> None:
    # CloudFormation updates a function only if its key changes, so the name tells the contents.
    zip_name = f"cfn-settle-{__version__}-{hashlib.sha256(code).hexdigest()[:12]}.zip"
    template = json.dumps(plain_template(zip_name), indent=1) + "\n"
    files = {TEMPLATE: template.encode(), zip_name: code}
    sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items())

    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob("cfn-settle-*.zip"):
        earlier.unlink()
    for name, data in (files | {CHECKSUMS: sums.encode()}).items():
        (folder / name).write_bytes(data)
        print(f"{folder / name}  {len(data):,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", default="python3.13", help="a Python 3.13 that has pip")
    args = parser.parse_args()
    python = shutil.which(args.python) or parser.error(f"{args.python} was not found")
    write(args.folder, build_zip(str(Path(python).absolute())))


if __name__ == "__main__":
    main()
