"""Lines in the 400x400 frame, and the grid of candidates.

A line is (phi, rho): -u sin(phi) + v cos(phi) = rho, with (u, v) measured from the frame's centre,
y down, and phi in degrees from -90 up to 90. (phi +- 180, -rho) is the same line: the seam.
"""

import math

import numpy as np
from pydantic import Field, PositiveFloat

from roadsight_core.images import Array, Box
from roadsight_core.settings import Settings

SPAN = 399.0
CENTRE = SPAN / 2


class Grid(Settings):
    """The candidate lines. Cell n = offsets * i + j has the i-th angle and the j-th offset."""

    angles: int = Field(36, ge=12, le=180)
    offsets: int = Field(35, ge=7, le=141)
    rho_step: PositiveFloat = 10.0

    @property
    def phi_step(self) -> float:
        return 180 / self.angles

    @property
    def size(self) -> int:
        return self.angles * self.offsets

    def lines(self) -> Array:
        """Return (phi, rho) of every cell."""
        i, j = np.divmod(np.arange(self.size), self.offsets)
        rho = (j - (self.offsets - 1) / 2) * self.rho_step
        return np.column_stack([i * self.phi_step - 90, rho])

    def snap(self, phi: float, rho: float) -> int | None:
        """Return the nearest cell, or None for a line more than a step outside the grid."""
        i = round((phi + 90) / self.phi_step)
        if i == self.angles:
            i, rho = 0, -rho
        j = rho / self.rho_step + (self.offsets - 1) / 2
        if not -1 <= j <= self.offsets:
            return None
        return i * self.offsets + min(max(round(j), 0), self.offsets - 1)

    def window(self, cell: int, radius: int) -> tuple[Array, Array]:
        """Return the cells around one, across the seam too, and their (angle, offset) steps."""
        steps = np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius
        i, j = (steps + divmod(cell, self.offsets)).T
        inside = (j >= 0) & (j < self.offsets)
        j = np.where((i < 0) | (i >= self.angles), self.offsets - 1 - j, j)
        return (i % self.angles * self.offsets + j)[inside], steps[inside]

    def distance_terms(self, width: int, height: int) -> tuple[Array, Array]:
        """Return Nx3 and 3xP matrices whose product is each map cell's distance from each line.

        Distances are in cells: positive above a line, and right of a vertical one.
        """
        phi, rho = self.lines().T
        sin, cos = np.sin(np.radians(phi)), np.cos(np.radians(phi))
        terms = np.column_stack([sin * SPAN / (width - 1), -cos * SPAN / (height - 1), rho])
        terms *= (np.where(phi == -90, -1, 1) / np.hypot(terms[:, 0], terms[:, 1]))[:, None]
        rows, columns = np.indices((height, width)).reshape(2, -1)
        cells = [columns - (width - 1) / 2, rows - (height - 1) / 2, np.ones(len(rows))]
        return terms, np.array(cells)


def fit_line(points: Array) -> tuple[float, float]:
    """Return the total-least-squares line through two or more points."""
    middle = points.mean(0)
    dx, dy = (points - middle).T
    phi = math.degrees(math.atan2(2 * (dx @ dy), dx @ dx - dy @ dy) / 2)
    phi = (phi + 90) % 180 - 90
    u, v = middle - CENTRE
    return phi, float(v * math.cos(math.radians(phi)) - u * math.sin(math.radians(phi)))


def endpoints(phi: float, rho: float) -> Array | None:
    """Return where a line crosses the frame's border (2x2, by x then y), or None if it misses."""
    sin, cos = math.sin(math.radians(phi)), math.cos(math.radians(phi))
    foot, direction = (-rho * sin, rho * cos), (cos, sin)
    first, last = -math.inf, math.inf
    for start, step in zip(foot, direction, strict=True):
        if abs(step) > 1e-9:
            near, far = sorted(((-CENTRE - start) / step, (CENTRE - start) / step))
            first, last = max(first, near), min(last, far)
        elif abs(start) > CENTRE:
            return None
    if not first < last:
        return None
    ends = [
        [min(max(round(CENTRE + foot[k] + t * direction[k], 9), 0.0), SPAN) for k in (0, 1)]
        for t in (first, last)
    ]
    return np.array(sorted(ends))


def to_frame(points: Array, box: Box) -> Array:
    """Map pixels to the 400 frame, corner to corner."""
    return (points - box[:2]) * SPAN / np.maximum(np.array(box[2:]) - 1, 1)


def to_pixels(points: Array, box: Box) -> Array:
    return points * (np.array(box[2:]) - 1) / SPAN + box[:2]


def resample(points: Array, count: int) -> Array:
    """Return points at equal steps along a polyline."""
    along = np.concatenate([[0], np.hypot(*np.diff(points, axis=0).T).cumsum()])
    steps = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(steps, along, column) for column in points.T])


def clip_curve(points: Array, visible: Array | None = None) -> Array | None:
    """Return the longest stretch of a polyline that is in the frame, and over half `visible`."""
    # Each margin is positive where a point is good, and linear between points.
    margins = np.column_stack([points, SPAN - points])
    if visible is not None:
        margins = np.column_stack([margins, visible - 0.5])
    good = np.concatenate([[False], (margins >= 0).all(1), [False]])
    runs = np.flatnonzero(good[1:] != good[:-1]).reshape(-1, 2)
    if not len(runs):
        return None
    start, stop = runs[(runs[:, 1] - runs[:, 0]).argmax()]

    def edge(inner: int, outer: int) -> Array:
        if not 0 <= outer < len(points):
            return points[:0]
        crossed = margins[outer] < 0
        inside, outside = margins[inner, crossed], margins[outer, crossed]
        share = (inside / (inside - outside)).min()
        point = points[inner] + share * (points[outer] - points[inner])
        return point[None] if share > 1e-3 else points[:0]

    curve = np.concatenate([edge(start, start - 1), points[start:stop], edge(stop - 1, stop)])
    return curve.clip(0, SPAN) if len(curve) > 1 else None
