"""Judges a service's latest deployment as the handler would, had it started that deployment."""

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.ecs_common.findings import sentences
from cfn_settle.ecs_service import feasibility, state
from cfn_settle.ecs_service.rollout.verdict import Done, Failed, Verdict, Waiting
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.watch.rollout import Rollout

# How far back to look, at least, when a finished deployment is short of tasks.
_RECENT = clock.minutes(15)


class LatestRollout(Rollout):
    def __init__(self, reader: Reader, live: Json, properties: Json) -> None:
        self._since = _unsettled_since(live)
        self._errors: list[Exception] = []
        to_its_end = properties | {"WaitFor": "Stable"}
        super().__init__(reader, live, to_its_end, self._since, self._errors.append)

    def judge(self) -> Verdict:
        """A service that is at rest costs no call."""
        live = self.live
        at_rest = state.is_finished(live) and live["runningCount"] >= live["desiredCount"]
        if at_rest or not state.current(live):
            return Done()
        judged = self.follower.judge_in_full()
        if isinstance(judged, Waiting):
            last_progress = judged.progress.marks["at"] if judged.progress else self._since
            idle = clock.now() - last_progress
            bake = clock.minutes(feasibility.minutes_until("Stable", live))
            if idle > MAX_SERVICE_TIMEOUT + bake:
                return Failed(f"Stuck for {clock.spell(idle)}. {judged.state}", judged.advice or "")
        return judged

    def diagnosis(self, said: str) -> list[str]:
        found = sentences(self.findings(said))
        causes = (error.cause for error in self._errors if isinstance(error, AwsError))
        return [*found, *(f"Not checked: {cause}" for cause in dict.fromkeys(causes))]


def _unsettled_since(service: Json) -> float:
    """When the deployment began or, once it has finished, when the service stopped being steady."""
    began = state.created(state.current(service) or service)
    if state.is_going_back(service):
        began = max(map(state.created, service["deployments"]))
    if not state.is_finished(service):
        return began
    steady = state.last_said(service, state.STEADY)
    later = (at for event in state.events(service, steady) if (at := state.created(event)) > steady)
    return max(began, min([clock.now() - _RECENT, *later]))
