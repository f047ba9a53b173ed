"""Open a GPU, and check every call to its driver."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from roadsight_core.backends.base import DeviceLostError, TransientError, UnavailableError
from roadsight_core.errors import RoadsightError

L4T_RELEASE = Path('/etc/nv_tegra_release')
BOARD_MODEL = Path('/proc/device-tree/model')

_LEAST_BINDINGS = (12, 9, 1)  # earlier ones hold the GIL while they wait for the GPU
_NO_DEVICE, _STUB_LIBRARY = 100, 34
_OUT_OF_MEMORY, _INVALID_HANDLE = 2, 400
_BUSY = (46, 802)  # the device is in exclusive use, or the system is not ready yet
_FATAL = (700, 702, 710, 714, 715, 716, 717, 718, 719)
_NO_DRIVER = (
    'CUDA did not start: this machine has no NVIDIA GPU or no driver for it. Install the driver '
    '(in a container, enable GPU access), or use the back end onnxruntime.'
)


def version_of(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r'\d+', text)[:3])


def jetson() -> dict[str, str]:
    """Return a Jetson's board model and L4T release, or nothing on another machine."""
    found = {}
    with suppress(OSError):
        found['l4t'] = L4T_RELEASE.read_text(errors='replace').partition('\n')[0]
        found['board'] = BOARD_MODEL.read_text(errors='replace').rstrip('\0\n')
    return found


def driver_cuda_major() -> int | None:
    """Ask the driver itself, without cuda-bindings. None means that there is no GPU."""
    try:
        library = ctypes.CDLL('libcuda.so.1')
    except OSError:
        return None
    version = ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(version))
    return None if library.cuInit(0) in (_NO_DEVICE, _STUB_LIBRARY) else version.value // 1000


def has_gpu() -> bool:
    return bool(jetson()) or driver_cuda_major() is not None


def _install_bindings(major: int) -> str:
    return f"Run `pip install 'cuda-bindings>=12.9.1,=={major}.*'`."


class Device:
    """A GPU and its primary context, which TensorRT uses too. Get one from `open_device`."""

    def __init__(self, index: int) -> None:
        try:
            from cuda import bindings
            from cuda.bindings import driver
        except ImportError as error:
            major = driver_cuda_major()
            missing = f'The package cuda-bindings is missing. {_install_bindings(major or 0)}'
            raise UnavailableError(missing if major else _NO_DRIVER) from error
        self.driver = driver
        try:
            self.driver_version: int = self.call('cuDriverGetVersion')
        except RuntimeError as error:
            raise UnavailableError(_NO_DRIVER) from error
        self._start(version_of(bindings.__version__))
        count = self.call('cuDeviceGetCount')
        if not 0 <= index < count:
            raise UnavailableError(f'There is no GPU {index}. Choose one from 0 to {count - 1}.')
        self._handle = self.call('cuDeviceGet', index)
        self._context = self.call('cuDevicePrimaryCtxRetain', self._handle)  # never released
        self.name = self.call('cuDeviceGetName', 256, self._handle).partition(b'\0')[0].decode()
        self.capability = (
            self._attribute('COMPUTE_CAPABILITY_MAJOR'),
            self._attribute('COMPUTE_CAPABILITY_MINOR'),
        )
        self.shares_memory = all(map(self._attribute, ('INTEGRATED', 'CAN_MAP_HOST_MEMORY')))

    @property
    def cuda_version(self) -> str:
        return f'{self.driver_version // 1000}.{self.driver_version % 1000 // 10}'

    def identity(self) -> dict[str, Any]:
        """Return all that ties an engine to this machine."""
        return {
            'gpu': self.name,
            'capability': '{}.{}'.format(*self.capability),
            'multiprocessors': self._attribute('MULTIPROCESSOR_COUNT'),
            'driver': self.driver_version,
            'machine': platform.machine(),
            **jetson(),
        }

    def memory(self) -> tuple[int, int]:
        """Return the free and the total bytes. On a Jetson, more may be available than is free."""
        with self.current():
            free, total = self.call('cuMemGetInfo')
        return free, total

    def call(self, name: str, *arguments: Any) -> Any:
        """Call the driver, and return what follows the status."""
        status, *results = self._unchecked(name, *arguments)
        if status != self.driver.CUresult.CUDA_SUCCESS:
            raise _error(name, status)
        return results[0] if len(results) == 1 else results

    @contextmanager
    def current(self) -> Iterator[None]:
        """Make the context current. That holds for the calling thread only."""
        self.call('cuCtxPushCurrent', self._context)
        try:
            yield
        finally:
            self.driver.cuCtxPopCurrent()  # unchecked, so as not to hide the error in flight

    def _unchecked(self, name: str, *arguments: Any) -> Any:
        try:
            return getattr(self.driver, name)(*arguments)
        except ValueError as error:
            if 'CUresult' not in str(error):
                raise
            return (self.driver.CUresult.CUDA_ERROR_UNKNOWN,)  # one that the bindings do not know

    def _start(self, bindings: tuple[int, ...]) -> None:
        (status,) = self._unchecked('cuInit', 0)
        if int(status) in (_NO_DEVICE, _STUB_LIBRARY):
            raise UnavailableError(_NO_DRIVER)
        if int(status) in (_OUT_OF_MEMORY, *_BUSY):
            raise _error('cuInit', status)
        major = self.driver_version // 1000
        if status != self.driver.CUresult.CUDA_SUCCESS or major < _LEAST_BINDINGS[0]:
            raise UnavailableError(
                f'CUDA did not start ({status.name}). The driver offers CUDA {self.cuda_version}, '
                'and 12 or later is needed: update it (on a Jetson, to JetPack 6.1 or later) and '
                'reboot. In a container, enable GPU access.'
            )
        if bindings < _LEAST_BINDINGS or bindings[0] != major:
            raise UnavailableError(
                f'cuda-bindings {".".join(map(str, bindings))} does not suit a driver for CUDA '
                f'{self.cuda_version}. {_install_bindings(major)}'
            )

    def _attribute(self, name: str) -> int:
        attribute = getattr(self.driver.CUdevice_attribute, f'CU_DEVICE_ATTRIBUTE_{name}')
        return int(self.call('cuDeviceGetAttribute', attribute, self._handle))


@cache
def open_device(index: int) -> Device:
    return Device(index)


def _error(call: str, status: Any) -> RoadsightError:
    code, cause = int(status), f'{call}: {status.name}'
    if code in _FATAL:
        return DeviceLostError(f'The GPU failed ({cause}). Restart the process.')
    if code == _OUT_OF_MEMORY:
        return TransientError(f'The GPU is out of memory ({cause}). Close other programs.')
    if code in _BUSY:
        return TransientError(f'The GPU is busy or not ready ({cause}). Try again.')
    if code == _INVALID_HANDLE:
        return RoadsightError(f'Internal error in {cause}; please report it.')
    return RoadsightError(f'CUDA failed ({cause}). Send us the report of `roadsight doctor`.')
