"""Where the motion is: in a whole recording, or in a stream as it comes."""

from bisect import bisect_left, insort
from collections import deque
from statistics import fmean
from typing import NamedTuple

import numpy as np

from recognizer.frontend.cleaned import Cleaned

_RISE = 0.3  # of the way from the quietest to the busiest, on a square-root scale
_SMOOTHING_S = 0.2
_FLOOR_S = 20.0
_FLOOR_QUANTILE = 0.2
_LEAST_ACTIVITY = 1e-4
_SHADOW_DB = 1.5


class Span(NamedTuple):
    """A stretch of time, on the frames' clock."""

    start_s: float
    end_s: float


def busiest(speed: np.ndarray, pause_cost: float = 0.2) -> slice:
    """The one stretch that holds a recording's motion, from any measure of speed.

    It is the stretch with the greatest sum, where a moving sample earns up to 2 and a still one
    costs up to `pause_cost`. So it spans a held pose, but not a twitch long afterwards.

    >>> busiest(np.array([0] * 5 + [9] * 4 + [0] * 8 + [9] * 4 + [0] * 30 + [9] + [0] * 5))
    slice(5, 21, None)
    """
    root = np.sqrt(speed)
    low, high = np.percentile(root, [10, 95])
    if high <= low:
        return slice(0, len(speed))
    worth = np.minimum((root - low) / (_RISE * (high - low)) - 1, 2)
    total = np.r_[0, np.where(worth < 0, pause_cost * worth, worth).cumsum()]
    stop = int(np.argmax(total - np.minimum.accumulate(total)))
    return slice(int(total[: stop + 1].argmin()), stop)


class MotionFinder:
    """Finds bursts of motion in a stream of `Cleaned` pieces, with no look-ahead of its own.

    A burst begins when activity passes `contrast` times the quiet level of the last 20 s, and ends
    after `rest_s` below that, or at `longest_s`. Where there is no channel to go by, a change in
    received power counts. How the stream is split into pieces changes nothing.

    Attributes:
        now_s: the time of the latest sample judged.
        moving_since_s: the start of the burst under way, if any.
    """

    def __init__(self, contrast: float = 2.0, rest_s: float = 0.3, longest_s: float = 30.0) -> None:
        self._contrast, self._rest_s, self._longest_s = contrast, rest_s, longest_s
        self._recent: deque[tuple[float, float]] = deque()
        self._levels: deque[float] = deque()
        self._sorted_levels: list[float] = []
        self._moved_s = self.now_s = -np.inf
        self.moving_since_s: float | None = None

    def feed(self, cleaned: Cleaned) -> list[Span]:
        """The bursts that have ended."""
        heard = cleaned.heard.any(1)
        power_db = np.nansum(cleaned.power_db, 1) / np.isfinite(cleaned.power_db).sum(1).clip(1)
        columns = cleaned.time_s, cleaned.activity, power_db, heard
        bursts = []
        for now_s, activity, power, is_heard in zip(*(c.tolist() for c in columns), strict=True):
            self.now_s = now_s
            if is_heard and self._is_moving(activity, power, cleaned.rate_hz):
                self._moved_s = self.now_s
                if self.moving_since_s is None:
                    self.moving_since_s = self.now_s
            if self.moving_since_s is not None and (
                self.now_s - self._moved_s >= self._rest_s - 1e-6
                or self.now_s - self.moving_since_s >= self._longest_s
            ):
                bursts += self.flush()
        return bursts

    def flush(self) -> list[Span]:
        """End the burst under way, as when the stream has ended."""
        start_s, self.moving_since_s = self.moving_since_s, None
        return [] if start_s is None else [Span(start_s, self._moved_s)]

    def _is_moving(self, activity: float, power_db: float, rate_hz: float) -> bool:
        self._recent.append((activity, power_db))
        if len(self._recent) > max(2, _SMOOTHING_S * rate_hz):
            self._recent.popleft()
        if activity < _LEAST_ACTIVITY:
            return abs(power_db - self._recent[0][1]) > _SHADOW_DB
        level = fmean([past for past, _ in self._recent if past >= _LEAST_ACTIVITY])
        self._levels.append(level)
        insort(self._sorted_levels, level)
        if len(self._levels) > _FLOOR_S * rate_hz:
            del self._sorted_levels[bisect_left(self._sorted_levels, self._levels.popleft())]
        return (
            level > self._contrast * self._sorted_levels[int(_FLOOR_QUANTILE * len(self._levels))]
        )
