from cfn_settle_tools.template.evaluation import *  # noqa: F403
from cfn_settle_tools.template.references import attributes_in as attributes_in
