"""Cars, vans, lorries and buses."""

from functools import cache

import numpy as np
from numpy.random import Generator

from roadsight_core.images import Array
from roadsight_core.render.materials import BUS, CAR, ROAD, TRUCK, chance, grey, pick
from roadsight_core.render.road import Road
from roadsight_core.render.shapes import Shape, Things, place

SIZES = {
    'car': (4.4, 1.8, 1.45),
    'van': (4.8, 1.9, 1.85),
    'truck': (9.0, 2.45, 3.4),
    'bus': (11.5, 2.5, 3.1),
}
GLASS, TYRE, PLATE = (38, 46, 54), (20, 20, 22), (200, 205, 210)
TAIL_LIGHT, HEADLIGHT = (190, 30, 25), (250, 248, 235)


def vehicle(kind: str, along: float, across: float, color: Array, oncoming: bool = False) -> Things:
    return place(_shape(kind, oncoming), along, across, SIZES[kind], color)


def paintwork(rng: Generator) -> Array:
    if chance(rng, 0.7):
        return grey(rng, *pick(rng, {(20, 60): 3, (90, 170): 2, (205, 245): 3}), 0.02)
    hues = {(170, 35, 35): 3, (40, 70, 150): 3, (225, 175, 40): 1.5, (40, 110, 80): 1}
    return np.array(pick(rng, hues)) * rng.uniform(0.6, 1.2)


def random_traffic(rng: Generator, road: Road, camera_across: float) -> list[Things]:
    gap = pick(rng, {400: 2.5, 60: 3.5, 25: 2.5, 7: 1.5})
    rows = [(centre, gap, False) for centre in road.lane_centres]
    for side in road.sides:
        line = road.lines[-1 if side.sign > 0 else 0]
        if side.is_carriageway:
            rows.append((side.edge + side.sign * 3, gap, True))
        elif road.is_urban and abs(side.edge - line) > 2 and chance(rng, 0.6):
            rows.append((side.edge - side.sign, 3, False))
    things = []
    for centre, mean_gap, oncoming in rows:
        along = rng.uniform(4, 9) if abs(centre - camera_across) < 2.4 else rng.uniform(-4, 3)
        for _ in range(4):
            along += rng.exponential(mean_gap)
            if along > 110:
                break
            kind = pick(rng, {'car': 6, 'van': 2.5, 'truck': 0.9, 'bus': 0.7})
            across = centre + rng.normal(0, 0.25)
            things.append(vehicle(kind, along, across, paintwork(rng), oncoming))
            along += SIZES[kind][0] + 1.5
    if road.junction and road.junction[0] > 10 and chance(rng, 0.5):
        things.append(vehicle('car', road.junction[0] + 9, rng.normal(0, 6), paintwork(rng)))
    return things


@cache
def _shape(kind: str, oncoming: bool) -> Shape:
    shape = Shape({'truck': TRUCK, 'bus': BUS}.get(kind, CAR))
    length, _, height = SIZES[kind]
    floor, radius = 0.28 / height, 0.33 if kind in ('car', 'van') else 0.5
    shape.top((-0.06, 1), (-0.56, 0.56), 0, (34, 34, 38), ROAD)
    for y in ((-0.49, -0.34), (0.34, 0.49)):
        shape.rear(0.1, y, (0, 1.5 * floor), TYRE)
    if kind in ('car', 'van'):
        waist, boot = (0.66, 0.13) if kind == 'car' else (0.58, 0.02)
        shape.block((0.02, 0.98), 0.47, (floor, 0.28), (0.3, 0.4, 0.5), (-0.02, -0.02, -0.03))
        shape.block((0, 1), 0.5, (0.28, 0.46), (0.8, 0.68, 1))
        shape.block((0, 1), 0.5, (0.46, waist), (0.98, 0.92, 1.15), (0.02, 0.04, 0.04))
        shape.block((boot, 0.76), 0.46, (waist, 1), (1, 0.9, 1.2), (boot + 0.03, 0.16, 0.11), GLASS)
        lamps = (waist - 0.15, waist - 0.06)
    else:
        shape.block((0.02, 0.98), 0.46, (floor * 1.4, 0.25), (0.2, 0.2, 0.2))
        shape.block((0, 1), 0.5, (0.25 if kind == 'truck' else 0.12, 1), (0.9, 0.75, 1))
        shape.sides((0, 1), 0.5, (0.34, 0.4), 0.45)
        lamps = (0.2, 0.26)
        if kind == 'bus':
            shape.rear(0, (-0.42, 0.42), (0.58, 0.88), GLASS)
            for x in np.arange(0.03, 0.95, 0.16):
                shape.sides((x, x + 0.145), 0.5, (0.5, 0.85), GLASS)
        else:
            shape.rear(0, (-0.01, 0.01), (0.27, 0.98), 0.5)
    turn = np.arange(8) * np.pi / 4 + np.pi / 8
    for x in (0.19, 0.8):
        for size, paint in ((1.08, TYRE), (0.6, (140, 142, 146))):
            reach = radius * size
            rim = [
                x + reach * np.cos(turn) / length,
                np.full(8, -0.5),
                (radius + reach * np.sin(turn)) / height,
            ]
            for part in ((0, 1, 2, 3), (0, 3, 4, 7), (4, 5, 6, 7)):
                quad = np.transpose(rim)[list(part)]
                shape.quad(quad, paint).quad(quad[::-1] * (1, -1, 1), paint)
    for y in ((-0.47, -0.27), (0.27, 0.47)):
        shape.rear(0, y, lamps, HEADLIGHT if oncoming else TAIL_LIGHT, glows=True)
    return shape.rear(0, (-0.13, 0.13), (lamps[0] - 0.16 / height, lamps[0] - 0.03 / height), PLATE)
