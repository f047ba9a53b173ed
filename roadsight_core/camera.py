"""From pixels to viewing rays, and from rays to the road.

Optical frames have x right, y down and z forward. Vehicle frames have x forward, y left and z up.
A pose is the 4x4 matrix that takes a frame's points into its parent.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Size
from roadsight_core.messages import Fields

FISHEYE_MODELS = ('equidistant', 'fisheye')
PINHOLE_MODELS = ('plumb_bob', 'rational_polynomial')
MAX_REPROJECTION_ERROR = 0.5  # pixels
_OPTICAL_AXES = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 0.01)


@dataclass(frozen=True, eq=False)
class Lens:
    """A calibration, with CameraInfo's meaning of K, D, R and P."""

    size: Size
    k: Array
    p: Array
    d: Array = field(default_factory=lambda: np.zeros(0))
    r: Array = field(default_factory=lambda: np.eye(3))
    fisheye: bool = False
    rectified: bool = False  # the pictures are already undistorted, so that P alone applies

    @classmethod
    def pinhole(cls, k: Array, size: Size) -> 'Lens':
        return cls(size, np.asarray(k, float), np.column_stack([k, np.zeros(3)]), np.zeros(5))

    @classmethod
    def from_info(cls, info: Any, rectified: bool = False) -> 'Lens':
        """Check a CameraInfo message of ROS 1 or 2, and apply its binning and its region."""
        k, d, r, p = (
            np.array(getattr(info, name if hasattr(info, name) else name.upper()), float)
            for name in 'kdrp'
        )
        if not all(np.isfinite(values).all() for values in (k, d, r, p)):
            raise RoadsightError('CameraInfo holds NaN or infinity. Calibrate the camera again.')
        k, r, p = k.reshape(3, 3), r.reshape(3, 3), p.reshape(3, 4)
        if not p.any():
            p = np.column_stack([k, np.zeros(3)])
        if rectified:
            k, d = p[:, :3], np.zeros(0)
        focal_lengths = k[0, 0], k[1, 1], p[0, 0], p[1, 1]
        if min(*focal_lengths, k[2, 2], p[2, 2], info.width, info.height) <= 0:
            raise RoadsightError('CameraInfo has no focal length or size. Calibrate the camera.')
        if rectified or not r.any():
            r = np.eye(3)
        if np.abs(r @ r.T - np.eye(3)).max() > 0.01:
            raise RoadsightError("CameraInfo's R is not a rotation. Calibrate the camera again.")
        fisheye = info.distortion_model in FISHEYE_MODELS and not rectified
        d = _coefficients(d, info.distortion_model, fisheye)
        lens = cls((int(info.width), int(info.height)), k, p, d, r, fisheye, rectified)
        roi = info.roi
        if roi.width and roi.height:
            shift = np.array([[1, 0, -int(roi.x_offset)], [0, 1, -int(roi.y_offset)], [0, 0, 1]])
            lens = lens._mapped(shift, (int(roi.width), int(roi.height)))
        across, down = int(info.binning_x) or 1, int(info.binning_y) or 1
        binned = max(lens.size[0] // across, 1), max(lens.size[1] // down, 1)
        return lens._scaled(1 / across, 1 / down, binned)

    def info_fields(self) -> Fields:
        """Return the fields of a CameraInfo, but for its header."""
        model = FISHEYE_MODELS[0] if self.fisheye else PINHOLE_MODELS[len(self.d) > 5]
        fields = {name: getattr(self, name).astype(float).ravel().tolist() for name in 'kdrp'}
        return {'width': self.size[0], 'height': self.size[1], 'distortion_model': model, **fields}

    def for_size(self, size: Size) -> 'Lens':
        """Return the calibration of a scaled picture. Another shape means an unknown crop."""
        if size == self.size:
            return self
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        if abs(across / down - 1) > 0.01:
            raise RoadsightError(
                f'CameraInfo is for {self.size[0]}x{self.size[1]}, but the images are '
                f'{size[0]}x{size[1]}. Calibrate the camera at this size.'
            )
        return self._scaled(across, down, size)

    @property
    def centre(self) -> Array:
        """The centre of projection in the optical frame: not zero for a stereo pair's right eye."""
        return -np.linalg.solve(self.p[:, :3], self.p[:, 3])

    def rays(self, pixels: Array) -> Array:
        """Return Nx3 directions for Nx2 pixels; NaN where the distortion has no inverse."""
        if self.rectified:
            return self.display_rays(pixels)
        distorted = _homogeneous(pixels) @ np.linalg.inv(self.k).T
        if self.fisheye:
            rays = _fisheye_rays(distorted[:, :2], self.d)
        elif self.d.any():
            rays = self._undistorted(np.ascontiguousarray(pixels, float))
        else:
            rays = distorted
        return rays @ self.r.T

    def display_rays(self, pixels: Array) -> Array:
        """Return directions by P alone, which is how RViz lays 3D points over a picture."""
        return _homogeneous(pixels) @ np.linalg.inv(self.p[:, :3]).T

    def _undistorted(self, pixels: Array) -> Array:
        # The default five iterations are pixels off in the corners. OpenCV 5 has only one call.
        undistort = getattr(cv2, 'undistortPointsIter', cv2.undistortPoints)
        flat = undistort(pixels[:, None], self.k, self.d, R=None, P=None, criteria=_UNDISTORT_UNTIL)
        rays = _homogeneous(flat.reshape(-1, 2))
        again = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), self.k, self.d)[0].reshape(-1, 2)
        rays[~(np.abs(again - pixels).max(axis=1) < MAX_REPROJECTION_ERROR)] = np.nan
        return rays

    def _scaled(self, across: float, down: float, size: Size) -> 'Lens':
        # Pixel centres lie on whole numbers, so the picture's corner is at -0.5.
        scale = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        return self._mapped(scale, size)

    def _mapped(self, pixel_map: Array, size: Size) -> 'Lens':
        return replace(self, size=size, k=pixel_map @ self.k, p=pixel_map @ self.p)


@dataclass(frozen=True, eq=False)
class Camera:
    """A lens above a flat road, which is the plane z = 0 of the vehicle."""

    lens: Lens
    pose: Array  # of the centre of projection, with optical axes, on the vehicle
    frame_id: str = 'base_link'  # the frame that results are given in
    vehicle_pose: Array = field(default_factory=lambda: np.eye(4))  # in that frame

    @property
    def position(self) -> Array:
        return self.pose[:3, 3]

    def on_road(self, pixels: Array) -> Array:
        """Return the vehicle's x and y of Nx2 pixels; NaN at and above the horizon."""
        rays = self.lens.rays(pixels) @ self.pose[:3, :3].T
        descent = np.where(rays[:, 2] < -1e-9, -rays[:, 2], np.nan)
        return self.position[:2] + rays[:, :2] * (self.position[2] / descent)[:, None]

    def in_target(self, points: Array) -> Array:
        """Return Nx2 points of the road as Nx3 points of `frame_id`."""
        return points @ self.vehicle_pose[:3, :2].T + self.vehicle_pose[:3, 3]


def mounted(
    height: float, pitch: float, roll: float = 0, yaw: float = 0, x: float = 0, y: float = 0
) -> Array:
    """Return a camera's pose. Radians, as in a URDF: pitch down, roll right side down, yaw left."""
    turns = np.diag(np.array([roll, pitch, yaw], float))
    rolled, pitched, yawed = (cv2.Rodrigues(turn)[0] for turn in turns)
    pose = np.eye(4)
    pose[:3, :3] = yawed @ pitched @ rolled @ _OPTICAL_AXES
    pose[:3, 3] = x, y, height
    return pose


def _homogeneous(points: Array) -> Array:
    return np.column_stack([points, np.ones(len(points))])


def _coefficients(d: Array, model: str, fisheye: bool) -> Array:
    """Pad or trim D to the length that the lens model takes."""
    length = 4 if fisheye else 14
    if d.any() and (model not in FISHEYE_MODELS + PINHOLE_MODELS or d[length:].any()):
        raise RoadsightError(
            f'CameraInfo has {len(d)} coefficients of the distortion model {model[:40]!r}. '
            'Use plumb_bob, rational_polynomial or equidistant, or a rectified topic.'
        )
    return np.concatenate([d, np.zeros(length)])[:length]


def _fisheye_rays(distorted: Array, d: Array) -> Array:
    """Invert the equidistant model by table: OpenCV's own inverse stops at 90 degrees."""
    angles = np.linspace(0, 0.75 * np.pi, 512)
    radii = angles * np.polyval([*d[::-1], 1], angles**2)
    rising = np.logical_and.accumulate(np.diff(radii, prepend=-1) > 0)
    radius = np.linalg.norm(distorted, axis=1)
    angle = np.interp(radius, radii[rising], angles[rising], right=np.nan)
    across = distorted * (np.sin(angle) / np.maximum(radius, 1e-12))[:, None]
    return np.column_stack([across, np.cos(angle)])
