"""The handlers' judge and diagnosis, for a deployment that someone else started."""

from collections.abc import Callable
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle.ecs_common.findings import Finding
from cfn_settle.ecs_service import log_options
from cfn_settle.ecs_service.rollout import applied
from cfn_settle.ecs_service.rollout.follower import Follower
from cfn_settle_tools.account.reader import Reader


class Rollout:
    """Makes the reads of its `follower`.

    A command describes its services in batches, so it sets `live` itself before each poll.
    """

    def __init__(
        self,
        reader: Reader,
        live: Json,
        properties: Json,
        since: float,
        on_error: Callable[[Exception], None],
    ) -> None:
        self.live = live
        self.log_failed_read = on_error
        self._reader = reader
        self._properties = properties
        change = applied.of(live, {}, {}, since, follow=True)
        self.follower = Follower(self, change, {"WaitFor": "Stable"} | properties, since)

    def describe(self) -> Json:
        return self.live

    def read_once(self, service: str, operation: str, /, **params: Any) -> Json:
        """A container's log may quote an option of its log driver."""
        answer = self._reader.read(service, operation, **params)
        hidden = log_options.values_in([self.live, self._properties])
        return dict(log_options.concealed_in(answer, hidden))

    def findings(self, said: str = "") -> list[Finding]:
        return self.follower.findings(said, quotes_logs=True)
