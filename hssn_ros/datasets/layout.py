"""What a reader of one layout finds on disk."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hssn_ros.datasets.classes import Legend
from hssn_ros.datasets.masks import read_ids
from roadsight_core.datasets import Origin, Splits, files_by_name
from roadsight_core.errors import RoadsightError
from roadsight_core.images import IMAGE_SUFFIXES, Array, read_rgb

MASK_SUFFIXES = ('.png', '.bmp', '.tif', '.tiff', '.pgm')


class Pair(NamedTuple):
    name: str
    image: Path | None
    mask: Path


@dataclass(frozen=True)
class Layout:
    origin: Origin
    splits: Splits[Pair]
    legend: Legend | None = None  # None: the mask values are the tree's leaf ids
    read_image: Callable[[Path], Array] = read_rgb
    read_mask: Callable[[Path], Array] = read_ids


def pair_up(
    images: Path | None,
    masks: Path,
    image_endings: Collection[str] = IMAGE_SUFFIXES,
    mask_endings: Collection[str] = MASK_SUFFIXES,
) -> list[Pair]:
    """Pair files by name. An image may lack a mask, since labels can cover only some frames."""
    labelled = files_by_name(masks, mask_endings)
    if images is None:
        return [Pair(name, None, mask) for name, mask in labelled.items()]
    pictures = files_by_name(images, image_endings)
    for name, mask in labelled.items():
        if name not in pictures:
            raise RoadsightError(f'{mask} has no image of its name in {images}. Add or remove it.')
    return [Pair(name, pictures[name], mask) for name, mask in labelled.items()]
