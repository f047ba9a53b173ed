"""Check Python, ROS 2, DDS, CUDA and TensorRT. This must work where NumPy or OpenCV is broken."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from roadsight.doctor.checks import FAIL, PASS, SKIP, WARN, Check, Finding, attempt
from roadsight_core.ros import dds

_PACKAGES = ('roadsight', 'numpy', 'onnx', 'onnxruntime', 'cuda-bindings', 'torch', 'rosbags')
_IMPORT_TIMEOUT_S = 60
_NUMPY_2 = 'NumPy 2 has replaced the version that ROS was built with. Install `numpy<2`.'
_RECEIVE_BUFFER = Path('/proc/sys/net/core/rmem_max')
_FRAME_BYTES = 1920 * 1080 * 3


def check_machine(device: int, needs_tensorrt: bool) -> Iterator[Check]:
    yield attempt('Python', _python)
    yield attempt('ROS 2', _ros)
    yield attempt('DDS', _dds)
    cuda = attempt('CUDA', lambda: _cuda(device, needs_tensorrt), FAIL if needs_tensorrt else WARN)
    yield cuda
    if cuda.status != PASS:
        yield Check('TensorRT', FAIL if needs_tensorrt else SKIP, 'It needs CUDA.')
        return
    yield attempt('TensorRT', lambda: _tensorrt(device), FAIL if needs_tensorrt else WARN)
    yield attempt('engine cache', _engine_cache)


def _try_python(code: str) -> tuple[str, str]:
    """Return the output and the fault of some imports, in a process that they may crash."""
    done = subprocess.run(
        [sys.executable, '-c', code], capture_output=True, text=True, timeout=_IMPORT_TIMEOUT_S
    )
    if '_ARRAY_API' in done.stderr or 'numpy.core.multiarray failed' in done.stderr:
        return '', _NUMPY_2
    last = done.stderr.strip().rpartition('\n')[2] or f'status {done.returncode}'
    return done.stdout.strip(), f'An import failed ({last}).' if done.returncode else ''


def _python() -> Finding:
    facts = {'python': platform.python_version(), 'machine': platform.machine()}
    with suppress(OSError, KeyError):
        facts['system'] = platform.freedesktop_os_release()['PRETTY_NAME']
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            facts[package] = metadata.version(package)
    opencv, fault = _try_python('import numpy, cv2; print(cv2.__version__)')
    if fault:
        return FAIL, fault, facts
    facts['opencv'] = opencv
    return PASS, ', '.join(f'{name} {value}' for name, value in facts.items()), facts


def _ros() -> Finding:
    distribution = os.environ.get('ROS_DISTRO', '')
    facts = {'distribution': distribution}
    if not find_spec('rclpy'):
        if distribution:
            return WARN, 'ROS is sourced, but this Python has no rclpy. Use that of ROS.', facts
        return SKIP, 'Not found. Only the nodes need it: source /opt/ros/*/setup.bash.', facts
    imports = 'import rclpy, sensor_msgs.msg, visualization_msgs.msg, nav_msgs.msg'
    if fault := _try_python(f'{imports}, diagnostic_msgs.msg')[1]:
        return WARN, f'{fault} Use the Python that ROS was built for.', facts
    # The nodes do without cv_bridge, but the user's other nodes break with it.
    if find_spec('cv_bridge') and _try_python('import cv_bridge')[1] == _NUMPY_2:
        return WARN, _NUMPY_2, facts
    return PASS, f'rclpy imports ({distribution or "no ROS_DISTRO"})', facts


def _dds() -> Finding:
    if not find_spec('rclpy'):
        return SKIP, 'It needs ROS 2.', {}
    middleware = os.environ.get('RMW_IMPLEMENTATION') or 'rmw_fastrtps_cpp'
    shared = shutil.disk_usage(dds.SHARED_MEMORY).free if dds.SHARED_MEMORY.is_dir() else 0
    buffer = int(_RECEIVE_BUFFER.read_text()) if _RECEIVE_BUFFER.is_file() else None
    facts = {'middleware': middleware, 'free_shm_mib': shared >> 20, 'rmem_max': buffer}
    if 'fastrtps' not in middleware:
        if 'cyclone' in middleware and buffer and buffer < _FRAME_BYTES:
            fix = 'sudo sysctl -w net.core.rmem_max=67108864'
            return WARN, f'The UDP buffer is smaller than a 1080p frame. Run `{fix}`.', facts
        return PASS, middleware, facts
    profiles = {name: os.environ[name] for name in dds.PROFILE_VARIABLES if os.environ.get(name)}
    for name, path in profiles.items():
        if not Path(path).is_file():
            return WARN, f'{name} names {path}, which does not exist. Mend or unset it.', facts
    if shared < dds.SHARED_MEMORY_NEEDED:
        fix = 'In Docker, add --ipc=host or --shm-size=1g'
        return WARN, f'/dev/shm has only {shared >> 20} MiB free for images. {fix}.', facts
    advice = (
        'your own profile'
        if profiles
        else f'if frames go missing: {dds.loss_remedy(is_reliable=False)}'
    )
    return PASS, f'{middleware}; {advice}', facts


def _cuda(index: int, needed: bool) -> Finding:
    from roadsight_core.backends.cuda.device import has_gpu, open_device

    if not needed and not has_gpu():
        return SKIP, 'No NVIDIA GPU was found, so models run on the CPU.', {}
    device = open_device(index)
    free, total = (size >> 20 for size in device.memory())
    facts = device.identity() | {'free_mib': free, 'total_mib': total}
    return PASS, f'{device.name}, CUDA {device.cuda_version}, {free} of {total} MiB free', facts


def _tensorrt(index: int) -> Finding:
    from roadsight_core.backends.trt.library import TensorRT

    library = TensorRT(index)
    with library.device.current():
        library.start(library.module.Runtime)
    return PASS, library.version, library.identity()


def _engine_cache() -> Finding:
    from roadsight_core.backends import BackendOptions
    from roadsight_core.backends.trt.cache import engine_folder, prepare_folder

    folder = engine_folder(BackendOptions())
    if not prepare_folder(folder):
        return WARN, f'{folder} is not both private and writable. Set ROADSIGHT_CACHE.', {}
    engines, failed = (len(list(folder.glob(kind))) for kind in ('*.engine', '*.failed.json'))
    facts = {'engines': engines, 'failed_builds': failed}
    if failed:
        return WARN, f'{failed} builds have failed. Retry with `roadsight build --force`.', facts
    return PASS, f'{engines} engines in {folder}', facts
