"""Applies a resource type's retry rules to its AWS calls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple, Self

from cfn_settle.core.aws.clients import send
from cfn_settle.core.aws.retrier import Retrier
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.request import Json
from cfn_settle.core.rules import AWS_UNAVAILABLE, Denial, Lag, Refusal, Rule

_PAGE_TOKENS = ("nextToken", "NextToken", "PaginationToken")


def paged(read: Callable[..., Json], key: str, /, **params: Any) -> Iterator[Any]:
    """Every item of a paged read. A page may be empty and still have a successor."""
    while True:
        page = read(**params)
        yield from page.get(key, [])
        token = {name: page[name] for name in _PAGE_TOKENS if page.get(name)}
        if not token:
            return
        params |= token


class Api(NamedTuple):
    """One service's calls, under one resource's rules."""

    service: str
    region: str
    account: str
    user_agent: str
    rules: Sequence[Rule]
    retrier: Retrier
    changing: Callable[[str], AbstractContextManager[None]]
    on_lag: Callable[[Lag], None] = lambda _: None
    conceal: Callable[[str], str] = lambda text: text
    retries: bool = True

    def without_retries(self) -> Self:
        """The same calls with no retry of ours, for optional reads."""
        return self._replace(retries=False)

    def checking(self, on_lag: Callable[[Lag], None]) -> Self:
        """The same calls, with a read before each retry that can tell a typo from lag."""
        return self._replace(on_lag=on_lag)

    def concealing(self, conceal: Callable[[str], str]) -> Self:
        """The same calls, with secrets taken out of what AWS's errors quote of the request."""
        return self._replace(conceal=conceal)

    def read(self, operation: str, **params: Any) -> Json:
        return self._call(operation, params, changes=False)

    def change(self, operation: str, **params: Any) -> Json:
        return self._call(operation, params, changes=True)

    def items(self, operation: str, key: str, **params: Any) -> Iterator[Any]:
        return paged(partial(self.read, operation), key, **params)

    def _call(self, operation: str, params: Json, *, changes: bool) -> Json:
        def attempt() -> Json:
            with self.changing(operation) if changes else nullcontext():
                try:
                    return send(
                        self.service, self.region, operation, params, self._note, self.user_agent
                    )
                except AwsError as error:
                    failure = error
            raise self._judge(failure, params)

        if not self.retries:
            return attempt()
        try:
            return self.retrier.until(attempt)
        except AwsError as error:
            lag = self._known(error)
            if isinstance(lag, Lag) and lag.reread:
                raise NotYet(lag, error=error, advice=error.cause) from None
            raise

    def _note(self, operation: str, strained: bool) -> None:
        if self.retries:
            self.retrier.note_call(operation, strained=strained)

    def _known(self, error: AwsError) -> Refusal | None:
        return next((r for r in self.rules if isinstance(r, Refusal) and r.matches(error)), None)

    def _judge(self, error: AwsError, params: Json) -> Exception:
        rule = self._known(error)
        error.detail = f"{error.code}: {self.conceal(error.message)}"
        error.advise(error.cause)
        values = {"account": self.account, "region": self.region} | params
        if self.retries and error.transient:
            return NotYet(AWS_UNAVAILABLE, f"{error.operation} did not get through.", error)
        if self.retries and isinstance(rule, Lag) and not rule.reread:
            self.on_lag(rule)
            return NotYet(rule, error=error, advice=rule.advice_for(values))
        if rule:
            error.advise(rule.advice_for(values))
        elif error.denied:
            error.advise(self._denial(error))
        return error

    def _denial(self, error: AwsError) -> str:
        action = f"{self.service}:{error.operation}"
        if "iam:PassRole" in error.message:
            action = "iam:PassRole"
        for rule in self.rules:
            if isinstance(rule, Denial) and rule.action in action:
                fix = f"Widen the {rule.parameter} parameter of the cfn-settle stack."
                break
        else:
            fix = "Check its PermissionsBoundary parameter and the organization's policies."
        return f"cfn-settle was denied {action}. {fix}"
