from cfn_settle_tools.template.verdict import *  # noqa: F403
from cfn_settle_tools.template.verdict import Action

ADDED = Action.ADDED
REMOVED = Action.REMOVED
NO_CHANGE = Action.NO_CHANGE
IN_PLACE = Action.IN_PLACE
REPLACEMENT = Action.REPLACEMENT
REFUSED = Action.REFUSED
UNKNOWN = Action.UNKNOWN
DELETED = Action.DELETED
RELEASED = Action.RELEASED
RETAINED = Action.RETAINED
