from cfn_settle_tools.template.versions import *  # noqa: F403
