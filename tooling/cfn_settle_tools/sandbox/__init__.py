"""A whole local AWS: CloudFormation and Lambda from ministack, and the model for what can lag."""

from cfn_settle_tools.sandbox.environments import SandboxError
from cfn_settle_tools.sandbox.guest.sitecustomize import SPEED
from cfn_settle_tools.sandbox.races import LAG
from cfn_settle_tools.sandbox.session import Sandbox, running

__all__ = ["LAG", "SPEED", "Sandbox", "SandboxError", "running"]
