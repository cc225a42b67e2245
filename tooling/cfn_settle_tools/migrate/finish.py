"""The second deploy: the native resource and AdoptFrom go, and the service is the pack's."""

from collections.abc import Collection, Iterator

from cfn_settle_tools.migrate.services import Template, refuse
from cfn_settle_tools.template.document import Document, Problem
from cfn_settle_tools.template.editor import Editor


def finish(template: Template, native_ids: Collection[str]) -> Document:
    refuse(problem for name in native_ids for problem in _problems(template, name))
    return without_natives(template, native_ids)


def without_natives(template: Template, native_ids: Collection[str]) -> Document:
    new_ids = {name: template.adopters[name].name for name in native_ids}
    repointed = template.repointed(new_ids)
    editor = Editor(repointed.document)
    editor.remove(repointed.document.resources, native_ids, blank_lines=True)
    for name in new_ids.values():
        editor.remove(repointed.custom[name].properties, ["AdoptFrom"])
    return editor.result()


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
    policy = native.body.get("DeletionPolicy")
    if policy.tag or policy.scalar not in {"Retain", "RetainExceptOnCreate"}:
        yield template.problem(
            native,
            f"lacks DeletionPolicy: Retain, so removing it would delete the service. {first}",
        )
