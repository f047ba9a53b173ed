"""The one path from a picture to a result, which each task completes with its decoder."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from roadsight_core.backends import Backend
from roadsight_core.bundle import IMAGE_INPUT, Bundle
from roadsight_core.images import Array, Box, Region, Size, check_rgb, is_blank, resize, size_of

Result = TypeVar('Result')
M = TypeVar('M', bound='Model')


@dataclass(frozen=True)
class View:
    """A picture made ready for a graph, and where it lies in the camera's pixels."""

    pixels: Array
    size: Size
    box: Box
    blank: bool


class Model(ABC, Generic[Result]):
    """A model folder on a back end. Call it with an HxWx3 uint8 RGB array."""

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self.bundle = bundle
        self.backend = backend
        self.thresholds = dict(bundle.card.thresholds)
        self.region = Region()

    @property
    def name(self) -> str:
        return self.bundle.name

    def __call__(self, rgb: Array) -> Result:
        return self.infer(self.prepare(rgb))

    def prepare(self, rgb: Array, size: Size | None = None) -> View:
        """Crop and resize. `size` is the camera's, where `rgb` was decoded at a reduced one."""
        check_rgb(rgb)
        pixels = resize(rgb[self.region.box(size_of(rgb)).slices], self.bundle.card.input_size)
        size = size or size_of(rgb)
        return View(pixels, size, self.region.box(size), is_blank(pixels))

    def infer(self, view: View) -> Result:
        """Run the graph and decode it. A blank picture gives an empty result."""
        return self.decode(None if view.blank else self.backend.run(self.inputs(view)), view)

    def inputs(self, view: View) -> dict[str, Array]:
        thresholds = {key: np.array([value], np.float32) for key, value in self.thresholds.items()}
        return {IMAGE_INPUT: view.pixels[None], **thresholds}

    @abstractmethod
    def decode(self, outputs: dict[str, Array] | None, view: View) -> Result:
        """Turn the graph's outputs, or None for a blank picture, into the camera's pixels."""

    def close(self) -> None:
        self.backend.close()

    def __enter__(self: M) -> M:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
