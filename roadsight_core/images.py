"""Read, check, crop and resize RGB pictures, the same way in training and on the vehicle."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from roadsight_core.errors import RoadsightError

Array = NDArray[Any]
Size = tuple[int, int]  # width, height

IMAGE_SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.tif', '.tiff', '.webp', '.ppm', '.pgm')
MAX_PIXELS = 64_000_000
BLANK_CONTRAST = 2.5


class Box(NamedTuple):
    """A rectangle of whole pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


class Region(NamedTuple):
    """A region of interest in fractions of the picture, so that it survives a change of size."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    def box(self, size: Size) -> Box:
        if not (0 <= self.left < self.right <= 1 and 0 <= self.top < self.bottom <= 1):
            raise RoadsightError(
                f'The region {list(self)} is empty or outside the picture. '
                'Give left, top, right, bottom as fractions from 0 to 1.'
            )
        width, height = size
        x, y = min(round(self.left * width), width - 1), min(round(self.top * height), height - 1)
        right, bottom = round(self.right * width), round(self.bottom * height)
        return Box(x, y, max(right - x, 1), max(bottom - y, 1))

    def needs(self, input_size: Size) -> Size:
        """Return the smallest picture whose region still fills a model's input."""
        across, down = self.right - self.left, self.bottom - self.top
        return math.ceil(input_size[0] / across), math.ceil(input_size[1] / down)


def size_of(image: Array) -> Size:
    return image.shape[1], image.shape[0]


def check_rgb(rgb: Array) -> None:
    """Refuse anything but an HxWx3 uint8 array."""
    if not isinstance(rgb, np.ndarray):
        raise RoadsightError(f'Expected an HxWx3 uint8 RGB array, not a {type(rgb).__name__}.')
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise RoadsightError(f'Expected an HxWx3 uint8 RGB array, not {rgb.dtype} {rgb.shape}.')


def read_rgb(path: Path) -> Array:
    """Read an image file as RGB."""
    try:
        data = np.frombuffer(path.read_bytes(), np.uint8)
    except OSError as error:
        raise RoadsightError(f'Cannot read {path}: {error.strerror}. Check the path.') from error
    try:
        bgr = cv2.imdecode(data, cv2.IMREAD_COLOR)
    except cv2.error:  # an empty file, or a header that claims over a gigapixel
        bgr = None
    if bgr is None:
        raise RoadsightError(f'{path} is damaged or not an image. Replace or remove it.')
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def resize(image: Array, size: Size) -> Array:
    """Resize with little aliasing: linear to twice the size, then OpenCV's fast 2x2 mean."""
    width, height = size_of(image)
    if (width, height) == size:
        return np.ascontiguousarray(image)
    if width >= 2 * size[0] or height >= 2 * size[1]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return _scale(image, size, cv2.INTER_LINEAR)


def resize_points(points: Array, old: Size, new: Size) -> Array:
    """Return where Nx2 pixels land when their picture is resized."""
    return (points + 0.5) * new / old - 0.5


def resize_ids(ids: Array, size: Size) -> Array:
    """Resize without blending, with pixel centres aligned."""
    return _scale(ids, size, cv2.INTER_NEAREST_EXACT)


def _scale(image: Array, size: Size, interpolation: int) -> Array:
    if size_of(image) == (1, 1):  # OpenCV 4.5 fails on a single colour pixel
        return image.repeat(size[0], axis=1).repeat(size[1], axis=0)
    return cv2.resize(image, size, interpolation=interpolation)


def is_blank(rgb: Array) -> bool:
    """Tell whether a picture is one flat colour under its sensor noise, as from a covered lens."""
    patches = cv2.resize(
        cv2.resize(rgb, (128, 96), interpolation=cv2.INTER_NEAREST),
        (32, 24),
        interpolation=cv2.INTER_AREA,
    )
    return bool(cv2.meanStdDev(patches)[1].max() < BLANK_CONTRAST)
