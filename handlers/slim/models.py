"""Cuts botocore's models, endpoints and hooks down to what cfn_settle calls.

botocore parses a service's whole model, prose included, to build its client. A service or an
operation is kept if a string in cfn_settle's source names it, so there is no list to maintain.
tests/test_artifact.py checks the result against what template.yaml lets the functions call.
"""

import ast
import gzip
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from slim import MARK

Json = dict[str, Any]

_NEEDED_BY_A_CLIENT = ("service-2.", "endpoint-rule-set-1.")


def cut(artifact: Path) -> None:
    named = _strings(artifact / "cfn_settle")
    data = artifact / "botocore" / "data"
    prefixes, dropped = set(), set()
    for service in [path for path in data.iterdir() if path.is_dir()]:
        latest = max(service.iterdir())
        model = _load(latest / "service-2.json.gz") if service.name in named else {}
        operations = {k: v for k, v in model.get("operations", {}).items() if k in named}
        if operations:
            _keep_only(latest, _model_of(operations, model))
            prefixes.add(model["metadata"]["endpointPrefix"])
        else:
            shutil.rmtree(service)
            dropped.add(service.name)

    endpoints = json.loads((data / "endpoints.json").read_bytes())
    for partition in endpoints["partitions"]:
        partition["services"] = {k: v for k, v in partition["services"].items() if k in prefixes}
    _save(data / "endpoints.json", endpoints)
    _cut_hooks(artifact / "botocore" / "handlers.py", dropped)


def _cut_hooks(handlers: Path, dropped: set[str]) -> None:
    """A session registers every service's hooks. An event is named `<stage>.<service>.<call>`."""
    with handlers.open("a", encoding="utf-8") as source:
        source.write(f"""
{MARK}
_DROPPED = set({sorted(dropped)})
BUILTIN_HANDLERS = [h for h in BUILTIN_HANDLERS if _DROPPED.isdisjoint(h[0].split(".")[1:2])]
""")


def _strings(package: Path) -> set[str]:
    """Each literal, and all that an f-string such as f"Get{kind}" could make of one."""
    literals, stems = set(), {""}
    for source in package.rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_bytes())):
            match node:
                case ast.Constant(str(text)):
                    literals.add(text)
                case ast.JoinedStr([ast.Constant(str(stem)), ast.FormattedValue()]):
                    stems.add(stem)
    return {stem + text for stem in stems for text in literals}


def _model_of(operations: Json, model: Json) -> Json:
    shapes: Json = model["shapes"]
    # Any operation may raise an error that only another one declares.
    reached = {name for name, shape in shapes.items() if shape.get("exception")}
    pending = [operations, *(shapes[name] for name in reached)]
    while pending:
        found = set(_references(pending.pop())) - reached
        reached |= found
        pending += (shapes[name] for name in found)
    kept = {name: shape for name, shape in shapes.items() if name in reached}
    return model | {"operations": operations, "shapes": kept}


def _references(node: object) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("shape"), str):
        yield node["shape"]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _references(child)


def _keep_only(version: Path, model: Json) -> None:
    for other in [path for path in version.parent.iterdir() if path != version]:
        shutil.rmtree(other)
    for path in list(version.iterdir()):
        if not path.name.startswith(_NEEDED_BY_A_CLIENT):
            path.unlink()
    (version / "service-2.json.gz").unlink()
    _save(version / "service-2.json", model)


def _load(path: Path) -> Json:
    def without_prose(node: Json) -> Json:
        # A member that happens to be called "documentation" is an object, and stays.
        return {k: v for k, v in node.items() if k != "documentation" or not isinstance(v, str)}

    model: Json = json.loads(gzip.decompress(path.read_bytes()), object_hook=without_prose)
    return model


def _save(path: Path, content: Json) -> None:
    path.write_text(json.dumps(content, separators=(",", ":")))
