"""What a line model returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roadsight_core.images import Array, Size


@dataclass(frozen=True, eq=False)
class Line:
    """A line in the camera's pixels. A lane runs from its near end to its far end."""

    x1: float
    y1: float
    x2: float
    y2: float
    score: float
    points: Array | None = None  # a lane's curve, Nx2

    @property
    def polyline(self) -> Array:
        """The curve, or the two ends of a straight line."""
        if self.points is not None:
            return self.points
        return np.array([[self.x1, self.y1], [self.x2, self.y2]])

    def to_dict(self) -> dict[str, Any]:
        """Return the line as `lines.jsonl` holds it."""
        row: dict[str, Any] = {
            key: round(getattr(self, key), 2) for key in ('x1', 'y1', 'x2', 'y2')
        }
        row['score'] = round(self.score, 4)
        if self.points is not None:
            row['points'] = self.points.round(2).tolist()
        return row


@dataclass(frozen=True, eq=False)
class Lines:
    """The lines of one picture, best first."""

    lines: tuple[Line, ...]
    size: Size
    blank: bool = False
    # H-Net's score for each pair of `lines`; the diagonal holds their self-harmony.
    harmony: Array = field(default_factory=lambda: np.zeros((0, 0)))

    @property
    def primary(self) -> Line | None:
        """The line with the largest self-harmony."""
        return self.lines[int(self.harmony.diagonal().argmax())] if self.harmony.size else None

    def __iter__(self) -> Iterator[Line]:
        return iter(self.lines)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: int) -> Line:
        return self.lines[index]
