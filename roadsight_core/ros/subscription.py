"""A subscription that follows its publisher's topic, type and QoS."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from roadsight_core.ros.convert import message_class

try:
    from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks, UnsupportedEventTypeError

DEPTH = 10  # room for frames that wait for a repair; the reader never lets whole ones queue
HAS_MESSAGE_INFO = hasattr(Subscription, 'CallbackType')  # not on Humble


class Choice(NamedTuple):
    """One way to subscribe."""

    topic: str
    type: str
    reliable: bool = True
    latched: bool = False


class MatchedSubscription:
    """A reliable reader hears no best-effort camera, and a best-effort one loses large frames."""

    def __init__(self, node: Node, callback: Callable[[Any], None]) -> None:
        self._node = node
        self._callback = callback
        self._subscription: Any = None
        self.choice: Choice | None = None
        self._reported_lost = self._skipped = 0
        self._publishers = 0
        self._sequence_number: int | None = None

    @property
    def lost(self) -> int:
        """Messages known to be missing. DDS reports none that a reliable writer gave up on."""
        return max(self._reported_lost, self._skipped)

    def follow(self, choices: Sequence[Choice], reliability: str = 'auto') -> None:
        """Subscribe to the first choice that is published. Call this again and again."""
        choice = next(filter(None, map(self._as_offered, choices)), None)
        if choice is None:
            # Stay for a camera that restarts. Some bridges publish only once there is a reader.
            stays = self.choice and self.choice[:2] in [one[:2] for one in choices]
            choice = self.choice if self.choice and stays else choices[0]
        if reliability != 'auto':
            choice = choice._replace(reliable=reliability == 'reliable')
        if choice != self.choice:
            self.close()
            self._subscription, self.choice = self._subscribe(choice), choice

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self.choice = self._sequence_number = None

    def _as_offered(self, choice: Choice) -> Choice | None:
        offers = [
            publisher.qos_profile
            for publisher in self._node.get_publishers_info_by_topic(choice.topic)
            if publisher.topic_type == choice.type
        ]
        if not offers:
            return None
        self._publishers = len(offers)
        return choice._replace(
            reliable=all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers),
            latched=all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers),
        )

    def _subscribe(self, choice: Choice) -> Any:
        callback = self._on_numbered if HAS_MESSAGE_INFO else self._callback
        arguments = message_class(choice.type), choice.topic, callback, qos_of(choice, DEPTH)
        # A mismatch lasts only until the next `follow`, so rclpy's warning would mislead.
        events = SubscriptionEventCallbacks(message_lost=self._on_lost, use_default_callbacks=False)
        try:
            return self._node.create_subscription(*arguments, event_callbacks=events)
        except UnsupportedEventTypeError:
            return self._node.create_subscription(*arguments)

    def _on_lost(self, event: Any) -> None:
        self._reported_lost += event.total_count_change

    def _on_numbered(self, message: Any, info: Any) -> None:
        before, number = self._sequence_number, info.get('publication_sequence_number')
        self._sequence_number = number if self._publishers == 1 else None
        if before is not None and self._sequence_number is not None:
            self._skipped += max(number - before - 1, 0)
        self._callback(message)


def qos_of(choice: Choice, depth: int) -> QoSProfile:
    reliable, latched = choice.reliable, choice.latched
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
