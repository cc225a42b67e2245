from cfn_settle_tools.template.loops import *  # noqa: F403
