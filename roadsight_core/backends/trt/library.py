"""Import TensorRT, check that it suits the GPU, and keep its log for error messages."""

import ctypes
import threading
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any

from roadsight_core.backends.base import TransientError, UnavailableError, log
from roadsight_core.backends.cuda.device import Device, jetson, open_device, version_of
from roadsight_core.errors import RoadsightError

_OLDEST, _NEWEST_MAJOR = (10, 3), 11
_LEAST_CAPABILITY = (7, 5)
_MEMORY_SIGNS = ('out of memory', 'outofmemory', 'insufficient memory', 'bad_alloc')
_QUOTED_LINES = 3


class Log:
    """TensorRT's last warnings and errors. It writes them from threads of its own."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=50)
        self._lock = threading.Lock()

    def add(self, line: str) -> None:
        with self._lock:
            self._lines.append(' '.join(line.split()))

    def lines(self) -> list[str]:
        with self._lock:
            return list(self._lines)

    def clear(self) -> None:
        with self._lock:
            self._lines.clear()


@cache
def _load() -> tuple[Any, Any, Log]:
    """Return the module, and the one logger that must live as long as the process."""
    try:
        import tensorrt as trt
    except (ImportError, OSError) as error:
        raise UnavailableError(_import_advice(error)) from error
    version = version_of(trt.__version__)
    if version < _OLDEST:
        remedy = 'Flash JetPack 6.1 or later' if jetson() else 'Upgrade it'
        raise UnavailableError(f'TensorRT {trt.__version__} is older than 10.3. {remedy}.')
    if version[0] > _NEWEST_MAJOR:
        log.warning('TensorRT %s is newer than 11.x. Trying it all the same.', trt.__version__)
    kept = Log()

    class Logger(trt.ILogger):
        def __init__(self) -> None:
            trt.ILogger.__init__(self)

        def log(self, severity: Any, msg: str) -> None:
            if int(severity) <= int(trt.ILogger.Severity.WARNING):
                kept.add(msg)

    return trt, Logger(), kept


def _import_advice(error: Exception) -> str:
    if 'libnvdla_compiler' in str(error):
        return (
            'TensorRT needs libnvdla_compiler.so even without DLA. On JetPack 6, install '
            "`nvidia-l4t-dla-compiler` on the host. A container must match the host's JetPack and "
            'use the NVIDIA runtime.'
        )
    if jetson():
        return (
            f'TensorRT does not import ({error}). On Jetson, TensorRT comes from JetPack, not pip. '
            'Install `python3-libnvinfer`; use the system Python or a venv with '
            '`--system-site-packages`.'
        )
    return (
        f'TensorRT does not import ({error}). Run `pip install tensorrt-cu12` or `tensorrt-cu13`, '
        'for the CUDA version that `nvidia-smi` shows.'
    )


class TensorRT:
    """The library, on a GPU that it can target."""

    def __init__(self, device_index: int) -> None:
        self.device: Device = open_device(device_index)
        self.module, self.logger, self.log = _load()
        self.version: str = self.module.__version__
        capability = self.device.capability
        too_new = capability >= (10, 0) and version_of(self.version) < (10, 8)
        if capability < _LEAST_CAPABILITY or too_new:
            raise UnavailableError(
                f'TensorRT {self.version} cannot target {self.device.name}. It needs compute '
                'capability 7.5 or more; RTX 50 cards need a release after 10.7.'
            )

    def identity(self) -> dict[str, Any]:
        """Return all that ties an engine to this library and machine."""
        try:  # the bindings' version need not be that of the library under them
            library = ctypes.CDLL(f'libnvinfer.so.{version_of(self.version)[0]}')
            built = library.getInferLibVersion()
        except (OSError, AttributeError):
            built = None
        return {'tensorrt': self.version, 'libnvinfer': built, **self.device.identity()}

    def start(self, kind: Callable[[Any], Any]) -> Any:
        """Make a Builder or a Runtime, which raise TypeError where CUDA does not start."""
        self.log.clear()
        try:
            return kind(self.logger)
        except TypeError as error:
            raise self.failure(
                f'CUDA did not start. The driver offers CUDA {self.device.cuda_version}: install '
                'the TensorRT built for it or update the driver. In a container, enable GPU '
                'access.',
                UnavailableError,
            ) from error

    def failure(self, message: str, kind: type[RoadsightError] = RoadsightError) -> RoadsightError:
        """Return the error for a failed call. TensorRT tells a lack of memory only in its log."""
        if any(sign in line.lower() for line in self.log.lines() for sign in _MEMORY_SIGNS):
            message = 'TensorRT ran out of memory. Close other programs or add swap.'
            kind = TransientError
        return kind(self.explain(message))

    def explain(self, message: str) -> str:
        """Add the versions and the last lines of the log to a message."""
        setting = f'TensorRT {self.version}, CUDA {self.device.cuda_version}, {self.device.name}'
        lines = [line[:300] for line in self.log.lines()[-_QUOTED_LINES:]]
        return f'{message} [{"; ".join([setting, *lines])}]'
