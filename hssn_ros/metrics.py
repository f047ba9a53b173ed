"""Scores of scene labels: mIoU at each level, accuracy against coverage, and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hssn_ros.datasets.classes import MaskClass
from hssn_ros.hierarchy import Hierarchy, Level
from hssn_ros.scene import Scene
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, resize_ids, size_of
from roadsight_core.tally import Tally, ratio

CALIBRATION_BINS = 16
WRONG, RIGHT, UNSCORED = range(3)


@dataclass(frozen=True, eq=False)
class LevelScores:
    """One level's scores, in percent. A class that is neither there nor predicted has NaN."""

    names: tuple[str, ...]
    iou: Array
    miou: float
    pixel_accuracy: float
    confusion: Array  # pixels: rows are truth; the extra last column is "none of these"
    # Entry n counts the pixels with a confidence of at least n/255. NaN without confidences.
    coverage: Array
    accuracy: Array
    calibration_error: float


class _Grouping:
    """The classes that a level is scored in, given how fine the truth is.

    A true class is a set of the level's nodes. The smallest sets are scored, joined where they
    overlap. A larger set, such as a cyclist between human and vehicle, is nobody's hit or miss,
    but a prediction outside it is a false positive.
    """

    def __init__(self, level: Level, classes: Sequence[MaskClass], leaves: int) -> None:
        of_leaf = level.of_leaf[:leaves].tolist()
        sets = [frozenset(of_leaf[leaf] for leaf in each.leaves) for each in classes]
        groups: list[frozenset[int]] = []
        for nodes in sets:
            if nodes not in groups and not any(other < nodes for other in sets):
                touching = [group for group in groups if group & nodes]
                groups = [group for group in groups if not group & nodes]
                groups.append(nodes.union(*touching))
        names = {nodes: each.name for nodes, each in zip(sets, classes, strict=True)}
        is_finest = len(level.names) == leaves
        self.names = tuple(
            names[group]
            if is_finest and group in names
            else ' / '.join(level.names[node] for node in sorted(group))
            for group in groups
        )
        # Truth x group, leaf x group and truth x leaf. The extra leaf is "no label".
        self.rows = np.array([[nodes <= group for group in groups] for nodes in sets], np.int64)
        predicted = [*of_leaf, -1]
        self.columns = np.array([[n in group for group in groups] for n in predicted], np.int64)
        self.fits = np.array([[node in nodes for node in predicted] for nodes in sets])
        self.fits |= self.rows @ self.columns.T > 0
        self.too_coarse = ~self.rows.any(1)

    def confusion(self, counts: Array) -> Array:
        by_group = self.rows.T @ counts
        named = by_group @ self.columns
        return np.column_stack([named, by_group.sum(1) - named.sum(1)])

    def hits_and_unions(self, counts: Array) -> Array:
        confusion = self.confusion(counts)
        hits = confusion.diagonal()
        stray = (counts * ~self.fits)[self.too_coarse].sum(0) @ self.columns
        return np.array([hits, confusion.sum(1) + confusion.sum(0)[:-1] - hits + stray])


class SceneMetrics(Tally):
    """One confusion matrix over all frames, from which every level is scored.

    `classes` says what the truth's values mean (default: leaf ids). Other values are ignored.
    """

    def __init__(
        self, hierarchy: Hierarchy, classes: Mapping[int, MaskClass] | None = None
    ) -> None:
        leaves = len(hierarchy.leaves)
        classes = classes or {n: MaskClass(name, (n,)) for n, name in enumerate(hierarchy.leaves)}
        self.levels = tuple(level.name for level in hierarchy.levels)
        self._values = list(classes)
        self._groupings = [
            _Grouping(level, list(classes.values()), leaves) for level in hierarchy.levels
        ]
        self._column = np.minimum(np.arange(256), leaves)
        # For each level, by 256 * truth + prediction.
        self._verdicts = np.full((len(self.levels), 256, 256), UNSCORED, np.uint16)
        for verdicts, grouping in zip(self._verdicts, self._groupings, strict=True):
            verdicts[self._values] = grouping.fits[:, self._column]
        super().__init__(
            resampled=2 * sum(len(grouping.names) for grouping in self._groupings),
            confusion=(len(classes), leaves + 1),
            confidence=(len(self.levels), 2, 256),
        )

    def add(
        self, name: str, truth: Array, leaves: Array, confidence: Sequence[Array] = ()
    ) -> float:
        """Count a frame, and return its pixel accuracy (NaN if nothing in it is labelled).

        All are HxW uint8: mask values, predicted leaf ids, and one confidence a level, finest
        first. Frames with one `name` are resampled together.
        """
        for array in (truth, leaves, *confidence):
            if array.shape != truth.shape or array.dtype != np.uint8:
                raise RoadsightError(
                    f'{name}: {array.dtype} {array.shape} cannot be scored against 8-bit labels '
                    f'of shape {truth.shape}. Save both at one size.'
                )
        pairs = (truth.astype(np.uint16) << 8 | leaves).ravel()
        table = np.bincount(pairs, minlength=1 << 16).reshape(256, 256)[self._values]
        last = self._column[-1]
        counts = np.column_stack([table[:, :last], table[:, last:].sum(1)])
        self.counts['confusion'] += counts
        for index, sureness in enumerate(confidence):
            bins = self._verdicts[index].take(pairs) << 8 | sureness.ravel()
            self.counts['confidence'][index] += np.bincount(bins, minlength=512)[:512].reshape(
                2, -1
            )
        overlaps = [grouping.hits_and_unions(counts).ravel() for grouping in self._groupings]
        self._count_frame(name, np.concatenate(overlaps))
        return _accuracy(counts, self._groupings[0])

    def add_scene(self, name: str, truth: Array, scene: Scene) -> float:
        """Count a model's result at the size of its labels."""
        grids = [scene.labels(), *(scene.confidence(level) for level in self.levels)]
        leaves, *confidence = (resize_ids(grid, size_of(truth)) for grid in grids)
        return self.add(name, truth, leaves, confidence)

    def level(self, name: str | None = None) -> LevelScores:
        """Score a level (default: the leaves)."""
        index = self.levels.index(name) if name else 0
        grouping, counts = self._groupings[index], self.counts['confusion']
        hits, unions = overlap = grouping.hits_and_unions(counts)
        histogram = self.counts['confidence'][index]
        at_least = histogram[:, ::-1].cumsum(1)[:, ::-1]
        return LevelScores(
            names=grouping.names,
            iou=100 * ratio(hits, unions, np.nan),
            miou=_mean_iou(overlap),
            pixel_accuracy=_accuracy(counts, grouping),
            confusion=grouping.confusion(counts),
            coverage=100 * ratio(at_least.sum(0), histogram.sum(), np.nan),
            accuracy=100 * ratio(at_least[RIGHT], at_least.sum(0), np.nan),
            calibration_error=_calibration_error(histogram),
        )

    def scores(self) -> dict[str, float]:
        """Return the headline figures in percent, such as `class mIoU`."""
        return {f'{name} mIoU': self.level(name).miou for name in self.levels}

    def resampled(self) -> dict[str, Array]:
        """Return each headline figure in every bootstrap resample, for `tally.interval`."""
        ends = np.cumsum([0, *(2 * len(grouping.names) for grouping in self._groupings)])
        return {
            f'{name} mIoU': self._resample(slice(ends[index], ends[index + 1]), _mean_iou)
            for index, name in enumerate(self.levels)
        }


def _mean_iou(overlap: Array) -> float:
    hits, unions = overlap.reshape(2, -1)
    seen = unions > 0
    return float(100 * np.mean(hits[seen] / unions[seen])) if seen.any() else np.nan


def _accuracy(counts: Array, grouping: _Grouping) -> float:
    return float(100 * ratio(counts[grouping.fits].sum(), counts.sum(), np.nan))


def _calibration_error(histogram: Array) -> float:
    """The expected calibration error: the gap between confidence and accuracy, over equal bins."""
    gaps = histogram.sum(0) * np.arange(256) / 255 - histogram[RIGHT]
    by_bin = np.abs(gaps.reshape(CALIBRATION_BINS, -1).sum(1))
    return float(100 * ratio(by_bin.sum(), histogram.sum(), np.nan))
