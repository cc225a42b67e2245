"""How many tasks fit: on a cluster's instances, and under the account's quota."""

import math
from collections import Counter
from dataclasses import dataclass, field

NO_HOST = (
    "was unable to place a task because no container instance met all of its requirements. The "
    "closest matching (container-instance 0a1b) has insufficient memory available. For more "
    "information, see the Troubleshooting section."
)
AT_QUOTA = (
    "was unable to place a task. Reason: You've reached the limit on the number of tasks you can "
    "run concurrently. For more information, see the Troubleshooting section."
)


@dataclass
class Capacity:
    """`room` and `used` count tasks by cluster name. A draining task still holds its place."""

    room: dict[str, float] = field(default_factory=dict)
    quota: float = math.inf
    used: Counter[str] = field(default_factory=Counter)

    def free(self, cluster: str) -> float:
        on_hosts = self.room.get(cluster, math.inf) - self.used[cluster]
        return min(on_hosts, self.quota - self.used.total())

    def refusal(self) -> str:
        """The service event for a task that does not fit."""
        return AT_QUOTA if self.used.total() >= self.quota else NO_HOST
