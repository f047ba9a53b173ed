"""Decide what can be timed on this machine, and time each job in a process of its own."""

import importlib
import importlib.util
import multiprocessing
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path

import numpy as np

from roadsight.bench.timing import FOOTAGE_FILE, Job, Row
from roadsight_core.backends import BACKENDS, UnavailableError
from roadsight_core.backends.cuda.device import has_gpu
from roadsight_core.bundle import open_bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.precision import fastest_first
from roadsight_core.images import Array, Size, resize, size_of
from roadsight_core.render import Drive
from roadsight_core.sources import open_source

# Imported in the job's own process, so that its memory is its own.
TIMERS = {
    'python': 'offline.python_rows',
    'run': 'offline.run_rows',
    'node': 'live.node_rows',
    'peer': 'baselines.peer_rows',
    'paper': 'baselines.paper_rows',
}
INTERFACES = ('python', 'run', 'node')
PAPER_NETWORKS = ('two VGG16s', 'DeepLabV3+')
GPU_PRECISIONS = {'tensorrt': ('fp16', 'int8'), 'torch': ('fp16',)}
FOOTAGE_FRAMES = 6


@dataclass(frozen=True)
class Plan:
    models: Sequence[tuple[str, ...]]
    backends: Sequence[str]  # empty: each one that is installed
    interfaces: Sequence[str]  # empty: each one that is installed
    sizes: tuple[Size, ...]
    peers: Sequence[Path]
    paper: bool
    frames: int
    seconds: float
    footage: Path | None = None

    def __post_init__(self) -> None:
        for kind, asked, known in (
            ('interface', self.interfaces, INTERFACES),
            ('back end', self.backends, BACKENDS[1:]),
        ):
            for name in set(asked) - set(known):
                raise RoadsightError(f"Unknown {kind} '{name}'. Use {', '.join(known)}.")
        for peer in self.peers:
            if not peer.is_file():
                raise RoadsightError(f'{peer} is not a file. Give --peer an ONNX file.')
        if 'node' in self.interfaces and not _installed('rclpy'):
            raise RoadsightError('Timing the nodes needs rclpy. Source ROS 2 first.')


@dataclass
class Results:
    rows: list[Row] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def measure(plan: Plan, on_job: Callable[[int], None] = lambda total: None) -> Results:
    results, unavailable = Results(), set()
    with tempfile.TemporaryDirectory(prefix='roadsight-bench-') as scratch:
        jobs = list(_jobs(plan, Path(scratch), results.skipped))
        np.save(Path(scratch, FOOTAGE_FILE), _footage(plan.footage))
        for job in jobs:
            try:
                results.rows += [] if job.backend in unavailable else _in_new_process(job)
            except UnavailableError as error:
                if plan.backends:
                    raise
                unavailable.add(job.backend)
                results.skipped.append(f'{job.backend}: {error}')
            on_job(len(jobs))
    baselines = [row for row in results.rows if row.interface not in INTERFACES]
    for row, baseline in product(results.rows, baselines):
        if (row.interface, row.input) == ('python', 'raw') and row.median_ms and baseline.median_ms:
            row.times_as_fast[baseline.model] = baseline.median_ms / row.median_ms
    return results


def _jobs(plan: Plan, folder: Path, skipped: list[str]) -> Iterator[Job]:
    def job(interface: str, models: tuple[str, ...], backend: str, precision: str = 'fp32') -> Job:
        limits = plan.sizes, plan.frames, plan.seconds
        return Job(interface, models, backend, precision, *limits, folder)

    backends = plan.backends or [name for name in BACKENDS[1:] if _installed(name)]
    interfaces = plan.interfaces or INTERFACES
    reduced = GPU_PRECISIONS if has_gpu() else {}  # a CPU only simulates them
    if not plan.interfaces and not _installed('rclpy'):
        interfaces = INTERFACES[:-1]
        skipped.append('the nodes: rclpy is missing')
    yield from (job('peer', (str(peer),), 'onnxruntime') for peer in plan.peers)
    for interface, models, backend in product(interfaces, plan.models, backends):
        offered = [fastest_first(open_bundle(model)) for model in models]
        for precision in offered[0]:
            is_real = precision in ('fp32', *reduced.get(backend, ()))
            if is_real and all(precision in each for each in offered):
                yield job(interface, models, backend, precision)
    if plan.paper and _installed('timm'):
        yield from (job('paper', (name,), 'torch') for name in PAPER_NETWORKS)
    elif plan.paper:
        skipped.append("the papers' networks: torch or timm is missing")


def _footage(path: Path | None) -> list[Array]:
    if path is None:
        return [frame.rgb for frame in Drive(0, (1280, 720), frames=FOOTAGE_FRAMES)]
    with open_source(path) as source:
        pictures = [frame.read(None).rgb for frame in islice(source.frames(), FOOTAGE_FRAMES)]
    if not pictures:
        raise RoadsightError(f'{path} holds no frames. Give other footage.')
    return [resize(rgb, size_of(pictures[0])) for rgb in pictures]


def _in_new_process(job: Job) -> list[Row]:
    with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:
        try:
            return pool.submit(_rows, job).result()
        except BrokenProcessPool as error:
            raise RoadsightError(
                f'The process that timed {job.subject} died. Try a smaller --size.'
            ) from error


def _rows(job: Job) -> list[Row]:
    module, function = TIMERS[job.interface].split('.')
    return list(getattr(importlib.import_module(f'roadsight.bench.{module}'), function)(job))


def _installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None
