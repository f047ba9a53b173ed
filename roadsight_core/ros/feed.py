"""One camera's frames, received and decoded once for all the nodes of a process."""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from roadsight_core.encodings import DecodeOptions, Picture, decode
from roadsight_core.images import Size
from roadsight_core.messages import COMPRESSED_IMAGE, IMAGE, Header
from roadsight_core.ros.dds import loss_remedy
from roadsight_core.ros.health import LINGER
from roadsight_core.ros.settings import NodeSettings
from roadsight_core.ros.subscription import Choice, MatchedSubscription

SILENCE = 3.0  # seconds without an image that are an error
COMPRESSED = '/compressed'
_OUR_PICTURES = ('/labels', '/confidence', '/overlay', '/overlay/compressed')


class Capture:
    """A received message. Whoever first needs its pixels decodes them."""

    def __init__(self, message: Any) -> None:
        self.header = Header.of(message)
        self.arrived = time.monotonic()
        self._message = message
        self._pictures: dict[DecodeOptions, Picture] = {}
        self._lock = threading.Lock()

    def picture(self, settings: NodeSettings, at_least: Size | None = None) -> Picture:
        """Decode the message. With `at_least`, a large JPEG may come out reduced."""
        is_compressed = hasattr(self._message, 'format')
        options = DecodeOptions(
            settings.encoding, settings.bit_depth, at_least if is_compressed else None
        )
        if is_compressed and at_least is None:
            # Only an overlay asks for this. Under the lock it would hold up another node's result.
            return decode(self._message, options)
        with self._lock:
            if options not in self._pictures:
                self._pictures[options] = decode(self._message, options)
            return self._pictures[options]


Listener = Callable[[Capture], None]


class CameraFeed:
    """Subscribes through `node`, as its `settings` say, for as long as anyone listens."""

    def __init__(self, node: Node, settings: Callable[[], NodeSettings]) -> None:
        self._node = node
        self._settings = settings
        self._base = node.resolve_topic_name('image')
        self._subscription = MatchedSubscription(node, self._on_image)
        self._listeners: dict[Listener, Size] = {}
        self._heard_at = 0.0
        self._lost_seen, self._lost_at = 0, -LINGER

    @property
    def topic(self) -> str:
        choice = self._subscription.choice
        return choice.topic if choice else self._base

    @property
    def camera_info_topics(self) -> list[str]:
        """The remapped name; or else the image's sibling, as in image_transport, then the plain."""
        named = self._node.resolve_topic_name('camera_info')
        if named != self._node.resolve_topic_name('camera_info', only_expand=True):
            return [named]
        sibling = self._base.removesuffix(COMPRESSED).rpartition('/')[0] + '/camera_info'
        return [sibling, named]

    @property
    def needed_size(self) -> Size:
        """The smallest picture that serves every listener."""
        widths, heights = zip((1, 1), *self._listeners.values(), strict=True)
        return max(widths), max(heights)

    def attach(self, listener: Listener, needs: Size) -> None:
        if not self._listeners:
            self._heard_at = time.monotonic()
        # Replaced, not changed, as worker threads read it.
        self._listeners = self._listeners | {listener: needs}

    def detach(self, listener: Listener) -> None:
        self._listeners = {one: size for one, size in self._listeners.items() if one != listener}
        if not self._listeners:
            self._subscription.close()

    def poll(self) -> None:
        """Follow the camera's publisher."""
        settings = self._settings()
        raw, compressed = Choice(self._base, IMAGE), Choice(self._base, COMPRESSED_IMAGE)
        if self._base.endswith(COMPRESSED):
            choices = [compressed]
        else:
            below = Choice(self._base + COMPRESSED, COMPRESSED_IMAGE)
            by_transport = {'raw': [raw], 'compressed': [below, compressed]}
            choices = by_transport.get(settings.transport, [raw, below, compressed])
        self._subscription.follow(choices, settings.reliability)
        if self._subscription.lost > self._lost_seen:
            self._lost_seen, self._lost_at = self._subscription.lost, time.monotonic()

    def figures(self) -> dict[str, str]:
        choice = self._subscription.choice
        return {
            'image_topic': self.topic,
            'reliability': 'best_effort' if choice and not choice.reliable else 'reliable',
            'lost_in_transport': str(self._subscription.lost),
        }

    def loss(self) -> str:
        """Say what to do if frames have lately gone missing."""
        choice = self._subscription.choice
        if choice is None or time.monotonic() > self._lost_at + LINGER:
            return ''
        return f'Frames on {self.topic} are being lost in transport. {loss_remedy(choice.reliable)}'

    def silence(self) -> str:
        """Say why no images come, if none has for a while."""
        if time.monotonic() < self._heard_at + SILENCE:
            return ''
        choice = self._subscription.choice
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        names = ', '.join(
            f'{one.node_namespace.rstrip("/")}/{one.node_name} '
            f'({one.topic_type}, {one.qos_profile.reliability.name.lower()})'
            for one in publishers
        )
        text = f'No images on {self.topic}. Publishers: {names or "none"}.'
        if choice and any(one.topic_type == choice.type for one in publishers):
            if not choice.reliable:
                return f'{text} If it sends, they are lost in transport. {loss_remedy(False)}'
            if self._settings().reliability == 'reliable':
                return f'{text} If it is best effort, set reliability to auto.'
            return f'{text} Check that the camera is sending.'
        others = self._other_cameras()
        if others:
            return f'{text} Images are on {", ".join(others[:4])}. Try image:={others[0]}'
        return f'{text} Start the camera, and check ROS_DOMAIN_ID.'

    def _other_cameras(self) -> list[str]:
        """Return the published image topics, the likeliest colour camera first."""
        types = dict(self._node.get_topic_names_and_types())
        found = [
            topic
            for topic, kinds in types.items()
            if {IMAGE, COMPRESSED_IMAGE} & set(kinds)
            and not topic.endswith(_OUR_PICTURES)
            and topic.removesuffix('/color') + '/labels' not in types
            and self._node.count_publishers(topic)
        ]
        unlikely = ('depth', 'infra', 'zstd', 'compressed')
        return sorted(found, key=lambda name: ([word in name.lower() for word in unlikely], name))

    def _on_image(self, message: Any) -> None:
        capture = Capture(message)
        if capture.arrived > self._heard_at + SILENCE:
            self._node.get_logger().info(f'Images are coming on {self.topic}.')
        self._heard_at = capture.arrived
        for listener in self._listeners:
            listener(capture)
