"""The pack's cfn-lint rules."""

from collections.abc import Callable, Iterable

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
    task,
    tokens,
)
from cfn_settle_tools.text import printable

_VALIDATION = "E1001"


class _Finds:
    """Not itself a rule, as cfn-lint would run it."""

    tags = ["cfn-settle"]
    find: Callable[[Template], Iterable[Finding]]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return [RuleMatch(list(found.path), printable(found.message)) for found in self.find(cfn)]


class Properties(_Finds, CloudFormationLintRule):
    id = "E9501"
    shortdesc = "Properties of a cfn-settle resource are valid"
    description = "The handler accepts the properties, whichever way the conditions fall"
    find = staticmethod(properties.invalid)


class Attributes(_Finds, CloudFormationLintRule):
    id = "E9502"
    shortdesc = "Attributes of a cfn-settle resource exist"
    description = "Fn::GetAtt and Fn::Sub name only attributes that the handler returns"
    find = staticmethod(properties.unknown_attributes)


class Tokens(_Finds, CloudFormationLintRule):
    id = "E9503"
    shortdesc = "The ServiceToken of a cfn-settle resource fits its type"
    description = "ServiceToken is not a misspelt export or output, nor that of another type"
    find = staticmethod(tokens.wrong_tokens)


class NativeChecks(CloudFormationLintRule):
    id = "E9504"
    shortdesc = "Custom::EcsService is checked as AWS::ECS::Service"
    description = "Findings are reported, and can be ignored, under the ids of cfn-lint's own rules"
    tags = _Finds.tags

    def __init__(self) -> None:
        super().__init__()
        # cfn-lint fills this in with the rule as the user has configured it.
        self.child_rules = {_VALIDATION: None}

    def match(self, cfn: Template) -> list[RuleMatch]:
        validation = self.child_rules[_VALIDATION]
        return native.matches(cfn, validation) if isinstance(validation, BaseJsonSchema) else []


class Types(_Finds, CloudFormationLintRule):
    id = "E9505"
    shortdesc = "A resource with a cfn-settle token has a cfn-settle type"
    description = "The type is neither misspelt nor native"
    find = staticmethod(tokens.wrong_types)


class Deadlock(_Finds, CloudFormationLintRule):
    id = "E9506"
    shortdesc = "A service's target group can be attached before the service exists"
    description = "At least one of its listeners and rules does not wait for the service"
    find = staticmethod(deadlock.find)


class RoleAsProfile(_Finds, CloudFormationLintRule):
    id = "E9507"
    shortdesc = "InstanceProfile is not a role"
    description = "EC2 attaches an instance profile, which holds the role"
    find = staticmethod(associations.roles_as_profiles)


class DuplicateAssociation(_Finds, CloudFormationLintRule):
    id = "E9508"
    shortdesc = "An association is not also made natively"
    description = "The instance sets no profile, and the share does not list the resource"
    find = staticmethod(associations.duplicates)


class BakeTime(_Finds, CloudFormationLintRule):
    id = "E9509"
    shortdesc = "A deployment can finish within ServiceTimeout"
    description = "The traffic steps that WaitFor waits for fit in the timeout"
    find = staticmethod(deployments.too_slow)


class LongBake(_Finds, CloudFormationLintRule):
    id = "W9509"
    shortdesc = "A deployment's bake ends within ServiceTimeout"
    description = "Otherwise each update waits until the timeout before it succeeds"
    find = staticmethod(deployments.long_bake)


class Percentages(_Finds, CloudFormationLintRule):
    id = "E9510"
    shortdesc = "A rolling deployment has room"
    description = "MinimumHealthyPercent and MaximumPercent let ECS stop or start a task"
    find = staticmethod(deployments.no_room)


class CodeDeployTransform(_Finds, CloudFormationLintRule):
    id = "E9511"
    shortdesc = "Custom::EcsService is not under the AWS::CodeDeployBlueGreen transform"
    description = "The transform deploys only a native service"
    find = staticmethod(deployments.under_code_deploy_transform)


class AdoptFrom(_Finds, CloudFormationLintRule):
    id = "E9512"
    shortdesc = "AdoptFrom names a retained native service with the same properties"
    description = "Removing the native resource will neither delete nor change the service"
    find = staticmethod(adoption.find)


class TaskDefinitionFits(_Finds, CloudFormationLintRule):
    id = "E9513"
    shortdesc = "A Custom::EcsTask fits its task definition"
    description = "Container picks one essential container, and awsvpc has NetworkConfiguration"
    find = staticmethod(task.unfit_definition)


class TaskOrder(_Finds, CloudFormationLintRule):
    id = "W9514"
    shortdesc = "A Custom::EcsTask and a service of the same task definition have an order"
    description = "One of the two depends on the other, so that they are not deployed at once"
    find = staticmethod(task.unordered)
