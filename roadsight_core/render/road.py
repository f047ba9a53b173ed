"""Choose a road: its lanes, their markings and what borders it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from roadsight_core.images import Array
from roadsight_core.render.materials import chance, grey, pick

WHITE = np.array([235.0, 235, 230])
YELLOW = np.array([228.0, 180, 60])
MOTORWAY_LANES = {2: 1, 3: 4, 4: 4, 5: 1.5}
OTHER_LANES = {1: 1.5, 2: 3.5, 3: 5, 4: 1}
# The weight of each pattern: metres of paint, and from one dash to the next.
Dashes = dict[tuple[float, float], float]
MOTORWAY_DASHES: Dashes = {(3, 12): 4, (3.6, 14.6): 3, (2, 9): 2, (6, 18): 1.5, (6, 15): 1}
OTHER_DASHES: Dashes = {(3, 12): 3, (2, 6): 4, (6, 15): 3, (4, 10): 2, (1, 3): 1, (6, 9): 1}


@dataclass(frozen=True, eq=False)
class Marking:
    """One lane line. It is `solid`, `dashed`, `double`, `mixed`, `dots`, or a bare `edge`."""

    across: float
    kind: str
    color: Array
    width: float = 0.15
    dash: float = 3.0
    period: float = 12.0
    phase: float = 0.0
    is_lane: bool = True  # not so beyond a barrier
    has_studs: bool = False  # a reflector in each gap


@dataclass(frozen=True)
class Side:
    """What lies beside the tarmac: `kerb`, `verge`, `rail`, `barrier`, `fence` or `wall`."""

    sign: int  # 1 is left
    edge: float
    kind: str
    paved: float  # metres of pavement, or of a second carriageway, beyond the edge
    is_carriageway: bool = False

    @property
    def outer(self) -> float:
        return self.edge + self.sign * self.paved


@dataclass(frozen=True, eq=False)
class Road:
    lines: Array  # where the lanes part, from right to left, whether painted or not
    markings: list[Marking]
    sides: tuple[Side, Side]  # right, left
    color: Array
    is_concrete: bool
    is_urban: bool
    junction: tuple[float, float] | None = None  # a stretch without lanes

    @property
    def lane_centres(self) -> Array:
        return (self.lines[1:] + self.lines[:-1]) / 2


def plain_road(rng: Generator) -> Road:
    """Three well-kept lanes of 3.5 m, with the middle one at zero."""
    lines = 3.5 * (np.arange(4) - 1.5)
    kinds = ('solid', 'dashed', 'dashed', 'solid')
    markings = [
        Marking(across, kind, WHITE, dash=4, period=10)
        for across, kind in zip(lines, kinds, strict=True)
    ]
    sides = Side(-1, lines[0] - 0.8, 'kerb', 3.0), Side(1, lines[-1] + 0.8, 'kerb', 2.0)
    return Road(lines, markings, sides, grey(rng, 95, 115, 0.015), False, True)


def random_road(rng: Generator) -> Road:
    kind = pick(rng, {'street': 4.5, 'country': 2, 'motorway': 3.5})
    is_urban, is_motorway = kind == 'street', kind == 'motorway'
    is_concrete = chance(rng, 0.55 if is_motorway else 0.12)
    lanes = pick(rng, MOTORWAY_LANES if is_motorway else OTHER_LANES)
    widths = rng.uniform(3.4 if is_motorway else 2.8, 3.9) * rng.uniform(0.98, 1.02, lanes)
    lines = np.concatenate([[0], widths.cumsum()])
    color = grey(rng, 95, 170, 0.04) if is_concrete else grey(rng, 50, 150, 0.045)
    sides = _side(rng, -1, lines[0], is_urban), _side(rng, 1, lines[-1], is_urban)
    is_bare = not is_motorway and chance(rng, 0.07)
    markings = [] if is_bare else _markings(rng, lines, sides, color, is_motorway)
    junction = None
    if is_urban and chance(rng, 0.16):
        start = rng.uniform(-8, 0) if chance(rng, 0.4) else rng.uniform(12, 45)
        junction = start, max(start, 0) + rng.uniform(30, 60)
    return Road(lines, markings, sides, color, is_concrete, is_urban, junction)


def _side(rng: Generator, sign: int, line: float, is_urban: bool) -> Side:
    if is_urban:
        kind = pick(rng, {'kerb': 6, 'fence': 2.5, 'barrier': 1, 'wall': 0.5})
    else:
        kind = pick(rng, {'verge': 4, 'rail': 3, 'barrier': 2.5, 'wall': 0.6})
    shoulder = rng.uniform(0.15, 0.7) if chance(rng, 0.6) else rng.uniform(0.7, 3.2)
    if kind in ('fence', 'barrier', 'rail') and chance(rng, 0.55 if sign > 0 else 0.2):
        return Side(sign, line + sign * shoulder, kind, rng.uniform(5, 12), is_carriageway=True)
    return Side(sign, line + sign * shoulder, kind, rng.uniform(1, 5) if is_urban else 0.0)


def _markings(
    rng: Generator, lines: Array, sides: tuple[Side, Side], road: Array, is_motorway: bool
) -> list[Marking]:
    dash, period = pick(rng, MOTORWAY_DASHES if is_motorway else OTHER_DASHES)
    has_studs = chance(rng, 0.6 if is_motorway else 0.1)
    width, phase = rng.uniform(0.09, 0.2), rng.uniform(0, period)
    freshness = rng.uniform(0.55, 1) if chance(rng, 0.7) else rng.uniform(0.22, 0.55)
    usual = pick(rng, {'dashed': 7, 'solid': 1.3, 'dots': 5 if is_motorway else 0.3})
    if usual == 'dots':
        freshness = rng.uniform(0.25, 0.9)
    centre = rng.integers(1, len(lines)) if chance(rng, 0.05 if is_motorway else 0.45) else None
    markings = []
    for index, across in enumerate(lines):
        kind, color = usual if chance(rng, 0.95 if is_motorway else 0.85) else 'solid', WHITE
        if index in (0, len(lines) - 1):
            side = sides[index > 0]
            is_bounded = side.kind != 'verge' and abs(side.edge - across) < 0.5
            kind = pick(rng, {'solid': 8, 'dashed': 1, 'edge': 3 * is_bounded, 'none': 0.7})
            color = YELLOW if chance(rng, 0.3 if index else 0.06) else WHITE
        if index == centre:
            kind = pick(rng, {'double': 4, 'mixed': 1, 'solid': 2, 'dashed': 2})
            color = YELLOW if chance(rng, 0.7) else WHITE
        # One line may be all but gone, to be found from its neighbours.
        kept = rng.uniform(0.1, 0.5) if chance(rng, 0.15) else rng.uniform(0.8, 1.2)
        color = road + (color - road) * min(freshness * kept, 1)
        shift = phase if chance(rng, 0.6) else rng.uniform(0, period)
        if kind != 'none':
            wide = width * (rng.uniform(1.3, 2.2) if chance(rng, 0.07) else 1)
            markings.append(
                Marking(across, kind, color, wide, dash, period, shift, has_studs=has_studs)
            )
    if all(marking.kind == 'edge' for marking in markings):
        return []
    for side in sides:
        if side.is_carriageway:
            markings += [
                Marking(side.edge + side.sign * gap, kind, (road + WHITE) / 2, is_lane=False)
                for gap, kind in ((1.2, 'solid'), (4.6, 'dashed'))
            ]
    return markings
