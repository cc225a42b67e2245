"""Points a document's references at other resources, and changes nothing else."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from cfn_settle.core.schema import Path
from cfn_settle_tools.template.document import CannotEdit, Document, Problem
from cfn_settle_tools.template.editor import Editor
from cfn_settle_tools.template.evaluation import SUB_VARIABLE
from cfn_settle_tools.template.references import Reference, children, references_in

_FIRST_WORD = re.compile(r"\A\W*(\w+)")


def repointed(document: Document, new_ids: Mapping[str, str]) -> Document:
    """`AdoptFrom` stays, as the one reference that is meant for the native resource."""
    moving = list(_references_to(document, new_ids))
    CannotEdit.if_any(_unmovable(document, new_ids, moving))
    editor = Editor(document)
    # One Fn::Sub may hold several references, and aliases share a node. Each is edited once.
    for node, reference in {document.at(ref.text): ref for ref, _ in moving}.items():
        names = SUB_VARIABLE if reference.function == "Fn::Sub" else _FIRST_WORD
        editor.substitute(node, partial(names.sub, partial(_renamed, reference, new_ids)))
    result = editor.result()
    CannotEdit.if_any(
        result.problem(result.at(ref.text), f"{old} is written with an escape or across lines.")
        for ref, old in _references_to(result, new_ids)
    )
    meant = {reference.text for reference, _ in moving}
    CannotEdit.if_any(
        result.problem(
            result.at(path), "This name is a reference and also plain text, through an anchor."
        )
        for path in _differences(document.values, result.values, ())
        if path not in meant
    )
    return result


def _references_to(document: Document, ids: Mapping[str, str]) -> Iterator[tuple[Reference, str]]:
    for reference in references_in(document.values):
        if reference.call[2:4] != ("Properties", "AdoptFrom"):
            yield from ((reference, old) for old in ids if reference.may_name(old))


def _unmovable(
    document: Document, new_ids: Mapping[str, str], moving: list[tuple[Reference, str]]
) -> Iterator[Problem]:
    for reference, old in moving:
        new = new_ids[old]
        if reference.computed:
            reason = (
                f"This {reference.function} computes a logical id that may be {old}. Write it out."
            )
        elif reference.call[:2] == ("Resources", new):
            reason = f"{new} refers to {old} outside AdoptFrom. Remove that reference."
        elif new in reference.variables:
            reason = f"This Fn::Sub has a variable {new}, which would hide the resource."
        else:
            continue
        yield document.problem(document.at(reference.text), reason)


def _renamed(reference: Reference, new_ids: Mapping[str, str], found: re.Match[str]) -> str:
    old = found[1].partition(".")[0]
    if old not in new_ids or found[1] in reference.variables:
        return found[0]
    return found[0].replace(old, new_ids[old], 1)


def _differences(old: Any, new: Any, path: Path) -> Iterator[Path]:
    if not isinstance(old, dict | list) and str(old) != str(new):
        yield path
    for (step, one), (_, other) in zip(children(old), children(new), strict=False):
        yield from _differences(one, other, (*path, step))
