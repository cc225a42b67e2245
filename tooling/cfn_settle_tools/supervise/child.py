"""The user's deploy command, as a child process."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from cfn_settle.core import clock

# A shell's exit statuses.
NOT_EXECUTABLE, NOT_FOUND, BY_SIGNAL = 126, 127, 128
_STEP = 0.25
# How long the command is given to end on a Ctrl-C that a CI runner may have sent to it too.
_OWN_CTRL_C = 2


class Child:
    """It shares our input and error streams, and our output unless that is kept for a report."""

    def __init__(self, command: Sequence[str], *, to_stderr: bool) -> None:
        program = shutil.which(command[0]) or command[0]  # On Windows, `sam` is sam.cmd.
        output = sys.__stderr__ if to_stderr else None
        self._process = subprocess.Popen([program, *command[1:]], stdout=output)

    @property
    def status(self) -> int | None:
        code = self._process.poll()
        return BY_SIGNAL - code if code and code < 0 else code

    def pause(self, seconds: float) -> None:
        """Returns early if the command ends meanwhile."""
        until = clock.now() + seconds
        before = self.status
        while clock.now() < until and self.status == before:
            clock.sleep(_STEP)

    def wait(self) -> int:
        self._process.wait()
        return self.status or 0

    def pass_on(self, number: int) -> None:
        """A terminal sends Ctrl-C to the command as well, and many tools take a second one as an
        order to quit without cleaning up. A CI runner may signal both of us, or only us."""
        if number == signal.SIGINT and any(map(os.isatty, (0, 1, 2))):
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_OWN_CTRL_C if number == signal.SIGINT else 0)
        self._process.send_signal(number)
