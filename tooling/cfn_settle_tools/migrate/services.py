"""A template's services, which of them belong together, and what stops one from being moved."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from cfnlint.helpers import ensure_list

from cfn_settle.core.properties import COMMON
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_service.properties import EXTRAS
from cfn_settle_tools.template.document import CannotEdit, Document, Entry, Node, Problem
from cfn_settle_tools.template.editor import Editor
from cfn_settle_tools.template.evaluation import Evaluator, call_in, section
from cfn_settle_tools.template.loading import NOT_A_TEMPLATE
from cfn_settle_tools.template.renaming import repointed

CUSTOM = EcsService.type_name
NATIVE = "AWS::ECS::Service"
SUFFIX = "Settled"
CUSTOM_ONLY = frozenset({*COMMON, *EXTRAS})
_POLICIES = ("DeletionPolicy", "UpdateReplacePolicy")


@dataclass(frozen=True)
class Service:
    """`loop` names the Fn::ForEach that it is in."""

    entry: Entry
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
    def adopts(self) -> str:
        node = self.properties.get("AdoptFrom")
        return (node if node.tag == "!Ref" else node.get("Ref")).scalar or ""

    def set_type(self, editor: Editor, type_name: str) -> None:
        editor.rename(self.body.get("Type"), type_name)

    def add_properties(self, editor: Editor, members: Json) -> None:
        editor.prepend(self.body.members()["Properties"], members)

    def set_policies(self, editor: Editor, *, retain: bool) -> None:
        """cfn-lint wants both policies or neither, and Delete is what an absent one means."""
        present = self.body.members()
        wanted = {"DeletionPolicy": "Retain"} if retain else {}
        if retain or present.keys() & _POLICIES:
            wanted = {name: "Delete" for name in _POLICIES if name not in present} | wanted
        own = {entry.name: entry.value for entry in self.body.entries}
        for name in wanted.keys() & own.keys():
            if own[name].tag or own[name].scalar != wanted[name]:
                editor.replace(own[name], wanted[name])
        editor.append(
            present["Type"], {k: wanted[k] for k in _POLICIES if k in wanted.keys() - own}
        )


class Template:
    def __init__(self, document: Document) -> None:
        self.document, self.values = document, document.values
        found = list(_resources_in(document.resources))
        self.native = {s.name: s for s in found if s.body.get("Type").scalar == NATIVE}
        self.custom = {s.name: s for s in found if s.body.get("Type").scalar == CUSTOM}
        # By the logical id of the native resource.
        self.adopters = {s.adopts: s for s in self.custom.values() if s.adopts in self.native}

    @classmethod
    def parse(cls, text: str) -> "Template":
        template = cls(Document(text))
        if not template.document.resources.entries:
            raise CannotEdit((1, NOT_A_TEMPLATE))
        refuse(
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
        elif not service.properties.entries or call_in(self.properties_of(service.name))[0]:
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
        theirs, ours = self.properties_of(native.name), self.properties_of(custom.name)
        names = sorted({*theirs, *ours} - CUSTOM_ONLY, key=str)
        different = [name for name in names if value(theirs.get(name)) != value(ours.get(name))]
        old, new = (section(self.values["Resources"], each.name) for each in (native, custom))
        lost = {
            "Condition": old.get("Condition") != new.get("Condition"),
            "DependsOn": _dependencies(old) - _dependencies(new),
            "Metadata": section(old, "Metadata").keys() - section(new, "Metadata"),
        }
        return [*(name for name in lost if lost[name]), *different]


def refuse(problems: Iterable[Problem]) -> None:
    if found := list(problems):
        raise CannotEdit(*found)


def _dependencies(resource: Json) -> set[str]:
    return set(map(str, ensure_list(resource.get("DependsOn") or [])))


def _resources_in(resources: Node, loop: str = "") -> Iterator[Service]:
    for name, entry in resources.members().items():
        if name.startswith("Fn::ForEach::") and len(entry.value.items) == 3:
            yield from _resources_in(entry.value.items[2], loop or name)
        else:
            yield Service(entry, loop)
