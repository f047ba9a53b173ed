"""Score one input. What goes in and what comes out is plain data, for any process or machine."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hssn_ros.hierarchy import UNLABELLED, Hierarchy
from roadsight.evaluation.inputs import Input, open_input
from roadsight.evaluation.line_review import lines_of
from roadsight.evaluation.outcome import Outcome
from roadsight.evaluation.plan import Plan
from roadsight.evaluation.review import Moment, Review
from roadsight.evaluation.reviews import hierarchy_of
from roadsight.evaluation.scene_review import scene_of
from roadsight.replay.models import Answer, Decoded, Parameters, SharedModels
from roadsight.replay.pipeline import in_order
from roadsight_core.backends import DeviceLostError
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Size, resize_ids
from roadsight_core.sources import Frame

DECODING_THREADS = 2


@dataclass
class _Worked:
    frame: Frame
    answers: list[Answer] = field(default_factory=list)
    truth: Any = None
    warning: str = ''
    error: RoadsightError | None = None


def score_input(
    plan: Plan, path: Path, threads: int = 0, on_frame: Callable[[int], None] = lambda total: None
) -> dict[str, Any]:
    """Return the input's outcome, what its mask values mean, and each column's review."""
    parameters = Parameters(plan.parameters)
    with ExitStack() as stack:
        opened = open_input(plan, path, stack)
        models = [
            stack.enter_context(parameters.load(name, plan.backend, precision, threads))
            for name, precision in plan.runs
        ]
        reviews = plan.reviews(opened.labels is not None, opened.classes)
        for review, model in zip(reviews, models, strict=False):
            review.backend = model.backend.describe()
        scorer = _Scorer(opened, SharedModels(models), hierarchy_of(models[0].bundle))
        scorer.run(reviews, plan.comparable, on_frame)
    return {
        'outcome': asdict(opened.outcome),
        'classes': opened.classes and [[v, x.name, [*x.leaves]] for v, x in opened.classes.items()],
        'reviews': [review.to_dict() for review in reviews],
    }


def failure(path: Path, error: object) -> dict[str, Any]:
    return {'outcome': asdict(Outcome(str(path), error=' '.join(str(error).split())))}


def score_or_explain(plan: Plan, path: Path, *arguments: Any) -> dict[str, Any]:
    """Like `score_input`, but one input's fault, of whatever kind, spares the others."""
    try:
        return score_input(plan, path, *arguments)
    except Exception as error:
        return failure(path, error if isinstance(error, RoadsightError | OSError) else repr(error))


class _Scorer:
    def __init__(self, opened: Input, models: SharedModels, hierarchy: Hierarchy | None) -> None:
        self._input, self._models, self._hierarchy = opened, models, hierarchy
        self._first_frame: Frame | None = None
        self._seen: Counter[str] = Counter()
        self._leaf_of = _leaves(opened.recorded.classes) if opened.recorded and hierarchy else None

    def run(
        self, reviews: Sequence[Review], compare: bool, on_frame: Callable[[int], None]
    ) -> None:
        source, outcome, labels = self._input.source, self._input.outcome, self._input.labels
        total = min(source.count, labels.count) if labels else source.count
        with closing(in_order(self._work, self._matched(), DECODING_THREADS)) as frames:
            for worked in frames:
                on_frame(total)
                if worked.error:
                    outcome.skip(worked.frame, worked.error)
                    continue
                moment, first = Moment.of(worked.frame, source), worked.answers[0]
                for review, answer in zip(reviews, worked.answers, strict=True):
                    other = first.result if compare and answer is not first else None
                    review.add(moment, answer, worked.truth, other)
                outcome.frames += 1
                outcome.note(worked.warning)
        outcome.partial = source.damage
        self._require_matches()
        outcome.require_frames()
        for review in reviews:
            review.finish()
        if labels and np.isnan(next(iter(reviews[0].metrics.scores().values()))):
            raise RoadsightError(
                f'No pixel of the {outcome.frames} matched labels has a class. Check their ids.'
            )

    def _matched(self) -> Iterator[tuple[Frame, Any, Any]]:
        """Yield the frames that have all they need. The others are not even decoded."""
        labels, recorded = self._input.labels, self._input.recorded
        for frame in self._input.source.frames():
            self._first_frame = self._first_frame or frame
            truth = labels.take(frame) if labels else None
            if labels and not truth:
                continue
            self._seen['label'] += 1
            live = recorded.take(frame) if recorded else None
            if live or not recorded:
                self._seen['recorded result'] += 1
                yield frame, truth, live

    def _require_matches(self) -> None:
        frame = self._first_frame
        for kind, labels in (
            ('label', self._input.labels),
            ('recorded result', self._input.recorded),
        ):
            if frame and labels and not self._seen[kind]:
                stamp = f', stamped {frame.stamp_ns}' if self._input.outcome.timed else ''
                raise RoadsightError(
                    f'No {kind} matches a frame of {self._input.source.path}: the first of '
                    f"{labels.count} is {labels.example}, and the first frame is '{frame.name}'"
                    f'{stamp}. Give them the same names or stamps.'
                )

    def _work(self, item: tuple[Frame, Any, Any]) -> _Worked:
        frame, truth, live = item
        decoded = Decoded(frame)
        try:
            answers = self._models(decoded)
        except DeviceLostError:
            raise
        except RoadsightError as error:
            return _Worked(frame, error=error)
        # A fault in the labels ends the input: a score without them would mislead.
        size = answers[0].result.size
        if live:
            answers.append(Answer(self._as_result(live(size), size)))
        return _Worked(frame, answers, truth(size) if truth else None, decoded.warning)

    def _as_result(self, recorded: Any, size: Size) -> Any:
        if self._hierarchy is None or self._leaf_of is None:
            return lines_of(recorded, size)
        return scene_of(self._leaf_of[resize_ids(recorded, size)], self._hierarchy)


def _leaves(classes: Any) -> Any:
    table = np.full(256, UNLABELLED, np.uint8)
    for value, each in classes.items():
        if len(each.leaves) > 1:
            raise RoadsightError(
                f"--recorded holds the group '{each.name}'. Name the finest level's labels: "
                'every level is scored from them.'
            )
        table[value] = each.leaves[0]
    return table
