"""The straight line, from border to border, that stands for a polyline."""

from collections.abc import Sequence

import numpy as np

from roadsight_core.images import Array, Size

FRAME = 400


def chords(polylines: Sequence[Array], size: Size) -> Array:
    """Return rows of x1, y1, x2, y2 in the 400 frame, for polylines in a picture's pixels."""
    scale = (FRAME - 1) / np.maximum(np.subtract(size, 1), 1)
    rows = [fit_chord(np.asarray(line, np.float64) * scale)[0] for line in polylines]
    return np.reshape(rows, (-1, 4))


def fit_chord(points: Array) -> tuple[Array, float]:
    """Fit by total least squares in the 400 frame. Return the chord and the RMS distance to it."""
    centre = points.mean(0)
    spread, (along, _) = np.linalg.svd(points - centre, full_matrices=False)[1:]
    moving = np.abs(along) > 1e-9
    crossings = np.sort((np.array([[0], [FRAME - 1]]) - centre)[:, moving] / along[moving], axis=0)
    start, end = crossings[0].max(), crossings[1].min()
    if start >= end:  # the line misses the frame
        start, end = -FRAME, FRAME
    ends = (centre + np.outer([start, end], along * moving)).round(6)
    return ends[np.lexsort(ends.T[::-1])].ravel(), float(spread[1] / np.sqrt(len(points)))
