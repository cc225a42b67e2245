"""ministack's own launcher would also bind port 443. This one serves the socket that it gets."""

import asyncio
import os
import signal
import sys
import threading
import time
from datetime import UTC, datetime


def _exit_with_parent() -> None:
    """The pipe closes however the parent ends, SIGKILL included. Functions share our group."""
    sys.stdin.read()
    os.killpg(os.getpid(), signal.SIGKILL)


def _now_iso() -> str:
    return datetime.fromtimestamp(time.time(), UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def main(descriptor: str, certificate: str, function_python: str) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    from ministack.core import responses

    # ministack's own reads the real clock. Its other modules copy the name as they are imported.
    responses.now_iso = _now_iso

    from hypercorn.asyncio import serve
    from hypercorn.config import Config
    from ministack.app import app

    from . import api, operations, providers

    for part in (api, operations, providers):
        part.install()
    # ministack runs functions with this interpreter. Its own would lend them its packages.
    sys.executable = function_python
    settings = {"certfile": certificate, "keyfile": certificate, "keep_alive_timeout": 600}
    asyncio.run(serve(app, Config.from_mapping(settings, bind=f"fd://{descriptor}")))


main(*sys.argv[1:])
