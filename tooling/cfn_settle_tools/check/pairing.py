"""Reads the two sides of `--against`, and says which template is an update of which."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cfn_settle.core.schema import suggestion
from cfn_settle_tools.template import cdk
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.loading import load
from cfn_settle_tools.template.versions import Version


class Source(NamedTuple):
    filename: str
    version: Version
    nested: bool = False


_ABSENT = Source("", Version({}))


def pair(
    old: str, new: str, old_values: Mapping[str, str], new_values: Mapping[str, str], region: str
) -> tuple[list[tuple[Source, Source]], list[str]]:
    """The pairs of templates, and notes on what has no pair. Each side is a file or a cdk.out."""
    two_apps = all(map(cdk.is_assembly, (old, new)))
    before = _sources(old, old_values, region, two_apps)
    after = _sources(new, new_values, region, two_apps)
    # A nested stack goes with its resource in the parent. `cdk deploy` deletes no other.
    dropped = [name for name, stack in before.items() if name not in after and not stack.nested]
    notes = [f"{name} is no longer in the app, and is left as it is." for name in dropped]
    if not two_apps and any(map(_has_nested_stacks, (old, new))):
        notes.append("Nested stacks are compared only between two cdk.out folders.")
    names = [name for name in after | before if name not in dropped]
    return [(before.get(name, _ABSENT), after.get(name, _ABSENT)) for name in names], notes


def _has_nested_stacks(path: str) -> bool:
    return cdk.is_assembly(path) and not all(stack.name for stack in cdk.stacks_in(path))


def _sources(
    path: str, values: Mapping[str, str], region: str, whole_app: bool
) -> dict[str, Source]:
    """By file: stacks for two regions may share a name, and CDK names a file for its construct."""

    def source(file: str, nested: bool = False) -> Source:
        # A nested stack gets its parameters from its parent.
        return Source(file, Version(load(file), {} if nested else values, region), nested)

    if whole_app:
        sources = {
            Path(stack.file).relative_to(path).as_posix(): source(stack.file, not stack.name)
            for stack in cdk.stacks_in(path)
        }
    else:
        sources = {"": source(cdk.one_stack(path).file)}
    templates = [each.version.template for each in sources.values()]
    declared = {str(name) for template in templates for name in section(template, "Parameters")}
    for name in values:
        if name not in declared:
            hint = suggestion(name, declared)
            raise Unreadable(f"{path}: The template has no parameter {name}.{hint}")
    return sources
