"""A strict fake of TensorRT that computes with ONNX Runtime on the placeholder driver.

It offers only names that the real bindings have, which a test checks. FAKE_TRT holds the faults to
show, separated by commas; `name@2` shows one only in the second build. FAKE_TRT_JOURNAL is a file
in which builds note their start and end.
"""

import ctypes as _ctypes
import enum as _enum
import os as _os
import signal as _signal
import time as _time
from pathlib import Path as _Path

import numpy as _np

from roadsight_core.backends.onnx_runtime import OnnxRuntimeBackend as _Backend

__version__ = _os.environ.get('FAKE_TRT_VERSION', '10.3.0')

_cuda = _ctypes.CDLL('libcuda.so.1')
_HEADER = b'plan for ' + __version__.encode() + b'\n'
_released = []

DataType = _enum.Enum('DataType', 'FLOAT UINT8')
TensorIOMode = _enum.Enum('TensorIOMode', 'INPUT OUTPUT')
TensorFormat = _enum.Enum('TensorFormat', 'LINEAR CHW4')
TensorLocation = _enum.Enum('TensorLocation', 'DEVICE HOST')
MemoryPoolType = _enum.Enum('MemoryPoolType', 'WORKSPACE')
BuilderFlag = _enum.Enum('BuilderFlag', 'TF32')
NetworkDefinitionCreationFlag = _enum.IntEnum(
    'NetworkDefinitionCreationFlag', {'STRONGLY_TYPED': 3}
)


def nptype(trt_type):
    return {DataType.FLOAT: _np.float32, DataType.UINT8: _np.uint8}[trt_type]


def _journal():
    return _Path(_os.environ['FAKE_TRT_JOURNAL'])


def _note(event):
    with _journal().open('a') as file:
        file.write(f'{event} {_os.getpid()}\n')


def _fault(name):
    faults = _os.environ.get('FAKE_TRT', '').split(',')
    builds = _journal().read_text().count('start') if _journal().exists() else 0
    return name in faults or f'{name}@{builds}' in faults


def _require(condition, message):
    if not condition:
        raise AssertionError(f'TensorRT was misused: {message}')


def _require_context():
    context = _ctypes.c_void_p()
    _cuda.cuCtxGetCurrent(_ctypes.byref(context))
    _require(context.value, 'no CUDA context is current')


class ILogger:
    Severity = _enum.IntEnum('Severity', 'INTERNAL_ERROR ERROR WARNING INFO VERBOSE', start=0)

    def __init__(self):
        self._ready = True

    def log(self, severity, msg):
        raise NotImplementedError

    def _error(self, message):
        self.log(self.Severity.VERBOSE, 'chatter')
        self.log(self.Severity.ERROR, message)


class _Started:
    __slots__ = ('_logger',)

    def __init__(self, logger):
        _require_context()
        if not logger._ready or _fault('no_cuda'):
            raise TypeError('pybind11::init(): factory function returned nullptr')
        self._logger = logger


class INetworkDefinition:
    __slots__ = ('_graph',)


class ParserError:
    def node_name(self):
        return 'node_7'

    def node_operator(self):
        return 'Resize'

    def desc(self):
        return 'Assertion failed:\nmode'


class OnnxParser:
    __slots__ = ('_network',)
    num_errors = 1

    def __init__(self, network, logger):
        if _fault('no_parser'):
            raise TypeError('pybind11::init(): factory function returned nullptr')
        self._network = network

    def parse(self, model):
        self._network._graph = model
        return not _fault('parse')

    def get_error(self, index):
        return [ParserError()][index]


class IBuilderConfig:
    __slots__ = ('_tf32', '_workspace', 'builder_optimization_level', 'max_aux_streams')

    def set_memory_pool_limit(self, pool, pool_size):
        self._workspace = {MemoryPoolType.WORKSPACE: pool_size}[pool]

    def clear_flag(self, flag):
        self._tf32 = flag is not BuilderFlag.TF32


class Builder(_Started):
    __slots__ = ()

    def create_network(self, flags):
        _require(flags == 1 << 3, 'the network is not strongly typed')
        return None if _fault('no_network') else INetworkDefinition()

    def create_builder_config(self):
        return None if _fault('no_config') else IBuilderConfig()

    def build_serialized_network(self, network, config):
        _require_context()
        _require(not config._tf32 and config._workspace >= 1 << 20, 'TF32 or the workspace')
        _require((config.builder_optimization_level, config.max_aux_streams) == (3, 0), 'settings')
        _note('start')
        for name, number in (('killed', _signal.SIGKILL), ('crash', _signal.SIGUSR1)):
            if _fault(name):
                _os.kill(_os.getpid(), number)
        _time.sleep(600 if _fault('hang') else 1 if _fault('slow') else 0)
        _note('end')
        if _fault('skips'):
            self._logger.log(ILogger.Severity.WARNING, 'Skipping tactic due to insufficient memory')
        if _fault('build_memory'):
            return self._logger._error('Error Code 2: OutOfMemory (no further information)')
        if _fault('no_kernel'):
            return self._logger._error('Could not find any implementation for node conv_3.')
        return memoryview(_HEADER + network._graph)


class Runtime(_Started):
    __slots__ = ()

    def deserialize_cuda_engine(self, serialized_engine):
        _require_context()
        if _fault('load_memory'):
            return self._logger._error('Error Code 1: Cuda Runtime (out of memory)')
        if not serialized_engine.startswith(_HEADER):
            return self._logger._error('The engine plan file is not compatible')
        engine = ICudaEngine()
        engine._graph = serialized_engine.removeprefix(_HEADER)
        engine._backend = _Backend(engine._graph, threads=1)
        session = engine._backend._session
        engine._inputs = [tensor.name for tensor in session.get_inputs()]
        engine._tensors = {t.name: t for t in (*session.get_outputs(), *session.get_inputs())}
        return engine

    def __del__(self):
        _released.append('runtime')


class ICudaEngine:
    __slots__ = ('_backend', '_graph', '_inputs', '_tensors')

    @property
    def num_io_tensors(self):
        return len(self._tensors)

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name in self._inputs else TensorIOMode.OUTPUT

    def get_tensor_shape(self, name):
        return self._tensors[name].shape

    def get_tensor_dtype(self, name):
        return DataType.UINT8 if 'uint8' in self._tensors[name].type else DataType.FLOAT

    def get_tensor_format(self, name):
        return TensorFormat.CHW4 if _fault('format') else TensorFormat.LINEAR

    def get_tensor_location(self, name):
        return TensorLocation.HOST if _fault('location') else TensorLocation.DEVICE

    def create_execution_context(self):
        _require_context()
        if _fault('no_context'):
            return None
        context = IExecutionContext()
        context._buffers, context._callback, context._runs = {}, None, 0
        context._layouts = {
            name: (self.get_tensor_shape(name), nptype(self.get_tensor_dtype(name)))
            for name in self._tensors
        }
        context._source = self._backend, self._inputs, b'.fp16' in self._graph
        return context

    def __del__(self):
        _released.append('engine')


class IExecutionContext:
    __slots__ = ('_buffers', '_callback', '_layouts', '_runs', '_source')

    def set_tensor_address(self, name, memory):
        _require(type(memory) is int and memory % 256 == 0, 'an address is no aligned int')
        shape, kind = self._layouts[name]
        size = int(_np.prod(shape)) * _np.dtype(kind).itemsize
        buffer = (_ctypes.c_uint8 * size).from_address(memory)
        self._buffers[name] = _np.frombuffer(buffer, kind).reshape(shape)
        return not _fault('bind')

    def execute_async_v3(self, stream_handle):
        _require_context()
        _require(type(stream_handle) is int and self._buffers.keys() == self._layouts.keys(), 'run')
        stream = _ctypes.c_void_p(stream_handle)
        if _cuda.placeholder_capturing(stream):
            _require(self._runs, 'the first run was captured')
            if _fault('capture'):
                return False
        self._runs += 1
        self._callback = self._callback or _computation(self._buffers, *self._source)
        _cuda.placeholder_queue(stream, self._callback)
        return not _fault('enqueue')

    def __del__(self):
        _released.append('context')


def _computation(buffers, backend, inputs, reduced):
    done = []

    @_ctypes.CFUNCTYPE(None)
    def compute():
        if done and _fault('stale'):
            return
        done[:] = [True]
        for name, value in backend.run_unchecked({name: buffers[name] for name in inputs}).items():
            wrong = _fault('wrong') or (reduced and _fault('wrong_fp16'))
            buffers[name][...] = value + 1 if wrong else value
            if _fault('nan') and value.dtype.kind == 'f':
                buffers[name].flat[-1] = _np.nan

    return compute
