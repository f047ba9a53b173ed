"""Pick the fastest back end that works, and never stay off TensorRT for a passing reason."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec

from roadsight_core.backends.base import (
    Backend,
    BackendOptions,
    CancelledError,
    DeviceLostError,
    TransientError,
    UnavailableError,
    log,
)
from roadsight_core.backends.cuda.device import has_gpu
from roadsight_core.backends.onnx_runtime import open_onnxruntime
from roadsight_core.backends.trt.provider import open_tensorrt
from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.precision import fastest_first
from roadsight_core.images import Array

FIRST_RETRY_S, LONGEST_RETRY_S = 15.0, 600.0


def open_auto(bundle: Bundle, options: BackendOptions) -> Backend:
    try:
        return _open_tensorrt(bundle, options)
    except (CancelledError, DeviceLostError):
        raise
    except RoadsightError as error:
        failure = error
    if isinstance(failure, UnavailableError) and not has_gpu():
        backend: Backend = open_onnxruntime(bundle, options)
        backend.fallback_reason = 'No NVIDIA GPU was found.'
        return backend
    backend = _open_stand_in(bundle, options, failure)
    backend.fallback_reason, backend.degraded = str(failure), backend.on_cpu
    log.warning('%s is not on TensorRT. It runs with %s', bundle.name, backend.describe())
    if not isinstance(failure, TransientError):
        return backend
    quiet = replace(options, progress=None, cancel=threading.Event())
    return _Recovering(backend, lambda: _open_tensorrt(bundle, quiet), quiet)


def _open_tensorrt(bundle: Bundle, options: BackendOptions) -> Backend:
    """Where the precision is left open, go on to the next one if an engine is at fault."""
    *first, last = fastest_first(bundle) if options.precision == 'auto' else [options.precision]
    for precision in first:
        try:
            return open_tensorrt(bundle, replace(options, precision=precision))
        except (CancelledError, DeviceLostError, TransientError, UnavailableError):
            raise
        except RoadsightError as error:
            log.warning('%s: %s Trying a higher precision.', bundle.name, error)
    return open_tensorrt(bundle, replace(options, precision=last))


def _open_stand_in(bundle: Bundle, options: BackendOptions, failure: RoadsightError) -> Backend:
    if options.precision != 'fp32':  # anywhere else, INT8 is only a slow simulation
        options = replace(options, precision='auto')
    # After a lack of memory, torch would take what the next attempt needs.
    if not isinstance(failure, TransientError) and find_spec('torch'):
        with suppress(RoadsightError, ImportError, OSError):
            from roadsight_core.backends.torch_backend import open_torch

            return open_torch(bundle, options, gpu_only=True)
    try:
        return open_onnxruntime(bundle, options)
    except UnavailableError:
        raise failure from None


class _Recovering(Backend):
    """Runs a stand-in, and moves to TensorRT as soon as that starts."""

    def __init__(
        self, stand_in: Backend, reopen: Callable[[], Backend], options: BackendOptions
    ) -> None:
        self._lock = threading.Lock()
        self._options = options
        self._lost: DeviceLostError | None = None
        self._adopt(stand_in)
        self._thread = threading.Thread(target=self._retry, args=(reopen,), daemon=True)
        self._thread.start()

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        with self._lock:
            if self._lost:
                raise self._lost
            return self._current.run(inputs)

    def close(self) -> None:
        if self._options.cancel:
            self._options.cancel.set()
        self._thread.join()
        self._current.close()

    def _adopt(self, backend: Backend) -> None:
        self._current = backend
        self.name, self.precision, self.device = backend.name, backend.precision, backend.device
        self.fallback_reason, self.degraded = backend.fallback_reason, backend.degraded

    def _retry(self, reopen: Callable[[], Backend]) -> None:
        pause = FIRST_RETRY_S
        while True:
            try:
                self._options.pause(pause)
                backend = reopen()
                break
            except TransientError as error:
                self.fallback_reason, pause = str(error), min(2 * pause, LONGEST_RETRY_S)
            except RoadsightError as error:
                self.fallback_reason = str(error)
                self._lost = error if isinstance(error, DeviceLostError) else None
                return
        with self._lock:
            self._current.close()
            self._adopt(backend)
        log.warning('Now running with %s.', backend.describe())
