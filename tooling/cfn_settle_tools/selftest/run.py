"""One run of selftest: what its scenarios are given, and what they have found."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from secrets import token_hex
from typing import NamedTuple, ParamSpec

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError, Failure
from cfn_settle.core.request import Json
from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.account.terminal import line, show
from cfn_settle_tools.selftest.account import Account, Stopped
from cfn_settle_tools.selftest.assumptions import ASSUMPTIONS
from cfn_settle_tools.selftest.probes import Observation
from cfn_settle_tools.selftest.stack import PREFIX, TAG, Stack

P = ParamSpec("P")

VERDICTS = {True: "confirmed", False: "refuted", None: "not exercised"}
_NOT_RUN = "Its probe did not run."
_NO_PROBE = "It has no probe."
# How long a read is given to catch up with a stack.
_CATCH_UP = 60
# Not CloudFormation's hour, so that a function that never answers does not hold up the run.
_SERVICE_TIMEOUT = 1200


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    SKIPPED = "skipped"


class Check(NamedTuple):
    name: str
    result: Result
    detail: str
    seconds: float


class CheckFailed(Exception):
    """Ends a scenario. The failure is already on record."""


def progress(word: str, style: str, text: str) -> None:
    # rich exits when its pipe is closed, and Ctrl-C also ends a `| tee`. The cleanup must go on.
    with suppress(SystemExit):
        show(line((f"{word:<15}", style), text))


class Run:
    """`base` has the physical ids of the stack that the scenarios build on."""

    def __init__(self, account: Account, sender: Account | None, pack: Pack) -> None:
        self.account = account
        self.sender = sender
        self.pack = pack
        self.id = token_hex(4)
        self.prefix = f"{PREFIX}-{self.id}"
        self.tags = [{"Key": TAG, "Value": self.id}]
        self.base: dict[str, str] = {}
        self.stacks: list[Stack] = []
        self.checks: list[Check] = []
        self.observations = {
            name: Observation(None, _NOT_RUN if assumption.tried_in else _NO_PROBE)
            for name, assumption in ASSUMPTIONS.items()
        }

    def create(self, name: str, template: Json, account: Account | None = None) -> Stack:
        stack = Stack(account or self.account, f"{self.prefix}-{name}")
        self.stacks.append(stack)
        return stack.create(template, Tags=self.tags)

    def token(self, kind: str) -> str:
        """Empty if the pack does not serve the type."""
        served = self.pack.tokens.items()
        return next((token for token, name in served if name == f"Custom::{kind}"), "")

    def resource(self, kind: str, **properties: object) -> Json:
        common = {"ServiceToken": self.token(kind), "ServiceTimeout": _SERVICE_TIMEOUT}
        return {"Type": f"Custom::{kind}", "Properties": common | properties}

    @contextmanager
    def check(self, name: str) -> Iterator[None]:
        began = clock.now()
        progress("started", "dim", name)
        try:
            yield
        except (Stopped, KeyboardInterrupt):
            self.record(name, Result.INTERRUPTED, "", clock.now() - began)
            raise
        except Exception as error:
            worded = isinstance(error, Failure | CannotRun)
            detail = str(error) if worded else f"selftest did not expect {error!r}."
            self.record(name, Result.FAILED, detail, clock.now() - began)
            raise CheckFailed from None
        self.record(name, Result.PASSED, "", clock.now() - began)

    def record(self, name: str, result: Result, detail: str, seconds: float = 0) -> None:
        self.checks.append(Check(name, result, detail, seconds))
        style = {Result.PASSED: "green", Result.FAILED: "red"}.get(result, "yellow")
        took = f" ({clock.spell(seconds)})" if seconds else ""
        progress(result, style, f"{name}{took}: {detail}" if detail else name + took)

    def expect(self, what: str, read: Callable[[], object], wanted: object) -> None:
        """Ask AWS itself, whatever the pack has answered."""
        if (found := self.account.poll(read, wanted, _CATCH_UP)) != wanted:
            raise Failure(f"AWS gives {found!r} as {what}, and not {wanted!r}.")

    def probe(self, probe: Callable[P, Observation], *args: P.args, **kwargs: P.kwargs) -> None:
        """Records what the probe saw, under the assumption of its name.

        An error that the probe does not expect, such as a denial, decides nothing.
        """
        try:
            holds, seen = probe(*args, **kwargs)
        except AwsError as error:
            holds, seen = None, str(error)
        name = probe.__name__.replace("_", "-")
        self.observations[name] = Observation(holds, seen)
        progress(VERDICTS[holds], "red" if holds is False else "cyan", f"{name}: {seen}")
