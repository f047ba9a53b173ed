"""A rendered frame and its truth."""

from dataclasses import dataclass

import numpy as np

from roadsight_core.camera import Camera
from roadsight_core.images import Array
from roadsight_core.render.road import Road
from roadsight_core.render.view import Mount, View

LANE_POINTS = 32
# As in labelled data sets, a lane ends where it has become too small to follow: where 3.5 m spans
# 3.2% of the picture's width, or 2% of its height below the horizon.
FAR_PER_FOCAL_WIDTH = 3.5 / 0.032
HORIZON_MARGIN = 0.02
MAX_LANE_DISTANCE = 90.0
MAX_BEND = 7.0  # metres sideways, beyond which a lane is round the corner
MIN_LANE_LENGTH = 0.05  # of the picture's width


@dataclass(frozen=True, eq=False)
class RenderedLane:
    """A lane line from where it enters the picture to its far end, also where it is hidden."""

    pixels: Array  # Nx2
    metres: Array  # Nx2: x forward and y left of the point below the camera
    place: int  # 1 is the first line to the left, -1 the first to the right
    kind: str


@dataclass(frozen=True, eq=False)
class RenderedFrame:
    rgb: Array
    labels: Array  # Cityscapes trainIds; 255 is unlabelled
    lanes: tuple[RenderedLane, ...]  # from left to right
    mount: Mount  # height, pitch, roll, yaw and field of view
    stamp_ns: int = 0

    @property
    def camera(self) -> Camera:
        return self.mount.camera

    @property
    def k(self) -> Array:
        return self.camera.lens.k

    @property
    def polylines(self) -> list[Array]:
        """The lanes as data sets give them."""
        return [lane.pixels for lane in self.lanes]


def true_lanes(view: View, road: Road) -> tuple[RenderedLane, ...]:
    mount, (width, height) = view.mount, view.mount.size
    far = min(
        FAR_PER_FOCAL_WIDTH * mount.focal_length / width,
        mount.focal_length * mount.height / (HORIZON_MARGIN * height),
        MAX_LANE_DISTANCE,
        np.sqrt(2 * MAX_BEND / max(abs(view.curvature), 1e-9)),
        road.junction[0] - view.along if road.junction else np.inf,
    )
    markings = [marking for marking in reversed(road.markings) if marking.is_lane]
    near = 0.3 * mount.height
    if far <= near:
        return ()

    def pixels_of(ahead: Array, across: float) -> Array:
        flat = np.zeros_like(ahead)
        return view.project(np.column_stack([view.along + ahead, flat + across, flat]))

    lanes = []
    on_left = sum(marking.across > view.across for marking in markings)
    search = np.geomspace(near, far, 600)
    for index, marking in enumerate(markings):
        pixels = pixels_of(search, marking.across)
        inside = np.flatnonzero(((pixels >= 0) & (pixels <= (width - 1, height - 1))).all(1))
        if len(inside) < 2:
            continue
        run = np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1)[0]
        # Nearly even steps in the picture, a little closer at the far end, where lanes bend.
        ahead = np.linspace(search[run[0]] ** -0.7, search[run[-1]] ** -0.7, LANE_POINTS) ** (
            -1 / 0.7
        )
        pixels = pixels_of(ahead, marking.across)
        if np.linalg.norm(pixels[0] - pixels[-1]) >= MIN_LANE_LENGTH * width:
            metres = np.column_stack([ahead, marking.across + view.bend(ahead)])
            place = on_left - index - (index >= on_left)
            lanes.append(RenderedLane(pixels, metres, place, marking.kind))
    return tuple(lanes)
