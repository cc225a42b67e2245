"""What the service models share: errors, things that take time, and reads that trail behind."""

import heapq
import pickle
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Generic, TypeVar

Json = dict[str, Any]
T = TypeVar("T")


class Refused(Exception):
    """An AWS error. `lag` names the race, if this refusal is one that time will cure. `fields`
    are further members of a JSON error."""

    def __init__(
        self,
        code: str,
        message: str,
        status: int = 400,
        *,
        lag: str = "",
        fields: Json | None = None,
    ) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status
        self.lag = lag
        self.fields = fields or {}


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


class Account:
    """The account, region and time of the models. Time moves only in `catch_up`.

    `allows` is the caller's IAM policy. It is given a call, an action and the resource's ARN,
    or "*" where the call's parameters say which resource that is.
    """

    def __init__(
        self, clock: Callable[[], float], number: str, region: str, partition: str
    ) -> None:
        self.number = number
        self.region = region
        self.partition = partition
        self.now = clock()
        self.denied: set[str] = set()
        self.allows: Callable[[Call, str, str], bool] = lambda *_: True
        self._clock = clock
        self._agenda: list[tuple[float, int, Callable[[], object]]] = []
        self._serial = count(1)

    def arn(self, service: str, resource: str) -> str:
        region = "" if service == "iam" else self.region
        return f"arn:{self.partition}:{service}:{region}:{self.number}:{resource}"

    def serial(self) -> int:
        return next(self._serial)

    def after(self, seconds: float, happening: Callable[[], object]) -> None:
        heapq.heappush(self._agenda, (self.now + seconds, self.serial(), happening))

    def catch_up(self) -> None:
        present = self._clock()
        while self._agenda and self._agenda[0][0] <= present:
            self.now, _, happening = heapq.heappop(self._agenda)
            happening()
        self.now = present

    def authorize(self, call: Call, action: str, resource: str = "*") -> None:
        if action != call.action:
            call.implied.append(action)
        if not self.allows(call, action, resource) or action in self.denied:
            codes = {"ec2": "UnauthorizedOperation"}
            codes |= dict.fromkeys(
                ("iam", "cloudformation", "elasticloadbalancing"), "AccessDenied"
            )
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
            raise Refused(codes.get(call.service, "AccessDeniedException"), message, 403)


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


class Replica:
    """What reads see: each key's state as it was `lag` seconds ago.

    `lag` may be a function, for reads that jump back and forth. `next_lags` comes first.
    """

    def __init__(self, account: Account) -> None:
        self.lag: float | Callable[[], float] = 0
        self.next_lags: deque[float] = deque()
        self._account = account
        self._versions: dict[str, list[tuple[float, bytes]]] = {}

    def publish(self, key: str, state: object, *, long_ago: bool = False) -> None:
        versions = self._versions.setdefault(key, [])
        if long_ago:
            versions.clear()
        versions.append((0 if long_ago else self._account.now, pickle.dumps(state)))

    def moment(self) -> float:
        if self.next_lags:
            return self._account.now - self.next_lags.popleft()
        return self._account.now - (self.lag() if callable(self.lag) else self.lag)

    def read(self, key: str, moment: float) -> Any:
        versions = self._versions.get(key, [])
        index = bisect_right(versions, moment, key=lambda version: version[0])
        return pickle.loads(versions[index - 1][1]) if index else None

    def published(self) -> list[str]:
        return list(self._versions)


def last(name_or_arn: str) -> str:
    return name_or_arn.rsplit("/", 1)[-1]
