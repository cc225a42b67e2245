"""Whether the pack is there for the resources that use it: installed, enabled and new enough."""

from cfn_settle import __version__
from cfn_settle.core.errors import Failure
from cfn_settle_tools.account import inventory
from cfn_settle_tools.account.packs import Pack, packs_in, serving
from cfn_settle_tools.catalog import short_name
from cfn_settle_tools.plan.deploy import Deploy
from cfn_settle_tools.plan.releases import too_new
from cfn_settle_tools.plan.request import Request
from cfn_settle_tools.plan.values import CannotTell, is_open, known
from cfn_settle_tools.template.evaluation import call_in
from cfn_settle_tools.template.references import attributes_in


def pack_of(request: Request) -> Pack | None:
    """The pack that will serve the request. If there is none, the plan says why."""
    kind = request.kind.type_name
    with request.checking("The pack that serves it"):
        pack, served = _named_by_token(request, kind)
        if served != kind:
            fix = f"Use the pack's output {short_name(kind)}."
            raise Failure(f"ServiceToken is that of {served}. {fix}")
        if not _is_enabled(pack, kind):
            raise _lacks(pack, kind)
        for feature, version in too_new(pack.version, kind, request.after).items():
            request.fail(_too_old(pack, feature, version))
        if pack.version != __version__:
            request.deploy.plan.note(
                f"Stack {pack.stack_name} has cfn-settle {pack.version}, and this is {__version__}."
            )
        return pack
    return None


def check_upgrade(deploy: Deploy, installed: Pack, upgraded: Pack) -> None:
    """For the pack's own template. A resource whose function is gone cannot be deleted."""
    plan, stacks = deploy.plan, deploy.stacks
    plan.note(
        f"This is the pack itself: version {installed.version} now, {upgraded.version} after."
    )
    switched_off = [kind for kind in installed.tokens.values() if not _is_enabled(upgraded, kind)]
    if not switched_off:
        return
    with plan.checking("", "Who uses the types that are switched off"):
        found = inventory.resources_in(stacks, stacks.all(), packs_in(stacks.all()))
        served = [each for each in found if each.pack in (installed, None)]
        for kind in switched_off:
            if users := ", ".join(str(each) for each in served if each.kind.type_name == kind):
                text = f"Enable{short_name(kind)} is false, and {users} would lose the function."
                plan.fail("", f"{text} Remove those resources first.")


def _named_by_token(request: Request, kind: str) -> tuple[Pack, str]:
    """The pack that ServiceToken belongs to, and the type that this function of it serves."""
    comparison = request.declared.comparison
    side = comparison.after if comparison.new.resource(request.logical_id) else comparison.before
    node = side.written(request.logical_id).get("ServiceToken")
    for name, attribute in attributes_in(node):
        if nested := request.declared.packs.get(name):
            return nested, f"Custom::{attribute.removeprefix('Outputs.')}"
    if (token := side.value(node)) is None:
        if side is comparison.before:
            raise CannotTell("Its ServiceToken is not on record.")
        if not isinstance(side.properties(request.logical_id), dict):
            raise CannotTell("Its properties are not written out in the template.")
        raise Failure("ServiceToken is required.")
    packs = packs_in(request.deploy.stacks.all())
    place = request.reader.place
    if pack := serving(packs, token):
        return pack, pack.tokens[token]
    function, argument = call_in(node)
    # Every export that exists has been filled in, so an import that is still open is missing.
    if function == "Fn::ImportValue" and is_open(token):
        raise _no_export(known(side.value(argument), "ServiceToken"), kind, packs, place)
    token = known(token, "ServiceToken")
    raise Failure(f"ServiceToken {token} is not a function of any cfn-settle stack in {place}.")


def _no_export(export: str, kind: str, packs: list[Pack], place: str) -> Failure:
    for pack in packs:
        if export == f"{pack.parameters.get('ExportPrefix') or pack.stack_name}-{short_name(kind)}":
            return _lacks(pack, kind)
    others = ", ".join(pack.stack_name for pack in packs)
    fix = f"The pack is installed as stack {others}." if packs else "Install the pack first."
    return Failure(f"There is no export {export} in {place}. {fix}")


def _is_enabled(pack: Pack, kind: str) -> bool:
    return pack.parameters.get(f"Enable{short_name(kind)}") != "false"


def _too_old(pack: Pack, feature: str, version: str) -> str:
    has = f"stack {pack.stack_name} has {pack.version}"
    return f"{feature} needs cfn-settle {version}, and {has}. Upgrade the pack first."


def _lacks(pack: Pack, kind: str) -> Failure:
    if version := too_new(pack.version, kind, {}).get(kind):
        return Failure(_too_old(pack, kind, version))
    fix = f"Deploy the pack with Enable{short_name(kind)}=true"
    return Failure(f"Stack {pack.stack_name} does not have {kind}. {fix}")
