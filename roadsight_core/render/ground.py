"""Draw the ground: its surfaces, paint, wear, and the marks that only look like lanes."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from roadsight_core.images import Array
from roadsight_core.render.light import Light
from roadsight_core.render.materials import ROAD, SIDEWALK, TERRAIN, chance, grey, sample_noise
from roadsight_core.render.road import WHITE, Marking, Road
from roadsight_core.render.view import DRAW_DISTANCE, SUBPIXEL_BITS, View, fixed_point

PAINT_DISTANCE = 130.0
STATIONS = np.array([-2, *np.geomspace(2, DRAW_DISTANCE, 30)])
ARROWS = (
    ((0, -0.08), (3, -0.08), (3, -0.3), (4.6, 0), (3, 0.3), (3, 0.08), (0, 0.08)),
    ((0, -0.3), (2.2, -0.3), (3, 0.2), (3.8, 0.2), (2.8, 0.6), (1.6, 0.2), (2.3, 0.2), (0, -0.12)),
    (
        (0, 0),
        (1.5, -0.55),
        (3, 0),
        (1.5, 0.55),
        (0, 0),
        (0.5, 0),
        (1.5, 0.4),
        (2.5, 0),
        (1.5, -0.4),
    ),
)


class _Sheet:
    """The picture from row `top` down, at twice the size, so that thin paint stays thin."""

    def __init__(self, view: View, top: int) -> None:
        self.view, self.top = view, top
        width, height = view.mount.size
        self.size = width, height - top
        self.pixels = np.empty((2 * self.size[1], 2 * width, 3), np.uint8)
        self.labels = np.full(self.size[::-1], TERRAIN, np.uint8)

    def project(self, along: Array, across: Array) -> Array:
        points = np.zeros((*np.broadcast_shapes(along.shape, across.shape), 3))
        points[..., 0], points[..., 1] = along, across
        return self.view.project(points) - (0, self.top)

    def fill(self, along: Array, across: Array, color: Array, label: int | None = None) -> None:
        """Fill polygons, one a row."""
        pixels = self.project(along, across)
        for polygon in fixed_point(2 * pixels + 0.5):
            cv2.fillPoly(self.pixels, [polygon], color.tolist(), shift=SUBPIXEL_BITS)
        if label is not None:
            cv2.fillPoly(self.labels, list(fixed_point(pixels)), (label,), shift=SUBPIXEL_BITS)

    def strip(
        self,
        first: float,
        second: float,
        color: Array,
        label: int | None = None,
        span: tuple[float, float] = (-np.inf, np.inf),
    ) -> None:
        along = (self.view.along + STATIONS).clip(*span)
        across = np.repeat([first, second], len(along))
        self.fill(np.concatenate([along, along[::-1]])[None], across, color, label)

    def rectangles(
        self, along: Array, across: Array | float, length: float, width: float, color: Array
    ) -> None:
        sides = np.reshape(across, (-1, 1)) + width * np.array([-0.5, 0.5, 0.5, -0.5])
        self.fill(along[:, None] + length * np.array([0, 0, 1, 1]), sides, color)

    def picture(self) -> Array:
        return cv2.resize(self.pixels, self.size, interpolation=cv2.INTER_AREA)


def draw_ground(
    canvas: Array, view: View, road: Road, light: Light, rng: Generator, wear: float
) -> None:
    """Draw below the horizon. With `wear` at 0, `rng` decides nothing that changes as we drive."""
    height = view.mount.size[1]
    horizon = _horizon(view)
    top = int(np.clip(horizon.min(), 0, height))
    if top > height - 2:
        return
    sheet = _Sheet(view, top)
    _surfaces(sheet, road, light, rng)
    if wear:
        _repairs(sheet, road, rng)
    bare = sheet.picture()
    for marking in road.markings:
        _marking(sheet, marking, road)
    if wear:
        _symbols(sheet, road, rng)
    picture = _weathered(bare, sheet, road, light, rng, wear)
    below = np.arange(top, height, dtype=np.float32)[:, None] >= horizon
    layer = cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)
    layer[..., 3] = sheet.labels
    cv2.copyTo(layer, below.view(np.uint8), canvas[top:])


def _horizon(view: View) -> Array:
    a, b, c = np.linalg.inv(view.matrix)[2]
    return (-(a * np.arange(view.mount.size[0]) + c) / b).astype(np.float32)


def _surfaces(sheet: _Sheet, road: Road, light: Light, rng: Generator) -> None:
    cv2.rectangle(sheet.pixels, (0, 0), sheet.pixels.shape[1::-1], light.soil.tolist(), -1)
    right, left = road.sides
    for side in road.sides:
        if side.is_carriageway:
            sheet.strip(side.edge, side.outer, road.color * rng.uniform(0.85, 1.15), ROAD)
        elif side.paved:
            sheet.strip(side.edge, side.outer, grey(rng, 120, 185, 0.06), SIDEWALK)
        else:
            gravel = side.edge + side.sign * rng.uniform(0.1, 1.2)
            sheet.strip(side.edge, gravel, (light.soil + grey(rng, 110, 190, 0.08)) / 2)
    sheet.strip(right.edge, left.edge, road.color, ROAD)
    if road.junction:
        sheet.strip(right.edge - 60, left.edge + 60, road.color, ROAD, road.junction)


def _repairs(sheet: _Sheet, road: Road, rng: Generator) -> None:
    """Shoulders, patches, seams and tar: long edges that are not lanes."""
    right, left = road.sides[0].edge, road.sides[1].edge
    for edge, line in ((right, road.lines[0] - 0.2), (left, road.lines[-1] + 0.2)):
        if chance(rng, 0.35):
            sheet.strip(edge, line, road.color * rng.uniform(0.55, 1.35))
    if road.is_concrete or chance(rng, 0.25):
        _slabs(sheet, road, rng)
    for _ in range(rng.poisson(1.3)):
        start, across = rng.uniform(-10, 30), rng.uniform(right, left)
        other = np.clip(across + rng.normal(0, 2), right, left)
        span = start, start + rng.choice([2, 6, 20, 200])
        sheet.strip(across, other, road.color * rng.uniform(0.72, 1.22), span=span)
    for _ in range(rng.integers(1, 9) if chance(rng, 0.35) else 0):
        step = np.array([0.9, 0] if chance(rng, 0.6) else [0, 0.25])
        path = (step + rng.normal(0, (0.1, 0.06), (rng.integers(5, 25), 2))).cumsum(0)
        path += rng.uniform(0, 18), rng.uniform(right, left)
        outline = np.concatenate([path, path[::-1] + rng.uniform(0.015, 0.06)])
        tar = road.color * (rng.uniform(0.35, 0.7) if chance(rng, 0.9) else 1.25)
        sheet.fill(outline[None, :, 0], outline[:, 1].clip(right, left), tar)
    if chance(rng, 0.25):
        turn = np.linspace(0, 2 * np.pi, 12)[None]
        along, across = rng.uniform(3, 20), rng.uniform(right, left)
        cover = road.color * rng.uniform(0.45, 0.85)
        sheet.fill(along + 0.4 * np.cos(turn), across + 0.4 * np.sin(turn), cover)


def _slabs(sheet: _Sheet, road: Road, rng: Generator) -> None:
    """Strips laid one by one. Seams run beside the lines, or anywhere once lanes are moved."""
    right, left = road.sides[0].edge, road.sides[1].edge
    offset = rng.normal(0, 0.3) if chance(rng, 0.5) else rng.uniform(-1.8, 1.8)
    seams = (road.lines + offset + rng.normal(0, 0.2, len(road.lines))).clip(right, left)
    unevenness, dark = rng.uniform(0, 0.1), road.color * rng.uniform(0.3, 0.85)
    for first, second in pairwise(seams):
        sheet.strip(first, second, road.color * (1 + rng.normal(0, unevenness)))
    for across in [*seams, *rng.uniform(right, left, rng.poisson(1))]:
        sheet.strip(across, across + rng.uniform(0.005, 0.04), dark)
    for across in rng.uniform(right, left, rng.poisson(2)):  # polished by tyres, or ground flat
        sheet.strip(across, across + rng.uniform(0.15, 0.7), road.color * rng.uniform(0.88, 1.14))
    if road.is_concrete:
        joints = np.arange(rng.uniform(0, 4), 25, rng.uniform(4, 7))
        sheet.rectangles(joints, (left + right) / 2, 0.03, left - right, (dark + road.color) / 2)


def _marking(sheet: _Sheet, marking: Marking, road: Road) -> None:
    here = sheet.view.along
    spans = [(here - 2, here + DRAW_DISTANCE)]
    if road.junction:
        spans = [(here - 10, road.junction[0]), (road.junction[1] + 20, here + DRAW_DISTANCE)]
    gap = 0.05 + marking.width / 2
    strokes = {
        'double': (('solid', -gap), ('solid', gap)),
        'mixed': (('solid', -gap), ('dashed', gap)),
        'edge': (),
    }.get(marking.kind, ((marking.kind, 0.0),))
    first = here - (here - marking.phase) % marking.period
    starts = np.arange(first, here + PAINT_DISTANCE, marking.period)
    for kind, offset in strokes:
        across, half = marking.across + offset, marking.width / 2
        for start, end in spans:
            if kind == 'solid':
                sheet.strip(across - half, across + half, marking.color, span=(start, end))
                continue
            along = starts[(starts + marking.dash > start) & (starts + marking.dash < end)]
            if kind == 'dots':
                dots = along[:6, None] + np.linspace(0, marking.dash, 5)
                _studs(sheet, dots.ravel(), across, marking, road)
            else:
                sheet.rectangles(along, across, marking.dash, marking.width, marking.color)
            if marking.has_studs:
                gaps = along[:4] + (marking.dash + marking.period) / 2
                _studs(sheet, gaps, across, marking, road)


def _studs(sheet: _Sheet, along: Array, across: float, marking: Marking, road: Road) -> None:
    """A raised dot covers more of the picture than its footprint would, and has a shaded side."""
    size = min(marking.width, 0.2) / 2
    sheet.rectangles(along - size, across, size, size, road.color * 0.65)
    sheet.rectangles(along, across, 1.5 * size, size, marking.color)


def _symbols(sheet: _Sheet, road: Road, rng: Generator) -> None:
    """Arrows, lettering, hatching and crossings: paint that is not a lane."""
    paint = road.color + (WHITE - road.color) * rng.uniform(0.4, 1)
    right, left = road.sides[0].edge, road.sides[1].edge
    if chance(rng, 0.22):
        along = rng.uniform(2, 25)
        for centre in road.lane_centres:
            shape = np.array(ARROWS[rng.integers(len(ARROWS))]) * (1, rng.choice([-1, 1]))
            sheet.fill(along + shape[None, :, 0] * 1.2, centre + shape[:, 1], paint)
    elif chance(rng, 0.08):
        along, centre = rng.uniform(3, 20), rng.choice(road.lane_centres)
        sheet.rectangles(
            along + rng.uniform(0, 1, 6), centre + rng.uniform(-1, 1, 6), 2, 0.1, paint
        )
        sheet.rectangles(
            along + rng.uniform(0, 3, 6), centre + rng.normal(0, 0.4, 6), 0.3, 0.6, paint
        )
    for edge, line in ((right, road.lines[0]), (left, road.lines[-1])):
        if abs(edge - line) > 1.2 and not road.junction and chance(rng, 0.2):
            bars = np.arange(0, 60, rng.uniform(2, 5))[:, None] + (0, 0.5, 2.5, 2)
            sheet.fill(bars, np.array([line, line, edge, edge]), paint)
    crossings = [rng.uniform(4, 30)] if chance(rng, 0.04) else []
    if road.junction:
        crossings = [max(road.junction[0] + 2, rng.uniform(0, 8)), road.junction[1] - 5]
    for along in crossings:
        bars = np.arange(right + 0.4, left, rng.uniform(0.9, 1.2))
        sheet.rectangles(np.array([along]), bars, rng.uniform(3, 6), 0.45, paint)
        sheet.rectangles(np.array([along - 2]), (left + right) / 2, 0.35, left - right, paint)


def _weathered(
    bare: Array, sheet: _Sheet, road: Road, light: Light, rng: Generator, wear: float
) -> Array:
    """Wear the paint away, then add texture, tyre tracks and shadows, worked out at half size."""
    view, (width, height) = sheet.view, sheet.size
    rows = sheet.top + np.arange(0.5, height, 2)
    ahead, across = view.ground(np.arange(0.5, width, 2), rows)
    along = ahead + float(view.along + rng.uniform(0, 100))
    near = 1 / (1 + (ahead * float(35 / view.mount.focal_length)) ** 2)
    grain = sample_noise(0.9, along / 14, across / 7) * near
    blotches = sample_noise(1.6, along / 60, across / 25) / (1 + ahead / 60)
    streaks = sample_noise(1.1, along / 900, across / 22) / (1 + ahead / 40)

    picture = sheet.picture()
    if wear > 0.4:
        worn = ((grain + blotches) * 0.5 + float(1.5 * wear - 1.4)).clip(0, 0.85)
        worn = cv2.resize(worn, sheet.size)
        picture = cv2.blendLinear(bare, picture, worn, 1 - worn)

    rough = (sheet.labels[: 2 * len(rows) : 2, : 2 * ahead.shape[1] : 2] == TERRAIN) * 3
    a, b, c, d = ((0.02 + 0.06 * wear) * rng.uniform(0.3, 1.3, 4)).tolist()
    gain = 1 + (a * grain + b * blotches) * (1 + rough.astype(np.float32)) + c * streaks
    lane = float(road.lines[1] - road.lines[0])
    turn = (across - float(road.lines[0])) * (2 * np.pi / lane)
    gain += d * np.cos(2 * turn) * near
    if wear and chance(rng, 0.8 if road.is_concrete else 0.3):  # oil, between the wheels
        stain = (-np.cos(turn)).clip(0) ** 3 * (1 + 0.4 * streaks + 0.3 * blotches)
        gain -= stain * float(rng.uniform(0.03, 0.25)) * (rough == 0)
    shade = _shadows(along, across, road, light, rng) if wear else np.zeros_like(gain)
    # Shade is lit by the sky, and so is bluer.
    gains = cv2.merge([gain * (1 - shade * depth) for depth in (1.0, 0.95, 0.82)])
    gains = cv2.resize(cv2.convertScaleAbs(gains, alpha=128), sheet.size)
    return cv2.multiply(picture, gains, scale=1 / 128)


def _shadows(along: Array, across: Array, road: Road, light: Light, rng: Generator) -> Array:
    shade = np.zeros_like(along)
    if not light.sun:
        return shade
    if chance(rng, 0.5):  # trees
        side = road.sides[rng.integers(2)]
        inward = (float(side.edge) - across) * side.sign
        leaves = sample_noise(1.4, along / 45, across / 35) + 1 - inward / float(rng.uniform(1, 8))
        shade = (leaves * float(rng.uniform(1.5, 5))).clip(0, 1)
    if chance(rng, 0.35):  # a wall or a row of houses
        side = road.sides[rng.integers(2)]
        reach = float(side.edge - side.sign * rng.uniform(0.3, 6))
        steps = np.sin(np.floor(along / float(rng.uniform(8, 80))) * 2.4) * float(rng.uniform(0, 2))
        shade = np.maximum(shade, (((across - reach) * side.sign + steps) * 8).clip(0, 1))
    if chance(rng, 0.3):  # poles or a bridge
        period, slant = float(rng.uniform(12, 45)), float(rng.normal(0, 1))
        phase = (along + across * slant) / period
        band = float(rng.choice([0.2, 0.4, 5])) - np.abs(phase - np.floor(phase) - 0.5) * period
        shade = np.maximum(shade, (band * 6).clip(0, 1))
    return shade * light.sun
