"""A Type and a ServiceToken that do not belong together."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from cfnlint.template import Template

from cfn_settle.core.resource import Resource
from cfn_settle_tools.catalog import short_name
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import Evaluator
from cfn_settle_tools.template.lint.branches import Finding, Rule


class Types(Rule):
    id = "E9505"
    shortdesc = "A resource with a cfn-settle token has a cfn-settle type"
    description = "The type is neither misspelt nor native"

    def find(self, cfn: Template) -> Iterator[Finding]:
        for logical_id, resource in pack.all_resources(cfn.template).items():
            path, type_name = ("Resources", logical_id, "Type"), str(resource.get("Type"))
            kind = pack.kind_of(resource)
            if kind and type_name != kind.type_name and pack.named_like(type_name):
                hint = f"Did you mean {kind.type_name}? A deployed resource cannot change its type."
                yield path, f"{type_name} is not a type of cfn-settle. {hint}"
            if pack.is_custom(type_name) or type_name.endswith("::MODULE"):
                continue
            tokens = pack.token_names(resource, Evaluator(cfn.template))
            for kind in filter(None, map(pack.named_like, tokens)):
                fix = f"Use the type {kind.type_name}"
                if type_name == kind.native_type:
                    fix += ", or `cfn-settle migrate adopt` if the service is already deployed"
                yield path, f"{type_name} takes no ServiceToken. {fix}."


class Tokens(Rule):
    id = "E9503"
    shortdesc = "The ServiceToken of a cfn-settle resource fits its type"
    description = "ServiceToken is not a misspelt export or output, nor that of another type"

    def find(self, cfn: Template) -> Iterator[Finding]:
        for logical_id, resource, kind in pack.resources_in(cfn.template):
            for name in pack.token_names(resource, Evaluator(cfn.template)):
                if message := _mistake_in(name, kind):
                    yield ("Resources", logical_id, "Properties", "ServiceToken"), message


def _mistake_in(name: str, kind: type[Resource]) -> str:
    """Only an export or an output says by its name which function it is."""
    named = pack.named_like(name)
    if named and named is not kind:
        return f"ServiceToken is that of {named.type_name}, but the type is {kind.type_name}."
    expected, word = short_name(kind.type_name), pack.last_word(name)
    near_miss = bool(named) and word != expected
    if name.startswith("Outputs."):
        return f"cfn-settle has no output {word}. Did you mean {expected}?" if near_miss else ""
    return _mistake_in_export(name, expected, near_miss)


def _mistake_in_export(name: str, expected: str, near_miss: bool) -> str:
    word = pack.last_word(name)  # It is empty if the name ends in a value that is not known.
    ours = name.startswith(pack.STACK_NAME)
    if word and (ours or near_miss) and not name.endswith(f"-{expected}"):
        ending = name if ours and "${" not in name else f"that ends in {word}"
        return f"cfn-settle has no export {ending}. It is the stack's name, then -{expected}."
    if _is_misspelt(name.removesuffix(f"-{expected}")):
        return f"ServiceToken imports {name}. Did you mean {pack.STACK_NAME}-{expected}?"
    return ""


def _is_misspelt(stack_name: str) -> bool:
    """The stack may have any name, such as CfnSettle or cfn-settle-2. cfn-setle is a slip."""
    given, usual = (name.lower().replace("-", "") for name in (stack_name, pack.STACK_NAME))
    return usual not in given and SequenceMatcher(None, given, usual).ratio() > 0.85
