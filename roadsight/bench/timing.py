"""What is timed, and what a timing says."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil

from roadsight_core.images import Array, Size, resize
from roadsight_core.render import Drive
from roadsight_core.render.view import Mount

WARM_UP = 3
MIN_FRAMES = 3
FOOTAGE_FILE = 'footage.npy'
CAMERA_RATE = 30.0


@dataclass(frozen=True)
class Job:
    """One subject through one interface. It gets a process of its own."""

    interface: str  # python, run, node, peer or paper
    models: tuple[str, ...]  # several are timed together
    backend: str
    precision: str
    sizes: tuple[Size, ...]
    frames: int
    seconds: float  # after which a row stops early
    folder: Path  # holds the footage, and scratch files

    @property
    def subject(self) -> str:
        return '+'.join(Path(model).name for model in self.models)

    def footage(self, size: Size) -> list[Array]:
        stored = np.load(self.folder / FOOTAGE_FILE, mmap_mode='r')
        return [np.array(resize(np.asarray(rgb), size)) for rgb in stored]

    def row(self, size: Size, feed: str) -> 'Row':
        names = self.interface, self.subject, self.backend, self.precision
        return Row(*names, f'{size[0]}x{size[1]}', feed)


@dataclass
class Row:
    interface: str
    model: str
    backend: str
    precision: str
    size: str
    input: str
    frames: int = 0
    median_ms: float | None = None
    p99_ms: float | None = None
    rate_hz: float | None = None
    cpu_cores: float | None = None
    memory_mb: float | None = None
    startup_s: float | None = None
    stages_ms: dict[str, float] = field(default_factory=dict)
    times_as_fast: dict[str, float] = field(default_factory=dict)  # as each baseline

    def set_latency(self, seconds: Sequence[float] | Array) -> None:
        self.frames = len(seconds)
        self.median_ms, self.p99_ms = (1000 * np.percentile(seconds, [50, 99])).tolist()


class Meter:
    """The time, processor use and memory of a process from now on."""

    def __init__(self, pid: int | None = None) -> None:
        self._process = psutil.Process(pid)
        self._start, self._busy = time.perf_counter(), self._cpu_seconds()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    def fill(self, row: Row, frames: int, footage: Sequence[Array] = ()) -> None:
        """Memory leaves out the `footage` that the benchmark itself holds."""
        row.rate_hz = frames / self.seconds
        row.cpu_cores = (self._cpu_seconds() - self._busy) / self.seconds
        row.memory_mb = (self._process.memory_info().rss - sum(x.nbytes for x in footage)) / 1e6

    def _cpu_seconds(self) -> float:
        return sum(self._process.cpu_times()[:2])


def time_stages(
    job: Job,
    row: Row,
    names: Sequence[str],
    step: Callable[[int, Callable[[], None]], object],
    footage: Sequence[Array] = (),
    warm_up: int = WARM_UP,
) -> Row:
    """Time `step(frame, mark)`, which calls `mark` after each stage, in rounds of `names`."""
    for index in range(warm_up):
        step(index, lambda: None)
    meter, frames = Meter(), []
    marks: list[float] = []
    for index in range(job.frames):
        marks[:] = [time.perf_counter()]
        step(index, lambda: marks.append(time.perf_counter()))
        frames.append([end - start for start, end in pairwise(marks)])
        if len(frames) >= MIN_FRAMES and meter.seconds > job.seconds:
            break
    meter.fill(row, len(frames), footage)
    stages = np.reshape(frames, (len(frames), -1, len(names))).sum(1)
    row.set_latency(stages.sum(1))
    row.stages_ms = dict(zip(names, (1000 * np.median(stages, 0)).tolist(), strict=True))
    return row


def dashcam(size: Size) -> Mount:
    """The calibration that goes with the footage, so that lanes are also put in metres."""
    return Drive(size=size, frames=1).mount
