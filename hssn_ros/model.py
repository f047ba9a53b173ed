"""Run a scene model."""

import numpy as np

from hssn_ros.hierarchy import UNLABELLED, Hierarchy
from hssn_ros.scene import Scene
from roadsight_core.backends import Backend
from roadsight_core.bundle import Bundle
from roadsight_core.images import Array
from roadsight_core.model import Model, View

TASKS = ('scenes',)


def tree_of(bundle: Bundle) -> Hierarchy:
    return Hierarchy.from_data(bundle.card.network.get('hierarchy'), bundle.folder)


class SceneModel(Model[Scene]):
    """Labels a picture at every level of its class tree."""

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        super().__init__(bundle, backend)
        self.hierarchy = tree_of(bundle)

    def decode(self, outputs: dict[str, Array] | None, view: View) -> Scene:
        if outputs is None:
            nothing = np.full((1, 1), UNLABELLED, np.uint8)
            unsure = np.zeros((self.hierarchy.depth, 1, 1), np.uint8)
            return Scene(self.hierarchy, view.size, view.box, nothing, nothing, unsure, blank=True)
        grids = (outputs[name][0] for name in ('leaf', 'certain', 'confidence'))
        leaf, certain, confidence = grids
        return Scene(self.hierarchy, view.size, view.box, leaf, certain, confidence)
