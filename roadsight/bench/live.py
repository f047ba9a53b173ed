"""Time live nodes from publishing a frame to receiving its result, over DDS on this machine."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count, product
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor

from hssn_ros.hierarchy import Hierarchy
from roadsight.bench.timing import CAMERA_RATE, MIN_FRAMES, WARM_UP, Job, Meter, Row, dashcam
from roadsight.replay.recording import camera_messages, mount_parameters
from roadsight_core.bundle import open_bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Size
from roadsight_core.messages import IMAGE, Header
from roadsight_core.paths import shipped
from roadsight_core.ros.convert import message_class, to_rclpy
from roadsight_core.ros.dds import use_large_image_profile

NODES = {'lanes': 'semline_node', 'composition': 'composition_node', 'scenes': 'hssn_node'}
PATIENCE = 120.0  # seconds for a first result
LOST_AFTER = 5.0
STREAM_SECONDS = 4.0  # longer than the window of the nodes' own stage times


def node_rows(job: Job) -> Iterator[Row]:
    """Latency is taken one frame at a time, and the rate under a camera at 30 Hz."""
    _confine_dds()
    use_large_image_profile()
    rclpy.init(args=[])
    try:
        for number, (size, feed) in enumerate(product(job.sizes, ('raw', 'jpeg'))):
            yield _time_nodes(job, size, feed, f'/bench{os.getpid()}_{number}')
    finally:
        rclpy.try_shutdown()


def _confine_dds() -> None:
    """Keep the benchmark's traffic off the network, and out of the robot's own domain."""
    own = os.environ.get('ROS_DOMAIN_ID') or '0'
    os.environ['ROS_DOMAIN_ID'] = next(str(n) for n in count(1 + os.getpid() % 99) if str(n) != own)
    for name in ('ROS_STATIC_PEERS', 'ROS_DISCOVERY_SERVER'):
        os.environ.pop(name, None)
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    else:
        os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'


def _time_nodes(job: Job, size: Size, feed: str, namespace: str) -> Row:
    row = job.row(size, feed)
    with ExitStack() as stack:
        rig = _Rig(job, size, feed, namespace)
        stack.callback(rig.close)
        started = time.perf_counter()
        process = stack.enter_context(_nodes(job, size, namespace))
        while not rig.answered:
            if process.poll() is not None or time.perf_counter() > started + PATIENCE:
                log = (job.folder / 'nodes.log').read_text(errors='replace').strip()
                raise RoadsightError(f'The nodes gave no result. Their log ends: {log[-300:]}')
            rig.round_trip(0.1)
        row.startup_s = time.perf_counter() - started
        for _ in range(WARM_UP):
            rig.round_trip(LOST_AFTER)
        meter, latencies = Meter(), list[float]()
        while len(latencies) < job.frames:
            latencies.append(rig.round_trip(LOST_AFTER))
            if len(latencies) >= MIN_FRAMES and meter.seconds > job.seconds:
                break
        row.set_latency(latencies)
        meter = Meter(process.pid)
        meter.fill(row, rig.stream(min(STREAM_SECONDS, job.seconds)))
        row.stages_ms = dict(rig.stages)
    return row


@contextmanager
def _nodes(job: Job, size: Size, namespace: str) -> Iterator[subprocess.Popen[bytes]]:
    nodes = [f'{NODES[open_bundle(model).card.task]}={model}' for model in job.models]
    parameters = {'backend': job.backend, 'precision': job.precision}
    command = [sys.executable, '-m', 'roadsight.ros.host', *nodes]
    command += ['--ros-args', '-r', f'__ns:={namespace}']
    command += ['--params-file', str(shipped('config') / 'composition_node.yaml')]
    for name, value in {**parameters, **mount_parameters(dashcam(size))}.items():
        command += ['-p', f'{name}:={value}']
    with (
        (job.folder / 'nodes.log').open('wb') as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(LOST_AFTER)
            except subprocess.TimeoutExpired:
                process.kill()


def _result_topic(model: str) -> tuple[str, str]:
    bundle = open_bundle(model)
    if bundle.card.task == 'scenes':
        tree = Hierarchy.from_data(bundle.card.network['hierarchy'], model)
        return f'hssn/{tree.levels[0].name}/labels', IMAGE
    prefix = 'semline' if bundle.card.task == 'lanes' else 'composition'
    return f'{prefix}/markers', 'visualization_msgs/msg/MarkerArray'


class _Rig:
    """A camera, and a listener for each model's main result."""

    def __init__(self, job: Job, size: Size, feed: str, namespace: str) -> None:
        self._node = rclpy.create_node('camera', namespace=namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        mount = dashcam(size)
        frames = [camera_messages(rgb, mount, 0, feed == 'jpeg') for rgb in job.footage(size)]
        self._publishers = [
            self._node.create_publisher(message_class(kind), topic, 2)
            for topic, kind, _ in frames[0]
        ]
        self._frames = [
            [to_rclpy(message_class(kind), fields) for _, kind, fields in frame] for frame in frames
        ]
        self._sent = 0
        self._stamps: list[list[int]] = [[] for _ in job.models]
        for stamps, (topic, kind) in zip(self._stamps, map(_result_topic, job.models), strict=True):
            self._node.create_subscription(message_class(kind), topic, partial(_note, stamps), 10)
        self._stages: dict[str, dict[str, float]] = {}
        diagnostics = message_class('diagnostic_msgs/msg/DiagnosticArray')
        self._node.create_subscription(diagnostics, '/diagnostics', self._on_diagnostics, 10)

    @property
    def answered(self) -> bool:
        return all(self._stamps)

    @property
    def stages(self) -> dict[str, float]:
        """The nodes' own medians, added up over the nodes."""
        totals: dict[str, float] = defaultdict(float)
        for stages in self._stages.values():
            for name, milliseconds in stages.items():
                totals[name] += milliseconds
        return totals

    def round_trip(self, patience: float) -> float:
        """Return the seconds until every node has answered a frame. A lost one takes `patience`."""
        start = time.perf_counter()
        stamp = self._publish()
        self._spin(start + patience, lambda: all(s[-1:] == [stamp] for s in self._stamps))
        return time.perf_counter() - start

    def stream(self, seconds: float) -> int:
        """Return how many results the slowest node gives."""
        before, start = [len(stamps) for stamps in self._stamps], time.perf_counter()
        while (now := time.perf_counter()) < start + seconds:
            self._publish()
            self._spin(start + (int((now - start) * CAMERA_RATE) + 1) / CAMERA_RATE, lambda: False)
        return min(len(stamps) - had for stamps, had in zip(self._stamps, before, strict=True))

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()

    def _publish(self) -> int:
        self._sent += 1
        stamp = self._node.get_clock().now()
        frame = self._frames[self._sent % len(self._frames)]
        for publisher, message in zip(self._publishers, frame, strict=True):
            message.header.stamp = stamp.to_msg()
            publisher.publish(message)
        return stamp.nanoseconds

    def _spin(self, deadline: float, done: Callable[[], bool]) -> None:
        self._executor.spin_once(0)
        while not done() and (left := deadline - time.perf_counter()) > 0:
            self._executor.spin_once(left)

    def _on_diagnostics(self, array: Any) -> None:
        for status in array.status:
            if status.name.startswith(self._node.get_namespace()[1:] + '/'):
                values = {pair.key: pair.value for pair in status.values}
                self._stages[status.name] = {
                    name: float(values[f'{name}_ms'])
                    for name in ('model', 'own', 'publish')
                    if f'{name}_ms' in values
                }


def _note(stamps: list[int], message: Any) -> None:
    stamps.append(
        Header.of(message.markers[0] if hasattr(message, 'markers') else message).stamp_ns
    )
