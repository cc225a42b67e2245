"""The findings that cfn-lint would have if our resources were of the types they stand in for."""

from cfnlint.jsonschema import CfnTemplateValidator
from cfnlint.rules import RuleMatch
from cfnlint.rules.jsonschema.Base import BaseJsonSchema
from cfnlint.template import Template

from cfn_settle.core.request import Json
from cfn_settle.core.schema import Path
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.lint import Finding, properties
from cfn_settle_tools.template.references import references

_UNKNOWN_PROPERTY = "E3002"


def matches(cfn: Template, validation: BaseJsonSchema) -> list[RuleMatch]:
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
    ours = list(properties.invalid(cfn))
    # Which properties and attributes exist is for the handlers' definitions to say.
    our_attributes = [
        path
        for path, logical_id, _, attribute in properties.attribute_uses(cfn.template)
        if attribute not in native.context.resources[logical_id].get_atts(cfn.regions[0])
    ]
    validator = validation.extend_validator(
        CfnTemplateValidator({}).evolve(cfn=native), validation.schema, native.context
    )
    return [
        match
        for match in validation.json_schema_validate(validator, _affected(template, as_native), [])
        if not (
            vars(match)["rule"].id == _UNKNOWN_PROPERTY
            or any(_within(match, path) for path in our_attributes)
            or any(_repeats(match, finding) for finding in ours)
        )
    ]


def _affected(template: Json, changed: Json) -> Json:
    """The parts that a change of type can bear on. Validation is most of cfn-lint's time."""
    resources = {
        logical_id: resource
        for logical_id, resource in template["Resources"].items()
        if logical_id in changed or changed.keys() & references(template, resource)
    }
    return {"Resources": resources, "Outputs": template.get("Outputs", {})}


def _within(match: RuleMatch, parent: Path) -> bool:
    return tuple(match.path)[: len(parent)] == parent


def _repeats(match: RuleMatch, finding: Finding) -> bool:
    if finding.missing:
        return tuple(match.path) == finding.path and repr(finding.missing) in match.message
    return _within(match, finding.path)
