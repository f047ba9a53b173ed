"""Run models over a source and fill an output folder."""

import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roadsight.evaluation.outcome import Outcome
from roadsight.evaluation.review import Moment, Review
from roadsight.evaluation.reviews import review_for
from roadsight.replay.folder import OutputFolder
from roadsight.replay.models import Answer, Decoded, Parameters, SharedModels
from roadsight.replay.outputs import LineOutput, SceneOutput, Wanted, output_for
from roadsight.replay.pictures import jpeg, shrunk
from roadsight.replay.pipeline import in_order
from roadsight_core.backends import DeviceLostError
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array
from roadsight_core.machine import cores
from roadsight_core.model import Model
from roadsight_core.sources import Frame, Source

REPORT_FILE = 'report.html'
OVERLAY_VIDEO = 'overlay.mp4'
OVERLAY_FOLDER = 'overlay'
BAG_FOLDER = 'results'
MAX_VIDEO_SIDE = 1920
MAX_PREVIEW_SIDE = 1280
MAX_EMBEDDED_VIDEO_BYTES = 12_000_000
VIDEO_BYTES_PER_PIXEL = 0.02  # a generous guess, for the check of free space


@dataclass
class _Worked:
    """What can be done for a frame on any thread."""

    frame: Frame
    decoded: Decoded
    answers: list[Answer] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    backdrop: Array | None = None  # the overlay before its lines
    error: RoadsightError | None = None


class Run:
    """One pass of some models over one source."""

    def __init__(
        self, source: Source, models: Sequence[Model[Any]], wanted: Wanted, parameters: Parameters
    ) -> None:
        names = [model.name for model in models]
        if len({*names, OVERLAY_FOLDER, BAG_FOLDER}) < len(names) + 2:
            raise RoadsightError(
                f'Two of the folders {", ".join(names)}, {OVERLAY_FOLDER} and {BAG_FOLDER} would '
                "be one. Name each model once, or rename a model's folder."
            )
        self.outcome = Outcome.of(source)
        self.seconds = 0.0
        self.reviews: list[Review] = [review_for(model.bundle, model.name) for model in models]
        for review, model in zip(self.reviews, models, strict=True):
            review.backend = model.backend.describe()
        self._source, self._wanted = source, wanted
        self._models = SharedModels(models, side_by_side=True)
        self._outputs = [output_for(model, wanted, parameters) for model in models]
        self._messages = None
        if wanted.bag:
            from roadsight.replay.bag_writer import BagMessages

            self._messages = BagMessages(self._outputs, wanted.bag_topics, source)
        self._preview = b''
        self._rows: dict[LineOutput, Any] = {}
        self._video: Any = None
        self._record: Any = None

    def write_to(
        self, out: Path, on_frame: Callable[[], None] = lambda: None, facts: Sequence[str] = ()
    ) -> Path:
        """Do the work, and return the report's path. `facts` are lines for its top."""
        claims = [REPORT_FILE, *(claim for output in self._outputs for claim in output.claims)]
        if self._wanted.overlay:
            claims.append(OVERLAY_VIDEO if self._source.rate else OVERLAY_FOLDER)
        if self._wanted.bag:
            claims.append(BAG_FOLDER)
        start = time.perf_counter()
        with OutputFolder(out, claims, [self._source.path]) as folder:
            with (
                ExitStack() as growing,
                closing(in_order(self._work, self._source.frames(), max(cores(), 2))) as frames,
            ):
                for worked in frames:
                    if worked.error:
                        self.outcome.skip(worked.frame, worked.error)
                    else:
                        self._write(worked, folder, growing)
                    on_frame()
                self.outcome.partial = self._source.damage
                self.outcome.require_frames()
            self.seconds = time.perf_counter() - start
            folder.write(REPORT_FILE, self._report(out, facts))
        return out / REPORT_FILE

    def _work(self, frame: Frame) -> _Worked:
        worked = _Worked(frame, Decoded(frame))
        try:
            worked.answers = self._models(worked.decoded)
            if self._wanted.overlay:
                worked.backdrop = self._backdrop(worked)
        except DeviceLostError:
            raise
        except RoadsightError as error:
            worked.error = error
            return worked
        for output, answer in zip(self._outputs, worked.answers, strict=True):
            worked.files |= output.files(frame, answer.result)
        return worked

    def _backdrop(self, worked: _Worked) -> Array:
        rgb = worked.decoded.picture().rgb
        if self._source.rate:
            rgb = shrunk(rgb, MAX_VIDEO_SIDE)
        for output, answer in zip(self._outputs, worked.answers, strict=True):
            if isinstance(output, SceneOutput):
                return output.draw(rgb, answer.result)  # a second tint would hide the first
        return rgb

    def _write(self, worked: _Worked, folder: OutputFolder, growing: ExitStack) -> None:
        frame, overlay, rows = worked.frame, worked.backdrop, {}
        results = [answer.result for answer in worked.answers]
        for output, result in zip(self._outputs, results, strict=True):
            if isinstance(output, LineOutput):
                rows[output] = output.follow(frame, result, self.outcome.timed)
                overlay = None if overlay is None else output.draw(overlay, result)
        if overlay is not None and not self._source.rate:
            worked.files[f'{OVERLAY_FOLDER}/{frame.name}.jpg'] = jpeg(overlay)
        messages = []
        if self._messages:
            messages = self._messages.of(frame, results, lambda: worked.decoded.picture().rgb)
        if not self.outcome.frames:
            self._check_space(folder, worked, [*rows.values()], messages)
            self._begin(folder, growing, overlay)
        for name, data in worked.files.items():
            folder.write(name, data)
        for output, row in rows.items():
            self._rows[output].write(row)
        if self._video:
            self._video.write(overlay)
        if self._record:
            self._record(frame.time_ns, messages)
        moment = Moment.of(frame, self._source)
        for review, result in zip(self.reviews, results, strict=True):
            review.add(moment, Answer(result))  # frames in parallel say nothing of latency
        self.outcome.frames += 1
        self.outcome.note(worked.decoded.warning)

    def _check_space(
        self, folder: OutputFolder, first: _Worked, rows: list[bytes], messages: list[Any]
    ) -> None:
        """Take the first frame's results for those of every frame."""
        size = sum(map(len, [*first.files.values(), *rows]))
        size += sum(len(zlib.compress(data, 1)) for _, _, data in messages)
        if first.backdrop is not None and self._source.rate:
            size += round(first.backdrop[..., 0].size * VIDEO_BYTES_PER_PIXEL)
        count = self._source.count
        fix = 'Write less with --every, --level, --no-masks or --no-overlay.'
        folder.check_space(size * count, len(first.files) * count, fix)

    def _begin(self, folder: OutputFolder, growing: ExitStack, overlay: Array | None) -> None:
        """Only once a frame has worked do an earlier run's results make way."""
        folder.clear()
        for output in self._outputs:
            for name, data in output.fixed_files().items():
                folder.write(name, data)
            if isinstance(output, LineOutput):
                path = growing.enter_context(folder.growing(output.claims[0]))
                self._rows[output] = growing.enter_context(path.open('wb'))
        if overlay is not None:
            self._preview = jpeg(shrunk(overlay, MAX_PREVIEW_SIDE))
        if overlay is not None and self._source.rate:
            from roadsight.replay.video_writer import VideoWriter

            path = growing.enter_context(folder.growing(OVERLAY_VIDEO))
            rate = self._source.rate / self._source.selection.every
            self._video = growing.enter_context(closing(VideoWriter(path, rate)))
        if self._messages:
            from roadsight.replay.bag_writer import bag_writer

            self._record = growing.enter_context(bag_writer(folder, BAG_FOLDER))

    def _report(self, out: Path, facts: Sequence[str]) -> bytes:
        from roadsight.evaluation.result import Result
        from roadsight.report.content import page_of

        for output in self._rows:
            self.outcome.note(output.problem)
        for review in self.reviews:
            review.finish()
        page = page_of(Result([self.outcome], self.reviews))
        page.facts = [*facts, *page.facts, f'The run took {self.seconds:.1f} s.']
        page.preview = self._preview
        if self._video and (out / OVERLAY_VIDEO).stat().st_size <= MAX_EMBEDDED_VIDEO_BYTES:
            page.video = (out / OVERLAY_VIDEO).read_bytes()
        elif self._wanted.overlay:
            page.overlay = OVERLAY_VIDEO if self._video else OVERLAY_FOLDER
        return page.html()
