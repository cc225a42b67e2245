"""Reads the two sides of `--against`, and says which template is an update of which."""

from pathlib import Path
from typing import NamedTuple

from cfn_settle.core.request import Json
from cfn_settle_tools.template import cdk
from cfn_settle_tools.template.loading import load


class CannotCompare(Exception):
    pass


class Source(NamedTuple):
    filename: str
    template: Json
    nested: bool = False


_ABSENT = Source("", {})


def pair(old: str, new: str) -> tuple[list[tuple[Source, Source]], list[str]]:
    """The pairs of templates, and notes on what has no pair. Each side is a file or a cdk.out."""
    if not (cdk.is_assembly(old) and cdk.is_assembly(new)):
        pair = _one_stack(old), _one_stack(new)
        folders = filter(cdk.is_assembly, (old, new))
        nested = any(stack.nested for folder in folders for stack in _stacks(folder).values())
        return [pair], ["Nested stacks are compared only between two cdk.out folders."] * nested
    before, after = _stacks(old), _stacks(new)
    # A nested stack goes with its resource in the parent. `cdk deploy` deletes no other.
    dropped = [name for name, stack in before.items() if name not in after and not stack.nested]
    names = [name for name in after | before if name not in dropped]
    pairs = [(before.get(name, _ABSENT), after.get(name, _ABSENT)) for name in names]
    return pairs, [f"{name} is no longer in the app, and is left as it is." for name in dropped]


def _stacks(folder: str) -> dict[str, Source]:
    """By file: stacks for two regions may share a name, and CDK names a file for its construct."""
    return {
        Path(filename).relative_to(folder).as_posix(): Source(filename, load(filename), not name)
        for filename, name, *_ in cdk.stacks_in(folder)
    }


def _one_stack(path: str) -> Source:
    filename = cdk.one_stack(path).file
    return Source(filename, load(filename))
