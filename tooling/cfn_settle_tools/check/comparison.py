from cfn_settle_tools.template.comparison import *  # noqa: F403
