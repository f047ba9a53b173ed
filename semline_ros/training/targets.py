"""What S-Net and H-Net should answer, given the true lines of a picture in the 400 frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from roadsight_core.images import Array, Size
from semline_ros.geometry import SPAN, Grid, fit_line, resample
from semline_ros.training.settings import LineSettings

MAX_LINES = 8
CURVE_SAMPLES = 32
ROUNDS = 30
Pair = tuple[int, int, float]  # two cells, the same for a single line, and the target


def selection_targets(
    settings: LineSettings, lines: Sequence[tuple[float, float]]
) -> tuple[Array, Array]:
    """Return each candidate's probability and its offset to the true line."""
    grid = settings.grid
    candidates = grid.lines()
    probability, offsets = np.zeros(grid.size, np.float32), np.zeros((grid.size, 2), np.float32)
    for phi, rho in lines:
        if (centre := grid.snap(phi, rho)) is None:
            continue
        cells, steps = grid.window(centre, 1)
        weight = np.exp(-(steps**2) @ (1 / 2, 1 / 3))
        probability[cells] = np.maximum(probability[cells], weight)
        turn, own_rho = phi - candidates[cells, 0], candidates[cells, 1]
        beyond = -rho - own_rho if settings.seam == 'carry' else 0
        offsets[cells, 0] = ((turn + 90) % 180 - 90) / (2 * grid.phi_step)
        offsets[cells, 1] = np.where(np.abs(turn) > 90, beyond, rho - own_rho) / (2 * grid.rho_step)
    return probability, offsets


def line_targets(settings: LineSettings, curves: list[Array], size: Size) -> dict[str, Array]:
    """Return every target of one picture, in arrays of fixed size."""
    points = np.zeros((MAX_LINES, CURVE_SAMPLES, 2), np.float32)
    lines = np.zeros((MAX_LINES, 2), np.float32)
    count = min(len(curves), MAX_LINES)
    for index, curve in enumerate(curves[:count]):
        points[index] = resample(curve, CURVE_SAMPLES)
        lines[index] = fit_line(points[index].astype(float))
    probability, offsets = selection_targets(settings, lines[:count].tolist())
    mask = np.zeros((size[1], size[0]), np.uint8)
    pixels = (points[:count] * (np.array(size) - 1) / SPAN).round().astype(np.int32)
    cv2.polylines(mask, list(pixels), False, 255, 7)
    return {
        'probability': probability,
        'offsets': offsets,
        'points': points,
        'lines': lines,
        'real': np.arange(MAX_LINES) < count,
        'mask': cv2.resize(mask, (size[0] // 8, size[1] // 8), interpolation=cv2.INTER_AREA),
    }


class PairSampler:
    """The paper's draws of lines and pairs for H-Net, about the cells of the true lines."""

    def __init__(
        self, grid: Grid, truth: list[int], picks: list[int], duplicate_radius: int, seed: int
    ) -> None:
        self.grid, self.truth, self.radius = grid, truth, duplicate_radius
        self.rng = np.random.default_rng(seed)
        self.pools = (np.ones(grid.size, bool), self._around(picks, 2))

    def draw(self) -> list[Pair]:
        drawn = [draw() for _ in range(ROUNDS) for draw in (self._negative, self._positive)]
        pairs = [pair for pair in drawn if pair]
        return [(j, i, h) if self.rng.random() < 0.5 else (i, j, h) for i, j, h in pairs]

    def _positive(self) -> Pair | None:
        if not self.truth:
            return None
        radius = int(self.rng.integers(3)) if len(self.truth) > 1 else 0
        if not radius:
            cell, weight = self._near(self.rng.choice(self.truth), 1)
            return cell, cell, weight
        one, other = self.rng.choice(self.truth, 2, replace=False)
        (first, w_1), (second, w_2) = self._near(one, radius), self._near(other, radius)
        if min(self._apart(one, other), self._apart(first, second)) <= self.radius:
            return None
        return first, second, (w_1 + w_2) / 2

    def _negative(self) -> Pair | None:
        kind, pool = self.rng.integers(4), self.pools[self.rng.integers(2)]
        clear = pool & ~self._around(self.truth, 2)
        others = self.rng.permutation(self.truth).tolist()
        own = [others.pop()] if others else []
        if kind == 0:
            cells = self._choose(clear, 2)
        elif kind == 1:
            cells = self._choose(self._around(own, 2) & ~self._around(others, 2), 1)
            cells += self._choose(clear, 1)
        elif kind == 2:
            cells = self._choose(self._around(own, self.radius) & ~self._around(others, 1), 2)
        else:
            cells = 2 * self._choose(pool & ~self._around(self.truth, self.radius), 1)
        return (cells[0], cells[1], 0.0) if len(cells) == 2 else None

    def _around(self, cells: list[int], radius: int) -> Array:
        mask = np.zeros(self.grid.size, bool)
        for cell in cells:
            mask[self.grid.window(cell, radius)[0]] = True
        return mask

    def _choose(self, allowed: Array, count: int) -> list[int]:
        cells = np.flatnonzero(allowed)
        return self.rng.choice(cells, count, replace=False).tolist() if len(cells) >= count else []

    def _near(self, centre: int, radius: int) -> tuple[int, float]:
        cells, steps = self.grid.window(centre, radius)
        index = self.rng.integers(len(cells))
        return int(cells[index]), float(np.exp(-(steps[index] ** 2).sum() / 3))

    def _apart(self, one: int, other: int) -> float:
        steps = np.subtract(divmod(one, self.grid.offsets), divmod(other, self.grid.offsets))
        return float(np.hypot(*steps))
