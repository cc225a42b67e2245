"""Every rule, where cfn-lint finds them."""

# ruff: noqa: F401
from cfn_settle_tools.template.lint.adoption import AdoptFrom
from cfn_settle_tools.template.lint.associations import DuplicateAssociation, RoleAsProfile
from cfn_settle_tools.template.lint.deadlock import Deadlock
from cfn_settle_tools.template.lint.deployments import (
    BakeTime,
    CodeDeployTransform,
    LongBake,
    Percentages,
)
from cfn_settle_tools.template.lint.native import NativeChecks
from cfn_settle_tools.template.lint.properties import Attributes, Properties
from cfn_settle_tools.template.lint.task import TaskDefinitionFits, TaskOrder
from cfn_settle_tools.template.lint.tokens import Tokens, Types
