from cfn_settle_tools.template.pack import *  # noqa: F403
