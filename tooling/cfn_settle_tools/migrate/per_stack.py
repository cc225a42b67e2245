"""One template for stacks at different stages: a parameter conditions the native resource."""

from collections.abc import Collection, Iterable
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle_tools.migrate.services import Template
from cfn_settle_tools.template.evaluation import NO_VALUE, section
from cfn_settle_tools.template.references import children, maps_in, references_in

_PARAMETER = "CfnSettleMove"
_CONDITION = "CfnSettleAdopting"
_DECLARATION = {
    "Type": "String",
    "AllowedValues": ["adopt", "finish"],
    "Default": "adopt",
    "Description": "Deploy each stack with adopt, and then with finish.",
}


def conditioned(template: Template, native_ids: Collection[str]) -> Template:
    pending = [name for name in native_ids if not template.adopters[name].is_per_stack]
    if not pending:
        return template
    conditions: Json = {_CONDITION: {"Fn::Equals": [{"Ref": _PARAMETER}, "adopt"]}}
    for name in pending:
        own = template.native[name].condition or ""
        condition = f"{_CONDITION}{own}"
        conditions.setdefault(condition, {"Fn::And": [{"Condition": c} for c in (own, _CONDITION)]})
        template.native[name].set_attributes(Condition=condition)
        source = {"Fn::If": [condition, {"Ref": name}, NO_VALUE]}
        template.adopters[name].set_properties(AdoptFrom=source)
    _declare(template, "Parameters", {_PARAMETER: _DECLARATION})
    _declare(template, "Conditions", conditions)
    return template.edited()


def without_unused(template: Template, conditions: Iterable[str]) -> Template:
    """Remove those of `conditions` that nothing uses now, and whatever only they used."""
    pending = [("Conditions", name) for name in conditions]
    while pending:
        part, name = pending.pop(0)
        declared, root = section(template.values, part), template.document.root
        if name in declared and not _is_used(template.values, name):
            inner = (found.get("Condition") for _, found in maps_in(declared[name]))
            pending += (("Conditions", each) for each in inner if isinstance(each, str))
            pending += (("Parameters", each.logical_id) for each in references_in(declared[name]))
            if len(declared) == 1:
                template.editor.remove(root, [part], blank_lines=True)
            else:
                template.editor.remove(root.get(part), [name])
            template = template.edited()
    return template


def _declare(template: Template, part: str, members: Json) -> None:
    sections, present = template.document.root.members(), section(template.values, part)
    for name in members.keys() & present.keys():
        if _essence(present[name]) != _essence(members[name]):
            reason = f"--per-stack needs the name {name}, which means something else here."
            template.refuse(template.document.at((part, name)), reason)
    if not (missing := {name: value for name, value in members.items() if name not in present}):
        return
    if part not in sections:
        template.editor.insert_before(sections["Resources"], {part: missing})
    elif sections[part].value.is_shared:
        template.refuse(sections[part].key, f"{part} has an anchor. Remove it.")
    elif present:
        template.editor.prepend(sections[part], missing)
    else:
        template.editor.replace(sections[part].value, missing)


def _essence(declaration: Any) -> Any:
    """A team may reword the parameter, or change its default."""
    return declaration.get("AllowedValues", declaration) if isinstance(declaration, dict) else None


def _is_used(template: Json, name: str) -> bool:
    return _mentions(template, name) or any(r.may_name(name) for r in references_in(template))


def _mentions(node: Any, name: str) -> bool:
    return node == name or any(_mentions(child, name) for _, child in children(node))
