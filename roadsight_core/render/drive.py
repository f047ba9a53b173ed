"""A coherent drive, and independent frames to train on."""

from collections.abc import Iterator
from math import atan, cos, pi, radians, sin

import cv2
import numpy as np
from numpy.random import Generator

from roadsight_core.images import Array, Size
from roadsight_core.render.effects import add_grain, spoil
from roadsight_core.render.frame import RenderedFrame, RenderedLane, true_lanes
from roadsight_core.render.ground import draw_ground
from roadsight_core.render.light import Light, draw_sky, fair_light, random_light
from roadsight_core.render.materials import ROAD, chance
from roadsight_core.render.road import Road, plain_road, random_road
from roadsight_core.render.scenery import scenery
from roadsight_core.render.shapes import Things, draw_things
from roadsight_core.render.traffic import paintwork, random_traffic, vehicle
from roadsight_core.render.view import DRAW_DISTANCE, Mount, View

BEND_WAVELENGTH = 420.0
SHARPEST_BEND = 1 / 450
SWAY_WAVELENGTH = 130.0
SCENERY_DISTANCE = 160.0


class Drive:
    """A drive down the middle lane of three, in fair weather. Frames are rendered on request.

    Angles are radians, with pitch positive down. `curvature` is 1/m, positive to the left;
    without it the road winds. `sway` is how far the vehicle strays from the middle, in metres.
    """

    def __init__(
        self,
        seed: int = 0,
        size: Size = (960, 540),
        *,
        frames: int = 150,
        fps: float = 15.0,
        speed: float = 14.0,
        height: float = 1.4,
        pitch: float = radians(2),
        roll: float = 0.0,
        field_of_view: float = radians(70),
        curvature: float | None = None,
        sway: float = 0.3,
        traffic: bool = True,
    ) -> None:
        self.seed, self.fps, self.speed, self.curvature, self.sway = (
            seed,
            fps,
            speed,
            curvature,
            sway,
        )
        self.mount = Mount(size, field_of_view, height, pitch, roll)
        self._frames = frames
        rng = np.random.default_rng(seed)
        self._road, self._light = plain_road(rng), fair_light()
        self._phase = rng.uniform(0, 2 * pi)
        length = frames / fps * speed + DRAW_DISTANCE
        self._scenery = scenery(rng, self._road, self._light, length, tidy=True)
        # Kind, head start, lane and speed relative to ours.
        others = [
            ('car', 32, 0, 0),
            ('van', 9, 3.5, 2),
            ('car', 40, 3.5, 2),
            ('truck', 38, -3.5, -2),
        ]
        self._traffic = [(*other, paintwork(rng)) for other in others] if traffic else []

    def __len__(self) -> int:
        return self._frames

    def __iter__(self) -> Iterator[RenderedFrame]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> RenderedFrame:
        index = range(len(self))[index]
        time = index / self.fps
        view = self._view(self.speed * time)
        things = self._scenery + [
            vehicle(kind, view.along + start + gain * time, across, color)
            for kind, start, across, gain, color in self._traffic
        ]
        rng = np.random.default_rng(self.seed)
        rgb, labels, _ = _draw(view, self._road, self._light, things, rng, wear=0)
        rgb = add_grain(cv2.GaussianBlur(rgb, (3, 3), 0.6), np.random.default_rng(index), 1.5)
        lanes = true_lanes(view, self._road)
        return RenderedFrame(rgb, labels, lanes, self.mount, round(time * 1e9))

    def _view(self, along: float) -> View:
        swing, wind = 2 * pi / SWAY_WAVELENGTH, 2 * pi / BEND_WAVELENGTH
        bend = self.curvature, 0.0
        if bend[0] is None:
            angle = wind * along + self._phase
            bend = SHARPEST_BEND * sin(angle), SHARPEST_BEND * wind * cos(angle) / 2
        across, heading = self.sway * sin(swing * along), self.sway * swing * cos(swing * along)
        return View(self.mount, along, across, heading, bend[0] or 0.0, bend[1])


def training_frame(seed: int, size: Size = (640, 360)) -> RenderedFrame:
    """Render one frame in which the camera, road, traffic and weather are all drawn at random."""
    rng = np.random.default_rng(seed)
    road, light = random_road(rng), random_light(rng)
    view = _random_view(rng, road, size)
    things = scenery(rng, road, light, SCENERY_DISTANCE, tidy=False)
    things += random_traffic(rng, road, view.across)
    rgb, labels, lamps = _draw(view, road, light, things, rng, wear=rng.uniform(0.05, 1))
    rgb = spoil(rgb, labels, lamps, view, light, rng)
    lanes = tuple(lane for lane in true_lanes(view, road) if _can_be_followed(lane, labels))
    return RenderedFrame(rgb, labels, lanes, view.mount)


def _can_be_followed(lane: RenderedLane, labels: Array) -> bool:
    """Beyond the next lane, only paint in plain view counts: the rest would teach guessing."""
    columns, rows = lane.pixels.round().astype(int).T
    in_view = (labels[rows, columns] == ROAD).mean()
    return abs(lane.place) <= 2 or (lane.kind not in ('dots', 'edge') and bool(in_view > 0.75))


def _random_view(rng: Generator, road: Road, size: Size) -> View:
    # Most frames are like a car's dashcam. The rest cover robots, lorries and careless mounting.
    is_usual = chance(rng, 0.65)
    height = rng.uniform(1.1, 1.8) if is_usual else rng.uniform(0.4, 2.8)
    field_of_view = radians(rng.uniform(45, 95) if is_usual else rng.uniform(38, 120))
    horizon = rng.uniform(0.28, 0.6) if is_usual else rng.uniform(0.15, 0.7)
    pitch = atan((0.5 - horizon) * size[1] / size[0] * 2 * np.tan(field_of_view / 2))
    roll, yaw = np.radians(rng.normal(0, (1, 2) if is_usual else (2.5, 5)).clip(-12, 12)).tolist()
    is_changing_lane = chance(rng, 0.3)
    astray = rng.uniform(-2, 2) if is_changing_lane else rng.normal(0, 0.35)
    across = rng.choice(road.lane_centres) + astray
    across = float(np.clip(across, road.sides[0].edge + 0.8, road.sides[1].edge - 0.8))
    heading = rng.normal(0, 0.035 if is_changing_lane else 0.01)
    curvature = rng.normal(0, 1 / 600 if chance(rng, 0.65) else 1 / 150) * chance(rng, 0.55)
    mount = Mount(size, field_of_view, height, pitch, roll, yaw)
    return View(mount, 0.0, across, heading, curvature, curvature * rng.normal(0, 0.006))


def _draw(
    view: View, road: Road, light: Light, things: list[Things], rng: Generator, wear: float
) -> tuple[Array, Array, Array]:
    canvas = draw_sky(view, light, rng)
    draw_ground(canvas, view, road, light, rng, wear)
    lamps = draw_things(canvas, view, things, light)
    return cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB), cv2.extractChannel(canvas, 3), lamps
