"""Everything that is learnt about one model from the frames that it saw."""

import base64
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from roadsight.evaluation.keepers import Lowest, Series
from roadsight.replay.models import Answer
from roadsight.replay.pictures import jpeg, shrunk
from roadsight_core.images import Array
from roadsight_core.sources import Frame, Source
from roadsight_core.tally import Tally, interval

WORST_FRAMES = 6
LEAST_CERTAIN_FRAMES = 20
THUMBNAIL_WIDTH = 480
# Frames this close in time are alike: they are resampled together, and one stands for them all.
ALIKE_SECONDS = 2
FEWEST_GROUPS = 8  # below this, a bootstrap interval would claim too much
UNIT = 10**6  # sums of whole numbers do not depend on their order
# Latencies are counted in bins that are 1% wide, from a microsecond to over a minute.
LATENCY_STEP, LATENCY_FLOOR_MS, LATENCY_BINS = 1.01, 0.001, 1900


@dataclass(frozen=True)
class Moment:
    """Where a frame stands in its source."""

    source: str
    frame: Frame
    x: float  # seconds, or the picture's number
    group: str
    previous: int | None  # the index of the frame before it in a sequence

    @classmethod
    def of(cls, frame: Frame, source: Source) -> 'Moment':
        if not source.rate:
            return cls(str(source.path), frame, frame.index, frame.name, None)
        seconds = source.seconds(frame)
        group = f'{source.path.name}@{source.start_ns}+{seconds // ALIKE_SECONDS}'
        previous = frame.index - source.selection.every
        return cls(str(source.path), frame, seconds, group, previous)


class Review(ABC):
    """Takes one source's frames in order, or merges what `to_dict` gave for several sources."""

    task: str
    frame_score: str  # what `_score` returns

    def __init__(self, name: str, least_certain: int = LEAST_CERTAIN_FRAMES) -> None:
        self.name = name
        self.backend = ''
        self.metrics: Any = None  # the task's own Tally, where there are labels
        self.tallies = {
            'common': Tally(
                0, latency=(LATENCY_BINS,), confidence=(2,), agreement=(2,), blank=(1,), groups=(1,)
            )
        }
        self.timeline: dict[str, Series] = {}
        self.worst: list[dict[str, Any]] = []
        self._worst = Lowest(WORST_FRAMES)
        self._least_certain = Lowest(least_certain)
        self._last: tuple[Moment, Any] | None = None
        self._offset = 0.0

    def add(self, moment: Moment, answer: Answer, truth: Any = None, first: Any = None) -> None:
        """Count a frame. `first` is the result of the model that this one is compared with."""
        counts, result = self.tallies['common'].counts, answer.result
        last, previous = self._last or (None, None)
        counts['frames'] += 1
        counts['blank'] += result.blank
        counts['groups'] += last is None or last.group != moment.group
        if answer.milliseconds is not None and not result.blank:
            steps = math.log(answer.milliseconds / LATENCY_FLOOR_MS, LATENCY_STEP)
            counts['latency'][min(max(round(steps), 0), LATENCY_BINS - 1)] += 1
            self._plot('latency ms', moment.x, answer.milliseconds)
        follows = last is not None and last.frame.index == moment.previous
        confidence = self._observe(result, previous if follows else None)
        if confidence is not None:
            counts['confidence'] += round(confidence * UNIT), UNIT
            self._plot('confidence', moment.x, confidence)
            place = {'input': moment.source, 'frame': moment.frame.name}
            self._least_certain.offer(moment.group, confidence, place)
        if first is not None:
            counts['agreement'] += round(self._agreement(result, first) * UNIT), UNIT
        rank = confidence if truth is None else self._score(moment.group, result, truth)
        if rank is not None and not math.isnan(rank):
            self._worst.offer(moment.group, rank, (moment, result, truth))
            if truth is not None:
                self._plot(self.frame_score, moment.x, rank)
        self._last = moment, result

    def finish(self) -> None:
        """Draw the worst frames, and let go of their pictures."""
        for value, (moment, result, truth) in self._worst:
            small = shrunk(moment.frame.read(None).rgb, THUMBNAIL_WIDTH)
            images = [self._draw(small, result)]
            if truth is not None:
                images.append(self._draw_truth(small, result, truth))
            encoded = [base64.b64encode(jpeg(image)).decode() for image in images]
            self.worst.append(
                {
                    'input': moment.source,
                    'frame': moment.frame.name,
                    'value': value,
                    'images': encoded,
                }
            )
        self._worst, self._last = Lowest(WORST_FRAMES), None

    def to_dict(self) -> dict[str, Any]:
        return {
            'backend': self.backend,
            'tallies': {key: tally.to_dict() for key, tally in self.tallies.items()},
            'timeline': {key: series.points for key, series in self.timeline.items()},
            'worst': self.worst,
            'least_certain': list(self._least_certain),
        }

    def merge(self, data: dict[str, Any]) -> None:
        """Add another source. Its timeline continues where the last one ended."""
        self.backend = self.backend or data['backend']
        for key, tally in self.tallies.items():
            tally.merge_counts(data['tallies'][key])
        for key, points in data['timeline'].items():
            for x, y in points:
                self._plot(key, x + self._offset, y)
        self._offset += max((points[-1][0] for points in data['timeline'].values()), default=0)
        self.worst = sorted(self.worst + data['worst'], key=lambda case: case['value'])
        del self.worst[WORST_FRAMES:]
        for value, place in data['least_certain']:
            self._least_certain.offer(tuple(place.values()), value, place)

    def summary(self, first: 'Review | None' = None) -> dict[str, Any]:
        """Return the figures as plain data, in percent unless a name gives another unit."""
        counts = self.tallies['common'].counts
        observed = {
            'latency ms': _percentile(counts['latency'], 0.5),
            'latency p99 ms': _percentile(counts['latency'], 0.99),
            'confidence': mean(*counts['confidence']),
            **self._observed(),
            'agreement': mean(*counts['agreement']),
            'blank frames': int(counts['blank'][0]) or None,
        }
        summary = {
            'name': self.name,
            'task': self.task,
            'backend': self.backend,
            'frames': self.tallies['common'].frames,
            'scores': {},
            'intervals': {},
            'observed': {key: value for key, value in observed.items() if value is not None},
            'least_certain': [{**at, 'confidence': value} for value, at in self._least_certain],
            **self._details(),
        }
        if self.metrics is not None and counts['groups'][0] >= FEWEST_GROUPS:
            ours = self.metrics.resampled()
            summary['intervals'] = {key: interval(values) for key, values in ours.items()}
            if first is not None:
                theirs = first.metrics.resampled()
                summary['difference_intervals'] = {k: interval(ours[k] - theirs[k]) for k in ours}
        return summary

    def _plot(self, key: str, x: float, y: float) -> None:
        self.timeline.setdefault(key, Series()).add(x, y)

    @abstractmethod
    def key(self) -> list[tuple[str, Any]]:
        """Return the names and colours that the drawings use."""

    @abstractmethod
    def _observe(self, result: Any, previous: Any) -> float | None:
        """Count what needs no labels, and return the frame's confidence."""

    @abstractmethod
    def _score(self, group: str, result: Any, truth: Any) -> float: ...

    @abstractmethod
    def _agreement(self, result: Any, other: Any) -> float: ...

    @abstractmethod
    def _observed(self) -> dict[str, float | None]: ...

    @abstractmethod
    def _details(self) -> dict[str, Any]:
        """Return the scores, and whatever else the task adds to the summary."""

    @abstractmethod
    def _draw(self, rgb: Array, result: Any) -> Array: ...

    @abstractmethod
    def _draw_truth(self, rgb: Array, result: Any, truth: Any) -> Array: ...


def mean(total: Any, count: Any, scale: float = 1) -> float | None:
    return float(scale * total / count) if count else None


def number(value: Any) -> float | None:
    """JSON has no NaN."""
    return float(value) if np.isfinite(value) else None


def _percentile(histogram: Array, share: float) -> float | None:
    if not histogram.any():
        return None
    step = np.searchsorted(histogram.cumsum(), share * histogram.sum())
    return float(LATENCY_FLOOR_MS * LATENCY_STEP**step)
