"""ministack as a child process: on loopback, over HTTPS, and gone when we are."""

import os
import signal
import socket
import ssl
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import trustme

from cfn_settle_tools.sandbox.environments import SandboxError

_HOST = "127.0.0.1"
_STARTUP = 60
# Nothing else of the user's environment reaches ministack or the functions that it runs.
_INHERITED = ("PATH", "LD_LIBRARY_PATH")


class Ministack(NamedTuple):
    """`endpoint` holds the variables that lead an SDK to it."""

    url: str
    endpoint: dict[str, str]
    pid: int


@contextmanager
def running(
    python: Path, function_python: Path, environment: Mapping[str, str]
) -> Iterator[Ministack]:
    """ministack's functions inherit `environment`, whose PYTHONPATH must lead to `launcher`."""
    with TemporaryDirectory(prefix="cfn-settle-") as scratch:
        ca_bundle, certificate, log = (f"{scratch}/{name}" for name in ("ca.pem", "tls.pem", "log"))
        # The handlers answer over verified HTTPS only.
        authority = trustme.CA()
        authority.cert_pem.write_to_path(ca_bundle)
        authority.issue_cert(_HOST).private_key_and_cert_chain_pem.write_to_path(certificate)

        with socket.create_server((_HOST, 0)) as listener, open(log, "w") as output:
            port, descriptor = listener.getsockname()[1], listener.fileno()
            url = f"https://{_HOST}:{port}"
            endpoint = {
                "AWS_CA_BUNDLE": ca_bundle,
                "AWS_ENDPOINT_URL": url,
                "NODE_EXTRA_CA_CERTS": ca_bundle,
            }
            settings = {
                # At start it would remove Docker containers that carry its label.
                "DOCKER_HOST": f"unix://{scratch}/no-docker.sock",
                "GATEWAY_PORT": str(port),
                "HOME": scratch,
                "IOT_MTLS_ENABLED": "0",
                "LAMBDA_EXECUTOR": "local",
                "MINISTACK_HOST": _HOST,
                "MINISTACK_SSL_CERT": certificate,
                "MINISTACK_SSL_KEY": certificate,
                "S3_DATA_DIR": f"{scratch}/s3",
                "SFTP_ENABLED": "0",
                "SSL_CERT_FILE": ca_bundle,
                "STATE_DIR": f"{scratch}/state",
                "TMPDIR": scratch,
                "USE_SSL": "1",
            }
            inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
            process = subprocess.Popen(
                [python, "-sm", "launcher", str(descriptor), certificate, function_python],
                cwd=scratch,
                env={**inherited, **environment, **endpoint, **settings},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[descriptor],
                start_new_session=True,
            )
        with process:
            try:
                _await_health(port, ca_bundle, Path(log))
                yield Ministack(url, endpoint, process.pid)
            finally:
                # It keeps nothing worth a graceful end. macOS refuses to signal a group of zombies.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _await_health(port: int, ca_bundle: str, log: Path) -> None:
    """The socket is listening already, so one request waits until ministack serves it or dies."""
    context = ssl.create_default_context(cafile=ca_bundle)
    try:
        with closing(HTTPSConnection(_HOST, port, timeout=_STARTUP, context=context)) as connection:
            connection.request("GET", "/_ministack/health")
            connection.getresponse().read()
    except (OSError, HTTPException) as error:
        said = log.read_text(errors="replace")[-2000:]
        raise SandboxError(f"ministack did not start ({error}).\n{said}".strip()) from None
