"""Time the Python API and `roadsight run`."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import cycle, islice, product
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import roadsight
from hssn_ros.scene import Scene
from roadsight.bench.timing import CAMERA_RATE, Job, Meter, Row, dashcam, time_stages
from roadsight_core.encodings import DecodeOptions, decode
from roadsight_core.images import Array, Size
from roadsight_core.messages import Header, jpeg_fields
from roadsight_core.model import Model

STAGES = ('decode', 'resize', 'graph', 'result')
FIRST_RESULT = """
import sys, numpy, roadsight
rgb = numpy.indices((360, 640, 3), numpy.uint8)[1]
for name in sys.argv[3:]:
    roadsight.load(name, *sys.argv[1:3])(rgb)
print(flush=True)
"""


def python_rows(job: Job) -> Iterator[Row]:
    """From an RGB frame, or its JPEG, to lines or to leaf labels at the frame's size."""
    with ExitStack() as stack:
        models = [
            stack.enter_context(roadsight.load(name, job.backend, job.precision))
            for name in job.models
        ]
        startup = _startup_seconds(job)  # after loading, so that no engine is built in it
        for size, feed in product(job.sizes, ('raw', 'jpeg')):
            row = _time_models(job, models, size, feed)
            row.startup_s = startup
            yield row


def _time_models(job: Job, models: Sequence[Model[Any]], size: Size, feed: str) -> Row:
    footage = job.footage(size)
    jpegs = [SimpleNamespace(**jpeg_fields(Header(), rgb)) for rgb in footage if feed == 'jpeg']
    widths, heights = zip(*(model.bundle.card.input_size for model in models), strict=True)
    decoding = DecodeOptions(at_least=(max(widths), max(heights)))

    def step(index: int, mark: Callable[[], None]) -> None:
        index %= len(footage)
        rgb = decode(jpegs[index], decoding).rgb if jpegs else footage[index]
        for model in models:
            mark()
            view = model.prepare(rgb, size)
            mark()
            outputs = model.backend.run(model.inputs(view))
            mark()
            if isinstance(result := model.decode(outputs, view), Scene):
                result.labels()
            mark()

    return time_stages(job, job.row(size, feed), STAGES, step, footage)


def _startup_seconds(job: Job) -> float | None:
    """From starting a new Python to its first result."""
    command = [sys.executable, '-c', FIRST_RESULT, job.backend, job.precision, *job.models]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        answered = process.stdout and process.stdout.readline()
        return time.perf_counter() - start if answered else None


def run_rows(job: Job) -> Iterator[Row]:
    """Result files only. Frames overlap, so a run has a rate but no latency."""
    from roadsight.replay.models import Parameters
    from roadsight.replay.outputs import Wanted
    from roadsight.replay.recording import mount_parameters
    from roadsight.replay.start import open_run

    for size, feed in product(job.sizes, ('images', 'video', 'raw bag', 'jpeg bag')):
        folder = job.folder / 'run'
        path = _write_input(folder, feed, job, size)
        parameters = Parameters(mount_parameters(dashcam(size)) if 'bag' in feed else {})
        wanted, row = Wanted(overlay=False), job.row(size, feed)
        with open_run(path, job.models, wanted, parameters, job.backend, job.precision) as (run, _):
            meter = Meter()
            run.write_to(folder / 'out')
            row.frames = run.outcome.frames
            meter.fill(row, row.frames)
            row.rate_hz = row.frames / run.seconds  # without the report, which is written once
        shutil.rmtree(folder)
        yield row


def _write_input(folder: Path, feed: str, job: Job, size: Size) -> Path:
    from roadsight.replay.pictures import jpeg
    from roadsight.replay.recording import record
    from roadsight.replay.video_writer import VideoWriter

    (folder / 'images').mkdir(parents=True)
    pictures: Iterator[Array] = islice(cycle(job.footage(size)), job.frames)
    if feed == 'images':
        for index, rgb in enumerate(pictures):
            (folder / 'images' / f'{index:06}.jpg').write_bytes(jpeg(rgb))
        return folder / 'images'
    if feed == 'video':
        with closing(VideoWriter(folder / 'video.mp4', CAMERA_RATE)) as video:
            for rgb in pictures:
                video.write(rgb)
        return folder / 'video.mp4'
    return record(folder / 'bag', pictures, dashcam(size), CAMERA_RATE, feed == 'jpeg bag')
