"""Labelled scenes on disk. The layout is detected, and files are read on request."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hssn_ros.datasets import folders, published
from hssn_ros.datasets.classes import (
    LABELS_FILE,
    MaskClass,
    leaf_sets,
    legend_of,
    read_legend,
    resolve,
)
from hssn_ros.datasets.layout import Layout
from hssn_ros.hierarchy import UNLABELLED, Hierarchy
from roadsight_core.datasets import WHOLE, Dataset, UnknownLayoutError, choose_split, open_folder
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, size_of

__all__ = [
    'MaskClass',
    'SceneDataset',
    'SceneSample',
    'leaf_sets',
    'open_scene_dataset',
    'open_scene_labels',
]


@dataclass(frozen=True, eq=False)
class _Reader:
    image: Callable[[Path], Array]
    mask: Callable[[Path], Array]
    known: Array  # 256 flags: the value has a class, or is ignored on purpose
    values: Array  # 256 entries: the value itself, or UNLABELLED where it is ignored


@dataclass(frozen=True)
class SceneSample:
    """A labelled frame. `image` is None where only its labels are on disk."""

    name: str
    image: Path | None
    mask: Path
    _reader: _Reader

    def read_rgb(self) -> Array:
        if self.image is None:
            raise RoadsightError(f'{self.mask} has no image. Export the images with the masks.')
        return self._reader.image(self.image)

    def read_mask(self) -> Array:
        """Return HxW keys of the data set's `classes`, with 255 for every ignored pixel."""
        mask = self._reader.mask(self.mask)
        stray = (np.bincount(mask.ravel(), minlength=256) > 0) & ~self._reader.known
        if stray.any():
            raise RoadsightError(
                f'{self.mask} holds the id {stray.argmax()}, which is no class of the tree. '
                f'Say what each id means in {LABELS_FILE}.'
            )
        return cv2.LUT(mask, self._reader.values)

    def read(self) -> tuple[Array, Array]:
        """Return the picture and its mask, which have one size."""
        rgb, mask = self.read_rgb(), self.read_mask()
        if size_of(rgb) != size_of(mask):
            raise RoadsightError(
                f'{self.mask} is {mask.shape[1]}x{mask.shape[0]} but its image is '
                f'{rgb.shape[1]}x{rgb.shape[0]}. Save both at one size.'
            )
        return rgb, mask


@dataclass(frozen=True)
class SceneDataset(Dataset[SceneSample]):
    """Samples, and what each mask value means on the class tree."""

    classes: dict[int, MaskClass]


def open_scene_dataset(path: str | Path, split: str | None, hierarchy: Hierarchy) -> SceneDataset:
    """Open `train`, `val`, `test`, `trainval` or `all`. None picks the split to score on."""
    root = open_folder(path)
    layout = _detect(root, hierarchy)
    if layout is None:
        raise UnknownLayoutError(
            f'{root} is not a known layout of labelled scenes. '
            'Put the pictures in images/ and masks of the same names in masks/.'
        )
    return _open(root, layout, split, hierarchy)


def open_scene_labels(path: str | Path, hierarchy: Hierarchy) -> SceneDataset:
    """Open all the labels in a folder, for frames that are elsewhere, such as in a bag."""
    root = open_folder(path)
    return _open(root, _detect(root, hierarchy) or folders.masks_alone(root), WHOLE, hierarchy)


def _detect(root: Path, hierarchy: Hierarchy) -> Layout | None:
    return (
        folders.cvat(root, hierarchy)
        or folders.images_and_masks(root)
        or published.camvid(root)
        or published.idd_lite(root)
        or published.cityscapes(root)
        or published.cityscapes_side_by_side(root)
        or published.mapillary(root)
        or published.pascal_person_part(root)
        or published.look_into_person(root)
    )


def _open(root: Path, layout: Layout, split: str | None, hierarchy: Hierarchy) -> SceneDataset:
    legend, source = layout.legend or legend_of(hierarchy.leaves), root
    if (root / LABELS_FILE).is_file():
        legend, source = read_legend(root / LABELS_FILE), root / LABELS_FILE
    classes = resolve(legend, hierarchy, source)
    values = np.full(256, UNLABELLED, np.uint8)
    values[list(classes)] = list(classes)
    known = np.isin(np.arange(256), [*legend, UNLABELLED])
    reader = _Reader(layout.read_image, layout.read_mask, known, values)
    split, pairs = choose_split(root, layout.splits, split)
    samples = [SceneSample(*pair, reader) for pair in pairs]
    return SceneDataset(layout.origin, split, samples, classes)
