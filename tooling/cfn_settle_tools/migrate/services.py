"""A template's services, which of them belong together, and what stops one from being moved."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from cfnlint.helpers import ensure_list

from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.template import moves, pack
from cfn_settle_tools.template.document import CannotEdit, Document, Entry, Node, Problem
from cfn_settle_tools.template.editor import Editor
from cfn_settle_tools.template.evaluation import Evaluator, call_in, loop_in, section
from cfn_settle_tools.template.loading import NOT_A_TEMPLATE
from cfn_settle_tools.template.references import maps_in
from cfn_settle_tools.template.renaming import repointed

CUSTOM = EcsService.type_name
NATIVE = "AWS::ECS::Service"
_POLICIES = ("DeletionPolicy", "UpdateReplacePolicy")


@dataclass(frozen=True)
class Service:
    """`values` is the resource as it is loaded. `loop` names the Fn::ForEach that it is in."""

    entry: Entry
    values: Json
    loop: str = ""

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def body(self) -> Node:
        return self.entry.value

    @property
    def properties(self) -> Node:
        return self.body.get("Properties")

    @property
    def given(self) -> Json:
        return section(self.values, "Properties")

    @property
    def condition(self) -> object:
        return self.values.get("Condition")

    @property
    def adopts(self) -> str:
        return pack.adopt_from_ref(self.values)

    @property
    def is_per_stack(self) -> bool:
        return bool(self.adopts) and "Fn::If" in self.given["AdoptFrom"]

    @property
    def native_id(self) -> str:
        """The logical id of the native resource that it came from, if any."""
        moved_from = self.given.get("MovedFrom")
        return self.adopts or moves.native_id(self.name, moved_from)

    def set_type(self, editor: Editor, type_name: str) -> None:
        editor.rename(self.body.get("Type"), type_name)

    def set_properties(self, editor: Editor, members: Json) -> None:
        added = _replace(editor, self.properties, self.given, members)
        editor.prepend(self.body.members()["Properties"], added)

    def set_attributes(self, editor: Editor, members: Json) -> None:
        added = _replace(editor, self.body, self.values, members)
        editor.append(self.body.members()["Type"], added)

    def set_policies(self, editor: Editor, deletion: str = "") -> None:
        """cfn-lint wants both policies or neither, and Delete is what an absent one means."""
        if deletion or self.values.keys() & _POLICIES:
            absent = {name: "Delete" for name in _POLICIES if name not in self.values}
            wanted = {"DeletionPolicy": deletion} if deletion else {}
            self.set_attributes(editor, wanted | absent | wanted)


class Template:
    def __init__(self, document: Document) -> None:
        self.document, self.values = document, document.values
        found = list(_resources_in(document.resources, section(self.values, "Resources")))
        self.native = {s.name: s for s in found if s.body.get("Type").scalar == NATIVE}
        self.custom = {s.name: s for s in found if s.body.get("Type").scalar == CUSTOM}
        # By the logical id of the native resource.
        self.adopters = {s.adopts: s for s in self.custom.values() if s.adopts in self.native}

    @classmethod
    def parse(cls, text: str) -> "Template":
        template = cls(Document(text))
        if not template.document.resources.entries:
            raise CannotEdit((1, NOT_A_TEMPLATE))
        CannotEdit.if_any(
            template.document.problem(entry.value, f"{entry.name} is text, and not a resource.")
            for entry in template.document.resources.entries
            if entry.value.scalar is not None
        )
        return template

    def properties_of(self, logical_id: str) -> Json:
        return section(section(section(self.values, "Resources"), logical_id), "Properties")

    def repointed(self, new_ids: Mapping[str, str]) -> "Template":
        return Template(repointed(self.document, new_ids))

    def problem(self, service: Service, reason: str, at: Node | None = None) -> Problem:
        return self.document.problem(at or service.entry.key, f"{service.name} {reason}")

    def uneditable(self, service: Service) -> Iterator[Problem]:
        """Its Type and Properties are edited, so they must be written in it, and for it alone."""
        own = {entry.name: entry.value for entry in service.body.entries}
        parts = [service.body, service.body.get("Type"), service.properties]
        is_merged = not service.loop and service.entry.parent is not self.document.resources
        if "Fn::Transform" in own:
            yield self.problem(service, "is partly made by Fn::Transform. Write it out.")
        elif not service.properties.entries or call_in(service.given)[0]:
            yield self.problem(service, "has no map of Properties. Write its properties out.")
        elif (
            is_merged or any(p.is_shared for p in parts) or not own.keys() >= {"Type", "Properties"}
        ):
            yield self.problem(
                service,
                "shares its body, Type or Properties through a YAML anchor, so an edit would "
                "reach other resources. Write that part out.",
            )

    def unmovable(self, service: Service) -> Iterator[Problem]:
        if service.loop:
            yield self.problem(
                service, f"is inside {service.loop}. Write the loop's services out, then move them."
            )
        else:
            yield from self.uneditable(service)

    def unremovable(self, service: Service, entries: Iterable[Entry]) -> Iterator[Problem]:
        for entry in entries:
            for node in entry.value.descendants():
                if node.aliased and node.source is None:
                    reason = f"would lose the anchor &{node.anchor}, which is in use. Move it."
                    yield self.problem(service, reason, node)

    def inherited(self, service: Service, names: Collection[str]) -> Iterator[Problem]:
        """A property that a merge key brings in cannot be removed from one resource alone."""
        for name, entry in service.properties.members().items():
            if name in names and entry not in service.properties.entries:
                yield self.problem(service, f"gets {name} through a YAML anchor. Write it out.")

    def unusable_ids(self, new_ids: Collection[tuple[Service, str]]) -> Iterator[Problem]:
        taken = {*self.document.resources.members(), *section(self.values, "Parameters")}
        for service, new_id in new_ids:
            if new_id in taken or not re.fullmatch("[A-Za-z0-9]{1,255}", new_id):
                cause = "is in use" if new_id in taken else "is not a valid logical id"
                fix = f"Choose another with --rename {service.name}=NEW."
                yield self.problem(
                    service, f"needs a second logical id, and {new_id} {cause}. {fix}"
                )
            taken.add(new_id)

    def differences(self, native: Service, custom: Service) -> list[str]:
        """The properties that differ, and the attributes that would go with the native resource."""
        value = Evaluator(self.values).value
        theirs, ours = ({k: value(v) for k, v in each.given.items()} for each in (native, custom))
        old, new = native.values, custom.values
        lost = {
            "Condition": custom.condition not in self._conditions(native, custom.is_per_stack),
            "DependsOn": _dependencies(old) - _dependencies(new),
            "Metadata": section(old, "Metadata").keys() - section(new, "Metadata"),
        }
        return [*(name for name in lost if lost[name]), *moves.differences(theirs, ours)]

    def _conditions(self, native: Service, per_stack: bool) -> list[object]:
        """What its adopter's Condition may be. Per stack, the native one's is narrower."""
        definition = section(section(self.values, "Conditions"), native.condition)
        parts = [part.get("Condition") for _, part in maps_in(definition.get("Fn::And"))]
        return [native.condition, None, *parts] if per_stack else [native.condition]


def _replace(editor: Editor, mapping: Node, values: Json, members: Json) -> Json:
    """Give the map's own entries their new values. Returns the members that it has to gain."""
    own = {entry.name: entry.value for entry in mapping.entries}
    changed = {name: value for name, value in members.items() if values.get(name) != value}
    for name in changed.keys() & own.keys():
        editor.replace(own[name], changed.pop(name))
    return changed


def _dependencies(resource: Json) -> set[str]:
    return set(map(str, ensure_list(resource.get("DependsOn") or [])))


def _resources_in(resources: Node, values: Json, loop: str = "") -> Iterator[Service]:
    for name, entry in resources.members().items():
        if inner := loop_in(name, values.get(name)):
            yield from _resources_in(entry.value.items[2], inner.body, loop or name)
        else:
            yield Service(entry, section(values, name), loop)
