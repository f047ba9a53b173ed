"""Counts behind a score. They are integers, so merging them in any order gives the same result."""

import hashlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array

RESAMPLES = 400

T = TypeVar('T', bound='Tally')


class Tally:
    """Named arrays of counts, and a bootstrap over frames that needs no memory of the frames.

    Each frame enters each resample a Poisson(1) number of times, drawn from its name. Two models
    scored on the same frames thus see the same resamples, and their difference is paired.
    """

    def __init__(self, resampled: int, **shapes: tuple[int, ...]) -> None:
        shapes |= {'frames': (1,), 'resamples': (RESAMPLES, resampled)}
        self.counts = {key: np.zeros(shape, np.int64) for key, shape in shapes.items()}

    @property
    def frames(self) -> int:
        return int(self.counts['frames'][0])

    def merge(self: T, other: T) -> T:
        """Add another tally of the same kind to this one."""
        return self.merge_counts(other.counts)

    def to_dict(self) -> dict[str, Any]:
        """Return the counts as plain lists, for JSON."""
        return {key: counts.tolist() for key, counts in self.counts.items()}

    def merge_counts(self: T, counts: dict[str, Any]) -> T:
        """Add what `to_dict` returned."""
        arrays = {key: np.asarray(value, np.int64) for key, value in counts.items()}
        if _shapes(arrays) != _shapes(self.counts):
            raise RoadsightError('These scores count other classes. Score them one at a time.')
        for key, array in arrays.items():
            self.counts[key] += array
        return self

    def _count_frame(self, name: str, resampled: Array) -> None:
        seed = hashlib.blake2b(name.encode(errors='replace'), digest_size=16).digest()
        # RandomState's streams are frozen across NumPy versions, unlike Generator's.
        times = np.random.RandomState(np.frombuffer(seed, '<u4')).poisson(1, RESAMPLES)
        self.counts['frames'] += 1
        self.counts['resamples'] += np.outer(times, resampled)

    def _resample(self, part: slice, score: Callable[[Array], float]) -> Array:
        rows = self.counts['resamples'][:, part]
        return np.array([score(row) if row.any() else np.nan for row in rows])


def interval(resampled: Array) -> tuple[float, float] | None:
    """Return the 95% interval of resampled scores, or of the difference of two models' scores."""
    valid = resampled[np.isfinite(resampled)]
    if not valid.size:
        return None
    low, high = np.percentile(valid, [2.5, 97.5])
    return float(low), float(high)


def ratio(part: Any, whole: Any, empty: float = 0.0) -> Array:
    """Divide elementwise, giving `empty` where the divisor is zero."""
    part, whole = np.broadcast_arrays(part, whole)
    return np.divide(part, whole, out=np.full(part.shape, empty), where=whole != 0)


def _shapes(counts: dict[str, Array]) -> dict[str, tuple[int, ...]]:
    return {key: array.shape for key, array in counts.items()}
