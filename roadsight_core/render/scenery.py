"""What stands beside and over the road."""

from functools import cache

import numpy as np
from numpy.random import Generator

from roadsight_core.images import Array
from roadsight_core.render import materials as m
from roadsight_core.render.light import Light
from roadsight_core.render.materials import chance, grey, pick
from roadsight_core.render.road import Road, Side
from roadsight_core.render.shapes import Shape, Things, foliage, place

WHOLE, MIDDLE = (0.0, 1.0), (-0.5, 0.5)
_KERB = Shape(m.SIDEWALK).sides(WHOLE, 0.5, WHOLE, 0.65).top(WHOLE, MIDDLE, 1, 1.05)
_BARRIER = Shape(m.WALL).block(WHOLE, 0.5, (0, 0.3), (0.7, 0.9, 1), (0, 0, 0.25))
_BARRIER.block(WHOLE, 0.25, (0.3, 1), (0.6, 0.72, 1.15))
_WALL = Shape(m.WALL).sides(WHOLE, 0.5, WHOLE, 0.8).sides(WHOLE, 0.5, (0.9, 1), 1.05)
_RAIL = Shape(m.FENCE).rear(0, MIDDLE, (0, 0.9), 0.45).sides(WHOLE, 0.5, (0.55, 1), 1.0)
_RAIL.sides(WHOLE, 0.5, (0.72, 0.82), 0.55)
_FENCE = Shape(m.FENCE).sides(WHOLE, 0.5, (0.93, 1), 1.0).sides(WHOLE, 0.5, (0.15, 0.21), 0.9)
_FENCE.rear(0, MIDDLE, WHOLE, 1.0).rear(0.33, MIDDLE, (0.2, 1), 0.9).rear(
    0.67, MIDDLE, (0.2, 1), 0.9
)
# Shape, width, and the range of heights.
BORDERS = {
    'kerb': (_KERB, 0.2, (0.1, 0.2)),
    'barrier': (_BARRIER, 0.6, (0.7, 1.2)),
    'wall': (_WALL, 0.3, (1.5, 5)),
    'rail': (_RAIL, 0.12, (0.65, 0.9)),
    'fence': (_FENCE, 0.06, (0.7, 1.4)),
}
_POLE = Shape(m.POLE).rear(0, MIDDLE, WHOLE, 1.0)
_TRUNK = Shape(m.VEGETATION).rear(0, MIDDLE, WHOLE, 1.0)
_WIRE = Shape(m.UNLABELLED).sides(WHOLE, 0.5, WHOLE, 1.0)
_LAMP = Shape(m.POLE).rear(0, MIDDLE, WHOLE, 1.0, glows=True)
_SIGN = (
    Shape(m.SIGN).rear(0, MIDDLE, WHOLE, (225, 225, 225)).rear(0, (-0.45, 0.45), (0.06, 0.94), 1.0)
)
_SIGN.rear(0, (-0.3, 0.3), (0.58, 0.7), (225, 225, 225)).rear(
    0, (-0.3, 0.15), (0.3, 0.42), (225, 225, 225)
)
_SIGNAL = Shape(m.TRAFFIC_LIGHT).rear(0, MIDDLE, WHOLE, (25, 25, 25))
_SIGNAL.rear(0, (-0.3, 0.3), (0.68, 0.9), 1.0, glows=True)
_CONE = Shape(m.UNLABELLED).block(WHOLE, 0.5, WHOLE, taper=(0.4, 0.4, 0.4))
_CONE.rear(0.2, (-0.28, 0.28), (0.45, 0.62), (235, 235, 235))
_PERSON = Shape(m.PERSON).rear(0, (-0.35, -0.05), (0, 0.5), (40, 45, 60))
_PERSON.rear(0, (0.05, 0.35), (0, 0.5), (40, 45, 60)).rear(0, (-0.45, 0.45), (0.46, 0.84), 1.0)
_PERSON.rear(0, (-0.18, 0.18), (0.84, 0.96), (190, 145, 120)).rear(
    0, (-0.19, 0.19), (0.94, 1), (40, 30, 25)
)
_DECK = Shape(m.UNLABELLED).quad([(0, -0.5, 0), (0, 0.5, 0), (1, 0.5, 0), (1, -0.5, 0)], 0.4)
_DECK.block(WHOLE, 0.5, WHOLE)


def scenery(rng: Generator, road: Road, light: Light, length: float, tidy: bool) -> list[Things]:
    """Furnish the road from just behind its start to `length`."""
    things = [_skyline(rng, road, light, length)] if not tidy else []
    for side in road.sides:
        beside = _border(rng, side, length, tidy) + _poles(rng, side, length, tidy)
        if tidy or chance(rng, 0.75):
            beside += _trees(rng, side, light, length, tidy)
        if (side.sign < 0) if tidy else chance(rng, 0.85 if road.is_urban else 0.1):
            beside += _buildings(rng, side, length, tidy)
        if side.kind == 'kerb' and not tidy and chance(rng, 0.5):
            along = rng.uniform(5, 60, 5)
            across = rng.uniform(min(side.edge, side.outer), max(side.edge, side.outer), 5)
            beside.append(
                place(_PERSON, along, across, (0, 0.55, 1.72), rng.uniform(20, 200, (5, 3)))
            )
        things += [_outside_junction(batch, road) for batch in beside]
    return things if tidy else things + _overhead(rng, road) + _roadworks(rng, road)


def _outside_junction(things: Things, road: Road) -> Things:
    if road.junction is None:
        return things
    kept = (things.anchors[:, 0] < road.junction[0]) | (things.anchors[:, 0] > road.junction[1])
    return Things(things.corners[kept], things.looks[kept], things.anchors[kept])


def _spaced(rng: Generator, gap: float, length: float, jitter: float = 0) -> Array:
    along = np.arange(rng.uniform(-gap, 0), length, gap)
    return along + rng.uniform(-jitter, jitter, len(along)) * gap


def _border(rng: Generator, side: Side, length: float, tidy: bool) -> list[Things]:
    if side.kind not in BORDERS:
        return []
    shape, width, heights = BORDERS[side.kind]
    # A single frame is seen from the start, so its far pieces can be long.
    ends = np.arange(-4, length, 4.0) if tidy else np.r_[-3:36:3.0, np.geomspace(36, length, 12)]
    colors = grey(rng, 130, 225) * rng.uniform(0.94, 1.06, (len(ends) - 1, 1))
    if side.kind != 'rail' and not tidy and chance(rng, 0.15):
        colors[:: rng.integers(1, 3)] = rng.uniform(20, 220, 3)
    size = np.diff(ends), width, rng.uniform(*heights)
    return [place(shape, ends[:-1], side.edge + side.sign * width / 2, size, colors)]


def _poles(rng: Generator, side: Side, length: float, tidy: bool) -> list[Things]:
    things, metal = [], grey(rng, 50, 190)
    across = side.edge + side.sign * rng.uniform(0.7, 1.8)
    if tidy or chance(rng, 0.65):
        along, height = _spaced(rng, rng.uniform(25, 45), length), rng.uniform(6, 10)
        things.append(place(_POLE, along, across, (0, 0.18, height), metal))
        things.append(place(_POLE, along, across - side.sign, (0, 2, 0.09), metal, height))
        lamp = pick(rng, {(255, 205, 120): 1, (235, 240, 250): 1})
        things.append(
            place(_LAMP, along, across - 2 * side.sign, (0, 0.6, 0.18), lamp, height - 0.1)
        )
        if not tidy and chance(rng, 0.35):
            span = along[1] - along[0], 0.03, 0.04
            things += [place(_WIRE, along, across, span, metal / 3, height - n) for n in (0.5, 1.2)]
    along, size = _spaced(rng, 90, length, 0.4) + 30, rng.uniform(0.6, 1.3)
    color = pick(rng, {(25, 70, 170): 2, (20, 110, 70): 1, (200, 40, 35): 1, (235, 180, 30): 1})
    things.append(place(_POLE, along + 0.1, across, (0, 0.08, 2.4), metal))
    things.append(place(_SIGN, along, across, (0, size, size), color, 2.2))
    return things


def _trees(rng: Generator, side: Side, light: Light, length: float, tidy: bool) -> list[Things]:
    along = _spaced(rng, rng.uniform(13, 18) if tidy else rng.uniform(7, 25), length, 0.4)
    count, near = len(along), rng.uniform(0.5, 3 if tidy or side.paved else 10)
    across = side.outer + side.sign * (near + rng.exponential(1.5, count))
    height = rng.uniform(5, 11) * rng.uniform(0.7, 1.3, count)
    lift = height * rng.uniform(0.1 if tidy else -0.15, 0.3)
    colors = light.leaves * rng.uniform(0.75, 1.3, (count, 1)) * rng.uniform(0.9, 1.1, (count, 3))
    crown = height * rng.uniform(0.7, 1.3), height
    things = [
        place(_TRUNK, along + 0.1, across, (0, 0.35, lift + height / 2), grey(rng, 35, 80, 0.1)),
        foliage(along, across, crown, colors, lift, rng.integers(m.TREE_SPRITES, size=count)),
    ]
    if not tidy and not side.is_carriageway and chance(rng, 0.3):
        along, bush = np.geomspace(3, 70, 20), (2, rng.uniform(0.9, 2.2))
        hedge = side.edge + side.sign * rng.uniform(1.3, 3)
        things.append(foliage(along, hedge, bush, colors[0] * 1.2, -0.2, rng.integers(3, size=20)))
    return things


def _buildings(rng: Generator, side: Side, length: float, tidy: bool) -> list[Things]:
    things, along, tall = [], rng.uniform(-12, 10), 12 if tidy else rng.choice([7, 14, 35])
    setback = rng.uniform(5, 7) if tidy else rng.uniform(0.5, 12)
    while along < (length if tidy else 110):
        size = rng.uniform(12, 32), 14, tall * rng.uniform(0.6, 1.5)
        across = side.outer + side.sign * (setback + 7 + rng.uniform(0, 3))
        color = np.array(
            pick(
                rng, {(200, 195, 185): 3, (160, 105, 85): 2, (140, 150, 165): 2, (210, 185, 140): 1}
            )
        )
        shape = _facade(int(np.clip(size[2] / 3.5, 1, 6)), int(rng.integers(3)))
        things.append(place(shape, along, across, size, color * rng.uniform(0.6, 1.2)))
        along += size[0] + rng.exponential(12 if tidy else 5)
    return things


@cache
def _facade(floors: int, style: int) -> Shape:
    shape = Shape(m.BUILDING).block(WHOLE, 0.5, WHOLE, (0.95, 0.72, 1))
    columns, fill = ((5, 0.5), (3, 0.8), (1, 0.94))[style]
    rng = np.random.default_rng(floors)
    for floor in range(floors):
        z = (floor + 0.3) / floors, (floor + 0.75) / floors
        for column in range(columns):
            x = (column + (1 - fill) / 2) / columns, (column + (1 + fill) / 2) / columns
            shine = int(rng.integers(50))
            glass = 40 + shine, 50 + shine, 62 + shine
            shape.sides(x, 0.5, z, glass).rear(0, (x[0] - 0.5, x[1] - 0.5), z, glass)
    return shape


def _skyline(rng: Generator, road: Road, light: Light, length: float) -> Things:
    along, across = rng.uniform(length, length + 60, 14), rng.uniform(-220, 220, 14)
    if road.is_urban:
        size = 20, rng.uniform(12, 40, 14), rng.uniform(8, 70, 14)
        return place(
            _facade(1, 2), along, across, size, grey(rng, 110, 200) * rng.uniform(0.7, 1.2, (14, 1))
        )
    height = rng.uniform(10, 60) * rng.uniform(0.6, 1.4, 14)
    color = (light.leaves + light.haze * rng.uniform(0, 0.15)) * rng.uniform(0.8, 1.2, (14, 1))
    return foliage(along, across, (110, height), color, -0.45 * height, rng.integers(3, size=14))


def _overhead(rng: Generator, road: Road) -> list[Things]:
    right, left = road.sides[0].outer - 1, road.sides[1].outer + 1
    along, middle, color = rng.uniform(12, 80), (left + right) / 2, grey(rng, 90, 200)
    kind = pick(rng, {'nothing': 7.5, 'bridge': 0.8, 'gantry': 1.2, 'viaduct': 0.5})
    if kind == 'bridge':
        return [
            place(_DECK, [along, along], (right, left), (8, 1.5, 5.5), color * 0.8),
            place(_DECK, along, middle, (10, 120, 2), color, 5.5),
        ]
    if kind == 'viaduct':
        starts, across = np.arange(-5, 150, 15.0), rng.choice([right - 2, left + 2])
        return [
            place(_DECK, starts[::2], across, (1.5, 1.5, 7), color),
            place(_DECK, starts, across, (15, 9, 1.8), color, 7),
        ]
    if kind == 'gantry':
        lanes = np.full(len(road.lane_centres), along - 0.2)
        shape, size = (_SIGNAL, (0, 0.4, 1.1)) if road.junction else (_SIGN, (0, 2.8, 2))
        face = pick(rng, {(255, 50, 40): 1, (40, 230, 160): 1}) if road.junction else (25, 90, 130)
        return [
            place(_POLE, [along, along], (right, left), (0, 0.3, 6.5), color),
            place(_POLE, along, middle, (0, left - right, 0.25), color, 6.3),
            place(shape, lanes, road.lane_centres, size, face, 5.3),
        ]
    return []


def _roadworks(rng: Generator, road: Road) -> list[Things]:
    if not chance(rng, 0.07):
        return []
    along = np.arange(rng.uniform(4, 20), 70, rng.uniform(3, 9))
    across = rng.choice(road.lines[[0, -1]]) + rng.normal(0, 0.4)
    return [place(_CONE, along, across, (0.4, 0.4, rng.uniform(0.6, 1)), (250, 110, 30))]
