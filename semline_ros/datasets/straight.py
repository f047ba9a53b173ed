"""Turn lanes into straight lines, as the MWCS paper does to train on CULane."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, resize_ids
from semline_ros.datasets.composition import from_frame
from semline_ros.datasets.sample import LineSample
from semline_ros.geometry import CENTRE, Grid, endpoints, fit_line

# `grid` is the paper's: the candidate with the largest share of its pixels in the lane's mask.
# `fit` is the line through the lane's middle, which also has offsets to teach.
Straight = Literal['fit', 'grid']

FRAME = (400, 400)
MAX_CURVE = 3.0  # RMS pixels of the 400 frame
MASK_FOLDER = 'laneseg_label_w16'
MASK_THICKNESS = 16


def straighten(samples: Sequence[LineSample], method: Straight) -> list[LineSample]:
    kept = []
    for sample in samples:
        masks = _lane_masks(sample)
        middles = [_middle(mask) for mask in masks]
        lines = [fit_line(points) for points in middles]
        offsets = [_distances(np.array([line]), p) for line, p in zip(lines, middles, strict=True)]
        if any(np.sqrt(np.mean(offset**2)) > MAX_CURVE for offset in offsets):
            continue
        if method == 'grid':
            lines = [_best_candidate(mask) for mask in masks]
        chords = [ends for line in lines if (ends := endpoints(*line)) is not None]
        kept.append(replace(sample, truth=partial(from_frame, chords)))
    if not kept:
        raise RoadsightError('Every frame has a curved lane. Train on the lanes as they are.')
    return kept


def _lane_masks(sample: LineSample) -> list[Array]:
    """CULane's own masks where they are on disk, and else the same drawn from the points."""
    if file := _mask_file(sample):
        ids = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        if ids is None:
            raise RoadsightError(f'{file} is damaged or not an image. Replace or remove it.')
        whole = [(ids == lane).view(np.uint8) for lane in np.unique(ids) if lane]
    else:
        width, height = size = sample.read_size()
        whole = [
            cv2.polylines(
                np.zeros((height, width), np.uint8), [points], False, (1,), MASK_THICKNESS
            )
            for points in (lane.round().astype(np.int32) for lane in sample.read_lines(size))
        ]
    masks = [resize_ids(mask, FRAME) for mask in whole]
    return [mask for mask in masks if mask.any(1).sum() > 1]


def _mask_file(sample: LineSample) -> Path | None:
    if sample.image is None or len(sample.image.parents) < 3:
        return None
    root = sample.image.parents[2]
    file = root / MASK_FOLDER / sample.image.relative_to(root).with_suffix('.png')
    return file if file.is_file() else None


def _middle(mask: Array) -> Array:
    rows = np.flatnonzero(mask.any(1))
    return np.column_stack([mask[rows] @ np.arange(mask.shape[1]) / mask[rows].sum(1), rows])


def _distances(lines: Array, points: Array) -> Array:
    phi = np.radians(lines[:, :1])
    u, v = (points - CENTRE).T
    return v * np.cos(phi) - u * np.sin(phi) - lines[:, 1:]


def _pixels_on_candidates(mask: Array) -> Array:
    """Count a mask's pixels within one pixel of each candidate, an angle at a time."""
    grid, points = Grid(), np.argwhere(mask)[:, ::-1]
    counts = []
    for row in grid.lines().reshape(grid.angles, grid.offsets, 2):
        rho = np.sort(_distances(row[:1] * (1, 0), points)[0].round(9))
        counts.append(rho.searchsorted(row[:, 1] + 1, 'right') - rho.searchsorted(row[:, 1] - 1))
    return np.concatenate(counts)


@cache
def _candidate_sizes() -> Array:
    return _pixels_on_candidates(np.ones(FRAME, bool))


def _best_candidate(mask: Array) -> tuple[float, float]:
    phi, rho = Grid().lines()[(_pixels_on_candidates(mask) / _candidate_sizes()).argmax()]
    return float(phi), float(rho)
