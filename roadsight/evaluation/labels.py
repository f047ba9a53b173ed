"""Find the labels of a frame, in a folder or on a topic."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hssn_ros.datasets import MaskClass, open_scene_dataset, open_scene_labels
from hssn_ros.datasets.classes import Legend, read_legend, resolve
from hssn_ros.datasets.masks import read_ids
from hssn_ros.datasets.published import CAMVID_LEGEND, IDD_LEGEND
from hssn_ros.hierarchy import UNLABELLED, Hierarchy
from roadsight_core.datasets import UnknownLayoutError
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Size, size_of
from roadsight_core.sources import Frame
from semline_ros.datasets import open_line_dataset

# Given the picture's size, it returns a mask or a list of polylines.
Truth = Callable[[Size], Any]

LEGENDS = {'camvid': CAMVID_LEGEND, 'idd': IDD_LEGEND}
_INDEX = re.compile(r'(?:frame[_-]?)?(\d{1,9})')
_STAMP = re.compile(r'(\d+)[._](\d{9})|(\d{10,})')


class Labels(ABC):
    """Labels for some of a source's frames. Each is given out once."""

    count: int
    example: str  # one label's name or stamp, for when none matches
    classes: Mapping[int, MaskClass] | None = None  # what a mask's values mean

    @abstractmethod
    def take(self, frame: Frame) -> Truth | None: ...

    def close(self) -> None:  # noqa: B027
        """Free what was set aside."""


@dataclass(frozen=True)
class MaskReader:
    """Checks masks against what their values are said to mean."""

    legend: Legend
    classes: Mapping[int, MaskClass]

    @classmethod
    def of(cls, legend: Legend, hierarchy: Hierarchy, source: object) -> 'MaskReader':
        return cls(legend, resolve(legend, hierarchy, source))

    @classmethod
    def named(cls, name: str, hierarchy: Hierarchy) -> 'MaskReader':
        return cls.of(LEGENDS.get(name) or read_legend(Path(name)), hierarchy, name)

    def __call__(self, ids: Array, place: object) -> Array:
        present = set(np.flatnonzero(np.bincount(ids.ravel())).tolist())
        if stray := present - {*self.legend, UNLABELLED}:
            raise RoadsightError(
                f'{place} holds the id {min(stray)}, which is no class of the model. '
                'Say what each id means with --legend.'
            )
        values = np.full(256, UNLABELLED, np.uint8)
        values[list(self.classes)] = list(self.classes)
        return values[ids]


class FileLabels(Labels):
    """A data set's labels, matched by stamp, by name, or by the frame number in a name."""

    def __init__(self, dataset: Any, timed: bool, legend: MaskReader | None = None) -> None:
        self.count = len(dataset)
        self.example = f"'{dataset[0].name}'"
        self.classes = legend.classes if legend else getattr(dataset, 'classes', None)
        self._legend = legend
        self._samples: dict[tuple[str, Any], Any] = {}
        stamps = [getattr(sample, 'stamp_ns', None) for sample in dataset]
        stamped = timed and any(stamps) and len({*stamps} - {None}) == len(stamps)
        for sample, stamp in zip(dataset, stamps, strict=True):
            key = ('stamp', stamp) if stamped else _key(sample.name, timed)
            if key in self._samples:
                raise RoadsightError(
                    f"'{self._samples[key].name}' and '{sample.name}' label one frame. Keep one."
                )
            self._samples[key] = sample

    def take(self, frame: Frame) -> Truth | None:
        for key in (('stamp', frame.stamp_ns), ('index', frame.index), ('name', frame.name)):
            if (sample := self._samples.pop(key, None)) is not None:
                return sample.read_lines if self.classes is None else self._mask(sample)
        return None

    def _mask(self, sample: Any) -> Truth:
        def read(size: Size) -> Array:
            legend = self._legend
            mask = legend(read_ids(sample.mask), sample.mask) if legend else sample.read_mask()
            return fitting(mask, size, sample.mask)

        return read


def fitting(mask: Array, size: Size, place: object) -> Array:
    """Pass a mask of the picture's shape, at any scale."""
    width, height = size_of(mask)
    if abs(width * size[1] / (height * size[0]) - 1) > 0.02:
        raise RoadsightError(
            f'{place} is {width}x{height}, but its frame is {size[0]}x{size[1]}. '
            'Save both in one shape.'
        )
    return mask


def open_labels(path: Path, split: str | None, hierarchy: Hierarchy | None) -> Any:
    """Open labels whose frames are elsewhere. Without a hierarchy they are lines."""
    if hierarchy is None:
        return open_line_dataset(path, split or 'all')
    if split:
        return open_scene_dataset(path, split, hierarchy)
    return open_scene_labels(path, hierarchy)


def find_dataset(path: Path, split: str | None, hierarchy: Hierarchy | None) -> Any:
    """Open a data set in its own layout. Return None for a folder of pictures without labels."""
    try:
        if hierarchy is None:
            return open_line_dataset(path, split)
        return open_scene_dataset(path, split, hierarchy)
    except UnknownLayoutError:
        if split is None:
            return None
        raise


def _key(name: str, timed: bool) -> tuple[str, Any]:
    if timed and (match := _INDEX.fullmatch(name)):
        return 'index', int(match[1])
    if timed and (match := _STAMP.fullmatch(name)):
        return 'stamp', int(''.join(filter(None, match.groups())))
    return 'name', name
