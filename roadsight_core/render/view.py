"""Project road coordinates: metres along the road, to its left, and up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roadsight_core.camera import Camera, Lens, mounted
from roadsight_core.images import Array, Size

DRAW_DISTANCE = 260.0
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Mount:
    """A pinhole camera on the vehicle. Angles are radians, as in `camera.mounted`."""

    size: Size
    field_of_view: float  # horizontal
    height: float
    pitch: float
    roll: float = 0.0
    yaw: float = 0.0

    @property
    def focal_length(self) -> float:
        return float(self.size[0] / 2 / np.tan(self.field_of_view / 2))

    @cached_property
    def camera(self) -> Camera:
        f, (x, y) = self.focal_length, np.subtract(self.size, 1) / 2
        lens = Lens.pinhole(np.array([[f, 0, x], [0, f, y], [0, 0, 1]]), self.size)
        return Camera(lens, mounted(self.height, self.pitch, self.roll, self.yaw))


@dataclass(frozen=True)
class View:
    """Where the vehicle is on the road, and how the road bends ahead of it."""

    mount: Mount
    along: float
    across: float
    heading: float  # left of the road's direction
    curvature: float  # 1/m, positive to the left
    curvature_rate: float

    @cached_property
    def matrix(self) -> Array:
        """Takes points relative to the camera, in the vehicle's axes, to homogeneous pixels."""
        camera = self.mount.camera
        return camera.lens.k @ camera.pose[:3, :3].T

    @cached_property
    def vanishing_point(self) -> Array:
        return self.matrix[:2, 0] / self.matrix[2, 0]

    def bend(self, ahead: Array) -> Array:
        """The vehicle's y of the road's zero line."""
        slope = ahead * (self.curvature / 2 + ahead * (self.curvature_rate / 6)) - self.heading
        return ahead * slope - self.across

    def project(self, points: Array) -> Array:
        """Return the pixels of ...x3 road points.

        Points behind the camera slide forward along the road until they project, far outside
        the picture. That keeps edges along the road exact without clipping polygons.
        """
        ahead = points[..., 0] - self.along
        left = points[..., 1] + self.bend(np.maximum(ahead, 0))
        up = points[..., 2] - self.mount.height
        forward, sideways, upward = self.matrix[2]
        near = 0.1 + 0.08 * (np.abs(left) + np.abs(up))
        ahead = np.maximum(ahead, (near - sideways * left - upward * up) / forward)
        pixels = np.stack([ahead, left, up], -1) @ self.matrix.T
        return pixels[..., :2] / pixels[..., 2:]

    def ground(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """Return the distance ahead and the road's `across` of a grid of pixels, as float32."""
        forward, left, up = (
            (a * columns).astype(np.float32) + (b * rows + c).astype(np.float32)[:, None]
            for a, b, c in np.linalg.inv(self.matrix)
        )
        reach = float(self.mount.height) / np.maximum(-up, 1e-4)
        ahead = np.minimum(forward * reach, DRAW_DISTANCE)
        return ahead, (left * reach - self.bend(ahead)).astype(np.float32)


def fixed_point(pixels: Array) -> Array:
    """Pixels as OpenCV's drawing functions take them, with `shift=SUBPIXEL_BITS`."""
    return (pixels * (1 << SUBPIXEL_BITS)).round().astype(np.int32)
