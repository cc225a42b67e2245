"""Back to AWS::ECS::Service: at once for a scanner, or in stages for a live service."""

from collections.abc import Collection, Iterator, Mapping

from cfn_settle_tools.migrate.finish import unmergeable, without_natives
from cfn_settle_tools.migrate.services import NATIVE, Service, Template
from cfn_settle_tools.template.document import CannotEdit, Document, Problem
from cfn_settle_tools.template.editor import Editor
from cfn_settle_tools.template.moves import CUSTOM_ONLY
from cfn_settle_tools.template.pack import RETAINING
from cfn_settle_tools.template.references import Reference, references_in

_FINISH_FIRST = (
    "is moved per stack. Run `cfn-settle migrate finish` and deploy, so that all stacks are at "
    "the same stage."
)


def native(template: Template, custom_ids: Collection[str]) -> Document:
    """A service that has AdoptFrom ends under the logical id of its native resource."""
    services = [template.custom[name] for name in custom_ids]
    native_ids = {s.name: s.adopts for s in services if s.adopts in template.native}
    CannotEdit.if_any(_problems(template, services, native_ids.values()))

    merged = without_natives(template, list(native_ids.values()))
    editor = Editor(merged)
    for reference in {
        merged.at(r.call).start: r for r in _cluster_names(merged, custom_ids)
    }.values():
        # A service's ARN ends in service/<cluster>/<name>.
        parts = {"Fn::Split": ["/", {"Ref": reference.logical_id}]}
        editor.replace(merged.at(reference.call), {"Fn::Select": [1, parts]})

    repointed = Template(editor.result()).repointed(native_ids)
    editor = Editor(repointed.document)
    for name in custom_ids:
        _convert(editor, repointed.custom[name])
        if name in native_ids:
            editor.rename(repointed.custom[name].entry.key, native_ids[name])
    return editor.result()


def beside(template: Template, native_ids: Mapping[str, str], *, hand_over: bool) -> Document:
    """Add a retained native resource beside each service, which `hand_over` puts in charge.

    An import may change no other resource, so AdoptFrom has to wait for a deploy of its own.
    """
    services = [(template.custom[name], new) for name, new in native_ids.items()]
    adding = [(service, new) for service, new in services if not _has_twin(template, service, new)]
    CannotEdit.if_any(
        [
            *(problem for service, _ in services for problem in template.unmovable(service)),
            *(problem for service, _ in adding for problem in _unconvertible(template, service)),
            *template.unusable_ids(adding),
            *(template.problem(each, _FINISH_FIRST) for each, _ in services if each.is_per_stack),
        ]
    )
    editor = Editor(template.document)
    for service, new in adding:
        editor.duplicate(service.entry, service.name, new)

    doubled = Template(editor.result())
    editor = Editor(doubled.document)
    for _, new in adding:
        _convert(editor, doubled.custom[new])
    for service, new in services:
        twin = doubled.native.get(new) or doubled.custom[new]
        if hand_over:
            twin.set_policies(editor, "RetainExceptOnCreate")
            link = {"AdoptFrom": {"Ref": new}, "MovedFrom": new}
            doubled.custom[service.name].set_properties(editor, link)
        elif new in doubled.custom:
            twin.set_policies(editor, "Retain")  # An import that rolls back must delete nothing.
    return editor.result()


def dropped(service: Service) -> list[str]:
    return [name for name in service.properties.members() if name in CUSTOM_ONLY]


def _has_twin(template: Template, service: Service, native_id: str) -> bool:
    """Whether an earlier stage has added the native resource."""
    twin = template.native.get(native_id)
    if twin is None or service.adopts:
        return twin is not None and service.adopts == native_id
    retained = twin.values.get("DeletionPolicy") in RETAINING
    return retained and not template.differences(twin, service)


def _convert(editor: Editor, service: Service) -> None:
    service.set_type(editor, NATIVE)
    editor.remove(service.properties, CUSTOM_ONLY)


def _cluster_names(document: Document, custom_ids: Collection[str]) -> Iterator[Reference]:
    """The one attribute that the native type lacks."""
    for reference in references_in(document.values):
        if reference.logical_id in custom_ids and reference.attribute == "ClusterName":
            yield reference


def _problems(
    template: Template, services: list[Service], native_ids: Collection[str]
) -> Iterator[Problem]:
    for service in services:
        yield from template.uneditable(service)
        yield from _unconvertible(template, service)
        extras = [entry for entry in service.properties.entries if entry.name in CUSTOM_ONLY]
        yield from template.unremovable(service, extras)
    for name in native_ids:
        yield from unmergeable(template, name)
    for reference in _cluster_names(template.document, [service.name for service in services]):
        if reference.function == "Fn::Sub":
            yield template.document.problem(
                template.document.at(reference.text),
                f"{NATIVE} has no attribute ClusterName. Give this Fn::Sub a variable for "
                f"!GetAtt {reference.logical_id}.ClusterName, which can be rewritten.",
            )


def _unconvertible(template: Template, service: Service) -> Iterator[Problem]:
    yield from template.inherited(service, CUSTOM_ONLY)
    if service.properties.members().keys() <= CUSTOM_ONLY:
        yield template.problem(service, f"has no property of {NATIVE}.")
