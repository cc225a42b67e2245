"""What the service models share: errors, things that take time, and reads that trail behind."""

import heapq
import pickle
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from operator import itemgetter
from typing import Any, Generic, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

_DENIAL_CODES = {
    "cloudformation": "AccessDenied",
    "ec2": "UnauthorizedOperation",
    "elasticloadbalancing": "AccessDenied",
    "iam": "AccessDenied",
}


@dataclass(eq=False)
class Refused(Exception):
    """An AWS error. `lag` names the race, if this refusal is one that time will cure. `fields`
    are further members of a JSON error."""

    code: str
    message: str
    status: int = 400
    lag: str = ""
    fields: Json = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


@dataclass
class Call:
    """`implied` holds the further IAM actions that AWS checks the caller for."""

    service: str
    operation: str
    params: Json
    region: str
    caller: str = ""
    at: float = 0
    error: str = ""
    lag: str = ""
    implied: list[str] = field(default_factory=list)
    user_agent: str = ""

    @property
    def action(self) -> str:
        return f"{self.service}:{self.operation}"

    @property
    def changes(self) -> bool:
        return not self.operation.startswith(("Describe", "Get", "List", "Invoke"))


@dataclass
class Account:
    """The account, region and time of the models. Time moves only in `catch_up`.

    `allows` is the caller's IAM policy. It is given a call, an action and the resource's ARN,
    or "*" where the call's parameters say which resource that is.
    """

    clock: Callable[[], float]
    number: str
    region: str
    partition: str

    def __post_init__(self) -> None:
        self.now = self.clock()
        self.denied: set[str] = set()
        self.allows: Callable[[Call, str, str], bool] = lambda *_: True
        self.serial = count(1).__next__
        self._agenda: list[tuple[float, int, Callable[[], object]]] = []

    def arn(self, service: str, resource: str) -> str:
        region = "" if service == "iam" else self.region
        return f"arn:{self.partition}:{service}:{region}:{self.number}:{resource}"

    def after(self, seconds: float, happening: Callable[[], object]) -> None:
        heapq.heappush(self._agenda, (self.now + seconds, self.serial(), happening))

    def run(self, process: Iterator[float]) -> None:
        """Start a generator, which yields the seconds to wait before its next step."""
        if (seconds := next(process, None)) is not None:
            self.after(seconds, lambda: self.run(process))

    def catch_up(self) -> None:
        present = self.clock()
        while self._agenda and self._agenda[0][0] <= present:
            self.now, _, happening = heapq.heappop(self._agenda)
            happening()
        self.now = present

    def authorize(self, call: Call, action: str, resource: str = "*") -> None:
        if action != call.action:
            call.implied.append(action)
        if not self.allows(call, action, resource) or action in self.denied:
            message = (
                f"User: {self.arn('sts', 'assumed-role/caller')} is not authorized to perform: "
                f"{action} on resource: {resource} because no identity-based policy allows it"
            )
            if call.service == "ec2":
                # As in radkawar/stackd, ec2/instance_profiles_lifecycle.json.
                message = (
                    f"You are not authorized to perform this operation. {message}. "
                    f"Encoded authorization failure message: {'x' * 1000}"
                )
            raise Refused(_DENIAL_CODES.get(call.service, "AccessDeniedException"), message, 403)


class Catalog(Generic[T]):
    """Things that the pack uses and does not make. `on_miss` may supply one that is not listed."""

    def __init__(self, account: Account) -> None:
        self.on_miss: Callable[[str], T | None] = lambda _: None
        self._account = account
        self._items: dict[str, tuple[float, T]] = {}

    def add(self, name: str, item: T, after: float = 0) -> T:
        self._items[name] = (self._account.now + after, item)
        return item

    def remove(self, name: str) -> None:
        del self._items[name]

    def get(self, name: str) -> T | None:
        if name not in self._items and (found := self.on_miss(name)) is not None:
            self.add(name, found)
        since, item = self._items.get(name, (0, None))
        return item if since <= self._account.now else None

    def names(self) -> list[str]:
        return list(self._items)

    def __iter__(self) -> Iterator[T]:
        return filter(None, map(self.get, self.names()))


class Replica:
    """What reads see: each key's state as it was `lag` seconds ago.

    `lag` may be a function, for reads that jump back and forth. `next_lags` comes first.
    """

    def __init__(self, account: Account) -> None:
        self.lag: float | Callable[[], float] = 0
        self.next_lags: deque[float] = deque()
        self.account = account
        self.versions: dict[str, list[tuple[float, bytes]]] = defaultdict(list)

    def publish(self, key: str, state: object, *, long_ago: bool = False) -> None:
        if long_ago:
            self.versions[key].clear()
        self.versions[key].append((0 if long_ago else self.account.now, pickle.dumps(state)))

    def seed(self, key: str, state: object) -> None:
        """What was never published has always been as it is now."""
        if key not in self.versions:
            self.publish(key, state, long_ago=True)

    def moment(self) -> float:
        lag = self.next_lags.popleft() if self.next_lags else self.lag
        return self.account.now - (lag() if callable(lag) else lag)

    def read(self, key: str, moment: float) -> Any:
        versions = self.versions.get(key, [])
        index = bisect_right(versions, moment, key=itemgetter(0))
        return pickle.loads(versions[index - 1][1]) if index else None


def last(name_or_arn: str) -> str:
    return name_or_arn.rsplit("/", 1)[-1]


def only(values: Mapping[str, T], *keys: str) -> dict[str, T]:
    return {key: values[key] for key in keys if key in values}


def without(values: Mapping[str, T], *keys: str) -> dict[str, T]:
    return {key: value for key, value in values.items() if key not in keys}


def page(key: str, rows: Sequence[object], token: str | None, size: int) -> Json:
    start = int(token or 0)
    end = start + size
    return {key: rows[start:end]} | ({"nextToken": str(end)} if end < len(rows) else {})
