"""Draw a scene over its picture."""

import cv2

from hssn_ros.hierarchy import UNLABELLED
from hssn_ros.scene import Scene
from roadsight_core.images import Array, resize_ids, size_of

OPACITY = 0.5


def draw_scene(rgb: Array, scene: Scene, level: str | None = None) -> Array:
    """Return a copy of `rgb`, at any scale, tinted by class. Unlabelled pixels stay as they are."""
    colors = scene.colors(level)
    if size_of(rgb) != scene.size:
        colors = resize_ids(colors, size_of(rgb))
    drawn = cv2.addWeighted(rgb, 1 - OPACITY, colors, OPACITY, 0)
    if (scene.box.width, scene.box.height) != scene.size or scene.grid(level).max() == UNLABELLED:
        unlabelled = resize_ids(scene.labels(level), size_of(rgb)) == UNLABELLED
        cv2.copyTo(rgb, unlabelled.view('uint8'), drawn)
    return drawn
