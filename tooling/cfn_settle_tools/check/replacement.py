from cfn_settle_tools.template.replacement import *  # noqa: F403
