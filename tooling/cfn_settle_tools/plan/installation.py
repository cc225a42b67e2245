"""Whether the pack is there for a resource: installed, new enough, and allowed to do the work."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import Any

from cfn_settle import __version__
from cfn_settle.core.request import Json
from cfn_settle_tools.account.packs import Pack, packs_in, serving
from cfn_settle_tools.catalog import short_name
from cfn_settle_tools.plan.declared import CLUSTER, ROLE, SHARE, TASK_DEFINITION, Declared
from cfn_settle_tools.plan.releases import too_new
from cfn_settle_tools.plan.result import CannotTell
from cfn_settle_tools.plan.update import Context
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import call_in, section
from cfn_settle_tools.template.references import attributes_in

# The pack's parameters that bound its power, and the type of resource that each one lists.
_BOUNDS = {
    "EcsClusterArns": CLUSTER,
    "EcsRoleArns": ROLE,
    "EcsTaskDefinitionArns": TASK_DEFINITION,
    "InstanceRoleArns": ROLE,
    "RamShareArns": SHARE,
    "RamSenderAccountIds": "",
}


class Installation:
    """`nested` holds the packs that the template itself deploys, by logical id."""

    def __init__(
        self, context: Context, comparison: Comparison, declared: Declared, nested: dict[str, Pack]
    ) -> None:
        self._context = context
        self._comparison = comparison
        self._declared = declared
        self._nested = nested
        self._packs: dict[str, Pack] = {}
        self._lacking: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)

    def check(self, subject: str, kind: str, logical_id: str, properties: Json) -> None:
        plan = self._context.plan
        with plan.checking(subject, "The pack that serves it"):
            pack = self._pack_of(kind, logical_id)
            if isinstance(pack, str):
                plan.fail(subject, pack)
                return
            self._packs[subject] = pack
            for feature, version in too_new(pack.version, kind, properties).items():
                plan.fail(subject, _too_old(pack, feature, version))
            note = (
                f"Stack {pack.stack_name} has cfn-settle {pack.version}, and this is {__version__}."
            )
            if pack.version != __version__ and note not in plan.notes:
                plan.notes.append(note)

    def need(self, subject: str, parameter: str, value: Any) -> None:
        """The work fails unless this parameter of the resource's pack allows the value."""
        if (pack := self._packs.get(subject)) is None:
            return
        with self._context.plan.checking(subject, f"Whether {parameter} allows what it needs"):
            listed = pack.listed(parameter)
            if "*" in listed or value in listed:
                return
            wanted = self._resolved(parameter, value)
            if not _allows([self._resolved(parameter, item) for item in listed], wanted):
                wanted = re.sub(r"(:task-definition/.+):\d+$", r"\1:*", wanted)  # Every revision.
                self._lacking[pack.stack_name, parameter].setdefault(wanted, subject)

    def is_blank(self, subject: str, parameter: str) -> bool:
        return subject in self._packs and not self._packs[subject].listed(parameter)

    def report(self) -> None:
        """One failure a parameter, so that the value which it gives serves every resource."""
        packs = {pack.stack_name: pack for pack in self._packs.values()}
        for (name, parameter), lacking in self._lacking.items():
            present = [self._resolved(parameter, item) for item in packs[name].listed(parameter)]
            self._context.plan.fail(
                ", ".join(dict.fromkeys(lacking.values())),
                f"{parameter} of stack {name} does not allow {', '.join(lacking)}.",
                f"Deploy the pack with {parameter}={','.join([*present, *lacking])}",
            )

    def _resolved(self, parameter: str, value: Any) -> str:
        if kind := _BOUNDS[parameter]:
            return self._declared.arn(kind, value)
        if is_open(value):
            raise CannotTell("It is not known until the deploy.")
        return str(value)

    def _pack_of(self, kind: str, logical_id: str) -> Pack | str:
        """The pack, or why there is none."""
        comparison = self._comparison
        side = comparison.after if comparison.new.resource(logical_id) else comparison.before
        node = section(side.version.resource(logical_id), "Properties").get("ServiceToken")
        for name, attribute in attributes_in(node):
            if pack := self._nested.get(name):
                return _serves(pack, kind, f"Custom::{attribute.removeprefix('Outputs.')}")
        token, (function, argument) = side.value(node), call_in(node)
        if token is None and side is comparison.after:
            return "ServiceToken is required."
        if token is None:
            raise CannotTell("Its ServiceToken is not on record.")
        packs, place = packs_in(self._context.stacks.all()), self._context.reader.place
        if pack := serving(packs, token):
            return _serves(pack, kind, pack.tokens[token])
        if not is_open(token):
            return f"ServiceToken {token} is not a function of any cfn-settle stack in {place}."
        export = side.value(argument) if function == "Fn::ImportValue" else token
        if is_open(export):
            raise CannotTell("ServiceToken is not known until the deploy.")
        for pack in packs:
            prefix = pack.parameters.get("ExportPrefix") or pack.stack_name
            if export == f"{prefix}-{short_name(kind)}":
                return _switched_off(pack, kind)
        others = ", ".join(pack.stack_name for pack in packs)
        fix = f"The pack is installed as stack {others}." if packs else "Install the pack first."
        return f"There is no export {export} in {place}. {fix}"


def is_enabled(pack: Pack, kind: str) -> bool:
    return pack.parameters.get(f"Enable{short_name(kind)}") != "false"


def _serves(pack: Pack, kind: str, served: str) -> Pack | str:
    if served != kind:
        return f"ServiceToken is that of {served}. Use the pack's output {short_name(kind)}."
    return pack if is_enabled(pack, kind) else _switched_off(pack, kind)


def _too_old(pack: Pack, feature: str, version: str) -> str:
    has = f"stack {pack.stack_name} has {pack.version}"
    return f"{feature} needs cfn-settle {version}, and {has}. Upgrade the pack first."


def _switched_off(pack: Pack, kind: str) -> str:
    if version := too_new(pack.version, kind, {}).get(kind):
        return _too_old(pack, kind, version)
    fix = f"Deploy the pack with Enable{short_name(kind)}=true"
    return f"Stack {pack.stack_name} does not have {kind}. {fix}"


def _allows(patterns: list[str], wanted: str) -> bool:
    """IAM's wildcards are * and ?. A star in `wanted` is a part of a name that AWS makes up."""
    if any(fnmatchcase(wanted, pattern.replace("[", "[[]")) for pattern in patterns):
        return True
    stem = wanted.removesuffix("*")
    if stem != wanted and any(each.startswith(stem) and "*" in each for each in patterns):
        raise CannotTell(f"It depends on the name that CloudFormation gives {wanted}.")
    return False
