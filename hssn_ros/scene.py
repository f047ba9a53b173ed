"""What a scene model returns."""

from dataclasses import dataclass

import cv2
import numpy as np

from hssn_ros.hierarchy import CERTAIN, UNLABELLED, Hierarchy
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Box, Size, resize_ids


@dataclass(frozen=True, eq=False)
class Scene:
    """Labels at every level of a class tree. They are scaled to the camera's size on request."""

    hierarchy: Hierarchy
    size: Size
    box: Box  # the part of the picture that the grids cover
    leaf_grid: Array
    certain_grid: Array
    confidence_grids: Array  # one for each level, finest first
    blank: bool = False

    def labels(self, level: str | None = None) -> Array:
        """Return HxW ids at a level (default: the leaves) or at `certain`; 255 is unlabelled."""
        return self._enlarge(self.grid(level), UNLABELLED)

    def colors(self, level: str | None = None) -> Array:
        """Return the labels as an HxWx3 RGB picture."""
        palette = self.hierarchy.level(level or self.hierarchy.levels[0].name).palette
        ids = cv2.cvtColor(self.grid(level), cv2.COLOR_GRAY2RGB)
        return self._enlarge(cv2.LUT(ids, palette[:, None]), 0)

    def confidence(self, level: str | None = None) -> Array:
        """Return HxW confidence in the labels of a level, from 0 to 255."""
        if level == CERTAIN:
            raise RoadsightError(f"'{CERTAIN}' has no confidence. Ask for a level of the tree.")
        index = self.hierarchy.levels.index(self.hierarchy.level(level)) if level else 0
        return self._enlarge(self.confidence_grids[index], 0)

    def grid(self, level: str | None = None) -> Array:
        """Return the ids at the model's own resolution."""
        if level is None:
            return self.leaf_grid
        if level == CERTAIN:
            return self.certain_grid
        return cv2.LUT(self.leaf_grid, self.hierarchy.level(level).of_leaf)

    def _enlarge(self, grid: Array, outside: int) -> Array:
        inside = resize_ids(grid, (self.box.width, self.box.height))
        if (self.box.width, self.box.height) == self.size:
            return inside
        whole = np.full((self.size[1], self.size[0], *grid.shape[2:]), outside, np.uint8)
        whole[self.box.slices] = inside
        return whole
