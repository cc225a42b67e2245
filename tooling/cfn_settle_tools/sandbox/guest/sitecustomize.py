"""The sandbox's clock, which runs fast. Python imports this as each of its processes starts."""

import os
import threading
import time
from collections.abc import Callable

SPEED = 5
# Holds the moment at which the sandbox's clock and the real one agreed.
ORIGIN = "CFN_SETTLE_SANDBOX_CLOCK"


def fast(origin: float) -> dict[str, Callable[..., object]]:
    """Replacements for functions of the `time` module."""
    return {
        "time": lambda: origin + (time.time_ns() / 1e9 - origin) * SPEED,
        "sleep": lambda seconds: threading.Event().wait(seconds / SPEED),
    }


if __name__ == "sitecustomize" and ORIGIN in os.environ:
    vars(time).update(fast(float(os.environ[ORIGIN])))
