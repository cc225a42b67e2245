"""Rewrites HookDetails as JSON text, as a custom resource gets every scalar as a string."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cfn_settle_tools.migrate.services import Service
from cfn_settle_tools.template.document import CannotEdit, Document
from cfn_settle_tools.template.editor import Editor
from cfn_settle_tools.template.evaluation import call_in
from cfn_settle_tools.template.moves import HOOK_DETAILS
from cfn_settle_tools.template.references import branches, children, maps_in

_READS_AS_TYPED = re.compile(r"true|false|-?\d+(\.\d+)?([eE][+-]?\d+)?")


def convert(editor: Editor, document: Document, service: Service) -> None:
    """Only the custom resource is converted: an edit of the native one could start a deployment."""
    for path, hook in maps_in(service.given, ("Resources", service.name, "Properties")):
        for at, details in branches(hook.get(HOOK_DETAILS), (*path, HOOK_DETAILS)):
            if not (isinstance(details, dict) and _loses_types(details)):
                continue
            if document.is_shared(at) or any("Fn::If" in found for _, found in maps_in(details)):
                reason = (
                    f"This {HOOK_DETAILS} would reach the hook with its numbers and booleans as "
                    "strings, and its anchor or Fn::If cannot be converted. Write it as JSON text."
                )
                raise CannotEdit(document.problem(document.at(at), reason))
            editor.replace(document.at(at), _as_text(details))


def _loses_types(value: Any) -> bool:
    if call_in(value)[0] not in {"", "Fn::If"}:
        return False
    if isinstance(value, dict | list):
        return any(_loses_types(item) for _, item in children(value))
    return bool(_READS_AS_TYPED.fullmatch(json.dumps(value, default=str).strip('"')))


def _as_text(details: Any) -> Any:
    joined: list[Any] = []
    for piece in _pieces(details):
        if joined and isinstance(piece, str) and isinstance(joined[-1], str):
            joined[-1] += piece
        else:
            joined.append(piece)
    return joined[0] if len(joined) == 1 else {"Fn::Join": ["", joined]}


def _pieces(value: Any) -> Iterator[Any]:
    """JSON text, with each intrinsic function between the quotes of a string."""
    if call_in(value)[0]:
        yield from ('"', value, '"')
    elif isinstance(value, dict | list):
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        yield opening
        for index, (key, item) in enumerate(children(value)):
            yield ", " if index else ""
            yield f"{json.dumps(str(key))}: " if isinstance(value, dict) else ""
            yield from _pieces(item)
        yield closing
    else:
        yield json.dumps(value, default=str)
