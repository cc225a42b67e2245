"""One run of selftest: what its scenarios are given, and what they have found."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from secrets import token_hex

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.account.terminal import line, show
from cfn_settle_tools.selftest.account import Account, Stopped
from cfn_settle_tools.selftest.assumptions import ASSUMPTIONS
from cfn_settle_tools.selftest.stack import PREFIX, TAG, Stack, Unexpected

# How long a read is given to catch up with a stack.
_CATCH_UP = 60
# Not CloudFormation's hour, so that a function that never answers does not hold up the run.
_SERVICE_TIMEOUT = 1200


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    SKIPPED = "skipped"


class Verdict(StrEnum):
    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    NOT_EXERCISED = "not exercised"


@dataclass(frozen=True)
class Check:
    name: str
    result: Result
    seconds: float = 0
    detail: str = ""


@dataclass(frozen=True)
class Observation:
    """`holds` is None if what was seen decides nothing."""

    holds: bool | None
    seen: str

    @property
    def verdict(self) -> Verdict:
        return {True: Verdict.CONFIRMED, False: Verdict.REFUTED, None: Verdict.NOT_EXERCISED}[
            self.holds
        ]


def progress(word: str, style: str, text: str) -> None:
    # rich exits when its pipe is closed, and Ctrl-C also ends a `| tee`. The cleanup must go on.
    with suppress(SystemExit):
        show(line((f"{word:<15}", style), text))


class CheckFailed(Exception):
    """Ends a scenario. The failure is already on record."""


@dataclass
class Run:
    """`base` has the physical ids of the stack that the scenarios build on."""

    account: Account
    sender: Account | None
    pack: Pack
    id: str = field(default_factory=lambda: token_hex(4))
    base: dict[str, str] = field(default_factory=dict)
    stacks: list[Stack] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    observations: dict[str, Observation] = field(default_factory=dict)

    @property
    def prefix(self) -> str:
        return f"{PREFIX}-{self.id}"

    @property
    def tags(self) -> dict[str, str]:
        return {TAG: self.id}

    def create(self, name: str, template: Json, account: Account | None = None) -> Stack:
        stack = Stack(account or self.account, f"{self.prefix}-{name}")
        self.stacks.append(stack)
        return stack.create(template, self.tags)

    def resource(self, kind: str, **properties: object) -> Json:
        """A resource that the pack under test serves."""
        type_name = f"Custom::{kind}"
        [token] = (token for token, served in self.pack.tokens.items() if served == type_name)
        common = {"ServiceToken": token, "ServiceTimeout": _SERVICE_TIMEOUT}
        return {"Type": type_name, "Properties": common | properties}

    @contextmanager
    def check(self, name: str) -> Iterator[None]:
        began = clock.now()
        progress("started", "dim", name)
        try:
            yield
        except (Stopped, KeyboardInterrupt):
            self.record(Check(name, Result.INTERRUPTED, clock.now() - began))
            raise
        except Exception as error:
            worded = isinstance(error, Unexpected | AwsError | CannotRun)
            detail = str(error) if worded else f"selftest did not expect {error!r}."
            self.record(Check(name, Result.FAILED, clock.now() - began, detail))
            raise CheckFailed from None
        self.record(Check(name, Result.PASSED, clock.now() - began))

    def record(self, check: Check) -> None:
        self.checks.append(check)
        style = {Result.PASSED: "green", Result.FAILED: "red"}.get(check.result, "yellow")
        took = f" ({clock.spell(check.seconds)})" if check.seconds else ""
        detail = f": {check.detail}" if check.detail else ""
        progress(check.result, style, f"{check.name}{took}{detail}")

    def expect(self, what: str, read: Callable[[], object], wanted: object) -> None:
        """Ask AWS itself, whatever the pack has answered."""
        give_up_at = clock.now() + _CATCH_UP
        while (found := read()) != wanted:
            if clock.now() > give_up_at:
                raise Unexpected(f"AWS gives {found!r} as {what}, and not {wanted!r}.")
            self.account.pause()

    def probe(self, name: str, observe: Callable[[], Observation]) -> None:
        """An error that the probe does not expect, such as a denial, decides nothing."""
        try:
            observation = observe()
        except AwsError as error:
            observation = Observation(None, str(error))
        self.observations[ASSUMPTIONS[name].name] = observation
        style = "red" if observation.verdict is Verdict.REFUTED else "cyan"
        progress(observation.verdict, style, f"{name}: {observation.seen}")
