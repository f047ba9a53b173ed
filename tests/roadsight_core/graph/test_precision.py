import numpy as np
import pytest
from onnx import TensorProto

from roadsight_core.backends import BackendOptions, open_backend
from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.derive import derive_model
from roadsight_core.graph.fp16 import to_fp16
from roadsight_core.graph.index import GraphIndex, parse_graph
from roadsight_core.graph.int8 import calibrate, to_int8
from roadsight_core.graph.precision import fastest_first, graph_in
from roadsight_core.graph.reference import graph_inputs, write_reference
from roadsight_core.graph.rules import find_faults
from roadsight_core.graph.trunk import subgraph
from roadsight_core.graph.verify import DisagreementError, Reference
from tests.support.toy_model import parse, toy_frame, write_toy_model

FRAMES = [toy_frame(seed) for seed in range(10, 20)]


@pytest.fixture(scope='module')
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp('models')
    return derive_model(write_toy_model(folder / 'toy'), folder / 'calibrated', FRAMES)


def index_of(bundle, precision):
    return GraphIndex(parse_graph(graph_in(Reference(bundle), precision)))


def halved(index):
    made = (node.output[0] for node in index.nodes if node.op_type != 'Cast')
    return {name.removesuffix('.fp16') for name in made if index.types[name] == TensorProto.FLOAT16}


def test_only_the_trunk_is_halved(toy):
    trunk = {'planes', 'centred', 'scaled', 'first', 'active', 'second', 'features', 'logits'}
    assert halved(index_of(toy, 'fp16')) == trunk
    assert graph_in(Reference(toy), 'fp16') == (toy.folder / 'model.fp16.onnx').read_bytes()


def test_a_tensor_that_would_overflow_stays_in_fp32(tmp_path):
    bundle = write_toy_model(tmp_path / 'toy', gain=1e5)
    assert Reference(bundle).large == ['features', 'second']
    assert halved(index_of(bundle, 'fp16')) == {'planes', 'centred', 'scaled', 'first', 'active'}


def test_sums_norms_and_epsilons_inside_the_trunk_stay_in_fp32():
    model = parse(
        """g (uint8[1,1,4,4] image) => (float[1,1,4,4] y) <float tiny = {1e-8}> {
            x = Cast <to=1> (image)  a = Conv (x, w)  mean = GlobalAveragePool (a)
            safe = Add (mean, tiny)  share = Div (a, safe)  norm = LayerNormalization (share, gain)
            y = Conv (norm, w) }""",
        w=np.ones((1, 1, 1, 1), np.float32),
        gain=np.ones(4, np.float32),
    )
    half = to_fp16(GraphIndex(model))
    assert halved(GraphIndex(half)) == {'a', 'y'} and find_faults(half) == []


def test_int8_wraps_the_inner_layer_with_a_scale_that_fits_the_frames(toy):
    index = index_of(toy, 'int8')
    assert find_faults(index.model) == []
    sources = [node.input[0] for node in index.nodes if node.op_type == 'QuantizeLinear']
    assert sources == ['active.fp16', 'w2.fp16']
    exact, frames = index_of(toy, 'fp32'), [graph_inputs(toy, frame) for frame in FRAMES]
    probe = subgraph(exact, exact.inputs, ['active'])
    values = np.concatenate([probe.run(inputs)['active'].ravel() for inputs in frames])

    def error(scale):
        return np.square(np.clip(np.round(values / scale), -128, 127) * scale - values).mean()

    best = min(error(values.max() / 127 * part) for part in np.linspace(0.3, 1, 30))
    assert error(calibrate(exact, frames)['active']) < 1.1 * best


@pytest.mark.parametrize('precision', ['fp32', 'fp16', 'int8'])
def test_each_precision_passes_and_another_models_outputs_do_not(toy, precision, tmp_path):
    backend = open_backend(toy, BackendOptions('onnxruntime', precision))
    assert ('simulated' in backend.describe()) == (precision != 'fp32')
    assert all(figure.passed for figure in Reference(toy).verify(backend.run, precision))
    other = open_backend(write_toy_model(tmp_path / 'other', seed=1), BackendOptions('onnxruntime'))
    with pytest.raises(DisagreementError, match='will not be used'):
        Reference(toy).verify(other.run, precision)


def test_the_card_decides_what_is_on_offer(toy, tmp_path):
    assert fastest_first(toy) == ['int8', 'fp16', 'fp32']
    plain = Bundle(toy.folder, toy.card.model_copy(update={'precisions': ('fp32',)}))
    assert fastest_first(plain) == ['fp32']
    with pytest.raises(RoadsightError, match=r"does not offer the precision 'fp16'\. Use fp32"):
        open_backend(plain, BackendOptions(precision='fp16'))
    with pytest.raises(RoadsightError, match="does not offer the precision 'int8'"):
        derive_model(plain, tmp_path / 'out', FRAMES)
    assert not list(tmp_path.iterdir())
    with pytest.raises(RoadsightError, match=r'not calibrated.*--int8'):
        open_backend(write_toy_model(tmp_path / 'toy'), BackendOptions(precision='int8'))


def test_a_reference_must_be_whole_and_belong_to_the_graph(tmp_path):
    bundle = write_toy_model(tmp_path / 'toy')
    with pytest.raises(RoadsightError, match='two different frames'):
        write_reference(bundle, FRAMES[:1] * 2)
    bundle.graph_path.write_bytes(bundle.graph_path.read_bytes()[:-9])
    with pytest.raises(RoadsightError, match='changed after its reference'):
        graph_in(Reference(bundle), 'fp16')
    for size in (500, 0):
        bundle.reference_path.write_bytes(bundle.reference_path.read_bytes()[:size])
        with pytest.raises(RoadsightError, match='missing or damaged'):
            Reference(bundle)


def test_a_transformer_as_wide_as_its_map_has_pixels_is_still_halved():
    model = parse(
        """g (uint8[1,1,4,4] image) => (float[1,16,16] y)
        <int64[4] heads = {1,16,2,8}, int64[3] tokens = {1,16,16}> {
            x = Cast <to=1> (image)  patches = Conv (x, embed)  flat = Reshape (patches, tokens)
            norm = LayerNormalization (flat, gain)  split = Reshape (norm, heads)
            merged = Reshape (split, tokens)  inner = MatMul (merged, w)  active = Relu (inner)
            y = MatMul (active, w) }""",
        embed=np.ones((16, 1, 1, 1), np.float32),
        gain=np.ones(16, np.float32),
        w=np.ones((16, 16), np.float32),
    )
    assert {'inner', 'y'} < halved(GraphIndex(to_fp16(GraphIndex(model))))
    assert find_faults(to_int8(GraphIndex(model), {'merged': 0.1})) == []
