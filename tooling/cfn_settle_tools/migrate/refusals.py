"""What stops a service from being edited, moved, or merged with its native resource."""

import re
from collections.abc import Collection, Iterable

from cfnlint.helpers import ensure_list

from cfn_settle_tools.migrate.services import Service, Template
from cfn_settle_tools.template import moves
from cfn_settle_tools.template.document import Entry
from cfn_settle_tools.template.evaluation import Evaluator, call_in, section
from cfn_settle_tools.template.references import maps_in


def check_editable(service: Service) -> None:
    """Its Type and Properties are edited, so they must be written in it, and for it alone."""
    own = {entry.name for entry in service.body.entries}
    shared = any(n.is_shared for n in (service.body, service.body.get("Type"), service.properties))
    merged = not service.loop and service.entry.parent is not service.template.document.resources
    if "Fn::Transform" in own:
        service.refuse("is partly made by Fn::Transform. Write it out.")
    elif not service.properties.entries or call_in(service.given)[0]:
        service.refuse("has no map of Properties. Write its properties out.")
    elif shared or merged or not own >= {"Type", "Properties"}:
        service.refuse(
            "shares its body, Type or Properties through a YAML anchor, so an edit would reach "
            "other resources. Write that part out."
        )


def check_movable(service: Service) -> None:
    if service.loop:
        service.refuse(f"is inside {service.loop}. Write the loop's services out, then move them.")
    else:
        check_editable(service)


def check_anchors_unused(service: Service, entries: Iterable[Entry]) -> None:
    for entry in entries:
        for node in entry.value.descendants():
            if node.aliased and node.source is None:
                reason = f"would lose the anchor &{node.anchor}, which is in use. Move it."
                service.refuse(reason, node)


def check_not_inherited(service: Service, names: Collection[str]) -> None:
    """A property that a merge key brings in cannot be removed from one resource alone."""
    for name, entry in service.properties.members().items():
        if name in names and entry not in service.properties.entries:
            service.refuse(f"gets {name} through a YAML anchor. Write it out.")


def check_new_ids(template: Template, new_ids: Iterable[tuple[Service, str]]) -> None:
    taken = {*template.document.resources.members(), *section(template.values, "Parameters")}
    for service, new_id in new_ids:
        if new_id in taken or not re.fullmatch("[A-Za-z0-9]{1,255}", new_id):
            cause = "is in use" if new_id in taken else "is not a valid logical id"
            service.refuse(
                f"needs a second logical id, and {new_id} {cause}. "
                f"Choose another with --rename {service.name}=NEW."
            )
        taken.add(new_id)


def check_mergeable(native: Service, custom: Service) -> None:
    """Nothing may be lost when the native resource and its adopter become one."""
    check_movable(native)
    check_movable(custom)
    check_anchors_unused(native, [native.entry])
    check_not_inherited(custom, {"AdoptFrom"})
    if different := ", ".join(differences(native, custom)):
        custom.refuse(f"differs from {native.name} in {different}. Make the two the same.")
    for other in custom.template.custom.values():
        if other.adopts == native.name and other is not custom:
            other.refuse(f"and {custom.name} both adopt {native.name}. Keep one.")


def differences(native: Service, custom: Service) -> list[str]:
    """The properties that differ, and the attributes that would go with the native resource."""
    values, conditions = native.template.values, [native.condition]
    if custom.is_per_stack:  # Then the native resource's condition is narrower than its adopter's.
        parts = section(values, "Conditions", native.condition).get("Fn::And")
        conditions += [None, *(part.get("Condition") for _, part in maps_in(parts))]
    old, new = native.values, custom.values
    lost = {
        "Condition": custom.condition not in conditions,
        "DependsOn": _dependencies(native) - _dependencies(custom),
        "Metadata": section(old, "Metadata").keys() - section(new, "Metadata"),
    }
    value = Evaluator(values).value
    theirs, ours = ({k: value(v) for k, v in each.given.items()} for each in (native, custom))
    return [*filter(lost.get, lost), *moves.differences(theirs, ours)]


def _dependencies(service: Service) -> set[str]:
    return set(map(str, ensure_list(service.values.get("DependsOn") or [])))
