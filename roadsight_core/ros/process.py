"""Run nodes as a process, from start to a quiet exit."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from roadsight_core.errors import RoadsightError
from roadsight_core.ros.dds import use_large_image_profile

if TYPE_CHECKING:
    from roadsight_core.ros.node import CameraNode

SPIN_TIMEOUT = 0.2


@contextmanager
def ros_session() -> Iterator[threading.Event]:
    """Start ROS, and yield an event that Ctrl-C sets. A RoadsightError ends as one line."""
    use_large_image_profile()
    # rclpy's own handlers shut ROS down under the threads that still publish.
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        sys.exit(f'error: {" ".join(str(error).split())}')
    try:
        yield interrupted
    except RoadsightError as error:
        sys.exit(f'error: {error}')
    finally:
        rclpy.try_shutdown()


def run_nodes(create: Callable[[], Sequence['CameraNode']]) -> None:
    """Spin until Ctrl-C, or exit non-zero once a node cannot go on."""
    with ros_session() as interrupted:
        nodes = create()
        if threads := nodes[0].settings.threads:
            cv2.setNumThreads(threads)
        try:
            succeeded = all(map(_start, nodes)) and _spin(nodes, interrupted)
        finally:
            for node in nodes:
                node.publish_diagnostics()
                node.release()
            for node in nodes:
                node.destroy_node()
    sys.exit(0 if succeeded else 1)


def _start(node: 'CameraNode') -> bool:
    steps = (node.trigger_configure, node.trigger_activate) if node.settings.autostart else ()
    return all(step() == TransitionCallbackReturn.SUCCESS for step in steps)


def _spin(nodes: Sequence['CameraNode'], interrupted: threading.Event) -> bool:
    executor = SingleThreadedExecutor()
    for node in nodes:
        executor.add_node(node)
    while not interrupted.is_set():
        if any(node.failure for node in nodes):
            return False
        try:
            executor.spin_once(SPIN_TIMEOUT)
        except (RuntimeError, ValueError) as error:
            # rclpy raises these for a frame_id that is not UTF-8, and on Humble for a lifecycle
            # request that the state does not allow.
            nodes[0].get_logger().error(f'Ignored: {error!r}', throttle_duration_sec=10)
    return True
