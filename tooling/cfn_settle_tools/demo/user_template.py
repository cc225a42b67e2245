"""A template of the user's, or of a stack in cdk.out, loaded and checked for `demo --template`."""

from collections.abc import Mapping
from dataclasses import dataclass

from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.demo import parameters, preflight
from cfn_settle_tools.demo.deployer import StepFailed
from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.template import loading


@dataclass(frozen=True)
class UserTemplate:
    """`given` holds the values from the command line that it has parameters for."""

    file: str
    body: Json
    given: dict[str, str]

    def has(self, *types: str) -> bool:
        """Goes by the text, so that it also looks inside Fn::ForEach."""
        return any(kind in str(self.body["Resources"]) for kind in types)


def load(file: str, values: Mapping[str, str]) -> UserTemplate:
    body = loading.load(file)
    declared = body.get("Parameters") or {}
    if not isinstance(declared, dict) or not all(isinstance(p, dict) for p in declared.values()):
        raise StepFailed(f"{file} has a malformed Parameters section. Run `cfn-settle check`.")
    return UserTemplate(file, body, {name: values[name] for name in values if name in declared})


def require_declared(values: Mapping[str, str], templates: list[UserTemplate]) -> None:
    if unknown := [name for name in values if not any(name in each.given for each in templates)]:
        files = " or ".join(dict.fromkeys(each.file for each in templates))
        raise StepFailed(f"There is no parameter {', '.join(unknown)} in {files}.")


def check(templates: list[UserTemplate], region: str) -> None:
    for each in templates:
        # With a token and none of the types, check can say which type is misspelt.
        if each.has(*TYPES, "ServiceToken"):
            values = parameters.defaults(each.body) | each.given
            if errors := list(preflight.check_errors(each.file, each.body, values, region)):
                said = "`cfn-settle check` finds errors, so nothing was deployed."
                raise StepFailed(said, *errors)
    last, native = templates[-1], str(EcsService.native_type)
    if not any(each.has(*TYPES) for each in templates):
        hint = " Run `cfn-settle migrate` first." if last.has(native) else ""
        raise StepFailed(f"{last.file} has no resource of these types: {', '.join(TYPES)}.{hint}")
