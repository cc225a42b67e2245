"""One stack's deployed template beside its new one, each with the values that it will see."""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account import inventory, templates
from cfn_settle_tools.account.packs import packs_in
from cfn_settle_tools.account.reader import CannotRun, Reader
from cfn_settle_tools.account.stacks import Stack, Stacks
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.plan import records
from cfn_settle_tools.plan.declared import Declared
from cfn_settle_tools.plan.result import Finding, StackPlan
from cfn_settle_tools.plan.values import is_open, known
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.loops import OpenLoop
from cfn_settle_tools.template.values import concatenate, sources_of
from cfn_settle_tools.template.versions import Before, Version

_SSM_REFERENCE = re.compile(r"\{\{resolve:ssm:(.+)\}\}")


@dataclass(frozen=True)
class Context:
    """What a stack shares with its nested stacks. `templates` holds those reached so far."""

    reader: Reader
    stacks: Stacks
    targets: Targets
    plan: StackPlan
    templates: list[Declared] = field(default_factory=list)


@dataclass(frozen=True)
class Update:
    """`stack` is None for a new one. For a nested one, `files` holds the templates and `prefix`
    the logical ids that lead to it."""

    context: Context
    stack: Stack | None
    template: Json
    files: tuple[Path, ...]
    given: Mapping[str, str]
    prefix: str = ""

    @property
    def subject(self) -> str:
        return self.prefix.removesuffix("/")

    @cached_property
    def old(self) -> Version:
        reader, stacks = self.context.reader, self.context.stacks
        if self.stack is None:
            name = "" if self.prefix else self.context.plan.stack_name
            refs = templates.pseudo_parameters(reader, name)
            return Version({}, {}, reader.region, refs, templates.exports(stacks))
        deployed = templates.deployed(reader, stacks, self.stack)
        template = records.unmangled(deployed.template, self.template)
        if {**template, "Description": ""} != {**deployed.template, "Description": ""}:
            text = "Whether text beyond ASCII changed. CloudFormation returns it as question marks."
            self.context.plan.not_checked.append(Finding(self.subject, text))
        template = records.with_unwritten(template, self.template, self.stack, self._types)
        parameters = records.unmangled(deployed.parameters, self.given)
        return replace(deployed, template=template, parameters=parameters)

    @cached_property
    def new(self) -> Version:
        values, refs = {}, {}
        for name in section(self.template, "Parameters"):
            declared = section(self.template["Parameters"], name)
            if (value := self._parameter(name, declared)) is None:
                continue
            self._check_allowed(name, value, declared)
            secret = str(declared.get("NoEcho")).lower() == "true" and not is_open(value)
            values[name] = templates.no_echo(name, "new") if secret else value
            from_ssm = str(declared.get("Type")).startswith("AWS::SSM::Parameter::Value")
            if from_ssm and (resolved := self._from_ssm(values[name])) is not None:
                refs[name] = resolved
        return Version(self.template, values, self.old.region, refs)

    def compare(self, outputs: Mapping[str, str]) -> Comparison:
        """`outputs` holds what is known of the nested stacks', under names like Net.Outputs.Vpc."""
        old, new = self._versions
        try:
            return Comparison(old, replace(new, refs={**new.refs, **outputs}))
        except OpenLoop as error:
            raise CannotRun(f"{error} Its resources cannot be planned.") from None

    @cached_property
    def _versions(self) -> tuple[Version, Version]:
        """The two, with what the account can settle written into their templates."""
        old, new = self.old.template, self.template
        decided = self._decided_by_secrets()
        new = {**new, "Conditions": section(new, "Conditions") | decided}
        if self.stack:
            recorded = records.conditions_on_record(old, self.stack)
            recorded = {name: holds for name, holds in recorded.items() if name in decided}
            old = {**old, "Conditions": section(old, "Conditions") | recorded}
            old, new = (records.retyped(each, self.stack, self._types) for each in (old, new))
        old, new = self._with_ssm_values(old, new)
        return replace(self.old, template=old), replace(self.new, template=new)

    @cached_property
    def _types(self) -> dict[str, str]:
        """The pack's type for each deployed resource whose own type has another name."""
        reader, stacks = self.context.reader, self.context.stacks
        others = {each.resource_type for each in self.held.values()} - TYPES.keys()
        if self.stack and any(map(pack.is_custom, others)):
            with self.context.plan.checking("", "Whether other custom resources are the pack's"):
                found = inventory.take(reader, stacks, [self.stack], packs_in(stacks.all()))
                return {each.record.logical_id: each.kind.type_name for each in found}
        return {}

    @cached_property
    def held(self) -> dict[str, Record]:
        return self.stack.resources() if self.stack else {}

    def _evaluator(self, **values: str) -> Before:
        pseudo = {name: value for name, value in self.old.refs.items() if name.startswith("AWS::")}
        new = self.new
        return Before(
            replace(new, parameters={**new.parameters, **values}, refs={**pseudo, **new.refs})
        )

    def _decided_by_secrets(self) -> dict[str, bool]:
        """The conditions that a NoEcho value which is given decides."""
        masked, unmasked = self._evaluator(), self._evaluator(**self.given)
        names = (n for n in section(self.template, "Conditions") if is_open(masked.holds(n)))
        return {name: holds for name in names if isinstance(holds := unmasked.holds(name), bool)}

    def _check_allowed(self, name: str, value: str, declared: Json) -> None:
        allowed = Before(self.old).value(declared.get("AllowedValues"))
        single = declared.get("Type") == "String" and not is_open(value)
        if single and isinstance(allowed, list) and value not in allowed:
            text = f"Parameter {name} must be one of {', '.join(map(str, allowed))}."
            self.context.plan.fail(self.subject, text)

    def _parameter(self, name: str, declared: Json) -> str | None:
        """`sam deploy` keeps a value that is not given. A nested stack takes the default."""
        earlier = section(section(self.old.template, "Parameters"), name)
        if name in self.given:
            return self.given[name]
        if earlier and not self.prefix:
            return self.old.parameters.get(name)
        if "Default" in declared:
            return as_parameter(Before(self.old).value(declared["Default"]))
        text = f"Parameter {name} has no default, and is given no value."
        self.context.plan.fail(self.subject, text)
        return None

    def _with_ssm_values(self, old: Json, new: Json) -> tuple[Json, Json]:
        """Resolves the dynamic references that say which function and which service is meant.

        The old values are the stack's: its events have the token, and a service's ARN the rest.
        """
        old, new = deepcopy(old), deepcopy(new)
        evaluator = self._evaluator()
        for logical_id, resource, _ in pack.resources_in(new):
            after = section(resource, "Properties")
            before = section(section(section(old, "Resources"), logical_id), "Properties")
            arn = self.held[logical_id].physical_id if logical_id in self.held else ""
            in_arn = dict(zip(("Cluster", "ServiceName"), arn.split("/")[1:], strict=False))
            for name in ("ServiceToken", "Cluster", "ServiceName"):
                path = _ssm_path(after.get(name), evaluator)
                if path and (value := self._from_ssm(path)):
                    if before.get(name) == after[name]:
                        was = (
                            self._token(logical_id) if name == "ServiceToken" else in_arn.get(name)
                        )
                        before[name] = value if was in {None, name_in(value)} else was
                    after[name] = value
        return old, new

    def _token(self, logical_id: str) -> str | None:
        """None if the events mask it, or show the reference and not its value."""
        record = self.held.get(logical_id)
        events = self.stack.events_since_success([record]) if self.stack and record else []
        tokens = [each.token for each in events if each.logical_id == logical_id]
        return next((token for token in reversed(tokens) if token.startswith("arn:")), None)

    def _from_ssm(self, name: str) -> str | None:
        """Without decryption: CloudFormation takes no SecureString in these places."""
        plan, reader = self.context.plan, self.context.reader
        with plan.checking("", f"The value of SSM parameter {name}"):
            found = reader.find("ssm", "GetParameter", absent="ParameterNotFound", Name=known(name))
            if found is None:
                plan.fail("", f'SSM parameter "{name}" does not exist in {reader.place}.')
            elif found["Parameter"]["Type"] != "SecureString":
                return str(found["Parameter"]["Value"])
        return None


def as_parameter(value: Any) -> str:
    """An evaluated value as a stack takes it: a list is joined with commas."""
    if isinstance(value, list):
        return concatenate([piece for item in value for piece in (",", as_parameter(item))][1:])
    return value if isinstance(value, str) else ""


def _ssm_path(node: Any, evaluator: Before) -> str | None:
    """Of a value that is one `{{resolve:ssm:...}}` and nothing else, with or without Fn::Sub."""
    text = str(node.get("Fn::Sub") if isinstance(node, dict) else node)
    if not _SSM_REFERENCE.fullmatch(text) or text.count("{{") > 1:
        return None
    found = _SSM_REFERENCE.fullmatch(" ".join(sources_of(evaluator.value(node))))
    return found[1] if found else None
