"""The review of a lane or composition model."""

from typing import Any

import numpy as np

from roadsight.evaluation.review import LEAST_CERTAIN_FRAMES, UNIT, Review, mean, number
from roadsight_core.images import Array, Size
from roadsight_core.tally import Tally
from semline_ros.drawing import draw_lines
from semline_ros.lines import Line, Lines

JITTER_ROWS = 32
SAME_LANE = 0.05  # in picture widths: a lane that moved further is another lane


class LineReview(Review):
    def __init__(
        self,
        name: str,
        task: str,
        labelled: bool = False,
        least_certain: int = LEAST_CERTAIN_FRAMES,
    ) -> None:
        super().__init__(name, least_certain)
        self.task = task
        self.frame_score = 'lane F1' if task == 'lanes' else 'HIoU'
        self.tallies['lines'] = Tally(0, lines=(1,), empty=(1,), flicker=(2,), jitter=(2,))
        if labelled:
            self.metrics = self.tallies['metrics'] = self._new_metrics()

    def key(self) -> list[tuple[str, Any]]:
        return []

    def _new_metrics(self) -> Any:
        from semline_ros.metrics import LineMetrics  # SciPy would delay `run`

        return LineMetrics(self.task == 'lanes')

    def _observe(self, result: Lines, previous: Lines | None) -> float | None:
        counts = self.tallies['lines'].counts
        counts['frames'] += 1
        counts['lines'] += len(result)
        counts['empty'] += not len(result)
        if previous is not None:
            counts['flicker'] += len(result) != len(previous), 1
            if self.task == 'lanes' and len(result) and len(previous):
                moves = _sideways_moves(result, previous)
                counts['jitter'] += round(moves.sum() * UNIT), len(moves) * UNIT
        if result.blank:
            return None
        return number(100 * sum(line.score for line in result) / max(len(result), 1))

    def _score(self, group: str, result: Lines, truth: list[Array]) -> float:
        return self.metrics.add(group, [line.polyline for line in result], truth, result.size)

    def _agreement(self, result: Lines, other: Lines) -> float:
        ours, theirs = ([line.polyline for line in lines] for lines in (result, other))
        return self._new_metrics().add('', ours, theirs, result.size)

    def _observed(self) -> dict[str, float | None]:
        tally = self.tallies['lines']
        return {
            'lines a frame': mean(tally.counts['lines'][0], tally.frames),
            'frames without lines': mean(tally.counts['empty'][0], tally.frames, 100),
            'flicker': mean(tally.counts['flicker'][0], tally.counts['flicker'][1], 100),
            'lane jitter px': mean(*tally.counts['jitter']),
        }

    def _details(self) -> dict[str, Any]:
        if self.metrics is None:
            return {}
        predicted, true = self.metrics.counts['lines'].tolist()
        scores = {name: number(value) for name, value in self.metrics.scores().items()}
        return {'scores': scores, 'predicted_lines': predicted, 'true_lines': true}

    def _draw(self, rgb: Array, result: Lines) -> Array:
        return draw_lines(rgb, result)

    def _draw_truth(self, rgb: Array, result: Lines, truth: list[Array]) -> Array:
        return draw_lines(rgb, lines_of(truth, result.size))


def lines_of(polylines: list[Array], size: Size) -> Lines:
    """Return bare polylines as a result whose scores are unknown."""
    lines = (Line(*points[[0, -1]].ravel().tolist(), np.nan, points) for points in polylines)  # type: ignore[call-arg]
    return Lines(tuple(lines), size)


def _sideways_moves(lanes: Lines, previous: Lines) -> Array:
    """Return how far each lane that was there before has moved, over the rows that both cover."""
    gaps = np.abs(_columns(lanes)[:, None] - _columns(previous))
    shared = np.isfinite(gaps).sum(2)
    moves = np.where(shared, np.nansum(gaps, 2) / np.maximum(shared, 1), np.inf).min(1)
    return moves[moves < SAME_LANE * lanes.size[0]]


def _columns(lanes: Lines) -> Array:
    rows = np.linspace(0, lanes.size[1] - 1, JITTER_ROWS)
    curves = (lane.polyline[lane.polyline[:, 1].argsort()].T for lane in lanes)
    return np.array([np.interp(rows, y, x, left=np.nan, right=np.nan) for x, y in curves])
