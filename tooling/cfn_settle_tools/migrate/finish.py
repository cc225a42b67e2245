"""The second deploy: the native resource and AdoptFrom go, and the service is the pack's."""

from collections.abc import Collection

from cfn_settle_tools.migrate import advice, hooks, per_stack
from cfn_settle_tools.migrate.refusals import check_mergeable
from cfn_settle_tools.migrate.services import Service, Template
from cfn_settle_tools.migrate.steps import Options, Result

_ADOPT_FIRST = "Run `cfn-settle migrate adopt` and deploy, then finish."


def finish(template: Template, options: Options) -> Result:
    adopters = {old: service.name for old, service in template.adopters.items()}
    # A move that has begun may leave other services native, unless they are asked for.
    candidates = adopters if template.custom and not options.resources else template.native
    picked = [old for old in candidates if options.picks(old, adopters.get(old, old))]
    for old in picked:
        _check(template.native[old], template.adopters.get(old))
    template.stop_if_refused()
    notes = []
    for old in picked:
        template.adopters[old].set_properties(MovedFrom=old)
        notes += [f"{old} is removed, and {adopters[old]} owns its service."]
    notes += [f"{old} stays native." for old in template.native if old not in adopters]
    return Result(without_natives(template.edited(), picked).document, notes, advice.AFTER_FINISH)


def without_natives(template: Template, native_ids: Collection[str]) -> Template:
    template = template.repointed({old: template.adopters[old].name for old in native_ids})
    template.editor.remove(template.document.resources, native_ids, blank_lines=True)
    conditions = []
    for old in native_ids:
        adopter = template.adopters[old]
        template.editor.remove(adopter.properties, ["AdoptFrom"])
        if adopter.is_per_stack:
            conditions += [template.native[old].condition, adopter.given["AdoptFrom"]["Fn::If"][0]]
    return per_stack.without_unused(template.edited(), map(str, conditions))


def _check(native: Service, adopter: Service | None) -> None:
    if adopter is None:
        native.refuse(f"has not been adopted. {_ADOPT_FIRST}")
        return
    check_mergeable(native, adopter)
    if not native.is_retained:
        native.refuse(f"is not retained, so removing it would delete the service. {_ADOPT_FIRST}")
    # Converting it now would be an edit, which starts a deployment on a service that has drifted.
    if any(hooks.unconverted(adopter)):
        adopter.refuse(f"needs its HookDetails as JSON text. {_ADOPT_FIRST}")
