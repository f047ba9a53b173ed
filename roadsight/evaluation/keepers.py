"""What is kept of a recording's frames, in memory that does not grow with its length."""

from dataclasses import dataclass, field
from typing import Any

MAX_POINTS = 400


@dataclass
class Series:
    """A value over time. Neighbouring points are averaged as the recording grows."""

    _buckets: list[list[float]] = field(default_factory=list)  # sum of x, sum of y, count
    _span: int = 1

    def add(self, x: float, y: float) -> None:
        if not self._buckets or self._buckets[-1][2] >= self._span:
            if len(self._buckets) == MAX_POINTS:
                pairs = zip(self._buckets[::2], self._buckets[1::2], strict=True)
                self._buckets = [[a + b for a, b in zip(*pair, strict=True)] for pair in pairs]
                self._span *= 2
            self._buckets.append([0, 0, 0])
        self._buckets[-1] = [a + b for a, b in zip(self._buckets[-1], (x, y, 1), strict=True)]

    @property
    def points(self) -> list[tuple[float, float]]:
        return [(x / count, y / count) for x, y, count in self._buckets]


class Lowest:
    """The items with the lowest values, at most one of a group, so that they are not all alike."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[object, tuple[float, Any]] = {}

    def offer(self, group: object, value: float, item: Any) -> None:
        if group not in self._kept or value < self._kept[group][0]:
            self._kept[group] = (value, item)
        if len(self._kept) > self._size:
            del self._kept[max(reversed(self._kept), key=lambda key: self._kept[key][0])]

    def __iter__(self) -> Any:
        return iter(sorted(self._kept.values(), key=lambda pair: pair[0]))
