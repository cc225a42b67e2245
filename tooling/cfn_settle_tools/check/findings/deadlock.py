from cfn_settle_tools.template.lint.deadlock import *  # noqa: F403
