"""The templates in a `cdk.out` folder.

They are taken from its manifest, because CDK leaves the templates of earlier runs in the folder.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cfn_settle.core.request import Json
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.loading import load_data

_MANIFEST = "manifest.json"
_NESTED = ".nested.template.json"


class Artifact(NamedTuple):
    """A stack's template. A nested stack has no name, and its environment may not be known."""

    file: str
    name: str = ""
    account: str = ""
    region: str = ""


def is_assembly(path: str) -> bool:
    return Path(path, _MANIFEST).is_file()


def stacks_in(folder: str) -> list[Artifact]:
    stacks = list(dict.fromkeys(_listed(Path(folder))))
    if not any(stack.name for stack in stacks):
        raise Unreadable(f"{Path(folder, _MANIFEST)} lists no stack. Run `cdk synth` again.")
    return stacks


def one_stack(path: str, name: str | None = None) -> Artifact:
    """In a cdk.out, the stack of that name, or else the only one. A file stands for itself."""
    if not is_assembly(path):
        return Artifact(path)
    stacks = [stack for stack in stacks_in(path) if stack.name]
    stacks = [stack for stack in stacks if stack.name == name] or stacks
    if len(stacks) > 1:
        listed = ", ".join(f"{stack.name} ({stack.file})" for stack in stacks)
        raise Unreadable(f"{path} has {len(stacks)} stacks. Name one: {listed}.")
    return stacks[0]


def _listed(folder: Path) -> Iterator[Artifact]:
    for artifact_id, artifact in section(_read(folder / _MANIFEST), "artifacts").items():
        match artifact:
            case {"type": "aws:cloudformation:stack", "properties": {"templateFile": str(file)}}:
                name = artifact["properties"].get("stackName", artifact_id)
                place = str(artifact.get("environment", "")).split("/")[2:4]  # aws://account/region
                known = ("" if part.startswith("unknown-") else part for part in place)
                yield Artifact(str(folder / file), name, *known)
            case {"type": "cdk:cloud-assembly", "properties": {"directoryName": str(stage)}}:
                yield from _listed(folder / stage)
            case {"type": "cdk:asset-manifest", "properties": {"file": str(file)}}:
                assets = section(_read(folder / file), "files").values()
                paths = (str(section(asset, "source").get("path")) for asset in assets)
                yield from (Artifact(str(folder / p)) for p in paths if p.endswith(_NESTED))


def _read(path: Path) -> Json:
    try:
        return section(load_data(str(path)))
    except Unreadable as error:
        raise Unreadable(f"{error} Run `cdk synth` again.") from None
