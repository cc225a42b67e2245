"""Virtual time. Each activity is a greenlet, and the one that is due soonest runs next."""

import heapq
from collections.abc import Callable
from itertools import count

from greenlet import GreenletExit, getcurrent, greenlet

START = 1_800_000_000.25


class Activity(greenlet):
    """`owner` says on whose behalf it runs."""

    owner = ""


class Timeline:
    """Stands in for the `time` module. Whoever made it drives it, by sleeping or waiting."""

    def __init__(self, on_tick: Callable[[], None] = lambda: None) -> None:
        self.on_tick = on_tick
        self._now = START
        self._driver = getcurrent()
        self._due: list[tuple[float, int, greenlet]] = []
        self._order = count()

    def time(self) -> float:
        return self._now

    def spawn(self, work: Callable[[], object], *, after: float = 0, owner: str = "") -> Activity:
        activity = Activity(work, self._driver)
        activity.owner = owner
        heapq.heappush(self._due, (self._now + after, next(self._order), activity))
        return activity

    def kill(self, activity: greenlet) -> None:
        if activity is not getcurrent() and not activity.dead:
            activity.parent = getcurrent()
            activity.throw(GreenletExit)

    def sleep(self, seconds: float) -> None:
        if getcurrent() is self._driver:
            self.wait(lambda: False, seconds)
        else:
            heapq.heappush(self._due, (self._now + seconds, next(self._order), getcurrent()))
            self._driver.switch()

    def wait(self, done: Callable[[], object], seconds: float) -> bool:
        """Let time pass until `done`, for `seconds` at most."""
        end = self._now + seconds
        while not done():
            if getcurrent() is not self._driver:
                if self._now >= end:
                    return False
                self.sleep(min(0.25, end - self._now))
            elif self._due and self._due[0][0] <= end:
                self._step()
            else:
                self._advance(end)
                return bool(done())
        return True

    def finish(self) -> None:
        while self._due:
            self._step()

    def abandon(self) -> None:
        while self._due:
            self.kill(self._due.pop()[2])

    def _step(self) -> None:
        due, _, activity = heapq.heappop(self._due)
        if not activity.dead:
            self._advance(due)
            activity.switch()

    def _advance(self, moment: float) -> None:
        self._now = max(self._now, moment)
        self.on_tick()


class Timer:
    """Stands in for `threading.Timer`."""

    daemon = True

    def __init__(self, timeline: Timeline, seconds: float, action: Callable[[], None]) -> None:
        self._timeline = timeline
        self._seconds = seconds
        self._action = action

    def start(self) -> None:
        owner = getattr(getcurrent(), "owner", "")
        self._activity = self._timeline.spawn(self._action, after=self._seconds, owner=owner)

    def cancel(self) -> None:
        if not self._activity:  # A greenlet is true once it has started.
            self._timeline.kill(self._activity)
