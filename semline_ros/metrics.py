"""Scores of lines and lanes: HIoU, AUC, the EA-score and CULane's F1."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from roadsight_core.images import Array, Box, Size
from roadsight_core.tally import Tally, ratio
from semline_ros.geometry import SPAN, endpoints, fit_line, to_frame

FRAME = int(SPAN) + 1
AUC_THRESHOLDS = np.arange(10, 191) / 200
EA_THRESHOLDS = np.arange(1, 100) / 100
CULANE_WIDTH = 1640
LANE_THICKNESS = 30
LANE_IOU = 0.5
HIOU_UNIT = 10**9  # sums of whole numbers do not depend on their order


class LineMetrics(Tally):
    """Pools counts over frames. A frame without lines counts in full, as misses or false alarms.

    With `lanes`, the lane F1 is added, and the other scores use each lane's straight fit.
    """

    def __init__(self, lanes: bool = False) -> None:
        self.lanes = lanes
        super().__init__(
            resampled=6,
            hiou=(1,),
            lines=(2,),  # predicted, true
            auc=AUC_THRESHOLDS.shape,
            ea=(3, len(EA_THRESHOLDS)),  # predictions hit, truths hit, pairs matched
            lane_hits=(int(lanes),),
        )

    def add(
        self, name: str, predicted: Sequence[Array], truth: Sequence[Array], size: Size
    ) -> float:
        """Count a frame's Nx2 polylines, in pixels, and return its lane F1 or else its HIoU.

        Frames with one `name` are resampled together.
        """
        ours, theirs = chords(predicted, size), chords(truth, size)
        hiou = round(HIOU_UNIT * harmony_iou(ours, theirs))
        self.counts['hiou'] += hiou
        self.counts['lines'] += len(ours), len(theirs)
        curve = (_greedy(line_iou(ours, theirs))[:, None] > AUC_THRESHOLDS).sum(0)
        self.counts['auc'] += curve
        self.counts['ea'] += _ea_hits(ea_score(ours, np.trunc(theirs)))
        hits = lane_hits(predicted, truth, size) if self.lanes else 0
        self.counts['lane_hits'] += hits
        total = len(ours) + len(theirs)
        # F is twice the hits over all lines, so the area under it is a ratio of sums as well.
        area = (curve[1:] + curve[:-1]).sum(), total * (len(curve) - 1)
        self._count_frame(name, np.array([hiou, HIOU_UNIT, 2 * hits, total, *area]))
        return 100 * (float(ratio(2 * hits, total, 1.0)) if self.lanes else hiou / HIOU_UNIT)

    def scores(self) -> dict[str, float]:
        """Return every score in percent, the headline first."""
        scores = {}
        if self.lanes:
            precision, recall, f1 = self._rates(*self.counts['lane_hits'].repeat(2))
            scores = {'lane F1': f1, 'lane precision': precision, 'lane recall': recall}
        scores['HIoU'] = ratio(self.counts['hiou'][0] / HIOU_UNIT, self.frames, np.nan)
        for letter, curve in zip('PRF', self._rates(*[self.counts['auc']] * 2), strict=True):
            scores[f'AUC_{letter}'] = ((curve[1:] + curve[:-1]) / 2).mean()
        found, recalled, matched = self.counts['ea']
        for protocol, hits in {'unmatched': (found, recalled), 'matched': (matched,) * 2}.items():
            for letter, curve in zip('PRF', self._rates(*hits), strict=True):
                scores[f'EA_{letter} {protocol}'] = curve.mean()
        return {name: 100 * float(value) for name, value in scores.items()}

    def resampled(self) -> dict[str, Array]:
        """Return the headline figures in every bootstrap resample, for `tally.interval`."""
        parts = {'lane F1': slice(2, 4)} if self.lanes else {'AUC_F': slice(4, 6)}
        return {
            name: self._resample(part, lambda row: 100 * row[0] / row[1])
            for name, part in {**parts, 'HIoU': slice(0, 2)}.items()
        }

    def _rates(self, predictions_hit: Array, truths_hit: Array) -> tuple[Array, Array, Array]:
        predictions, truths = self.counts['lines']
        precision, recall = ratio(predictions_hit, predictions), ratio(truths_hit, truths)
        return precision, recall, ratio(2 * precision * recall, precision + recall)


def chords(polylines: Sequence[Array], size: Size) -> Array:
    """Return each polyline's straight fit as x1, y1, x2, y2 on the border of the 400 frame."""
    rows = []
    for line in polylines:
        points = to_frame(np.asarray(line, np.float64), Box(0, 0, *size))
        ends = endpoints(*fit_line(points))
        rows.append(points[[0, -1]] if ends is None else ends)
    return np.reshape(rows, (-1, 4)).round(6)


def line_iou(first: Array, second: Array) -> Array:
    """The mIoU of the half planes of each pair of chords, which are rows of x1, y1, x2, y2."""
    ours, theirs = ([_side(chord) >= 0 for chord in group] for group in (first, second))
    shared = np.array([[np.count_nonzero(a & b) for b in theirs] for a in ours])
    shared = shared.reshape(len(ours), len(theirs))
    a, b = (np.array([np.count_nonzero(half) for half in group]) for group in (ours, theirs))
    a, whole = a[:, None], FRAME * FRAME

    def pairing(both: Array, other: Array) -> Array:
        neither = whole - a - other + both
        mean = (ratio(both, whole - neither) + ratio(neither, whole - both)) / 2
        return mean * ((both > 0) & (neither > 0))

    return np.maximum(pairing(shared, b), pairing(a - shared, whole - b))


def harmony_iou(predicted: Array, truth: Array) -> float:
    """HIoU: how well the regions that two sets of chords cut the frame into match each other."""
    ours, theirs = _regions(predicted), _regions(truth)
    shape = ours.max() + 1, theirs.max() + 1
    joint = np.bincount(ours * shape[1] + theirs, minlength=shape[0] * shape[1]).reshape(shape)
    shared = joint[1:, 1:]
    iou = shared / (joint.sum(1)[1:, None] + joint.sum(0)[1:] - shared)
    return float((iou.max(1).sum() + iou.max(0).sum()) / sum(iou.shape))


def ea_score(first: Array, second: Array) -> Array:
    """The EA-score of each pair of chords, from their angle and the distance of their midpoints."""
    a, b = (np.arctan2(c[:, 3] - c[:, 1], c[:, 2] - c[:, 0]) for c in (first, second))
    turn = np.abs(a[:, None] - b) % np.pi
    angle = np.minimum(turn, np.pi - turn)
    p, q = ((c[:, :2] + c[:, 2:]) / 2 for c in (first, second))
    distance = np.linalg.norm(p[:, None] - q, axis=2)
    return ((1 - angle / (np.pi / 2)).clip(0) * (1 - distance / FRAME).clip(0)) ** 2


def lane_hits(predicted: Sequence[Array], truth: Sequence[Array], size: Size) -> int:
    """CULane's rule: lanes drawn 30 px wide match one to one above an IoU of 0.5.

    Other pictures are scaled to CULane's width, so that the score does not depend on resolution.
    """
    if not len(predicted) or not len(truth):
        return 0
    ours, theirs = ([_drawn(lane, size) for lane in lanes] for lanes in (predicted, truth))
    shared = np.array([[np.count_nonzero(a & b) for b in theirs] for a in ours])
    areas = np.add.outer(*([np.count_nonzero(lane) for lane in group] for group in (ours, theirs)))
    iou = ratio(shared, areas - shared)
    return int((iou[linear_sum_assignment(iou, maximize=True)] > LANE_IOU).sum())


def _drawn(lane: Array, size: Size) -> Array:
    scale = CULANE_WIDTH / size[0]
    canvas = np.zeros((max(round(size[1] * scale), 1), CULANE_WIDTH), np.uint8)
    points = np.round(np.asarray(lane) * scale).astype(np.int32)
    return cv2.polylines(canvas, [points], False, (1,), LANE_THICKNESS).view(bool)


def _side(chord: Array) -> Array:
    """The sign of each pixel's distance below the chord, or right of an upright one."""
    x1, y1, x2, y2 = chord
    pixels = np.arange(FRAME)
    if x1 == x2:
        return np.tile(np.sign(pixels - x1).astype(np.int8), FRAME)
    # Rounding keeps a pixel that is on the line on it.
    heights = (y1 + (pixels - x1) * (y2 - y1) / (x2 - x1)).round(6)
    rows = pixels.astype(np.int16)[:, None]
    below = rows > np.floor(heights).clip(-1, FRAME).astype(np.int16)
    above = rows < np.ceil(heights).clip(-1, FRAME).astype(np.int16)
    return (below.view(np.int8) - above.view(np.int8)).ravel()


def _regions(lines: Array) -> Array:
    """Number the regions from 1. Pixels on a line get 0."""
    regions = np.ones(FRAME * FRAME, np.intp)
    off_lines = np.ones(FRAME * FRAME, bool)
    for count, chord in enumerate(lines, 1):
        side = _side(chord)
        off_lines &= side != 0
        regions = 2 * regions + (side > 0)
        if count % 6 == 0 or count == len(lines):
            regions *= off_lines
            used = np.bincount(regions) > 0
            used[0] = False
            regions = used.cumsum()[regions]
    return regions


def _greedy(iou: Array) -> Array:
    iou, matches = iou.copy(), []
    for _ in range(min(iou.shape)):
        row, column = np.unravel_index(iou.argmax(), iou.shape)
        matches.append(iou[row, column])
        iou[row], iou[:, column] = -1, -1
    return np.array(matches)


def _ea_hits(scores: Array) -> Array:
    close = scores >= EA_THRESHOLDS[:, None, None]
    matched = [pairs[linear_sum_assignment(pairs, maximize=True)].sum() for pairs in close]
    return np.array([close.any(2).sum(1), close.any(1).sum(1), matched])
