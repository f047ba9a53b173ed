"""The interface that every back end shares."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array

BACKENDS = ('auto', 'tensorrt', 'torch', 'onnxruntime')
PRECISIONS = ('auto', 'fp32', 'fp16', 'int8')

log = logging.getLogger('roadsight')


class UnavailableError(RoadsightError):
    """This machine lacks what the back end needs."""


class TransientError(RoadsightError):
    """A start failed for a reason that may pass, such as lack of memory. Try again later."""


class CancelledError(RoadsightError):
    """`BackendOptions.cancel` was set before the back end was ready."""


class DeviceLostError(RoadsightError):
    """CUDA is spoilt for this whole process. Report it and exit non-zero, to be respawned."""


@dataclass(frozen=True)
class BackendOptions:
    """How to run a graph."""

    backend: str = 'auto'
    precision: str = 'auto'
    threads: int = 0  # 0: one for each core that this process may use
    progress: Callable[[str], None] | None = None  # told what a slow start is doing
    cancel: threading.Event | None = None  # set it from any thread to end a build or a wait
    device: int = 0
    engine_cache: Path | None = None  # default: $ROADSIGHT_CACHE, or the user's cache folder
    workspace_mib: int = 1024
    build_timeout_s: float = 1800
    mapped_memory: bool = False  # on a Jetson, let the GPU use the host's buffers in place

    def report(self, message: str) -> None:
        if self.progress:
            self.progress(message)

    def pause(self, seconds: float) -> None:
        """Sleep, unless or until the start is cancelled."""
        if (self.cancel or threading.Event()).wait(seconds):
            raise CancelledError('The start was cancelled.')


class Backend(ABC):
    """Runs one static graph, from any thread. The caller owns the arrays that it gets.

    `run` raises RoadsightError for a frame that failed, and DeviceLostError if none can follow.
    The attributes may change between frames: `auto` moves to TensorRT once that works.
    """

    name: str
    precision: str
    device: str = 'CPU'
    fallback_reason: str = ''  # why `auto` is not on TensorRT
    degraded: bool = False  # a GPU is present, but `auto` runs on the CPU

    @abstractmethod
    def run(self, inputs: dict[str, Array]) -> dict[str, Array]: ...

    @abstractmethod
    def close(self) -> None: ...

    def describe(self) -> str:
        """Say in one line what runs the model, and why nothing faster does."""
        simulated = ', simulated' if self.on_cpu and self.precision != 'fp32' else ''
        place = 'the CPU' if self.on_cpu else self.device
        text = f'{self.name} ({self.precision}{simulated}) on {place}'
        return f'{text}. {self.fallback_reason}' if self.fallback_reason else text

    @property
    def on_cpu(self) -> bool:
        return self.device == 'CPU'


def require_finite(outputs: dict[str, Array], precision: str) -> dict[str, Array]:
    """Pass outputs on only if they hold no NaN or infinity."""
    for name, value in outputs.items():
        if value.dtype.kind == 'f' and not np.isfinite(value).all():
            remedy = 'Export the model again' if precision == 'fp32' else 'Use precision fp32'
            raise RoadsightError(f"Output '{name}' is not finite in {precision.upper()}. {remedy}.")
    return outputs


def check_inputs(given: dict[str, Array], examples: dict[str, Array]) -> None:
    """Refuse inputs that a copy into a fixed buffer would broadcast or convert."""
    got, wanted = layout(given), layout(examples)
    if got != wanted:
        raise RoadsightError(f"The graph takes {wanted}, not {got}. Check the model's card.")


def layout(arrays: dict[str, Array]) -> dict[str, tuple[tuple[int, ...], str]]:
    return {name: (value.shape, value.dtype.str) for name, value in arrays.items()}


def closed_error() -> RoadsightError:
    return RoadsightError('The model is closed. Load it again.')
