"""Frames without labels, for a teacher to label."""

import glob
import math
from collections.abc import Iterator
from pathlib import Path

from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array
from roadsight_core.sources import open_source
from roadsight_core.training.pictures import evenly

_FRAMES = 2000  # unless the recipe says; all are kept in memory


def footage(pattern: str, count: int | None) -> Iterator[Array]:
    """Yield about `count` frames, shared evenly among the folders, videos or bags that match."""
    paths = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern))  # noqa: PTH207
    if not paths:
        raise RoadsightError(f'Nothing matches {pattern}. Give images, videos or bags.')
    each = math.ceil((count or _FRAMES) / len(paths))
    for path in paths:
        with open_source(Path(path)) as source:
            chosen = set(evenly(range(max(source.count, each)), each))
            for index, frame in enumerate(source.frames()):
                if index in chosen:
                    yield frame.read(None).rgb
