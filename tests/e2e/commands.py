"""Runs programs as a user would, and shows what they said when they fail."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

CFN_SETTLE = Path(sys.executable).with_name("cfn-settle")


def run(*command, cwd=ROOT, expect=0, **variables):
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == expect, done.stdout
    return done.stdout


def pinned(requirements):
    """`name==version` of each requirement in a hashed file, with its marker if it has one."""
    lines = (ROOT / requirements).read_text().splitlines()
    return {line.removesuffix(" \\") for line in lines if line[:1].isalpha()}


def succeeded(stack):
    """Waits for an operation that must succeed, cleanup included. Returns the stack's outputs."""
    operation = stack.wait()
    assert operation.succeeded, (operation.status, operation.cause)
    assert operation.failures == []
    return stack.outputs()
