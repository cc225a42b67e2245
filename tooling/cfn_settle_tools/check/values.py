from cfn_settle_tools.template.values import *  # noqa: F403
