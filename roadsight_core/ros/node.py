"""The lifecycle node that both tasks complete."""

import time
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.qos_overriding_options import QoSOverridingOptions

from roadsight_core.backends import Backend
from roadsight_core.bundle import Bundle, open_bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array
from roadsight_core.messages import Builders, Fields, Header, Topic
from roadsight_core.model import Model
from roadsight_core.ros import parameters
from roadsight_core.ros.convert import message_class, to_rclpy
from roadsight_core.ros.feed import CameraFeed
from roadsight_core.ros.health import ERROR, OK, WARN, Health
from roadsight_core.ros.runner import Runner
from roadsight_core.ros.settings import NodeSettings
from roadsight_core.ros.subscription import Choice, qos_of

S = TypeVar('S', bound=NodeSettings)

TICK = 0.2  # seconds between looks at the camera's publisher and at the node's health
DIAGNOSTICS_PERIOD = 1.0
RESULT_DEPTH = 5


class CameraNode(LifecycleNode, Generic[S]):
    """Runs one model on the newest frame of `image`. Nodes of one process can share a `feed`."""

    tasks: ClassVar[tuple[str, ...]]

    def __init__(
        self, name: str, settings: type[S], feed: CameraFeed | None = None, **options: Any
    ) -> None:
        super().__init__(name, **options)
        self.settings = parameters.declare(self, settings)
        self.health = Health(self._log)
        self.feed = feed or CameraFeed(self, lambda: self.settings)
        self.runner: Runner | None = None
        self.is_active = False
        self.failure: Exception | None = None  # ends the process, so that launch respawns it
        self._diagnostics = self.create_publisher(DiagnosticArray, '/diagnostics', 10)
        self._reported: tuple[int, float] = OK, 0.0
        self.add_on_set_parameters_callback(self._on_parameters)
        # A steady clock, since diagnostics must go on while simulated time stands still.
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    # What a task fills in.

    def topics(self, bundle: Bundle) -> dict[str, Topic]:
        """Return the model's output topics, or raise if the settings do not suit it."""
        raise NotImplementedError

    def make_model(self, bundle: Bundle, backend: Backend) -> Model[Any]:
        raise NotImplementedError

    def builders(self, result: Any, header: Header, rgb: Callable[[], Array]) -> Builders:
        """Return a frame's messages. This runs on the worker's thread."""
        raise NotImplementedError

    def latched(self, bundle: Bundle, header: Header) -> dict[str, Fields]:
        return {}

    def check_settings(self, settings: S, bundle: Bundle) -> None:
        """Raise if settings that are valid by themselves do not suit the model."""

    def follow_inputs(self) -> None:
        """Keep any further subscriptions in step with the node's state."""

    def figures(self) -> dict[str, str]:
        return {}

    # The lifecycle.

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.health.forget()
        try:
            bundle = open_bundle(self.settings.model)
            if bundle.card.task not in self.tasks:
                raise RoadsightError(
                    f'{bundle.name} is a {bundle.card.task} model. '
                    f'This node needs one for {" or ".join(self.tasks)}.'
                )
            topics = self.topics(bundle)
            self.check_settings(self.settings, bundle)
            self.runner = Runner(self, bundle, topics, self._advertise(topics))
        except Exception as error:  # rclpy would swallow it without a word
            self.health.report('configure', ERROR, _describe(error), lasting=True)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        result = super().on_activate(state)
        self.is_active = True
        self._apply_settings()
        self.follow_inputs()
        self.feed.poll()
        return result

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop_listening()
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def release(self) -> None:
        """Stop the threads and any engine build, and free the model."""
        self._stop_listening()
        runner, self.runner = self.runner, None
        if runner is not None:
            runner.close()
            for publisher in runner.publishers.values():
                self.destroy_lifecycle_publisher(publisher)

    # What the runner calls, from its threads.

    def announce(self, text: str) -> None:
        self._log(OK, text)

    def fail(self, error: Exception) -> None:
        self.health.report('failure', ERROR, _describe(error), lasting=True)
        self.failure = error

    def age_of(self, header: Header) -> float:
        return (self.get_clock().now().nanoseconds - header.stamp_ns) / 1e9

    def publish_diagnostics(self) -> None:
        problems, runner = self.health.problems(), self.runner
        model = runner and runner.model
        if not self.is_active:
            state = 'inactive' if runner else 'unconfigured'
        elif runner and model:
            state = 'running' if runner.read_topics() else 'idle: no subscribers'
        else:
            state = 'loading'
        values = {
            'state': state,
            'model': self.settings.model,
            'backend': model.backend.describe() if model else '',
            **self.feed.figures(),
            **self.health.figures(),
            **self.figures(),
        }
        level = problems[0].level if problems else OK
        status = {
            'level': bytes([level]),
            'name': self.get_fully_qualified_name().lstrip('/'),
            'message': ' | '.join(problem.text for problem in problems) or state,
            'hardware_id': self.feed.topic,
            'values': [{'key': key, 'value': value} for key, value in values.items()],
        }
        fields = {'header': self._now().fields(), 'status': [status]}
        self._diagnostics.publish(to_rclpy(DiagnosticArray, fields))
        self._reported = level, time.monotonic()

    def _advertise(self, topics: dict[str, Topic]) -> dict[str, Any]:
        publishers = {}
        for name, topic in topics.items():
            kind, full_name = message_class(topic.type), f'{self.settings.prefix}/{name}'
            if kind is None:
                package = topic.type.partition('/')[0]
                text = (
                    f'{package} is not installed, so {name.rpartition("/")[2]} is not published. '
                    f'Install ros-$ROS_DISTRO-{package.replace("_", "-")}.'
                )
                self.health.report(package, WARN, text, lasting=True)
                continue
            # Reliable suits every reader. Keeping only the last few means never waiting for one.
            depth = 1 if topic.latched or topic.for_viewers else RESULT_DEPTH
            publishers[name] = self.create_lifecycle_publisher(
                kind,
                full_name,
                qos_of(Choice(full_name, topic.type, latched=topic.latched), depth),
                qos_overriding_options=QoSOverridingOptions.with_default_policies(),
            )
        return publishers

    def _stop_listening(self) -> None:
        self.is_active = False
        if self.runner is not None:
            self.feed.detach(self.runner.offer)
            self.runner.pause()
        self.follow_inputs()

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            settings = parameters.changed(self.settings, changes, self.runner is not None)
            if self.runner is not None:
                self.check_settings(settings, self.runner.bundle)
        except RoadsightError as error:
            return SetParametersResult(successful=False, reason=str(error))
        # Humble has no callback for after a change. No later check can refuse one of ours.
        self.settings = settings
        self._apply_settings()
        return SetParametersResult(successful=True)

    def _apply_settings(self) -> None:
        if self.is_active and self.runner is not None:
            self.feed.attach(self.runner.offer, self.runner.needed_size)
            for name, fields in self.latched(self.runner.bundle, self._now()).items():
                if publisher := self.runner.publishers.get(name):
                    publisher.publish(to_rclpy(publisher.msg_type, fields))

    def _tick(self) -> None:
        if self.runner is not None:
            self.runner.check()
        if self.is_active:
            self.feed.poll()
            self.follow_inputs()
        self.health.report('silence', ERROR, self.feed.silence() if self.is_active else '')
        self.health.report('loss', WARN, self.feed.loss() if self.is_active else '')
        level = max((problem.level for problem in self.health.problems()), default=OK)
        reported_level, reported_at = self._reported
        if (
            level != reported_level
            or time.monotonic() > reported_at + DIAGNOSTICS_PERIOD - TICK / 2
        ):
            self.publish_diagnostics()

    def _now(self) -> Header:
        return Header(self.get_clock().now().nanoseconds)

    def _log(self, level: int, text: str) -> None:
        # rclpy ties each line of code to one severity.
        if level == ERROR:
            self.get_logger().error(text)
        elif level == WARN:
            self.get_logger().warning(text)
        else:
            self.get_logger().info(text)


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, RoadsightError) else repr(error)
