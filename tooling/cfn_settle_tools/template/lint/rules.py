"""The pack's cfn-lint rules."""

from collections.abc import Iterable

from cfnlint.rules import CloudFormationLintRule, RuleMatch
from cfnlint.rules.jsonschema.Base import BaseJsonSchema
from cfnlint.template import Template

from cfn_settle_tools.template.lint import (
    Finding,
    adoption,
    associations,
    deadlock,
    deployments,
    native,
    properties,
    tokens,
)
from cfn_settle_tools.text import printable

_VALIDATION = "E1001"


class Properties(CloudFormationLintRule):
    id = "E9501"
    shortdesc = "Properties of a cfn-settle resource are valid"
    description = "The handler accepts the properties, whichever way the conditions fall"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(properties.invalid(cfn))


class Attributes(CloudFormationLintRule):
    id = "E9502"
    shortdesc = "Attributes of a cfn-settle resource exist"
    description = "Fn::GetAtt and Fn::Sub name only attributes that the handler returns"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(properties.unknown_attributes(cfn))


class Tokens(CloudFormationLintRule):
    id = "E9503"
    shortdesc = "The ServiceToken of a cfn-settle resource fits its type"
    description = "ServiceToken is not a misspelt export or output, nor that of another type"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(tokens.wrong_tokens(cfn))


class NativeChecks(CloudFormationLintRule):
    id = "E9504"
    shortdesc = "Custom::EcsService is checked as AWS::ECS::Service"
    description = "Findings are reported, and can be ignored, under the ids of cfn-lint's own rules"
    tags = ["cfn-settle"]

    def __init__(self) -> None:
        super().__init__()
        # cfn-lint fills this in with the rule as the user has configured it.
        self.child_rules = {_VALIDATION: None}

    def match(self, cfn: Template) -> list[RuleMatch]:
        validation = self.child_rules[_VALIDATION]
        return native.matches(cfn, validation) if isinstance(validation, BaseJsonSchema) else []


class Types(CloudFormationLintRule):
    id = "E9505"
    shortdesc = "A resource with a cfn-settle token has a cfn-settle type"
    description = "The type is neither misspelt nor native"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(tokens.wrong_types(cfn))


class Deadlock(CloudFormationLintRule):
    id = "E9506"
    shortdesc = "A service's target group can be attached before the service exists"
    description = "At least one of its listeners and rules does not wait for the service"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(deadlock.find(cfn))


class RoleAsProfile(CloudFormationLintRule):
    id = "E9507"
    shortdesc = "InstanceProfile is not a role"
    description = "EC2 attaches an instance profile, which holds the role"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(associations.roles_as_profiles(cfn))


class DuplicateAssociation(CloudFormationLintRule):
    id = "E9508"
    shortdesc = "An association is not also made natively"
    description = "The instance sets no profile, and the share does not list the resource"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(associations.duplicates(cfn))


class BakeTime(CloudFormationLintRule):
    id = "E9509"
    shortdesc = "A deployment can finish within ServiceTimeout"
    description = "The bake time and traffic steps that WaitFor waits for fit in the timeout"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(deployments.too_slow(cfn))


class Percentages(CloudFormationLintRule):
    id = "E9510"
    shortdesc = "A rolling deployment has room"
    description = "MinimumHealthyPercent and MaximumPercent let ECS stop or start a task"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(deployments.no_room(cfn))


class CodeDeployTransform(CloudFormationLintRule):
    id = "E9511"
    shortdesc = "Custom::EcsService is not under the AWS::CodeDeployBlueGreen transform"
    description = "The transform deploys only a native service"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(deployments.under_code_deploy_transform(cfn))


class AdoptFrom(CloudFormationLintRule):
    id = "E9512"
    shortdesc = "AdoptFrom names a retained native service with the same properties"
    description = "Removing the native resource will neither delete nor change the service"
    tags = ["cfn-settle"]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return _matches(adoption.find(cfn))


def _matches(found: Iterable[Finding]) -> list[RuleMatch]:
    return [RuleMatch(list(finding.path), printable(finding.message)) for finding in found]
