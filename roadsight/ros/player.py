"""Play a bag, a video, images or a rendered drive as a live camera, with its calibration."""

import argparse
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from roadsight_core.camera import Camera, Lens
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array
from roadsight_core.messages import CAMERA_INFO, IMAGE, TF_MESSAGE, Fields, Header, image_fields
from roadsight_core.rig import RigSettings
from roadsight_core.ros.convert import message_class, to_rclpy
from roadsight_core.ros.process import ros_session
from roadsight_core.ros.subscription import Choice, qos_of
from roadsight_core.transforms import transform_fields

VEHICLE_FRAME, OPTICAL_FRAME = 'base_link', 'camera_optical'
STILL_SECONDS = 1.0  # for each picture of a folder
LONGEST_GAP = 2.0


class Shot(NamedTuple):
    rgb: Array
    seconds: float
    lens: Lens | None
    camera: Camera | None


class Player(Node):
    """Stamps each frame with the present time, so that nothing needs a simulated clock."""

    def __init__(self) -> None:
        super().__init__('roadsight_player', start_parameter_services=False)
        choices = (
            Choice('image', IMAGE),
            Choice('camera_info', CAMERA_INFO),
            Choice('/tf_static', TF_MESSAGE, latched=True),
        )
        self._outputs = {
            one.type: self.create_publisher(kind, one.topic, qos_of(one, 1 if one.latched else 5))
            for one in choices
            if (kind := message_class(one.type))
        }
        self._pose = np.zeros((4, 4))

    def wait_for_reader(self, interrupted: threading.Event) -> None:
        while not (self._outputs[IMAGE].get_subscription_count() or interrupted.wait(0.05)):
            pass

    def play(self, shots: Iterator[Shot], speed: float, interrupted: threading.Event) -> None:
        due, before = time.monotonic(), None
        for shot in shots:
            gap = 0 if before is None else min(max(shot.seconds - before, 0), LONGEST_GAP)
            due, before = max(due + gap / speed, time.monotonic()), shot.seconds
            if interrupted.wait(due - time.monotonic()):
                return
            self._show(shot)
        if before is None:
            raise RoadsightError('No frame could be read. Check the input.')
        interrupted.wait((gap or STILL_SECONDS) / speed)

    def recorded(self, path: Path, topic: str | None) -> Iterator[Shot]:
        from roadsight_core.sources import open_source

        with open_source(path, topic=topic, rig=RigSettings()) as source:
            for frame in source.frames():
                seconds = source.seconds(frame) if source.rate else frame.index * STILL_SECONDS
                try:
                    yield Shot(frame.read(None).rgb, seconds, frame.lens, frame.camera)
                except RoadsightError as error:
                    self.get_logger().warning(f'Skipped a frame: {error}', throttle_duration_sec=5)

    def _show(self, shot: Shot) -> None:
        now = self.get_clock().now().nanoseconds
        header = Header(now, OPTICAL_FRAME)
        if shot.camera and not np.allclose(shot.camera.pose, self._pose):
            self._pose = shot.camera.pose
            mount = transform_fields(Header(now, VEHICLE_FRAME), OPTICAL_FRAME, self._pose)
            self._send(TF_MESSAGE, {'transforms': [mount]})
        if shot.lens:
            # The pose is this very lens's, so a stereo baseline must not be added to it again.
            lens = replace(shot.lens, p=shot.lens.p * (1, 1, 1, 0))
            self._send(CAMERA_INFO, {'header': header.fields(), **lens.info_fields()})
        self._send(IMAGE, image_fields(header, shot.rgb))

    def _send(self, kind: str, fields: Fields) -> None:
        if publisher := self._outputs.get(kind):
            publisher.publish(to_rclpy(publisher.msg_type, fields))


def rendered() -> Iterator[Shot]:
    from roadsight_core.render import Drive

    for frame in Drive():
        yield Shot(frame.rgb, frame.stamp_ns / 1e9, frame.camera.lens, frame.camera)


def main() -> None:
    parser = argparse.ArgumentParser(prog='roadsight_player', description=__doc__)
    parser.add_argument('input', nargs='?', type=Path, help='default: a rendered drive')
    parser.add_argument('--topic', help='the camera, in a bag that has several')
    parser.add_argument('--speed', type=float, default=1.0, help='1 is as recorded')
    parser.add_argument('--once', action='store_true', help='end instead of starting again')
    with ros_session() as interrupted:
        arguments = parser.parse_args(remove_ros_args()[1:])
        if not arguments.speed > 0:
            parser.error('--speed must be above 0.')
        path = arguments.input and arguments.input.expanduser()
        if path and not path.exists():
            parser.error(f'{path} does not exist.')
        player = Player()
        player.get_logger().info(f'Playing {path or "a rendered drive"} once it has a subscriber.')
        player.wait_for_reader(interrupted)
        while not interrupted.is_set():
            shots = player.recorded(path, arguments.topic) if path else rendered()
            player.play(shots, arguments.speed, interrupted)
            if arguments.once:
                break
        player.destroy_node()


if __name__ == '__main__':
    main()
