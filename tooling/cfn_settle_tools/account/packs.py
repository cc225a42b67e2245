"""The installations of cfn-settle in a region."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cfn_settle.core.request import Json
from cfn_settle_tools.account.stacks import Stack
from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.template.evaluation import section

# A pack's stack may have any name. Every release describes its Version output in these words.
_SIGNATURE = "The version of cfn-settle."


@dataclass(frozen=True)
class Pack:
    """`tokens` maps each ServiceToken to the type that it serves."""

    stack_name: str
    version: str
    parameters: Mapping[str, str]
    tokens: Mapping[str, str] = field(default_factory=dict)

    def listed(self, parameter: str) -> list[str]:
        items = (item.strip() for item in self.parameters.get(parameter, "").split(","))
        return list(filter(None, items))


def packs_in(stacks: Iterable[Stack]) -> list[Pack]:
    return [
        Pack(stack.name, outputs["Version"]["OutputValue"], stack.parameters, _tokens(outputs))
        for stack in stacks
        if section(outputs := stack.outputs, "Version").get("Description") == _SIGNATURE
    ]


def version_in(template: Json) -> str:
    """Empty unless the template is the pack's own."""
    output = section(section(template, "Outputs"), "Version")
    return str(output.get("Value")) if output.get("Description") == _SIGNATURE else ""


def serving(packs: Iterable[Pack], token: object) -> Pack | None:
    return next((pack for pack in packs if str(token) in pack.tokens), None)


def _tokens(outputs: Mapping[str, Json]) -> dict[str, str]:
    served = (name for name in TYPES if short_name(name) in outputs)
    return {outputs[short_name(name)]["OutputValue"]: name for name in served}
