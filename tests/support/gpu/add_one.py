"""A stand-in for an engine: one real kernel, launched on the runner's stream and addresses."""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np

from roadsight_core.backends.cuda.runner import Runner
from roadsight_core.errors import RoadsightError

BLOCKS, THREADS = 64, 256
BLANK = np.zeros(BLOCKS * THREADS, np.uint8)


@cache
def _kernel(device):
    with device.current():
        source = Path(__file__).with_suffix('.ptx').read_bytes() + b'\0'
        module = device.call('cuModuleLoadData', source)
        return device.call('cuModuleGetFunction', module, b'add_one')


class AddOne:
    """`in_capture` is what goes wrong in the second enqueue: `wait` or `refuse`."""

    def __init__(self, device, delay_s=0.0, in_capture=None):
        self.device, self.delay_s, self.in_capture = device, delay_s, in_capture
        self.enqueues, self.released = 0, False

    def runner(self, mapped=False):
        return Runner(self.device, self, {'x': BLANK}, {'y': BLANK}, mapped)

    def bind(self, addresses):
        self.addresses = addresses
        self.kernel = _kernel(self.device)

    def enqueue(self, stream):
        self.enqueues += 1
        handle = self.device.driver.CUstream(stream)
        if self.enqueues == 2 and self.in_capture == 'wait':
            self.device.call('cuStreamSynchronize', handle)
        if self.enqueues == 2 and self.in_capture == 'refuse':
            raise RoadsightError('Refused.')
        values = (self.addresses['x'], self.addresses['y'], int(self.delay_s * 1e9))
        arguments = (values, (ctypes.c_ulonglong,) * 3)
        shape = (BLOCKS, 1, 1, THREADS, 1, 1)
        self.device.call('cuLaunchKernel', self.kernel, *shape, 0, handle, arguments, 0)

    def release(self):
        self.released = True
