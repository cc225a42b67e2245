"""Turns a resource type into a Lambda handler."""

import gc
from collections.abc import Callable
from typing import Any

from cfn_settle import IN_LAMBDA
from cfn_settle.core.protocol.invocation import Invocation
from cfn_settle.core.request import Json, Request
from cfn_settle.core.resource import Resource


def handler_for(kind: type[Resource]) -> Callable[[Json, Any], None]:
    if IN_LAMBDA:
        # All that has been imported lives as long as the function, so the collector can skip it.
        gc.freeze()

    def handler(event: Json, context: Any) -> None:
        Invocation(kind, Request.parse(event), context).serve()

    return handler
