"""One template for stacks at different stages: a parameter conditions the native resource."""

from collections.abc import Collection, Iterable
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle_tools.migrate.services import Template
from cfn_settle_tools.template.document import CannotEdit, Document
from cfn_settle_tools.template.editor import Editor
from cfn_settle_tools.template.evaluation import NO_VALUE, section
from cfn_settle_tools.template.references import children, maps_in, references_in

PARAMETER = "CfnSettleMove"
_CONDITION = "CfnSettleAdopting"
_DECLARATION = {
    "Type": "String",
    "AllowedValues": ["adopt", "finish"],
    "Default": "adopt",
    "Description": "Deploy each stack with adopt, and then with finish.",
}


def conditioned(template: Template, native_ids: Collection[str]) -> Document:
    pending = [name for name in native_ids if not template.adopters[name].is_per_stack]
    if not pending:
        return template.document
    editor = Editor(template.document)
    conditions: Json = {_CONDITION: {"Fn::Equals": [{"Ref": PARAMETER}, "adopt"]}}
    for name in pending:
        native = template.native[name]
        own = native.condition or ""
        condition = f"{_CONDITION}{own}"
        conditions.setdefault(condition, {"Fn::And": [{"Condition": c} for c in (own, _CONDITION)]})
        native.set_attributes(editor, {"Condition": condition})
        source = {"Fn::If": [condition, {"Ref": name}, NO_VALUE]}
        template.adopters[name].set_properties(editor, {"AdoptFrom": source})
    _declare(editor, template.document, "Parameters", {PARAMETER: _DECLARATION})
    _declare(editor, template.document, "Conditions", conditions)
    return editor.result()


def without_unused(document: Document, conditions: Iterable[str]) -> Document:
    """Remove those of `conditions` that nothing uses now, and whatever only they used."""
    pending = [("Conditions", name) for name in conditions]
    while pending:
        part, name = pending.pop(0)
        declared = section(document.values, part)
        if name in declared and not _is_used(document.values, name):
            inner = (found.get("Condition") for _, found in maps_in(declared[name]))
            pending += (("Conditions", each) for each in inner if isinstance(each, str))
            pending += (("Parameters", each.logical_id) for each in references_in(declared[name]))
            document = _without(document, part, name)
    return document


def _declare(editor: Editor, document: Document, part: str, members: Json) -> None:
    sections, present = document.root.members(), section(document.values, part)
    for name in members.keys() & present.keys():
        if _essence(present[name]) != _essence(members[name]):
            reason = f"--per-stack needs the name {name}, which means something else here."
            raise CannotEdit(document.problem(document.at((part, name)), reason))
    if not (missing := {name: value for name, value in members.items() if name not in present}):
        return
    if part not in sections:
        editor.insert_before(sections["Resources"], {part: missing})
    elif sections[part].value.is_shared:
        raise CannotEdit(document.problem(sections[part].key, f"{part} has an anchor. Remove it."))
    elif present:
        editor.prepend(sections[part], missing)
    else:
        editor.replace(sections[part].value, missing)


def _essence(declaration: Any) -> Any:
    """A team may reword the parameter, or change its default."""
    return declaration.get("AllowedValues", declaration) if isinstance(declaration, dict) else None


def _is_used(template: Json, name: str) -> bool:
    return _mentions(template, name) or any(r.may_name(name) for r in references_in(template))


def _mentions(node: Any, name: str) -> bool:
    return node == name or any(_mentions(child, name) for _, child in children(node))


def _without(document: Document, part: str, name: str) -> Document:
    editor, declared = Editor(document), document.root.get(part)
    if [entry.name for entry in declared.entries] == [name]:
        editor.remove(document.root, [part], blank_lines=True)
    else:
        editor.remove(declared, [name])
    return editor.result()
