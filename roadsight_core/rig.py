"""Gather a camera's calibration and pose from messages and settings, live or from a bag."""

from math import radians
from typing import Any

import numpy as np
from pydantic import Field

from roadsight_core.camera import Camera, Lens, mounted
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Size
from roadsight_core.messages import Header
from roadsight_core.settings import Settings
from roadsight_core.transforms import TransformTree

MIN_HEIGHT = 0.02


class RigSettings(Settings):
    """Where the camera is. Its height and pitch, if given, replace TF."""

    rectified: bool | None = Field(
        None, description='Whether images are already undistorted. Unset: if the topic has "rect".'
    )
    vehicle_frame: str = Field(
        '', description='x forward, z up. Empty: base_footprint if TF has it, else base_link.'
    )
    road_z: float = Field(
        0.0, ge=-10, le=10, description='Height of the road in the vehicle frame, in metres.'
    )
    target_frame: str = Field(
        '', description='The frame of lanes in metres, such as odom. Empty: the vehicle frame.'
    )
    camera_height: float | None = Field(
        None, ge=MIN_HEIGHT, le=20, description='Metres above the road. Unset: the pose is from TF.'
    )
    camera_pitch_deg: float | None = Field(
        None, ge=-45, le=89, description='Downward tilt. Needed with camera_height.'
    )
    camera_roll_deg: float = Field(
        0.0, ge=-180, le=180, description='With camera_height: positive with the right side down.'
    )
    camera_yaw_deg: float = Field(
        0.0, ge=-45, le=45, description='With camera_height: positive to the left.'
    )
    camera_x: float = Field(
        0.0, ge=-50, le=50, description="With camera_height: metres ahead of the vehicle's origin."
    )
    camera_y: float = Field(
        0.0, ge=-50, le=50, description="With camera_height: metres left of the vehicle's origin."
    )


class Rig:
    """Set `info` and add to `transforms` as messages come; then ask for each frame's camera."""

    def __init__(self, settings: RigSettings | None = None, image_topic: str = '') -> None:
        self.settings = settings or RigSettings()
        self.image_topic = image_topic
        self.info: Any = None  # the latest CameraInfo
        self.transforms = TransformTree()

    def lens(self, size: Size) -> Lens:
        """Return the calibration for pictures of `size`, or raise with why there is none."""
        return self.calibration().for_size(size)

    def calibration(self) -> Lens:
        """Return the calibration at its own size."""
        if self.info is None:
            raise RoadsightError("No CameraInfo has come. Publish the camera's calibration.")
        rectified = self.settings.rectified
        if rectified is None:
            rectified = any(
                word in ('rect', 'rectified')
                for word in self.image_topic.replace('/', '_').split('_')
            )
        return Lens.from_info(self.info, rectified)

    def camera(self, header: Header, size: Size) -> Camera:
        """Return the camera that took a frame, or raise with what is missing. It never guesses."""
        lens, settings = self.lens(size), self.settings
        vehicle = settings.vehicle_frame or (
            'base_footprint' if 'base_footprint' in self.transforms else 'base_link'
        )
        target = settings.target_frame or vehicle
        road = np.eye(4)
        road[2, 3] = settings.road_z
        if settings.camera_height is None and settings.camera_pitch_deg is None:
            pose = np.linalg.solve(road, self._pose_from_tf(header, vehicle))
            pose[:3, 3] += pose[:3, :3] @ lens.centre
            _check_pose(pose, header.frame_id, vehicle)
        else:
            pose = _pose_from_settings(settings)
        try:
            vehicle_pose = self.transforms.pose(vehicle, target, header.stamp_ns) @ road
        except RoadsightError as error:
            raise RoadsightError(f'{error} Publish it, or clear target_frame.') from error
        return Camera(lens, pose, target, vehicle_pose)

    def _pose_from_tf(self, header: Header, vehicle: str) -> Array:
        frame = header.frame_id or self.info.header.frame_id
        try:
            return self.transforms.pose(frame, vehicle, header.stamp_ns)
        except RoadsightError as error:
            raise RoadsightError(
                f"{error} Publish the camera's pose, or set camera_height and camera_pitch_deg."
            ) from error


def _pose_from_settings(settings: RigSettings) -> Array:
    if settings.camera_height is None or settings.camera_pitch_deg is None:
        raise RoadsightError('Only one of camera_height and camera_pitch_deg is set. Set both.')
    angles = settings.camera_pitch_deg, settings.camera_roll_deg, settings.camera_yaw_deg
    pitch, roll, yaw = map(radians, angles)
    return mounted(settings.camera_height, pitch, roll, yaw, settings.camera_x, settings.camera_y)


def _check_pose(pose: Array, frame: str, vehicle: str) -> None:
    forward, left, up = pose[:3, 2]
    if up > 0.71 or forward < abs(left) - 1e-6:
        raise RoadsightError(
            f"By TF, the z axis of '{frame}' does not look ahead of '{vehicle}'. Lanes need a "
            'forward camera whose images name its optical frame.'
        )
    if pose[2, 3] < MIN_HEIGHT:
        raise RoadsightError(
            f"By TF, '{frame}' is not above the road in '{vehicle}'. Set vehicle_frame or road_z."
        )
