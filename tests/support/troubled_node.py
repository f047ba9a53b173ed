"""hssn_node on a back end with a GPU's troubles, which a machine without one cannot have.

The first argument is `building`, `slow`, `lost` or `failing`: on the CPU despite a GPU, with a
first frame that is not finite, a second that works and a third that hangs.
"""

import itertools
import sys
import time

from hssn_ros import node
from roadsight_core.backends import DeviceLostError
from roadsight_core.errors import RoadsightError
from roadsight_core.ros import runner, worker

FRAME_SECONDS = 0.25


def open_troubled(bundle, options, trouble=sys.argv[1], open_real=runner.open_backend):
    try:
        while trouble == 'building':
            options.report('Building the TensorRT engine.')
            options.pause(0.1)
    finally:
        print(f'cancelled: {options.cancel.is_set()}', flush=True)
    backend = open_real(bundle, options)
    backend.degraded = trouble == 'failing'
    run_real, frames = backend.run, itertools.count()

    def run(inputs):
        frame = next(frames)
        if trouble == 'lost':
            raise DeviceLostError('CUDA met an illegal address.')
        if trouble == 'slow':
            time.sleep(FRAME_SECONDS)
        elif frame == 0:
            raise RoadsightError("Output 'leaf' is not finite in FP16.")
        elif frame == 2:
            time.sleep(3600)
        return run_real(inputs)

    backend.run = run
    return backend


if __name__ == '__main__':
    runner.open_backend = open_troubled
    runner.OVERDUE = worker.STOP_TIMEOUT = 0.5
    node.main()
