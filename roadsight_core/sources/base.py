"""Frames, and what every source of them offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from roadsight_core.camera import Camera, Lens
from roadsight_core.encodings import Picture
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Size, size_of

NANOSECONDS = 1_000_000_000
USUAL_RATE = 30.0  # where a recording does not tell its own

# Given a size that would be enough, a reducible frame comes out smaller than the camera's.
Read = Callable[[Size | None], Picture]


@dataclass(frozen=True)
class Frame:
    """One picture of a source. `read` decodes it, on any thread, or says why it cannot."""

    name: str
    index: int
    read: Read
    stamp_ns: int = 0  # the camera's own
    time_ns: int = 0  # when it was recorded
    frame_id: str = ''
    reducible: bool = False
    lens: Lens | None = None  # at the size of its calibration, like `camera`
    camera: Camera | None = None
    uncalibrated: str = ''  # why `camera` is missing, in a bag


@dataclass(frozen=True)
class Selection:
    """Which frames to take. Times are seconds from the start of the recording."""

    start: float = 0.0
    end: float = math.inf
    every: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end or self.every < 1:
            raise RoadsightError(
                'No frame can be chosen. Give 0 <= --start < --end, and --every 1 or more.'
            )

    @property
    def is_timed(self) -> bool:
        return self.start > 0 or self.end < math.inf

    def takes(self, index: int, seconds: float) -> bool:
        return self.start <= seconds < self.end and index % self.every == 0

    def count(self, frames: int, seconds: float) -> int:
        """Estimate how many of `frames`, spread evenly over `seconds`, are taken."""
        share = (min(self.end, seconds) - self.start) / seconds if seconds > 0 else 1
        return math.ceil(max(share, 0) * frames / self.every)


class Source(ABC):
    """Frames in order. It can be read more than once."""

    path: Path
    count: int  # about how many frames it gives; 0 if that is not known
    rate: float = 0.0  # frames a second before selection; 0 for pictures that are no sequence
    start_ns: int = 0
    selection: Selection

    @abstractmethod
    def frames(self) -> Iterator[Frame]: ...

    @property
    def damage(self) -> list[str]:
        """Why the frames are only a part of the recording. Reading may add to it."""
        return []

    def seconds(self, frame: Frame) -> float:
        return (frame.time_ns - self.start_ns) / NANOSECONDS

    def close(self) -> None:  # noqa: B027
        """Free what the source holds."""

    def __enter__(self) -> 'Source':
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def frame_name(index: int) -> str:
    return f'{index:06d}'


def picture_of(rgb: Array) -> Picture:
    return Picture(rgb, size_of(rgb))


def file_reader(read_rgb: Callable[[], Array]) -> Read:
    return lambda _: picture_of(read_rgb())


def unreadable(error: RoadsightError) -> Read:
    """Return a `read` for a frame that is known to be bad."""

    def read(_: Size | None) -> Picture:
        raise error

    return read
