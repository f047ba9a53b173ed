"""semline_node: lanes or composition lines, in pixels and in metres."""

from collections.abc import Callable
from functools import partial
from typing import Any

from roadsight_core.backends import Backend
from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array
from roadsight_core.messages import CAMERA_INFO, TF_MESSAGE, Builders, Header, Topic
from roadsight_core.rig import Rig
from roadsight_core.ros.convert import message_class
from roadsight_core.ros.feed import CameraFeed
from roadsight_core.ros.health import WARN
from roadsight_core.ros.node import CameraNode
from roadsight_core.ros.process import run_nodes
from roadsight_core.ros.subscription import Choice, MatchedSubscription, qos_of
from semline_ros import messages
from semline_ros.ground import LaneFollower, Road
from semline_ros.lines import Lines
from semline_ros.model import TASKS, LineModel
from semline_ros.settings import SemlineSettings

TF_DEPTH = 100


class SemlineNode(CameraNode[SemlineSettings]):
    tasks = TASKS

    def __init__(
        self, name: str = 'semline_node', feed: CameraFeed | None = None, **options: Any
    ) -> None:
        super().__init__(name, SemlineSettings, feed, **options)
        self._rig = Rig(self.settings, self.feed.topic)
        self._follower = LaneFollower(self.settings)
        self._road = Road()
        self._finds_lanes = False
        self._camera_info = MatchedSubscription(self, self._on_camera_info)
        self._tf_subscriptions: list[Any] = []

    def topics(self, bundle: Bundle) -> dict[str, Topic]:
        self._finds_lanes = bundle.card.task == 'lanes'
        return messages.topics(bundle.card.task)

    def make_model(self, bundle: Bundle, backend: Backend) -> LineModel:
        self._follower.reset()
        return LineModel(bundle, backend)

    def builders(self, result: Lines, header: Header, rgb: Callable[[], Array]) -> Builders:
        self._rig.settings = self._follower.settings = self.settings
        if not self._finds_lanes:
            lens = self._calibrated(partial(self._rig.lens, result.size), 'No 3D markers')
            return messages.builders(result, header, rgb, lens=lens)
        camera = self._calibrated(
            partial(self._rig.camera, header, result.size), 'No lanes in metres'
        )
        self._road = self._follower.update(result, header.stamp_ns, camera)
        self.health.report('pitch', WARN, self._road.warning)
        return messages.builders(result, header, rgb, self._road)

    def figures(self) -> dict[str, str]:
        choice, error = self._camera_info.choice, self._road.pitch_error_deg
        figures = {'camera_info_topic': choice.topic if choice else ''}
        return figures | ({} if error is None else {'pitch_error_deg': f'{error:.2f}'})

    def follow_inputs(self) -> None:
        if self.is_active:
            topics = self.feed.camera_info_topics
            self._camera_info.follow([Choice(topic, CAMERA_INFO) for topic in topics])
        else:
            self._camera_info.close()
        kind = message_class(TF_MESSAGE)
        # /tf can be busy, and each message costs Python time.
        wanted = self.is_active and self._needs_tf and kind is not None
        if wanted and not self._tf_subscriptions:
            for topic, static in (('/tf', False), ('/tf_static', True)):
                qos = qos_of(Choice(topic, TF_MESSAGE, reliable=static, latched=static), TF_DEPTH)
                self._tf_subscriptions.append(
                    self.create_subscription(kind, topic, self._tf_reader(static), qos)
                )
        while self._tf_subscriptions and not wanted:
            self.destroy_subscription(self._tf_subscriptions.pop())

    @property
    def _needs_tf(self) -> bool:
        settings = self.settings
        return self._finds_lanes and (settings.camera_height is None or bool(settings.target_frame))

    def _tf_reader(self, static: bool) -> Callable[[Any], None]:
        return lambda message: self._rig.transforms.add(message, static)

    def _on_camera_info(self, info: Any) -> None:
        self._rig.info = info

    def _calibrated(self, look_up: Callable[[], Any], absent: str) -> Any:
        """Return what the rig has, or None, with the reason in diagnostics."""
        try:
            found, problem = look_up(), ''
        except RoadsightError as error:
            found, problem = None, f'{absent}: {error}'
            if self._needs_tf and message_class(TF_MESSAGE) is None:
                problem += ' TF cannot be read, as tf2_msgs is not installed.'
        self.health.report('calibration', WARN, problem)
        return found


def main() -> None:
    run_nodes(lambda: [SemlineNode()])
