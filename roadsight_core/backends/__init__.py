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
from roadsight_core.backends.onnx_runtime import open_onnxruntime
from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.precision import choose_precision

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
    """Start a back end, which may take minutes. One that is asked for by name never falls back."""
    for kind, value, known in (
        ('back end', options.backend, BACKENDS),
        ('precision', options.precision, PRECISIONS),
    ):
        if value not in known:
            raise RoadsightError(f"Unknown {kind} '{value}'. Use one of {', '.join(known)}.")
    choose_precision(bundle, options.precision)  # no reason for `auto` to fall back
    if options.backend == 'auto':
        from roadsight_core.backends.auto import open_auto

        return open_auto(bundle, options)
    if options.backend == 'tensorrt':
        from roadsight_core.backends.trt.provider import open_tensorrt

        return open_tensorrt(bundle, options)
    if options.backend == 'torch':
        try:
            from roadsight_core.backends.torch_backend import open_torch
        except ImportError as error:
            raise UnavailableError(
                f'The torch back end does not import ({error}). Run `pip install torch onnx`.'
            ) from error
        return open_torch(bundle, options)
    return open_onnxruntime(bundle, options)
