"""Back ends behind one door."""

from roadsight_core.backends.base import (
    BACKENDS,
    PRECISIONS,
    Backend,
    BackendOptions,
    CancelledError,
    DeviceLostError,
    TransientError,
    UnavailableError,
)
from roadsight_core.backends.onnx_runtime import OnnxRuntimeBackend
from roadsight_core.bundle import Bundle

__all__ = [
    'BACKENDS',
    'PRECISIONS',
    'Backend',
    'BackendOptions',
    'CancelledError',
    'DeviceLostError',
    'TransientError',
    'UnavailableError',
    'open_backend',
]


def open_backend(bundle: Bundle, options: BackendOptions) -> Backend:
    return OnnxRuntimeBackend(bundle.graph_path.read_bytes(), options.threads)
