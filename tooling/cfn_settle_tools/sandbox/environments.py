"""Virtual environments that are installed once, from hashed pins, and then kept."""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from cfn_settle_tools.bundle import shipped


class SandboxError(Exception):
    """The local AWS could not be installed or started."""


def for_ministack() -> Path:
    """ministack pins an older botocore than the handlers need, so it cannot share ours."""
    return _interpreter("ministack", shipped("requirements/ministack.txt"))


def for_functions() -> Path:
    """What `sam build` puts beside the handlers, and nothing else."""
    return _interpreter("functions", shipped("handlers/requirements.txt"))


def cache() -> Path:
    if chosen := os.environ.get("CFN_SETTLE_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cfn-settle"


def _interpreter(name: str, pins: Path) -> Path:
    digest = hashlib.sha256(pins.read_bytes() + sys.version.encode()).hexdigest()[:12]
    home = cache() / f"{name}-{digest}"
    python, installed = home / "bin" / "python", home / "installed"
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        lock = home.with_suffix(".lock").open("w")
    except OSError as error:
        raise SandboxError(f"{error}. Set CFN_SETTLE_CACHE_DIR to a writable folder.") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (installed.exists() and python.exists()):
            print(f"Installing {name} in {home} (once)", file=sys.stderr)
            _run(sys.executable, "-I", "-m", "venv", "--clear", home)
            # Python compiles the few modules that are used as it first imports them.
            options = ("--no-compile", "--no-deps", "--require-hashes")
            _run(python, "-I", "-m", "pip", "install", *options, "--requirement", pins)
            installed.touch()
    return python


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        said = (done.stderr or done.stdout).strip()
        raise SandboxError(f"`{' '.join(map(str, command))}` failed:\n{said}")
