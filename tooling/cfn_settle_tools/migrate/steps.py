"""Each step of the command: which services it takes, the rewrite, and what it tells the user."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from cfn_settle_tools.migrate import advice, per_stack
from cfn_settle_tools.migrate.adopt import adopt
from cfn_settle_tools.migrate.finish import finish
from cfn_settle_tools.migrate.native import beside, dropped, native
from cfn_settle_tools.migrate.services import Template
from cfn_settle_tools.template.document import Document
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.moves import SUFFIX


@dataclass(frozen=True)
class Options:
    resources: Collection[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)
    export: str | None = None
    stage: str | None = None
    per_stack: bool = False

    def picks(self, *ids: str) -> bool:
        """A service may be named by the logical id of either of its resources."""
        return not self.resources or any(name in self.resources for name in ids)


@dataclass(frozen=True)
class Result:
    document: Document
    notes: list[str]
    next_steps: tuple[str, ...]
    # The native resources that are to be imported, by the logical id of the custom one.
    imports: Mapping[str, str] = field(default_factory=dict)


def known_ids(template: Template) -> set[str]:
    """With the ids that an earlier run has removed, so that a step can be run again."""
    finished = (service.native_id for service in template.custom.values())
    return {*template.native, *template.custom, *finished}


def _adopt(template: Template, options: Options) -> Result:
    new_ids = {}
    for old in template.native:
        adopter = template.adopters.get(old)
        new = options.renames.get(old, adopter.name if adopter else f"{old}{SUFFIX}")
        if options.picks(old, new):
            new_ids[old] = new
    document = adopt(template, new_ids, options.export)
    if options.per_stack:
        document = per_stack.conditioned(Template(document), new_ids)
    notes = []
    for old, new in new_ids.items():
        notes += [f"{old} is retained, and {new} adopts its service and its references."]
        notes += [f"{new}: {note}" for note in advice.on_service(template, old)]
    last = advice.FINISH_EACH_STACK if options.per_stack else advice.FINISH_ALL_STACKS
    return Result(document, [*notes, *advice.on_template(template)], (*advice.AFTER_ADOPT, last))


def _finish(template: Template, options: Options) -> Result:
    adopters = {old: service.name for old, service in template.adopters.items()}
    picked = [old for old in template.native if options.picks(old, adopters.get(old, old))]
    if template.custom and not options.resources:
        picked = list(adopters)
    document = finish(template, picked)
    notes = [f"{old} is removed, and {adopters[old]} owns its service." for old in picked]
    notes += [f"{old} stays native." for old in template.native if old not in adopters]
    return Result(document, [*notes, *_on_parameters(template, document)], advice.AFTER_FINISH)


def _native(template: Template, options: Options) -> Result:
    native_ids = {}
    for name, service in template.custom.items():
        default = service.native_id or f"{name}Native"
        if options.picks(name, default):
            native_ids[name] = options.renames.get(name, default)
    services = [template.custom[name] for name in native_ids]
    if options.stage == "import":
        notes = [f"{new} is added, to import {name}'s service." for name, new in native_ids.items()]
        notes += [
            advice.CONDITIONAL_IMPORT.format(each.name) for each in services if each.condition
        ]
        document = beside(template, native_ids, hand_over=False)
        return Result(document, notes, advice.AFTER_IMPORT, native_ids)
    if options.stage == "handover":
        notes = [f"{name} hands its service over to {new}." for name, new in native_ids.items()]
        return Result(beside(template, native_ids, hand_over=True), notes, advice.AFTER_HANDOVER)
    notes = []
    for service in services:
        became = f"merged into {service.adopts}" if service.adopts in template.native else "native"
        extras = ", ".join(dropped(service)) or "nothing"
        notes += [f"{service.name} is now {became}. Dropped: {extras}."]
    released = all(service.adopts for service in services)
    next_steps = advice.AFTER_RELEASE if released else advice.AFTER_NATIVE
    document = native(template, list(native_ids))
    return Result(document, [*notes, *_on_parameters(template, document)], next_steps)


def _on_parameters(template: Template, result: Document) -> list[str]:
    before, after = (section(each.values, "Parameters") for each in (template, result))
    return [
        f"The parameter {name} is removed. Stop passing it." for name in before if name not in after
    ]


STEPS: dict[str, Callable[[Template, Options], Result]] = {
    "adopt": _adopt,
    "finish": _finish,
    "native": _native,
}
