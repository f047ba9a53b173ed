"""A frame with its true lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from roadsight_core.datasets import Origin, Splits, files_by_name
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Size, read_rgb, size_of

MAX_LINES = 64
MAX_COORDINATE = 1e6
EXIF_ORIENTATION = 0x0112
FIRST_SIDEWAYS_ORIENTATION = 5


class Truth(Protocol):
    """Gives a frame's lines in the pixels of a picture of that size."""

    def __call__(self, size: Size, /) -> list[Array]: ...


@dataclass(frozen=True, eq=False)
class InPixels:
    """Lines that a file for many frames has already given."""

    lines: Sequence[Array]

    def __call__(self, size: Size) -> list[Array]:
        return [line.copy() for line in self.lines]


@dataclass(frozen=True)
class LineSample:
    """A labelled frame. `image` is None where only its labels are on disk."""

    name: str
    image: Path | None
    truth: Truth
    stamp_ns: int | None = None

    def read_rgb(self) -> Array:
        return read_rgb(self._image())

    def read_size(self) -> Size:
        """Return the size that `read_rgb` gives, without decoding the picture."""
        try:
            with Image.open(self._image()) as image:
                turned = image.format == 'JPEG' and (
                    image.getexif().get(EXIF_ORIENTATION, 1) >= FIRST_SIDEWAYS_ORIENTATION
                )
                return (image.height, image.width) if turned else image.size
        except (OSError, Image.DecompressionBombError) as error:
            raise RoadsightError(
                f'{self.image} is missing, damaged or not an image. Replace it.'
            ) from error

    def read_lines(self, size: Size | None = None) -> list[Array]:
        """Return Nx2 polylines in pixels. A lane runs from its near end to its far end."""
        return self.truth(size or self.read_size())

    def read(self) -> tuple[Array, list[Array]]:
        rgb = self.read_rgb()
        return rgb, self.read_lines(size_of(rgb))

    def _image(self) -> Path:
        if self.image is None:
            raise RoadsightError(f"The labels of '{self.name}' have no image. Put it beside them.")
        return self.image


@dataclass(frozen=True)
class Layout:
    """What a reader of one layout finds on disk."""

    origin: Origin
    splits: Splits[LineSample]
    lanes: bool


def one_file_each(
    root: Path, ending: str, read: Callable[[Path, Size], list[Array]]
) -> list[LineSample]:
    """Pair label files with the images beside them, or `labels/` with `images/`."""
    apart = (root / 'labels').is_dir() and (root / 'images').is_dir()
    labels = files_by_name(root / 'labels' if apart else root, [ending])
    images = files_by_name(root / 'images' if apart else root) if labels else {}
    return [
        LineSample(name, images.get(name), partial(read, label))
        for name, label in labels.items()
        if name in images or not images
    ]


def numbers(values: Any, place: object, columns: int) -> Array:
    """Return rows of `columns` coordinates from numbers or their text."""
    try:
        array = np.array(values, np.float64).reshape(-1, columns)
    except (ValueError, TypeError, OverflowError) as error:
        raise RoadsightError(f'{place} is not numbers in groups of {columns}. Mend it.') from error
    if not (np.abs(array) <= MAX_COORDINATE).all():
        raise RoadsightError(f'{place} has a coordinate that is missing or far too large. Mend it.')
    return array


def polylines(lines: Sequence[Array], place: object, lanes: bool = False) -> list[Array]:
    """Drop what is only a point, and turn lanes to start at their near end."""
    kept = [line for line in lines if (line != line[:1]).any()]
    if len(kept) > MAX_LINES:
        raise RoadsightError(f'{place} has {len(kept)} lines in a frame. Keep {MAX_LINES} at most.')
    return [line[::-1].copy() if lanes and line[0, 1] < line[-1, 1] else line for line in kept]
