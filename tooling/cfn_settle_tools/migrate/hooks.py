"""Rewrites HookDetails as JSON text, as a custom resource gets every scalar as a string."""

import json
from collections.abc import Iterator
from typing import Any

from cfn_settle.core.schema import Path
from cfn_settle.ecs_service.properties import untyped_hook_details
from cfn_settle_tools.migrate.services import Service
from cfn_settle_tools.template.evaluation import Evaluator, call_in
from cfn_settle_tools.template.moves import HOOK_DETAILS
from cfn_settle_tools.template.references import branches, children, maps_in


def convert(service: Service) -> None:
    """Only the custom resource is converted: an edit of the native one could start a deployment."""
    template, document = service.template, service.template.document
    for at, details in unconverted(service):
        if document.is_shared(at) or any("Fn::If" in found for _, found in maps_in(details)):
            reason = (
                f"This {HOOK_DETAILS} would reach the hook with its numbers and booleans as "
                "strings, and its anchor or Fn::If cannot be converted. Write it as JSON text."
            )
            template.refuse(document.at(at), reason)
        template.editor.replace(document.at(at), _as_text(details))


def unconverted(service: Service) -> Iterator[tuple[Path, Any]]:
    """Each HookDetails that the handler would refuse, and where it is."""
    for path, hook in maps_in(service.given, ("Resources", service.name, "Properties")):
        for at, details in branches(hook.get(HOOK_DETAILS), (*path, HOOK_DETAILS)):
            hooks = [{HOOK_DETAILS: Evaluator(service.template.values).value(details)}]
            if any(untyped_hook_details({"DeploymentConfiguration": {"LifecycleHooks": hooks}})):
                yield at, details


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
