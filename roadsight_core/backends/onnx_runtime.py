"""The CPU back end."""

import os

from roadsight_core.backends.base import Backend
from roadsight_core.images import Array


class OnnxRuntimeBackend(Backend):
    name = 'onnxruntime'
    precision = 'fp32'

    def __init__(self, graph: bytes, threads: int = 0) -> None:
        os.environ['ORT_DISABLE_TELEMETRY'] = '1'  # read at import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or len(os.sched_getaffinity(0))
        # Spinning threads of two sessions would take the cores from each other.
        options.add_session_config_entry('session.intra_op.allow_spinning', '0')
        self._session = onnxruntime.InferenceSession(graph, options, ['CPUExecutionProvider'])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))

    def close(self) -> None:
        self._session = None
