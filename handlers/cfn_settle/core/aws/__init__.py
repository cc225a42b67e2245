"""Every AWS call, retry and waiter."""

from cfn_settle.core.aws.api import Api, paged
from cfn_settle.core.aws.clients import client, input_shape, send, session, user_agent

__all__ = ["Api", "client", "input_shape", "paged", "send", "session", "user_agent"]
