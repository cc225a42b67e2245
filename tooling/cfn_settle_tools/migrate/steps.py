"""Each step of the command: which services it takes, the rewrite, and what it tells the user."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from cfn_settle_tools.migrate import advice
from cfn_settle_tools.migrate.adopt import adopt
from cfn_settle_tools.migrate.finish import finish
from cfn_settle_tools.migrate.native import beside, dropped, native
from cfn_settle_tools.migrate.services import SUFFIX, Template
from cfn_settle_tools.template.document import Document


@dataclass(frozen=True)
class Options:
    resources: Collection[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)
    export: str | None = None
    stage: str | None = None

    def picks(self, *ids: str) -> bool:
        """A service may be named by the logical id of either of its resources."""
        return not self.resources or any(name in self.resources for name in ids)


@dataclass(frozen=True)
class Result:
    document: Document
    notes: list[str]
    next_steps: tuple[str, ...]


def known_ids(template: Template) -> set[str]:
    """With the ids that an earlier run has removed, so that a step can be run again."""
    finished = (name.removesuffix(SUFFIX) for name in template.custom)
    return {*template.native, *template.custom, *finished}


def _adopt(template: Template, options: Options) -> Result:
    new_ids = {}
    for old in template.native:
        adopter = template.adopters.get(old)
        new = options.renames.get(old, adopter.name if adopter else f"{old}{SUFFIX}")
        if options.picks(old, new):
            new_ids[old] = new
    document = adopt(template, new_ids, options.export)
    notes = []
    for old, new in new_ids.items():
        notes += [f"{old} is retained, and {new} adopts its service and its references."]
        notes += [f"{new}: {note}" for note in advice.on_service(template, old)]
    return Result(document, [*notes, *advice.on_template(template)], advice.AFTER_ADOPT)


def _finish(template: Template, options: Options) -> Result:
    adopters = {old: service.name for old, service in template.adopters.items()}
    picked = [old for old in template.native if options.picks(old, adopters.get(old, old))]
    if adopters and not options.resources:
        picked = list(adopters)
    document = finish(template, picked)
    notes = [f"{old} is removed, and {adopters[old]} owns its service." for old in picked]
    notes += [f"{old} stays native." for old in template.native if old not in adopters]
    return Result(document, notes, advice.AFTER_FINISH)


def _native(template: Template, options: Options) -> Result:
    native_ids = {}
    for name, service in template.custom.items():
        original = name.removesuffix(SUFFIX) or name
        default = service.adopts or (original if original != name else f"{name}Native")
        if options.picks(name, default):
            native_ids[name] = options.renames.get(name, default)
    services = [template.custom[name] for name in native_ids]
    if options.stage == "import":
        notes = [f"{new} is added, to import {name}'s service." for name, new in native_ids.items()]
        return Result(beside(template, native_ids, hand_over=False), notes, advice.AFTER_IMPORT)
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
    return Result(native(template, list(native_ids)), notes, next_steps)


STEPS: dict[str, Callable[[Template, Options], Result]] = {
    "adopt": _adopt,
    "finish": _finish,
    "native": _native,
}
