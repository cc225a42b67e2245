from cfn_settle_tools.template.references import *  # noqa: F403
