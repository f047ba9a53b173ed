"""The back end for GPUs without TensorRT: torch's kernels, replayed as one CUDA graph."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from roadsight_core.backends.base import (
    Backend,
    BackendOptions,
    DeviceLostError,
    TransientError,
    UnavailableError,
    check_inputs,
    closed_error,
    log,
    require_finite,
)
from roadsight_core.backends.torch_operators import TorchGraph
from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.index import GraphIndex, parse_graph
from roadsight_core.graph.precision import choose_precision, graph_in
from roadsight_core.graph.rules import check_graph
from roadsight_core.graph.verify import Reference
from roadsight_core.images import Array

_WARM_UP_RUNS = 3


def open_torch(bundle: Bundle, options: BackendOptions, gpu_only: bool = False) -> 'TorchBackend':
    """Run on the GPU if torch has one, and else on the CPU."""
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if (gpus or gpu_only) and not 0 <= options.device < gpus:
        raise UnavailableError(f'torch has no GPU {options.device}. Choose another back end.')
    if options.threads:
        torch.set_num_threads(options.threads)
    precision = choose_precision(bundle, options.precision, ('fp16',) if gpus else ())
    device = torch.device('cuda', options.device) if gpus else torch.device('cpu')
    return TorchBackend(Reference(bundle), precision, device)


class TorchBackend(Backend):
    name = 'torch'

    def __init__(self, reference: Reference, precision: str, device: torch.device) -> None:
        model = parse_graph(graph_in(reference, precision))
        check_graph(model)  # the operators rely on its rules
        self.precision = precision
        self._examples = reference.inputs()
        self._lock = threading.Lock()
        with _cuda_errors(UnavailableError):
            graph = TorchGraph(GraphIndex(model), device)
            self._runner: _CpuRunner | _CudaRunner | None = _CpuRunner(graph)
            if device.type == 'cuda':
                self.device = torch.cuda.get_device_name(device)
                self._runner = _CudaRunner(graph, device, self._examples)
        self.figures = reference.verify(self._run, precision)

    @property
    def captured(self) -> bool:
        return isinstance(self._runner, _CudaRunner) and self._runner.replay is not None

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        return require_finite(self._run(inputs), self.precision)

    def close(self) -> None:
        with self._lock:
            self._runner = None

    def _run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        check_inputs(inputs, self._examples)
        with self._lock, _cuda_errors(RoadsightError if self.on_cpu else DeviceLostError):
            if self._runner is None:
                raise closed_error()
            return self._runner.run(inputs)


@contextmanager
def _cuda_errors(kind: type[RoadsightError]) -> Iterator[None]:
    try:
        yield
    except torch.cuda.OutOfMemoryError as error:
        raise TransientError('The GPU is out of memory. Close other programs.') from error
    except RuntimeError as error:
        cause = str(error).partition('\n')[0]
        raise kind(f'torch failed ({cause}). Restart, or choose another back end.') from error


class _CpuRunner:
    def __init__(self, graph: TorchGraph) -> None:
        self._graph = graph

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        outputs = self._graph({name: torch.from_numpy(x.copy()) for name, x in inputs.items()})
        return {name: value.numpy().copy() for name, value in outputs.items()}


class _CudaRunner:
    def __init__(self, graph: TorchGraph, device: torch.device, examples: dict[str, Array]) -> None:
        self._graph, self._device = graph, device
        self._stream = torch.cuda.Stream(device)
        self._done = torch.cuda.Event(blocking=True)  # sleeps, where a stream's wait spins a core
        self._host_inputs = {name: torch.tensor(x).pin_memory() for name, x in examples.items()}
        self._inputs = {name: value.to(device) for name, value in self._host_inputs.items()}
        torch.cuda.synchronize(device)  # the weights were copied on another stream
        with torch.cuda.device(device), torch.cuda.stream(self._stream):
            for _ in range(_WARM_UP_RUNS):
                self._outputs = self._compute()
            self._host_outputs = {name: x.cpu().pin_memory() for name, x in self._outputs.items()}
            self.replay = self._capture()

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            for name, host in self._host_inputs.items():
                host.numpy()[...] = inputs[name]
                self._inputs[name].copy_(host, non_blocking=True)
            if self.replay is None:
                self._outputs = self._compute()
            else:
                self.replay.replay()
            for name, host in self._host_outputs.items():
                host.copy_(self._outputs[name], non_blocking=True)
            self._done.record(self._stream)
            self._done.synchronize()
        return {name: host.numpy().copy() for name, host in self._host_outputs.items()}

    def _compute(self) -> dict[str, torch.Tensor]:
        # TF32 would round the convolutions that the graph keeps in FP32.
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            return self._graph(self._inputs)

    def _capture(self) -> torch.cuda.CUDAGraph | None:
        replay = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(replay, stream=self._stream, capture_error_mode='thread_local'):
                self._outputs = self._compute()
        except RuntimeError as error:
            log.warning(
                'CUDA graph unavailable; continuing without it, with more CPU load. (%s)', error
            )
            return None
        return replay
