"""The CPU back end."""

import os
from pathlib import Path
from typing import Any

from roadsight_core.backends.base import (
    Backend,
    BackendOptions,
    UnavailableError,
    closed_error,
    require_finite,
)
from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.precision import choose_precision, graph_in
from roadsight_core.graph.verify import Reference
from roadsight_core.images import Array
from roadsight_core.machine import cores

_LARGE_GRAPH_BYTES = 64 << 20
_FATAL_ONLY = 4  # errors reach the caller as exceptions, and need not be printed as well


def import_onnxruntime() -> Any:
    """Import it with its telemetry off."""
    os.environ['ORT_DISABLE_TELEMETRY'] = '1'  # read at import
    try:
        import onnxruntime
    except ImportError as error:
        raise UnavailableError(
            f"ONNX Runtime does not import ({error}). Install it with `pip install '.[cpu]'`."
        ) from error
    return onnxruntime


def open_onnxruntime(bundle: Bundle, options: BackendOptions) -> 'OnnxRuntimeBackend':
    """Run in FP32, unless asked to simulate a precision: on a CPU the others are slower."""
    precision = choose_precision(bundle, options.precision)
    if precision == 'fp32':
        # By path, since a session keeps any bytes that it is given.
        return OnnxRuntimeBackend(bundle.graph_path, options.threads)
    return OnnxRuntimeBackend(graph_in(Reference(bundle), precision), options.threads, precision)


class OnnxRuntimeBackend(Backend):
    name = 'onnxruntime'

    def __init__(self, graph: bytes | Path, threads: int = 0, precision: str = 'fp32') -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.intra_op_num_threads = threads or cores()
        # Spinning threads of two sessions would take the cores from each other.
        options.add_session_config_entry('session.intra_op.allow_spinning', '0')
        # A memory plan takes a second block for all activations: 120 MB for two VGG16s.
        size = len(graph) if isinstance(graph, bytes) else graph.stat().st_size
        options.enable_mem_pattern = size < _LARGE_GRAPH_BYTES
        if precision == 'int8':
            # Its fused integer kernels saturate on some CPUs, which TensorRT's do not.
            options.add_session_config_entry('session.disable_quant_qdq', '1')
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ['CPUExecutionProvider'])
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            raise RoadsightError(
                f'The graph does not load ({_one_line(error)}). Copy or export the model again.'
            ) from error
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.precision = precision

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        return require_finite(self.run_unchecked(inputs), self.precision)

    def run_unchecked(self, inputs: dict[str, Array]) -> dict[str, Array]:
        session = self._session
        if session is None:
            raise closed_error()
        try:
            return dict(zip(self._outputs, session.run(None, inputs), strict=True))
        except Exception as error:
            raise RoadsightError(
                f"The graph did not run ({_one_line(error)}). Check the model's card."
            ) from error

    def close(self) -> None:
        self._session = None


def _one_line(error: Exception) -> str:
    return ' '.join(str(error).split())[:300]
