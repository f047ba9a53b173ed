"""Read label pictures as 8-bit mask values."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from hssn_ros.hierarchy import UNLABELLED, Color, Hierarchy
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, read_rgb

# Cityscapes' colours that are not among its 19 classes: black, dynamic, ground, parking,
# rail track, guard rail, bridge, tunnel, caravan and trailer.
CITYSCAPES_VOID_COLORS = (
    *((0, 0, 0), (111, 74, 0), (81, 0, 81), (250, 170, 160), (230, 150, 140)),
    *((180, 165, 180), (150, 100, 100), (150, 120, 90), (0, 0, 90), (0, 0, 110)),
)
MAX_COLOR_DISTANCE = 10


def read_ids(path: Path) -> Array:
    """Read the stored integers. A palette picture gives its indices, not its colours."""
    ids, _ = _read(path)
    if ids.ndim == 3:
        channels = ids[..., :3] if ids.shape[2] > 2 else ids[..., :1]
        if (channels != channels[..., :1]).any():
            raise RoadsightError(f'{path} holds colours, not ids. Save one class id a pixel.')
        ids = ids[..., 0]
    if ids.dtype.kind == 'f' or ids.min() < 0 or ids.max() > UNLABELLED:
        raise RoadsightError(f'{path} holds values that are not ids. Save whole numbers to 255.')
    return np.ascontiguousarray(ids, np.uint8)


def read_colors(path: Path, colors: Sequence[Color]) -> Array:
    """Read a mask that is painted in `colors` as places in that list."""
    pixels, mode = _read(path)
    if mode == 'L':
        return pixels
    rgb = _read(path, 'RGB')[0]
    packed = rgb.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    known = np.array(colors) @ np.array([1 << 16, 1 << 8, 1])
    order = known.argsort()
    ids = order[np.searchsorted(known[order], packed).clip(max=len(known) - 1)]
    if (stray := known[ids] != packed).any():
        raise RoadsightError(
            f'{path} has the colour {rgb[stray][0].tolist()}. Add it to labelmap.txt.'
        )
    return ids.astype(np.uint8)


def read_left_half(path: Path) -> Array:
    rgb = read_rgb(path)
    return np.ascontiguousarray(rgb[:, : rgb.shape[1] // 2])


def read_blended_right_half(path: Path) -> Array:
    """Recover Cityscapes trainIds from colours that were blended and JPEG-coded.

    A pixel is kept if it is near a class's colour and its neighbours agree. The second test
    matters because the blurred edge of a car lands on the colour of a truck.
    """
    rgb = read_rgb(path)
    right = rgb[:, rgb.shape[1] // 2 :]
    colors = _cityscapes_colors()
    pixels = right.reshape(-1, 3).astype(np.float32)
    nearest = ((colors**2).sum(1) - 2 * pixels @ colors.T).argmin(1)
    near = ((pixels - colors[nearest]) ** 2).sum(1) < MAX_COLOR_DISTANCE**2
    ids = nearest.astype(np.uint8).reshape(right.shape[:2])
    agreed = cv2.morphologyEx(ids, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    is_class = ids < len(colors) - len(CITYSCAPES_VOID_COLORS)
    ids[~(near.reshape(ids.shape) & agreed & is_class)] = UNLABELLED
    return ids


@cache
def _cityscapes_colors() -> Array:
    level = Hierarchy.load('cityscapes').levels[0]
    return np.array([*level.palette[: len(level.names)], *CITYSCAPES_VOID_COLORS], np.float32)


def _read(path: Path, mode: str | None = None) -> tuple[Array, str]:
    try:
        with Image.open(path) as image:
            return np.array(image.convert(mode) if mode else image), image.mode
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise RoadsightError(f'{path} is missing, damaged or not a mask. Replace it.') from error
