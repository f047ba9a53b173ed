"""hssn_node: labels, colours and confidence at every level of a class tree."""

from collections.abc import Callable
from typing import Any

from hssn_ros import messages
from hssn_ros.hierarchy import Hierarchy
from hssn_ros.model import TASKS, SceneModel
from hssn_ros.scene import Scene
from hssn_ros.settings import HssnSettings
from roadsight_core.backends import Backend
from roadsight_core.bundle import Bundle
from roadsight_core.images import Array
from roadsight_core.messages import Builders, Fields, Header, Topic
from roadsight_core.ros.feed import CameraFeed
from roadsight_core.ros.node import CameraNode
from roadsight_core.ros.process import run_nodes


class HssnNode(CameraNode[HssnSettings]):
    tasks = TASKS

    def __init__(
        self, name: str = 'hssn_node', feed: CameraFeed | None = None, **options: Any
    ) -> None:
        super().__init__(name, HssnSettings, feed, **options)

    def topics(self, bundle: Bundle) -> dict[str, Topic]:
        return messages.topics(_hierarchy(bundle))

    def make_model(self, bundle: Bundle, backend: Backend) -> SceneModel:
        return SceneModel(bundle, backend)

    def builders(self, result: Scene, header: Header, rgb: Callable[[], Array]) -> Builders:
        return messages.builders(result, header, rgb, self.settings.overlay_level or None)

    def latched(self, bundle: Bundle, header: Header) -> dict[str, Fields]:
        certainty = self.settings.thresholds(bundle.card.thresholds)['certainty']
        return messages.label_infos(_hierarchy(bundle), header, certainty)

    def check_settings(self, settings: HssnSettings, bundle: Bundle) -> None:
        if settings.overlay_level:
            _hierarchy(bundle).level(settings.overlay_level)


def _hierarchy(bundle: Bundle) -> Hierarchy:
    return Hierarchy.from_data(bundle.card.network.get('hierarchy'), bundle.folder)


def main() -> None:
    run_nodes(lambda: [HssnNode()])
