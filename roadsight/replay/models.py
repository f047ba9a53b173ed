"""Models set up as the nodes set them up, and fed from several threads."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2

import roadsight
from hssn_ros.settings import HssnSettings
from roadsight_core.encodings import DecodeOptions, Picture
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Region, Size, size_of
from roadsight_core.model import Model
from roadsight_core.ros.settings import READ_AT_CONFIGURE
from roadsight_core.settings import check
from roadsight_core.sources import Frame
from semline_ros.settings import SemlineSettings

LIVE_ONLY = READ_AT_CONFIGURE | {'transport', 'reliability', 'max_rate', 'frozen_after'}


class Parameters:
    """The nodes' parameters, as far as they change a result."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        known = {*SemlineSettings.model_fields, *HssnSettings.model_fields} - LIVE_ONLY
        if unknown := sorted(values.keys() - known):
            raise RoadsightError(f"Cannot --set '{unknown[0]}'. Use {', '.join(sorted(known))}.")

        def settings(kind: Any) -> Any:
            return check(kind, {k: v for k, v in values.items() if k in kind.model_fields}, '--set')

        self.lines: SemlineSettings = settings(SemlineSettings)
        self.scenes: HssnSettings = settings(HssnSettings)
        self.decoding = DecodeOptions(self.lines.encoding, self.lines.bit_depth)

    def load(
        self,
        name: str | Path,
        backend: str,
        precision: str,
        threads: int,
        progress: Callable[[str], None] | None = None,
    ) -> Model[Any]:
        model = roadsight.load(name, backend, precision, threads, progress)
        model.region = Region(*self.lines.region)
        model.thresholds = self.scenes.thresholds(self.lines.thresholds(model.thresholds))
        return model


@dataclass(frozen=True)
class Answer:
    """A model's result for one frame, and the time from pixels to result if it was computed."""

    result: Any
    milliseconds: float | None = None


class Decoded:
    """A frame's pictures. A large JPEG is decoded as small as a node would decode it."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._pictures: list[Picture] = []

    @property
    def warning(self) -> str:
        return self._pictures[0].warning

    def picture(self, at_least: Size | None = None) -> Picture:
        for picture in self._pictures:
            if not self._frame.reducible or _is_smallest_for(picture, at_least):
                return picture
        self._pictures.append(self._frame.read(at_least))
        return self._pictures[-1]


class SharedModels:
    """Lets several threads use the same models.

    With `side_by_side`, ONNX Runtime works on a frame in each thread at once, which uses the cores
    better than splitting one frame. Otherwise frames take turns, as they do in a node.
    """

    def __init__(self, models: Sequence[Model[Any]], side_by_side: bool = False) -> None:
        self._models = models
        free = side_by_side and all(model.backend.name == 'onnxruntime' for model in models)
        self._turn: AbstractContextManager[Any] = nullcontext() if free else threading.Lock()

    def __call__(self, decoded: Decoded) -> list[Answer]:
        answers = []
        for model in self._models:
            picture = decoded.picture(model.region.needs(model.bundle.card.input_size))
            start = time.perf_counter()
            view = model.prepare(picture.pixels, picture.size)
            if picture.is_bgr:
                view = replace(view, pixels=cv2.cvtColor(view.pixels, cv2.COLOR_BGR2RGB))
            seconds = time.perf_counter() - start
            with self._turn:
                start = time.perf_counter()
                result = model.infer(view)
                seconds += time.perf_counter() - start
            answers.append(Answer(result, seconds * 1000))
        return answers


def _is_smallest_for(picture: Picture, at_least: Size | None) -> bool:
    size = size_of(picture.pixels)
    if at_least is None:
        return size == picture.size
    spare = min(have / need for have, need in zip(size, at_least, strict=True))
    return spare < 2 and (spare >= 1 or size == picture.size)
