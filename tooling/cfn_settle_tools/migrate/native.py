"""Back to AWS::ECS::Service: at once for a scanner, or in stages for a live service."""

from collections.abc import Collection, Iterator, Mapping

from cfn_settle_tools.migrate import advice, refusals
from cfn_settle_tools.migrate.finish import without_natives
from cfn_settle_tools.migrate.services import NATIVE, Service, Template
from cfn_settle_tools.migrate.steps import Options, Result
from cfn_settle_tools.template.moves import CUSTOM_ONLY
from cfn_settle_tools.template.references import Reference, references_in


def native(template: Template, options: Options) -> Result:
    native_ids = {}
    for name, service in template.custom.items():
        default = service.native_id or f"{name}Native"
        if options.picks(name, default):
            native_ids[name] = options.renames.get(name, default)
    if options.stage is None:
        return _at_once(template, native_ids)
    doubled = _with_twins(template, native_ids)
    if options.stage == "import":
        return _import(doubled, native_ids)
    return _hand_over(doubled, native_ids)


def _at_once(template: Template, names: Collection[str]) -> Result:
    """A service that has AdoptFrom ends under the logical id of its native resource."""
    services = [template.custom[name] for name in names]
    merging = {each.name: each.adopts for each in services if each.adopts in template.native}
    for service in services:
        _check_replaceable(service)
    _check_cluster_names(template, names)
    template.stop_if_refused()

    template = without_natives(template, list(merging.values()))
    _replace_cluster_names(template, names)
    template = template.repointed(merging)
    for name in names:
        _convert(template.custom[name])
        if name in merging:
            template.editor.rename(template.custom[name].entry.key, merging[name])
    released = all(service.adopts for service in services)
    next_steps = advice.AFTER_RELEASE if released else advice.AFTER_NATIVE
    return Result(template.editor.result(), list(map(_note, services)), next_steps)


def _check_replaceable(service: Service) -> None:
    refusals.check_editable(service)
    _check_convertible(service)
    own = (entry for entry in service.properties.entries if entry.name in CUSTOM_ONLY)
    refusals.check_anchors_unused(service, own)
    if native := service.template.native.get(service.adopts):
        refusals.check_mergeable(native, service.template.adopters[native.name])


def _note(service: Service) -> str:
    dropped = ", ".join(name for name in service.given if name in CUSTOM_ONLY)
    merged = service.adopts in service.template.native
    became = f"merged into {service.adopts}" if merged else "native"
    return f"{service.name} is now {became}. Dropped: {dropped or 'nothing'}."


def _import(template: Template, native_ids: Mapping[str, str]) -> Result:
    for new in template.custom.keys() & native_ids.values():
        # An import that rolls back must delete nothing.
        template.custom[new].set_policies("Retain")
    notes = [f"{new} is added, to import {name}'s service." for name, new in native_ids.items()]
    notes += [
        f"{name} has a Condition. Leave it out of the import in a stack that lacks it."
        for name in native_ids
        if template.custom[name].condition
    ]
    return Result(template.editor.result(), notes, advice.AFTER_IMPORT, native_ids)


def _hand_over(template: Template, native_ids: Mapping[str, str]) -> Result:
    """An import may change no other resource, so AdoptFrom has to wait for a deploy of its own."""
    for name, new in native_ids.items():
        (template.native.get(new) or template.custom[new]).set_policies("RetainExceptOnCreate")
        template.custom[name].set_properties(AdoptFrom={"Ref": new}, MovedFrom=new)
    notes = [f"{name} hands its service over to {new}." for name, new in native_ids.items()]
    return Result(template.editor.result(), notes, advice.AFTER_HANDOVER)


def _with_twins(template: Template, native_ids: Mapping[str, str]) -> Template:
    """Add a native resource beside each service, unless an earlier stage has.

    The edits that make a copy native are still pending, so it is listed under `custom`.
    """
    adding = []
    for name, new in native_ids.items():
        service = template.custom[name]
        refusals.check_movable(service)
        if service.is_per_stack:
            service.refuse(
                "is moved per stack. Run `cfn-settle migrate finish` and deploy, so that all "
                "stacks are at the same stage."
            )
        if not _is_twin(template.native.get(new), service):
            _check_convertible(service)
            adding.append((service, new))
    refusals.check_new_ids(template, adding)
    template.stop_if_refused()
    for service, new in adding:
        template.editor.duplicate(service.entry, service.name, new)
    template = template.edited()
    for _, new in adding:
        _convert(template.custom[new])
    return template


def _is_twin(native: Service | None, custom: Service) -> bool:
    if native is None or custom.adopts:
        return native is not None and custom.adopts == native.name
    return native.is_retained and not refusals.differences(native, custom)


def _convert(service: Service) -> None:
    service.set_type(NATIVE)
    service.template.editor.remove(service.properties, CUSTOM_ONLY)


def _check_convertible(service: Service) -> None:
    refusals.check_not_inherited(service, CUSTOM_ONLY)
    if service.properties.members().keys() <= CUSTOM_ONLY:
        service.refuse(f"has no property of {NATIVE}.")


def _cluster_names(template: Template, names: Collection[str]) -> Iterator[Reference]:
    """The one attribute that the native type lacks."""
    for reference in references_in(template.values):
        if reference.logical_id in names and reference.attribute == "ClusterName":
            yield reference


def _check_cluster_names(template: Template, names: Collection[str]) -> None:
    for reference in _cluster_names(template, names):
        if reference.function == "Fn::Sub":
            template.refuse(
                template.document.at(reference.text),
                f"{NATIVE} has no attribute ClusterName. Give this Fn::Sub a variable for "
                f"!GetAtt {reference.logical_id}.ClusterName, which can be rewritten.",
            )


def _replace_cluster_names(template: Template, names: Collection[str]) -> None:
    at = template.document.at
    # Through an anchor, several references can be one piece of text.
    written = {at(each.call).start: each for each in _cluster_names(template, names)}
    for reference in written.values():
        # A service's ARN ends in service/<cluster>/<name>.
        parts = {"Fn::Split": ["/", {"Ref": reference.logical_id}]}
        template.editor.replace(at(reference.call), {"Fn::Select": [1, parts]})
