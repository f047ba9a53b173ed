"""Training pictures, checked once and then kept in memory while they fit."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

from rich.console import Console
from rich.progress import track

from roadsight_core.datasets import Dataset, Origin
from roadsight_core.images import Array

RENDERER = Origin("roadsight's rendered roads", terms='Apache-2.0')
# Training draws seeds from here up, so that the demo's and the tests' drives stay unseen.
_FIRST_SEED = 1_000_000
_RENDERED_FRAMES = 2000
_CACHE_BYTES = 1 << 30  # for each data set

Item = TypeVar('Item')
Truth = TypeVar('Truth')


def evenly(items: Sequence[Item], count: int | None) -> Sequence[Item]:
    if count is None or count >= len(items):
        return items
    return [items[index * len(items) // count] for index in range(count)]


class Pictures(Generic[Truth]):
    """Reads a whole data set before training starts, so that a bad file is named at once."""

    def __init__(self, dataset: Dataset, read: Callable[[Any], tuple[Array, Truth]]) -> None:
        self._dataset, self._read = dataset, read
        self._cache: dict[int, tuple[Array, Truth]] = {}
        size = 0
        title, console = f'Checking {len(dataset)} pictures', Console(stderr=True)
        for index in track(range(len(dataset)), title, console=console, transient=True):
            picture = read(dataset[index])
            size += picture[0].nbytes
            if size < _CACHE_BYTES:
                self._cache[index] = picture

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> tuple[Array, Truth]:
        return self._cache.get(index) or self._read(self._dataset[index])


class RenderedPictures(Generic[Truth]):
    """A pool of rendered frames. Each is kept, as it costs more to render than to learn from."""

    def __init__(self, count: int | None, render: Callable[[int], tuple[Array, Truth]]) -> None:
        self._count, self._render = count or _RENDERED_FRAMES, cache(render)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> tuple[Array, Truth]:
        return self._render(_FIRST_SEED + index)
