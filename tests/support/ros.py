"""Start nodes as processes, and talk to them over real DDS that stays on this machine."""

import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
import pytest

rclpy = pytest.importorskip('rclpy')

from lifecycle_msgs.srv import ChangeState, GetState  # noqa: E402
from rcl_interfaces.srv import SetParameters  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from rclpy.parameter import Parameter  # noqa: E402

from roadsight_core.messages import COMPRESSED_IMAGE, IMAGE, Header  # noqa: E402
from roadsight_core.ros.convert import message_class, to_rclpy  # noqa: E402
from roadsight_core.ros.subscription import Choice, qos_of  # noqa: E402
from tests.support.camera_frames import raw_fields  # noqa: E402

ROOT = Path(__file__).parents[2]
PATIENCE = 60.0  # seconds; only a failing test waits that long
OPTICAL_FRAME = 'camera_optical'
_numbers = itertools.count(1)


def confine_dds():
    on_humble = os.environ.get('ROS_DISTRO') == 'humble'
    os.environ['ROS_LOCALHOST_ONLY' if on_humble else 'ROS_AUTOMATIC_DISCOVERY_RANGE'] = (
        '1' if on_humble else 'LOCALHOST'
    )
    os.environ['ROS_DOMAIN_ID'] = str(1 + os.getpid() % 100)
    os.environ.setdefault('ROS_LOG_DIR', tempfile.gettempdir() + '/roadsight-test-logs')
    # As on Humble, where a wrong type in any field is an error.
    os.environ['ROS_PYTHON_CHECK_FIELDS'] = '1'


class Process:
    """A Python module that runs until it is interrupted."""

    def __init__(self, module, *arguments, environment=None):
        confine_dds()
        self._output = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            [sys.executable, '-m', module, *map(str, arguments)],
            env=os.environ | (environment or {}),
            cwd=ROOT,
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )

    @property
    def log(self):
        return Path(self._output.name).read_text()

    def wait(self):
        return self.popen.wait(PATIENCE)

    def interrupt(self):
        self.popen.send_signal(signal.SIGCONT)
        self.popen.send_signal(signal.SIGINT)
        try:
            return self.wait()
        finally:
            self.popen.kill()


class Bench:
    """A namespace of its own, with a camera, listeners and the processes under test."""

    def __init__(self):
        confine_dds()
        self.namespace = f'/test{os.getpid()}_{next(_numbers)}'
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self.node = rclpy.create_node('bench', namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.processes, self._publishers, self._subscriptions, self._clients = [], {}, {}, {}
        self.heard, self.stamp_ns = {}, 10**12
        self.listen('/diagnostics', 'diagnostic_msgs/msg/DiagnosticArray', wait=False)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.interrupt()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def start(self, module, *arguments, ros=(), environment=None, **parameters):
        ros = ['--ros-args', '-r', f'__ns:={self.namespace}', *ros]
        for name, value in parameters.items():
            ros += ['-p', f'{name}:={value}']
        self.processes.append(Process(module, *arguments, *ros, environment=environment))
        return self.processes[-1]

    def until(self, condition, meanwhile=None, period=0.1):
        """Spin until `condition` gives something true, calling `meanwhile` now and then."""
        deadline, due = time.monotonic() + PATIENCE, 0
        while not (result := condition()):
            logs = '\n'.join(process.log for process in self.processes)
            assert time.monotonic() < deadline, f'Waited in vain.\n{logs}'
            if meanwhile and time.monotonic() >= due:
                due = time.monotonic() + period
                meanwhile()
            self._executor.spin_once(timeout_sec=min(period, 0.02))
        return result

    def spin(self, seconds, meanwhile=None, period=0.1):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, meanwhile, period)

    def listen(self, topic, kind=IMAGE, wait=True, **qos):
        """Return the growing list of a topic's latest messages."""
        if topic not in self._subscriptions:
            heard = self.heard[topic] = deque(maxlen=500)
            self._subscriptions[topic] = self.node.create_subscription(
                message_class(kind), topic, lambda one: heard.append(one), _qos(50, **qos)
            )
        if wait:
            self.until(lambda: self.node.count_publishers(self.node.resolve_topic_name(topic)))
        return self.heard[topic]

    def stop_listening(self):
        for topic in self._subscriptions.keys() - {'/diagnostics'}:
            self.node.destroy_subscription(self._subscriptions.pop(topic))
            del self.heard[topic]

    def publisher(self, topic, kind, **qos):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(
                message_class(kind), topic, _qos(5, **qos)
            )
        return self._publishers[topic]

    def stop_publishing(self):
        while self._publishers:
            self.node.destroy_publisher(self._publishers.popitem()[1])

    def publish(self, topic, kind, fields, **qos):
        self.publisher(topic, kind, **qos).publish(to_rclpy(message_class(kind), fields))

    def send(self, frame, topic=None, **qos):
        """Publish a picture or an image's fields under the next stamp, and return its header."""
        fields = raw_fields(frame) if isinstance(frame, np.ndarray) else frame
        kind = COMPRESSED_IMAGE if 'format' in fields else IMAGE
        topic = topic or ('image/compressed' if 'format' in fields else 'image')
        self.stamp_ns += 33_000_007
        header = Header(self.stamp_ns, OPTICAL_FRAME)
        self.publish(topic, kind, fields | {'header': header.fields()}, **qos)
        return header

    def answers(self, frame, topics, **sending):
        """Send a frame until each of the topics has answered one and the same copy."""
        stamps = []

        def complete():
            heard = [
                {Header.of(_first(one)).stamp_ns: one for one in self.heard[t]} for t in topics
            ]
            for stamp in stamps:
                if all(stamp in by_stamp for by_stamp in heard):
                    self.answered = Header(stamp, OPTICAL_FRAME)
                    return [by_stamp[stamp] for by_stamp in heard]
            return None

        return self.until(complete, lambda: stamps.append(self.send(frame, **sending).stamp_ns))

    def status(self, node, holds=lambda status: True, meanwhile=None):
        """Wait for a new diagnostic of a node, as a dict, for which `holds` is true."""
        self.heard['/diagnostics'].clear()
        name = f'{self.namespace[1:]}/{node}'

        def found():
            statuses = (one for array in self.heard['/diagnostics'] for one in array.status)
            dicts = (_as_dict(status) for status in statuses if status.name == name)
            return next(filter(holds, dicts), None)

        return self.until(found, meanwhile)

    def says(self, node, text, meanwhile=None):
        return self.status(node, lambda status: text in status['message'], meanwhile)

    def call(self, service, kind, request):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        client = self._clients[service]
        self.until(client.service_is_ready)
        future = client.call_async(request)
        self.until(future.done)
        return future.result()

    def try_set(self, node, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(f'{node}/set_parameters', SetParameters, request).results[0]

    def set(self, node, **values):
        for name, value in values.items():
            result = self.try_set(node, name, value)
            assert result.successful, result.reason

    def transition(self, node, label):
        request = ChangeState.Request()
        request.transition.label = label
        return self.call(f'{node}/change_state', ChangeState, request).success

    def state(self, node):
        return self.call(f'{node}/get_state', GetState, GetState.Request()).current_state.label


def pixels_of(image):
    """Read an Image the way Nav2's semantic layer does: bytes in row order, with no padding."""
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, -1).squeeze()


def _qos(depth, **qos):
    return qos_of(Choice('', '', **qos), depth)


def _first(message):
    return message.markers[0] if hasattr(message, 'markers') else message


def _as_dict(status):
    values = {one.key: one.value for one in status.values}
    numbers = {key: float(value) for key, value in values.items() if _is_number(value)}
    return values | numbers | {'level': status.level[0], 'message': status.message}


def _is_number(text):
    return text.lstrip('-').replace('.', '', 1).isdigit()
