"""What a node knows of its own state: problems, counts, rates and times."""

import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

import numpy as np

from roadsight_core.images import Array

OK, WARN, ERROR = 0, 1, 2  # the levels of DiagnosticStatus
LOG_PERIOD = 10.0  # seconds between two log lines about one subject
LINGER = 3.0  # seconds for which a problem of one frame is reported
WINDOW = 3.0  # seconds that rates and times are taken over
COUNTS = ('received', 'processed', 'dropped_busy', 'dropped_rate_limit', 'dropped_bad')
MIN_FROZEN_FRAMES = 5


class Problem(NamedTuple):
    level: int
    text: str
    until: float


class Health:
    """Told of events by any thread, and read by the one that publishes diagnostics."""

    def __init__(self, log: Callable[[int, str], None]) -> None:
        self._log = log
        self._lock = threading.Lock()
        self._problems: dict[str, Problem] = {}
        self._logged_at: dict[str, float] = {}
        self._counts = Counter(dict.fromkeys(COUNTS, 0))
        self._recent: dict[str, deque[tuple[float, float]]] = defaultdict(
            lambda: deque(maxlen=1000)
        )

    def report(self, subject: str, level: int, text: str, lasting: bool = False) -> None:
        """Set a subject's problem, or clear it with an empty text."""
        now = time.monotonic()
        with self._lock:
            if not text:
                self._problems.pop(subject, None)
                return
            before = self._problems.get(subject)
            self._problems[subject] = Problem(level, text, math.inf if lasting else now + LINGER)
            is_news = before is None or before.text != text or before.until < now
            if not is_news or now < self._logged_at.get(subject, -math.inf) + LOG_PERIOD:
                return
            self._logged_at[subject] = now
        self._log(level, text)

    def soften(self, subject: str) -> None:
        """Turn an error that is over into a warning, for the rest of its time."""
        with self._lock:
            if subject in self._problems:
                self._problems[subject] = self._problems[subject]._replace(level=WARN)

    def forget(self) -> None:
        with self._lock:
            self._problems.clear()

    def count(self, name: str) -> None:
        with self._lock:
            self._counts[name] += 1
            self._recent[name].append((time.monotonic(), 0.0))

    def time(self, **seconds: float) -> None:
        with self._lock:
            for name, value in seconds.items():
                self._recent[name].append((time.monotonic(), value))

    def problems(self) -> list[Problem]:
        """Return the present problems, worst first."""
        with self._lock:
            present = [one for one in self._problems.values() if one.until > time.monotonic()]
        return sorted(present, key=lambda one: -one.level)

    def figures(self) -> dict[str, str]:
        start = time.monotonic() - WINDOW
        with self._lock:
            figures = {name: str(value) for name, value in self._counts.items()}
            recent = {
                name: [event for event in events if event[0] > start]
                for name, events in self._recent.items()
            }
        for key, name in (('input_rate_hz', 'received'), ('output_rate_hz', 'processed')):
            events = recent.get(name, [])
            span = events[-1][0] - events[0][0] if events else 0
            figures[key] = f'{(len(events) - 1) / span if span else 0:.1f}'
        for name, events in recent.items():
            if name not in COUNTS and events:
                figures[f'{name}_ms'] = f'{1000 * median(value for _, value in events):.2f}'
        return figures


class FreezeWatch:
    """A live sensor's noise changes every frame, so identical ones mean a stuck camera."""

    def __init__(self) -> None:
        self._pixels: Array | None = None
        self._since = 0.0
        self._repeats = 0

    def unchanged_for(self, pixels: Array, now: float) -> float:
        if self._pixels is None or not np.array_equal(pixels, self._pixels):
            self._pixels, self._since, self._repeats = pixels, now, 0
        self._repeats += 1
        return now - self._since if self._repeats >= MIN_FROZEN_FRAMES else 0.0


class RateLimit:
    """Lets frames through at a mean rate, whatever the camera's period and jitter."""

    def __init__(self) -> None:
        self._due = -math.inf

    def allows(self, now: float, rate: float) -> bool:
        if not rate:
            return True
        period = 1 / rate
        self._due = min(self._due, now + period)  # the limit may have been raised
        if now < self._due - period / 10:
            return False
        self._due = max(self._due, now - period / 2) + period
        return True
