"""A scene as ROS messages, for the live node and for bags. Topics are relative to PREFIX."""

from collections.abc import Callable
from functools import partial

from hssn_ros.drawing import draw_scene
from hssn_ros.hierarchy import CERTAIN, Hierarchy
from hssn_ros.scene import Scene
from roadsight_core.images import Array
from roadsight_core.messages import (
    IMAGE,
    LABEL_INFO,
    OVERLAY_TOPICS,
    Builders,
    Fields,
    Header,
    Topic,
    image_fields,
    overlay_builders,
)

PREFIX = 'hssn'


def topics(hierarchy: Hierarchy) -> dict[str, Topic]:
    """Return every topic of a class tree."""
    found = {}
    for level in (*hierarchy.levels, hierarchy.certain):
        found[f'{level.name}/labels'] = Topic(IMAGE)
        if level.name != CERTAIN:
            found[f'{level.name}/confidence'] = Topic(IMAGE)
        found[f'{level.name}/color'] = Topic(IMAGE, for_viewers=True)
        found[f'{level.name}/label_info'] = Topic(LABEL_INFO, latched=True)
    return found | OVERLAY_TOPICS


def label_infos(hierarchy: Hierarchy, header: Header, certainty: float) -> dict[str, Fields]:
    """Return the latched messages, which name each level's ids."""
    return {
        f'{level.name}/label_info': {
            'header': header.fields(),
            'class_map': [
                {'class_id': index, 'class_name': name} for index, name in enumerate(level.names)
            ],
            'threshold': float(certainty) if level.name == CERTAIN else 0.0,
        }
        for level in (*hierarchy.levels, hierarchy.certain)
    }


def builders(
    scene: Scene, header: Header, rgb: Callable[[], Array], overlay_level: str | None = None
) -> Builders:
    """Return a builder for each topic that is not latched. Only overlays call `rgb`."""

    def image(pixels: Callable[[str], Array], level: str) -> Fields:
        return image_fields(header, pixels(level))

    found: Builders = {}
    for level in (*scene.hierarchy.levels, scene.hierarchy.certain):
        found[f'{level.name}/labels'] = partial(image, scene.labels, level.name)
        if level.name != CERTAIN:
            found[f'{level.name}/confidence'] = partial(image, scene.confidence, level.name)
        found[f'{level.name}/color'] = partial(image, scene.colors, level.name)
    return found | overlay_builders(header, lambda: draw_scene(rgb(), scene, overlay_level))
