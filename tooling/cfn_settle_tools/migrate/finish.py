"""The second deploy: the native resource and AdoptFrom go, and the service is the pack's."""

from collections.abc import Collection, Iterator

from cfn_settle_tools.migrate import hooks, per_stack
from cfn_settle_tools.migrate.services import Template
from cfn_settle_tools.template.document import CannotEdit, Document, Problem
from cfn_settle_tools.template.editor import Editor
from cfn_settle_tools.template.pack import RETAINING


def finish(template: Template, native_ids: Collection[str]) -> Document:
    CannotEdit.if_any(problem for name in native_ids for problem in _problems(template, name))
    editor = Editor(template.document)
    for name in native_ids:
        template.adopters[name].set_properties(editor, {"MovedFrom": name})
    return without_natives(Template(editor.result()), native_ids)


def without_natives(template: Template, native_ids: Collection[str]) -> Document:
    adopters = {name: template.adopters[name] for name in native_ids}
    repointed = template.repointed({name: each.name for name, each in adopters.items()})
    editor = Editor(repointed.document)
    editor.remove(repointed.document.resources, native_ids, blank_lines=True)
    conditions = []
    for name, adopter in adopters.items():
        editor.remove(repointed.custom[adopter.name].properties, ["AdoptFrom"])
        if adopter.is_per_stack:
            conditions += [template.native[name].condition, adopter.given["AdoptFrom"]["Fn::If"][0]]
    return per_stack.without_unused(editor.result(), map(str, conditions))


def unmergeable(template: Template, native_id: str) -> Iterator[Problem]:
    """What would be lost if the native resource and its adopter became one."""
    native, custom = template.native[native_id], template.adopters[native_id]
    yield from template.unmovable(native)
    yield from template.unmovable(custom)
    yield from template.unremovable(native, [native.entry])
    yield from template.inherited(custom, {"AdoptFrom"})
    if different := template.differences(native, custom):
        yield template.problem(
            custom, f"differs from {native.name} in {', '.join(different)}. Make the two the same."
        )
    for other in template.custom.values():
        if other.adopts == native_id and other is not custom:
            yield template.problem(other, f"and {custom.name} both adopt {native_id}. Keep one.")


def _problems(template: Template, native_id: str) -> Iterator[Problem]:
    native = template.native[native_id]
    first = "Run `cfn-settle migrate adopt` and deploy, then finish."
    if native_id not in template.adopters:
        yield template.problem(native, f"has not been adopted. {first}")
        return
    yield from unmergeable(template, native_id)
    if native.values.get("DeletionPolicy") not in RETAINING:
        yield template.problem(
            native, f"is not retained, so removing it would delete the service. {first}"
        )
    # Converting it now would be an edit, which starts a deployment on a service that has drifted.
    adopter = template.adopters[native_id]
    if any(hooks.unconverted(template.document, adopter)):
        yield template.problem(adopter, f"needs its HookDetails as JSON text. {first}")
