"""A template's services, which of them belong together, and the edits that are made to one."""

from collections.abc import Iterator, Mapping

from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.template import moves, pack
from cfn_settle_tools.template.document import CannotEdit, Document, Entry, Node, Problem
from cfn_settle_tools.template.editor import Editor
from cfn_settle_tools.template.evaluation import loop_in, section
from cfn_settle_tools.template.loading import NOT_A_TEMPLATE
from cfn_settle_tools.template.renaming import repointed

CUSTOM = EcsService.type_name
NATIVE = "AWS::ECS::Service"
_POLICIES = ("DeletionPolicy", "UpdateReplacePolicy")


class Template:
    """Refusals are collected, so that the user gets all of them at once. So are edits."""

    def __init__(self, document: Document) -> None:
        self.document, self.values = document, document.values
        self.editor = Editor(document)
        self._problems: list[Problem] = []
        found = list(self._services(document.resources, section(self.values, "Resources")))
        self.native = {each.name: each for each in found if each.type == NATIVE}
        self.custom = {each.name: each for each in found if each.type == CUSTOM}
        # By the logical id of the native resource.
        self.adopters = {s.adopts: s for s in self.custom.values() if s.adopts in self.native}

    @classmethod
    def parse(cls, text: str) -> "Template":
        template = cls(Document(text))
        if not template.document.resources.entries:
            raise CannotEdit((1, NOT_A_TEMPLATE))
        for entry in template.document.resources.entries:
            if entry.value.scalar is not None:
                template.refuse(entry.value, f"{entry.name} is text, and not a resource.")
        template.stop_if_refused()
        return template

    def refuse(self, at: Node, reason: str) -> None:
        self._problems.append(self.document.problem(at, reason))

    def stop_if_refused(self) -> None:
        CannotEdit.if_any(self._problems)

    def edited(self) -> "Template":
        self.stop_if_refused()
        return Template(self.editor.result())

    def repointed(self, new_ids: Mapping[str, str]) -> "Template":
        return Template(repointed(self.edited().document, new_ids))

    def _services(self, resources: Node, values: Json, loop: str = "") -> Iterator["Service"]:
        for name, entry in resources.members().items():
            if inner := loop_in(name, values.get(name)):
                yield from self._services(entry.value.items[2], inner.body, loop or name)
            else:
                yield Service(self, entry, section(values, name), loop)


class Service:
    """`values` is the resource as it is loaded. `loop` names the Fn::ForEach that it is in."""

    def __init__(self, template: Template, entry: Entry, values: Json, loop: str) -> None:
        self.template, self.entry, self.values, self.loop = template, entry, values, loop
        self.name, self.body = entry.name, entry.value
        self.type = self.body.get("Type").scalar
        self.properties = self.body.get("Properties")
        self.given = section(values, "Properties")
        self.condition = values.get("Condition")
        self.is_retained = values.get("DeletionPolicy") in pack.RETAINING
        self.adopts = pack.adopt_from_ref(values)
        self.is_per_stack = bool(self.adopts) and "Fn::If" in self.given["AdoptFrom"]
        # The logical id of the native resource that it came from, if any.
        self.native_id = self.adopts or moves.native_id(self.name, self.given.get("MovedFrom"))
        self._editor = template.editor

    def refuse(self, reason: str, at: Node | None = None) -> None:
        self.template.refuse(at or self.entry.key, f"{self.name} {reason}")

    def set_type(self, type_name: str) -> None:
        self._editor.rename(self.body.get("Type"), type_name)

    def set_properties(self, **members: object) -> None:
        added = self._replace(self.properties, self.given, members)
        self._editor.prepend(self.body.members()["Properties"], added)

    def set_attributes(self, **members: object) -> None:
        added = self._replace(self.body, self.values, members)
        self._editor.append(self.body.members()["Type"], added)

    def set_policies(self, deletion: str = "") -> None:
        """cfn-lint wants both policies or neither, and Delete is what an absent one means."""
        if deletion or self.values.keys() & _POLICIES:
            policies = {name: self.values.get(name, "Delete") for name in _POLICIES}
            self.set_attributes(**policies | ({"DeletionPolicy": deletion} if deletion else {}))

    def _replace(self, mapping: Node, values: Json, members: Json) -> Json:
        """Give the map's own entries their new values. Returns the members that it has to gain."""
        changed = {name: value for name, value in members.items() if values.get(name) != value}
        for entry in mapping.entries:
            if entry.name in changed:
                self._editor.replace(entry.value, changed.pop(entry.name))
        return changed
