"""The review of a scene model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from hssn_ros.drawing import draw_scene
from hssn_ros.hierarchy import CERTAIN, UNLABELLED, Hierarchy
from hssn_ros.scene import Scene
from roadsight.evaluation.review import LEAST_CERTAIN_FRAMES, Review, mean, number
from roadsight_core.images import Array, Box, resize_ids, size_of
from roadsight_core.tally import Tally, ratio

if TYPE_CHECKING:
    from hssn_ros.datasets import MaskClass

# How far down the tree a `certain` label goes.
LEAF, GROUP, NOTHING = range(3)
CURVE_STEP = 5  # of 255


class SceneReview(Review):
    task = 'scenes'
    frame_score = 'pixel accuracy'

    def __init__(
        self,
        name: str,
        hierarchy: Hierarchy,
        classes: 'Mapping[int, MaskClass] | None' = None,
        least_certain: int = LEAST_CERTAIN_FRAMES,
    ) -> None:
        super().__init__(name, least_certain)
        self._hierarchy = hierarchy
        self._depths = np.full(256, NOTHING, np.uint8)
        self._depths[: len(hierarchy.names)] = GROUP
        self._depths[: len(hierarchy.leaves)] = LEAF
        # back_off: depth, whether the `certain` label is right, whether the leaf is right.
        self.tallies['scenes'] = Tally(
            0, leaves=(256,), certain=(256,), flicker=(2,), back_off=(3, 2, 2)
        )
        if classes is None:
            return
        from hssn_ros.datasets import leaf_sets
        from hssn_ros.metrics import SceneMetrics

        self.metrics = self.tallies['metrics'] = SceneMetrics(hierarchy, classes)
        sets = leaf_sets(classes, hierarchy)
        self._fits = np.zeros((256, 256), np.uint8)  # by true value and predicted node
        self._fits[:, : len(hierarchy.names)] = sets @ hierarchy.ancestry
        self._first_leaf = np.where(sets.any(1), sets.argmax(1), UNLABELLED).astype(np.uint8)

    def key(self) -> list[tuple[str, Any]]:
        level, seen = self._hierarchy.levels[0], self.tallies['scenes'].counts['leaves']
        return [
            (name, level.palette[leaf].tolist())
            for leaf, name in enumerate(level.names)
            if seen[leaf] or self.metrics is not None
        ]

    def _observe(self, result: Scene, previous: Scene | None) -> float | None:
        if result.blank:
            return None
        counts, grid = self.tallies['scenes'].counts, result.leaf_grid
        counts['leaves'] += _histogram(grid)
        if previous is not None and previous.leaf_grid.shape == grid.shape:
            counts['flicker'] += int(np.count_nonzero(grid != previous.leaf_grid)), grid.size
        if _is_bare(result):
            return None
        counts['certain'] += _histogram(result.certain_grid)
        return 100 * cv2.mean(result.confidence_grids[0])[0] / 255

    def _score(self, group: str, result: Scene, truth: Array) -> float:
        leaves = resize_ids(result.labels(), size_of(truth))
        if _is_bare(result):
            return self.metrics.add(group, truth, leaves)
        certain = resize_ids(result.labels(CERTAIN), size_of(truth))
        rows = truth.astype(np.uint16) << 8
        cells = self._depths[certain] * 4 + self._fits.take(rows | certain) * 2
        cells += self._fits.take(rows | leaves)
        cells[truth == UNLABELLED] = 255
        self.tallies['scenes'].counts['back_off'] += _histogram(cells)[:12].reshape(3, 2, 2)
        return self.metrics.add_scene(group, truth, result)

    def _agreement(self, result: Scene, other: Scene) -> float:
        return 100 * float((result.labels() == resize_ids(other.labels(), result.size)).mean())

    def _observed(self) -> dict[str, float | None]:
        counts = self.tallies['scenes'].counts
        unsure = counts['certain'][self._depths != LEAF].sum()
        return {
            'backed off': mean(unsure, counts['certain'].sum(), 100),
            'flicker': mean(counts['flicker'][0], counts['flicker'][1], 100),
        }

    def _details(self) -> dict[str, Any]:
        seen = self.tallies['scenes'].counts['leaves']
        shares = {
            name: mean(seen[leaf], seen.sum(), 100)
            for leaf, name in enumerate(self._hierarchy.leaves)
            if seen[leaf]
        }
        if self.metrics is None:
            return {'class_shares': shares}
        levels = {name: _level(self.metrics.level(name)) for name in self.metrics.levels}
        finest = levels[self.metrics.levels[0]]
        scores = {name: number(value) for name, value in self.metrics.scores().items()}
        scores['pixel accuracy'] = finest['pixel_accuracy']
        scores['calibration error'] = finest['calibration_error']
        back_off = _back_off(self.tallies['scenes'].counts['back_off'])
        return {'scores': scores, 'class_shares': shares, 'levels': levels, 'back_off': back_off}

    def _draw(self, rgb: Array, result: Scene) -> Array:
        return draw_scene(rgb, result)

    def _draw_truth(self, rgb: Array, result: Scene, truth: Array) -> Array:
        whole = Box(0, 0, *result.size)
        return draw_scene(rgb, replace(result, box=whole, leaf_grid=self._first_leaf[truth]))


def scene_of(leaves: Array, hierarchy: Hierarchy) -> Scene:
    """Return bare leaf ids as a result whose confidence is unknown."""
    size = size_of(leaves)
    return Scene(hierarchy, size, Box(0, 0, *size), leaves, leaves, np.zeros((0, 1, 1), np.uint8))


def _is_bare(scene: Scene) -> bool:
    return not len(scene.confidence_grids)


def _histogram(ids: Array) -> Array:
    return np.bincount(ids.ravel(), minlength=256)


def _level(scores: Any) -> dict[str, Any]:
    confusion = scores.confusion
    hits, pixels = confusion.diagonal(), confusion.sum(1)
    recall = 100 * ratio(hits, pixels, np.nan)
    precision = 100 * ratio(hits, confusion.sum(0)[:-1], np.nan)
    return {
        'miou': number(scores.miou),
        'pixel_accuracy': number(scores.pixel_accuracy),
        'calibration_error': number(scores.calibration_error),
        'classes': {
            name: {
                'iou': number(scores.iou[row]),
                'recall': number(recall[row]),
                'precision': number(precision[row]),
                'pixels': int(pixels[row]),
            }
            for row, name in enumerate(scores.names)
        },
        'confusion': confusion.tolist(),
        'accuracy_against_coverage': [
            {
                'confidence': step / 255,
                'coverage': float(scores.coverage[step]),
                'accuracy': float(scores.accuracy[step]),
            }
            for step in range(0, 256, CURVE_STEP)
            if np.isfinite(scores.accuracy[step])
        ],
    }


def _back_off(counts: Array) -> dict[str, Any]:
    """How often `certain` labels are right, beside the leaves of the very same pixels."""
    parts = {
        'class': counts[LEAF],
        'group': counts[GROUP],
        'class or group': counts[LEAF] + counts[GROUP],
        'no label': counts[NOTHING],
    }
    return {
        name: {
            'coverage': mean(part.sum(), counts.sum(), 100),
            'accuracy': mean(part[1].sum(), part.sum(), 100) if name != 'no label' else None,
            'leaf_accuracy': mean(part[:, 1].sum(), part.sum(), 100),
        }
        for name, part in parts.items()
        if counts.any()
    }
