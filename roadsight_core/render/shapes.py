"""Things that stand on the ground, as batches of quads that are drawn from far to near."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from roadsight_core.images import Array
from roadsight_core.render.light import Light
from roadsight_core.render.materials import SPRITE, VEGETATION, tree_sprite
from roadsight_core.render.view import DRAW_DISTANCE, SUBPIXEL_BITS, View, fixed_point

MIN_AREA = 1.5  # pixels
Span = tuple[float, float]
Paint = float | tuple[int, int, int]  # a shade of the thing's own colour, or a fixed colour

# The columns that describe a quad.
COLUMNS = 8
COLOR, SHADE, GLOWS, SPRITE_INDEX, ABOVE_GROUND = slice(0, 3), 4, 5, 6, 7  # 3 is the label
_LEAF_SHADES = np.arange(256) / 128


class Shape:
    """Quads in a unit box: x from 0 to 1 along the road, y from -0.5 to 0.5, z from 0 to 1.

    Corners run anticlockwise as seen from outside. Later quads are drawn over earlier ones.
    """

    def __init__(self, label: int) -> None:
        self.label = label
        self.corners = np.zeros((0, 4, 3))
        self.looks = np.zeros((0, COLUMNS))

    def quad(
        self, corners: Any, paint: Paint, glows: bool = False, label: int | None = None
    ) -> 'Shape':
        color, shade = (paint, 0.0) if isinstance(paint, tuple) else ((0, 0, 0), paint)
        looks = [*color, self.label if label is None else label, shade, glows, -1, 1]
        self.corners = np.concatenate([self.corners, [corners]])
        self.looks = np.concatenate([self.looks, [looks]])
        return self

    def rear(self, x: float, y: Span, z: Span, paint: Paint, glows: bool = False) -> 'Shape':
        corners = [(x, y[1], z[0]), (x, y[0], z[0]), (x, y[0], z[1]), (x, y[1], z[1])]
        return self.quad(corners, paint, glows)

    def sides(self, x: Span, half_width: float, z: Span, paint: Paint) -> 'Shape':
        y = -half_width
        right = np.array([(x[0], y, z[0]), (x[1], y, z[0]), (x[1], y, z[1]), (x[0], y, z[1])])
        return self.quad(right, paint).quad(right[::-1] * (1, -1, 1), paint)

    def top(self, x: Span, y: Span, z: float, paint: Paint, label: int | None = None) -> 'Shape':
        corners = [(x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z), (x[0], y[1], z)]
        return self.quad(corners, paint, label=label)

    def block(
        self,
        x: Span,
        half_width: float,
        z: Span,
        shades: Sequence[float] = (0.85, 0.7, 1.1),
        taper: tuple[float, float, float] = (0, 0, 0),
        glass: Paint | None = None,
    ) -> 'Shape':
        """A box with shades for its rear, sides and top, which is drawn in by `taper`."""
        x0, x1, y = x[0] + taper[0], x[1] - taper[1], half_width - taper[2]
        low = [(x[0], half_width, z[0]), (x[0], -half_width, z[0]), (x[1], -half_width, z[0])]
        rear = np.array([low[0], low[1], (x0, -y, z[1]), (x0, y, z[1])])
        right = np.array([low[1], low[2], (x1, -y, z[1]), (x0, -y, z[1])])
        self.top((x0, x1), (-y, y), z[1], shades[2])
        for face, shade in (
            (right, shades[1]),
            (right[::-1] * (1, -1, 1), shades[1]),
            (rear, shades[0]),
        ):
            self.quad(face, shade)
            if glass is not None:
                self.quad(face + 0.18 * (face.mean(0) - face), glass)
        return self


@dataclass(frozen=True, eq=False)
class Things:
    """Placed quads, each with the spot on the road by which its thing is sorted."""

    corners: Array
    looks: Array
    anchors: Array


def place(
    shape: Shape, along: Any, across: Any, size: Sequence[Any], color: Any, lift: Any = 0.0
) -> Things:
    """Place copies of a shape. Each argument is one value, or one for each entry of `along`."""
    boxes = np.empty((np.size(along), 6))
    for column, values in enumerate((along, across, lift, *size)):
        boxes[:, column] = values
    corners = shape.corners * boxes[:, None, None, 3:] + boxes[:, None, None, :3]
    looks = np.tile(shape.looks, (len(boxes), 1, 1))
    looks[..., COLOR] += shape.looks[:, SHADE, None] * np.reshape(color, (-1, 1, 3))
    boxes[:, 0] += boxes[:, 3] / 2
    anchors = boxes[:, :2].repeat(len(shape.looks), 0)
    return Things(corners.reshape(-1, 4, 3), looks.reshape(-1, COLUMNS), anchors)


_BILLBOARD = Shape(VEGETATION).rear(0, (-0.5, 0.5), (0, 1), 1.0)


def foliage(
    along: Array, across: Any, size: Sequence[Any], color: Any, lift: Any, sprites: Array
) -> Things:
    """Crowns or bushes of a width and height, which face the camera. `lift` may sink them."""
    width, height = size
    shown = height + np.minimum(lift, 0)
    things = place(_BILLBOARD, along, across, (0, width, shown), color, np.maximum(lift, 0))
    things.looks[:, ABOVE_GROUND] = shown / height
    things.looks[:, SPRITE_INDEX] = sprites
    return things


def draw_things(canvas: Array, view: View, batches: Sequence[Things], light: Light) -> Array:
    """Draw, and return the lamps that stay in sight as rows of x, y, radius and colour."""
    if not batches:
        return np.zeros((0, 6))
    corners, looks, anchors = (
        np.concatenate([getattr(batch, part) for batch in batches])
        for part in ('corners', 'looks', 'anchors')
    )
    ahead = anchors[:, 0] - view.along
    reach = np.maximum(corners[:, 0, 0], corners[:, 2, 0]) - view.along
    chosen = np.flatnonzero((reach > 0.5) & (ahead < DRAW_DISTANCE))
    pixels = view.project(corners[chosen])
    a, b, c, d = pixels.transpose(1, 0, 2)
    low = np.minimum(np.minimum(a, b), np.minimum(c, d))
    high = np.maximum(np.maximum(a, b), np.maximum(c, d))
    area = ((c - a)[:, 1] * (d - b)[:, 0] - (c - a)[:, 0] * (d - b)[:, 1]) / 2
    large = (area > MIN_AREA) | ((area > 0) & (looks[chosen, GLOWS] > 0))
    seen = np.flatnonzero(large & (high > 0).all(1) & (low < view.mount.size).all(1))
    # Sideways distance counts more, since what is further out is behind what lines the road.
    distance = (ahead + 2.5 * np.abs(anchors[:, 1] - view.across))[chosen[seen]]
    order = seen[np.argsort(-distance, kind='stable')]
    pixels, looks, area = pixels[order], looks[chosen[order]], area[order]
    fade = (1 - np.exp(-ahead[chosen[order]].clip(0) / light.visibility)) * (1 - looks[:, GLOWS])
    looks[:, COLOR] += (light.haze - looks[:, COLOR]) * fade[:, None]
    inks = looks[:, :4].clip(0, 255).round()
    sprites = looks[:, SPRITE_INDEX].astype(int).tolist()
    for index, (quad, color) in enumerate(zip(fixed_point(pixels), inks.tolist(), strict=True)):
        if sprites[index] < 0:
            cv2.fillConvexPoly(canvas, quad, color, cv2.LINE_8, SUBPIXEL_BITS)
        else:
            sprite = tree_sprite(sprites[index])[: int(SPRITE * looks[index, ABOVE_GROUND])]
            _paste(canvas, pixels[index], sprite, color, fade[index])
    lit = looks[:, GLOWS] > 0
    centres = pixels[lit].mean(1).clip(0, np.subtract(view.mount.size, 1))
    x, y = centres.round().astype(int).T
    lamps = np.column_stack([centres, np.sqrt(area[lit]), inks[lit, :3]])
    return lamps[(canvas[y, x] == inks[lit]).all(1)]


def _paste(canvas: Array, quad: Array, sprite: Array, color: list[float], fade: float) -> None:
    (left, bottom), (right, _), _, (_, top) = quad.tolist()
    x0, y0 = max(int(left), 0), max(int(top), 0)
    x1, y1 = min(int(right), canvas.shape[1]), min(int(bottom), canvas.shape[0])
    if x1 <= x0 or y1 <= y0:
        return
    across, down = SPRITE / (right - left), len(sprite) / (bottom - top)
    rows = slice(max(int((y0 - top) * down), 0), int((y1 - top) * down) + 1)
    columns = slice(max(int((x0 - left) * across), 0), int((x1 - left) * across) + 1)
    crop = sprite[rows, columns]
    if not crop.size:
        return
    leaves: Array = cv2.resize(crop, (x1 - x0, y1 - y0), interpolation=cv2.INTER_NEAREST)
    table = (np.outer(fade + (1 - fade) * _LEAF_SHADES, color)).clip(0, 255).astype(np.uint8)
    table[:, 3] = color[3]
    # One 32-bit look-up gives all four channels.
    colored = table.view(np.uint32).take(leaves)[..., None].view(np.uint8)
    cv2.copyTo(colored, leaves, canvas[y0:y1, x0:x1])
