from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import torch

from roadsight.cli.build import fast_models
from roadsight_core.backends import BackendOptions, open_backend
from roadsight_core.backends.onnx_runtime import OnnxRuntimeBackend
from roadsight_core.backends.torch_backend import TorchBackend
from roadsight_core.backends.torch_operators import OPERATORS, TorchGraph
from roadsight_core.bundle import open_bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.derive import derive_model
from roadsight_core.graph.fp16 import to_fp16
from roadsight_core.graph.index import GraphIndex, parse_graph
from roadsight_core.graph.operators import ALLOWED
from roadsight_core.graph.reference import graph_inputs
from roadsight_core.graph.verify import Reference
from tests.support.toy_model import parse, toy_frame, write_toy_model

CPU = torch.device('cpu')
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason='torch finds no NVIDIA GPU')

_rng = np.random.default_rng(0)
X = _rng.normal(0, 2, (1, 4, 6, 6)).astype(np.float32)
CONSTANTS = {
    **{
        name: _rng.uniform(0.1, 1, shape).astype(np.float32)
        for name, shape in {
            'w': (6, 2, 3, 3), 'six': (6,), 'four': (4,), 'matrix': (6, 6), 'grid': (1, 3, 5, 2),
            'half': (),
        }.items()
    },
    'zeros': np.zeros(4, np.int8),
    **{
        name: np.array(value)
        for name, value in {
            'axis': 2, 'two': [2], 'axes': [2, 3], 'first': [0], 'sizes': [1, 4, 9, 16],
            'starts': [1, -1], 'ends': [2**63 - 1, -100], 'steps': [2, -2], 'at': [[3, 0], [1, 1]],
            'pads': [0, 0, 1, 2, 0, 0, 0, 3], 'rows': [24, 6], 'more': [2, 1, 1, 1],
            'parts': [1, 3],
        }.items()
    },
}  # fmt: skip
UNARY = 'Abs Ceil Cos Erf Exp Floor HardSigmoid HardSwish Identity LeakyRelu Neg Reciprocal Relu '
UNARY += 'Round Sigmoid Sign Sin Softplus Tanh Softmax LogSoftmax Transpose Flatten ArgMax ArgMin '
UNARY += 'GlobalAveragePool ReduceSum'
BINARY = 'Add Sub Mul Div Min Max Less LessOrEqual Greater GreaterOrEqual Equal'
RESIZES = [
    ('linear', 'half_pixel', 'floor'), ('linear', 'pytorch_half_pixel', 'floor'),
    ('linear', 'align_corners', 'floor'), ('nearest', 'asymmetric', 'floor'),
    ('nearest', 'half_pixel', 'round_prefer_ceil'),
]  # fmt: skip
BODIES = [
    *(f'r = {name} (x)' for name in UNARY.split()),
    *(f'r = {name} (x, six)' for name in BINARY.split()),
    *(f'a = Abs (x) r = {name} (a)' for name in ('Log', 'Sqrt')),
    *(f'a = Less (x, six) b = Not (a) r = {name} (a, b)' for name in ('And', 'Or', 'Xor')),
    *(f'r = Reduce{name} <keepdims=0> (x, axes)' for name in ('Max', 'Min', 'Mean', 'Sum', 'L2')),
    *(f'r = Pad <mode="{mode}"> (x, pads)' for mode in ('constant', 'edge', 'reflect')),
    *(
        f'r = Resize <mode="{a}", coordinate_transformation_mode="{b}", nearest_mode="{c}"> '
        '(x, , , sizes)'
        for a, b, c in RESIZES
    ),
    'r = Pad (x, pads, half)',
    'r = Pow (six, x)',
    'r = Clip (x, , half)',
    'a = Less (x, six) r = Where (a, x, half)',
    'r = Conv <group=2, strides=[2,1], dilations=[1,2], pads=[1,2,1,2]> (x, w, six)',
    'r = Conv <group=2, pads=[0,0,1,1]> (x, w)',
    'r = MaxPool <kernel_shape=[3,3], strides=[2,2], ceil_mode=1> (x)',
    'r = MaxPool <kernel_shape=[3,3], pads=[0,0,1,1]> (x)',
    'r = AveragePool <kernel_shape=[3,3], pads=[1,1,1,1]> (x)',
    'r = BatchNormalization (x, four, four, four, four)',
    'r = LayerNormalization <epsilon=0.1> (x, six, six)',
    'r = MatMul (x, matrix)',
    'a = Reshape (x, rows) r = Gemm <transB=1, alpha=2.0> (a, matrix, six)',
    'r = GridSample <align_corners=1, padding_mode="border"> (x, grid)',
    'r = Gather <axis=-3> (x, at)',
    'r = Gather <axis=1> (x, axis)',
    'a = ArgMax <axis=2> (x) r = GatherElements <axis=2> (x, a)',
    'a = Cast <to=7> (x) r = Div (a, two)',
    'a, r = TopK <axis=2, largest=0> (x, two)',
    'a, r = Split <axis=1> (x, parts)',
    'r = Slice (x, starts, ends, axes, steps)',
    'r = CumSum <reverse=1, exclusive=1> (x, axis)',
    'a = Squeeze (x, first) r = Unsqueeze (a, two)',
    'a = Expand (x, more) b = Tile (x, more) r = Concat <axis=3> (a, b)',
    'a = Constant <value_float=2.0> () b = Sin (a) r = Mul (x, b)',
    'a = QuantizeLinear <axis=1> (x, four, zeros) r = DequantizeLinear <axis=1> (a, four, zeros)',
]


@pytest.fixture(scope='module')
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp('models')
    return derive_model(write_toy_model(folder / 'toy'), folder / 'int8', [toy_frame(3)])


def test_every_allowed_operator_has_a_kernel_and_a_case():
    assert {*OPERATORS, 'Constant'} == ALLOWED
    assert all(any(f'= {name} ' in body for body in BODIES) for name in ALLOWED)


@pytest.mark.parametrize('body', BODIES)
def test_an_operator_matches_onnx_runtime(body):
    model = parse(f'g (float[1,4,6,6] x) => (y) {{ {body} y = Cast <to=1> (r) }}', **CONSTANTS)
    model = onnx.shape_inference.infer_shapes(model)
    expected = OnnxRuntimeBackend(model.SerializeToString(), 1).run({'x': X})['y']
    actual = TorchGraph(GraphIndex(model), CPU)({'x': torch.tensor(X)})['y'].numpy()
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=1e-5, rtol=1e-5)


def test_fp16_on_the_cpu_overflows_as_on_a_gpu_unless_peaks_are_heeded(tmp_path):
    bundle = write_toy_model(tmp_path / 'toy', gain=1e5)
    careless = to_fp16(GraphIndex(parse_graph(bundle.graph_path.read_bytes())))
    inputs = Reference(bundle).inputs()
    outputs = TorchGraph(GraphIndex(careless), CPU)({k: torch.tensor(v) for k, v in inputs.items()})
    assert not outputs['score'].isfinite().all()
    assert np.isfinite(TorchBackend(Reference(bundle), 'fp16', CPU).run(inputs)['score']).all()


@pytest.mark.parametrize('precision', ['fp32', 'fp16', 'int8'])
def test_each_precision_reproduces_the_reference(toy, precision):
    backend = open_backend(toy, BackendOptions('torch', precision))
    inputs = Reference(toy).inputs()
    assert np.allclose(backend.run(inputs)['score'], Reference(toy).outputs()['score'], atol=0.02)
    with pytest.raises(RoadsightError, match='The graph takes'):
        backend.run(inputs | {'least': np.zeros(1)})
    backend.close()
    with pytest.raises(RoadsightError, match='closed'):
        backend.run(inputs)


@pytest.mark.parametrize('name', fast_models())
def test_a_shipped_model_reproduces_its_reference_with_true_fp16_rounding(name):
    figures = TorchBackend(Reference(open_bundle(name)), 'fp16', CPU).figures
    assert figures and all(figure.passed for figure in figures)


@needs_gpu
@pytest.mark.gpu
@pytest.mark.parametrize('name', fast_models())
def test_a_shipped_model_runs_as_one_cuda_graph_in_fp16(name):
    backend = open_backend(open_bundle(name), BackendOptions('torch'))
    assert backend.captured and backend.precision == 'fp16' and not backend.on_cpu
    assert all(figure.passed for figure in backend.figures)


@needs_gpu
@pytest.mark.gpu
def test_replay_from_many_threads_gives_each_frame_its_own_output(toy):
    frames = [graph_inputs(toy, toy_frame(seed)) for seed in range(1000)]
    gpu = open_backend(toy, BackendOptions('torch', 'fp32'))
    cpu = open_backend(toy, BackendOptions('onnxruntime'))
    with ThreadPoolExecutor(4) as pool:
        for inputs, outputs in zip(frames, pool.map(gpu.run, frames), strict=True):
            assert np.allclose(outputs['score'], cpu.run(inputs)['score'], atol=1e-4)
