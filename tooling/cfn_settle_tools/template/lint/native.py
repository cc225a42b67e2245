"""The findings that cfn-lint would have if our resources were of the types they stand in for."""

from cfnlint.jsonschema import CfnTemplateValidator
from cfnlint.rules import RuleMatch
from cfnlint.rules.jsonschema.Base import BaseJsonSchema
from cfnlint.template import Template

from cfn_settle.core.request import Json
from cfn_settle.core.schema import Path
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.lint import properties
from cfn_settle_tools.template.lint.branches import Rule
from cfn_settle_tools.template.references import references

_VALIDATION, _UNKNOWN_PROPERTY = "E1001", "E3002"


class NativeChecks(Rule):
    id = "E9504"
    shortdesc = "Custom::EcsService is checked as AWS::ECS::Service"
    description = "Findings are reported, and can be ignored, under the ids of cfn-lint's own rules"

    def __init__(self) -> None:
        super().__init__()
        # cfn-lint fills this in with the rule as the user has configured it.
        self.child_rules = {_VALIDATION: None}

    def match(self, cfn: Template) -> list[RuleMatch]:
        validation = self.child_rules[_VALIDATION]
        return _matches(cfn, validation) if isinstance(validation, BaseJsonSchema) else []


def _matches(cfn: Template, validation: BaseJsonSchema) -> list[RuleMatch]:
    """`validation` is the rule that walks a template and calls each rule that hangs on a type.

    A mistake that does not depend on the type is found twice, and cfn-lint reports it once.
    """
    as_native = {
        logical_id: {**resource, "Type": kind.native_type}
        for logical_id, resource, kind in pack.resources_in(cfn.template)
        if kind.native_type
    }
    if not as_native:
        return []
    template = {**cfn.template, "Resources": {**cfn.template["Resources"], **as_native}}
    native = Template(cfn.filename, template, cfn.regions, cfn.context.parameter_sets)
    validator = validation.extend_validator(
        CfnTemplateValidator({}).evolve(cfn=native), validation.schema, native.context
    )
    found = validation.json_schema_validate(validator, _affected(template, as_native), [])
    # Which properties and attributes exist is for the handlers' definitions to say.
    ours = [(path, properties.missing(problem)) for path, problem in properties.mistakes(cfn)]
    ours += (
        (path, "")
        for path, logical_id, _, attribute in properties.attribute_uses(cfn.template)
        if attribute not in native.context.resources[logical_id].get_atts(cfn.regions[0])
    )
    return [match for match in found if not _is_ours_to_judge(match, ours)]


def _affected(template: Json, changed: Json) -> Json:
    """The parts that a change of type can bear on. Validation is most of cfn-lint's time."""
    resources = {
        logical_id: resource
        for logical_id, resource in template["Resources"].items()
        if logical_id in changed or changed.keys() & references(template, resource)
    }
    return {"Resources": resources, "Outputs": template.get("Outputs", {})}


def _is_ours_to_judge(match: RuleMatch, places: list[tuple[Path, str]]) -> bool:
    """A place is a path and the name of a property that is missing there. With no name, it covers
    every finding at or below the path."""
    if vars(match)["rule"].id == _UNKNOWN_PROPERTY:
        return True
    at = tuple(match.path)
    return any(
        (at == path and repr(missing) in match.message) if missing else at[: len(path)] == path
        for path, missing in places
    )
