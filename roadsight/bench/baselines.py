"""Time what ours is compared with: the network alone, from a ready tensor, on the CPU."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from roadsight.bench.timing import Job, Row, time_stages
from roadsight_core.backends.onnx_runtime import import_onnxruntime
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Size
from roadsight_core.machine import cores

DTYPES = {'tensor(float)': np.float32, 'tensor(float16)': np.float16, 'tensor(uint8)': np.uint8}


def peer_rows(job: Job) -> Iterator[Row]:
    """A peer keeps ONNX Runtime's spinning threads, which are faster for one model alone."""
    onnxruntime = import_onnxruntime()
    (path,) = job.models
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = cores()
    try:
        session = onnxruntime.InferenceSession(path, options, ['CPUExecutionProvider'])
        inputs = {each.name: _tensor(each, job.sizes[0]) for each in session.get_inputs()}
        session.run(None, inputs)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class
        cause = ' '.join(str(error).split())[:200]
        raise RoadsightError(
            f'{path} does not run ({cause}). Give an ONNX file that takes a picture.'
        ) from error
    shape = max(inputs.values(), key=np.size).shape
    height, width = ((1, 1, *shape[:-1]) if shape[-1] <= 4 else (1, *shape))[-2:]
    yield _time(job, (width, height), lambda: session.run(None, inputs), warm_up=3)


def paper_rows(job: Job) -> Iterator[Row]:
    from roadsight.training.paper_networks import PAPER_NETWORKS

    size, forward = PAPER_NETWORKS[job.subject]()
    yield _time(job, size, forward, warm_up=1)


def _time(job: Job, size: Size, forward: Callable[[], object], warm_up: int) -> Row:
    def step(_: int, mark: Callable[[], None]) -> None:
        forward()
        mark()

    return time_stages(job, job.row(size, 'tensor'), ['graph'], step, warm_up=warm_up)


def _tensor(declared: Any, size: Size) -> Array:
    """Sides that the file leaves open take the first size asked for."""
    is_channels_last = declared.shape[-1] in (1, 3, 4)
    open_sides = (1, size[1], size[0], 3) if is_channels_last else (1, 3, size[1], size[0])
    shape = [
        side if isinstance(side, int) else default
        for side, default in zip(declared.shape, open_sides, strict=False)
    ]
    return np.random.default_rng(0).random(shape).astype(DTYPES[declared.type])
