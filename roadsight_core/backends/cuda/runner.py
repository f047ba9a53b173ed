"""Run a GPU program on fixed buffers, as one CUDA graph a frame."""

import ctypes
import threading
from contextlib import ExitStack, suppress
from typing import Any, Protocol

import numpy as np

from roadsight_core.backends.base import DeviceLostError, check_inputs, closed_error, log
from roadsight_core.backends.cuda.device import Device
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array

JUNK = 0xFF  # NaN in every float type


class Program(Protocol):
    """What reads the input buffers and fills the output buffers, such as a TensorRT engine."""

    def bind(self, addresses: dict[str, int]) -> None: ...

    def enqueue(self, stream: int) -> None:
        """Queue the work without waiting for it, or raise RoadsightError."""

    def release(self) -> None: ...


class Runner:
    """Owns a program and its stream, buffers and graph. Any thread may call it.

    `inputs` and `outputs` give each tensor's shape and type by example. With `mapped`, the GPU
    uses the host's buffers in place.
    """

    def __init__(
        self,
        device: Device,
        program: Program,
        inputs: dict[str, Array],
        outputs: dict[str, Array],
        mapped: bool = False,
    ) -> None:
        self._device, self._program, self._mapped = device, program, mapped
        self._lock = threading.Lock()
        self._stream: Any = None
        self._event: Any = None
        self._graph: Any = None
        self._inputs: dict[str, Array] = {}  # views of pinned memory
        self._outputs: dict[str, Array] = {}
        self._on_host: dict[str, int] = {}
        self._on_device: dict[str, Any] = {}
        self._closed = False
        try:
            with device.current():
                self._open(inputs, outputs)
        except BaseException:
            self.close()
            raise

    @property
    def captured(self) -> bool:
        return self._graph is not None

    def run(self, inputs: dict[str, Array], junk: bool = False) -> dict[str, Array]:
        """Run a frame. `junk` spoils the outputs first, so that one left unwritten shows."""
        with self._lock, self._device.current():
            if self._closed:
                raise closed_error()
            check_inputs(inputs, self._inputs)
            for name in self._inputs:
                np.copyto(self._inputs[name], inputs[name])
            for name in self._outputs if junk else ():
                ctypes.memset(self._on_host[name], JUNK, self._outputs[name].nbytes)
            self._launch_and_wait()
            return {name: view.copy() for name, view in self._outputs.items()}

    def drop_graph(self) -> None:
        """Go on with plain enqueues."""
        with self._lock, self._device.current():
            graph, self._graph = self._graph, None
            if graph is not None:
                self._device.call('cuGraphExecDestroy', graph)

    def close(self) -> None:
        """Free all that there is, in the order that TensorRT needs, and go on past errors."""
        with self._lock, ExitStack() as stack:
            if self._closed:
                return
            self._closed = True
            with suppress(RoadsightError):
                stack.enter_context(self._device.current())
            self._free('cuStreamSynchronize', self._stream)
            self._free('cuGraphExecDestroy', self._graph)
            self._graph = None
            self._program.release()
            self._inputs.clear()
            self._outputs.clear()
            self._free('cuMemFree', *(() if self._mapped else self._on_device.values()))
            self._free('cuMemFreeHost', *self._on_host.values())
            self._free('cuEventDestroy', self._event)
            self._free('cuStreamDestroy', self._stream)

    def _free(self, call: str, *handles: Any) -> None:
        for handle in handles:
            if handle is not None:
                with suppress(RoadsightError):
                    self._device.call(call, handle)

    def _open(self, inputs: dict[str, Array], outputs: dict[str, Array]) -> None:
        call, driver = self._device.call, self._device.driver
        self._stream = call('cuStreamCreate', int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        flags = driver.CUevent_flags  # a blocking wait sleeps, where the default spins a core
        self._event = call(
            'cuEventCreate', int(flags.CU_EVENT_BLOCKING_SYNC) | int(flags.CU_EVENT_DISABLE_TIMING)
        )
        for views, examples in ((self._inputs, inputs), (self._outputs, outputs)):
            for name, example in examples.items():
                views[name] = self._allocate(name, example)
                np.copyto(views[name], example)
        self._program.bind({name: int(pointer) for name, pointer in self._on_device.items()})
        self._enqueue()  # the first run sets up things that cannot be captured
        call('cuStreamSynchronize', self._stream)
        try:
            self._capture()
        except DeviceLostError:
            raise
        except RoadsightError as error:
            log.warning(
                'CUDA graph unavailable; continuing without it, with more CPU load. (%s)', error
            )

    def _allocate(self, name: str, example: Array) -> Array:
        """Give each tensor an allocation of its own, which CUDA aligns to 256 bytes."""
        call, size = self._device.call, example.nbytes
        flags = self._device.driver.CU_MEMHOSTALLOC_DEVICEMAP if self._mapped else 0
        host = self._on_host[name] = call('cuMemHostAlloc', size, flags)
        self._on_device[name] = (
            call('cuMemHostGetDevicePointer', host, 0) if self._mapped else call('cuMemAlloc', size)
        )
        memory = (ctypes.c_uint8 * size).from_address(host)
        return np.ctypeslib.as_array(memory).view(example.dtype).reshape(example.shape)

    def _enqueue(self) -> None:
        self._copy('cuMemcpyHtoDAsync', self._inputs, self._on_device, self._on_host)
        self._program.enqueue(int(self._stream))
        self._copy('cuMemcpyDtoHAsync', self._outputs, self._on_host, self._on_device)

    def _copy(
        self, call: str, views: dict[str, Array], to: dict[str, Any], source: dict[str, Any]
    ) -> None:
        for name in () if self._mapped else views:
            self._device.call(call, to[name], source[name], views[name].nbytes, self._stream)

    def _capture(self) -> None:
        call = self._device.call
        mode = self._device.driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        call('cuStreamBeginCapture', self._stream, mode)
        graph = None
        try:
            try:
                self._enqueue()
            finally:  # even after a failure, which may leave half a graph
                graph = call('cuStreamEndCapture', self._stream)
            self._graph = call('cuGraphInstantiate', graph, 0)
        finally:
            self._free('cuGraphDestroy', graph)

    def _launch_and_wait(self) -> None:
        call = self._device.call
        try:
            if self._graph is None:
                self._enqueue()
            else:
                call('cuGraphLaunch', self._graph, self._stream)
            call('cuEventRecord', self._event, self._stream)
            call('cuEventSynchronize', self._event)
        except RoadsightError:
            # Queued copies must end before the buffers are used again. A spoilt context shows too.
            call('cuStreamSynchronize', self._stream)
            raise
