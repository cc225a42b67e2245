"""The public name of the rules: `cfn-lint --append-rules cfn_settle_tools.check.rules`."""

from cfn_settle_tools.template.lint.rules import *  # noqa: F403
