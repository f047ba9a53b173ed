import numpy as np
import pytest

from roadsight.fetching import fetch_bundle
from roadsight_core.bundle import shipped_models
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.index import parse_graph
from roadsight_core.graph.precision import fastest_first, graph_in
from roadsight_core.graph.rules import check_graph, find_faults
from roadsight_core.graph.verify import Reference
from tests.support.toy_model import parse

F, H, U, MAP = 'float[2,4]', 'float16[2,4]', 'uint8[2,4]', 'float[1,1,4,4]'
CONSTANTS = {
    'one': np.array([1]), 'minus': np.array([-1]), 'huge': np.array([2**40]), 'at': np.array(3),
    'many': np.array([3840]), 'sizes': np.array([1, 1, 8, 8]), 'deeper': np.array([1, 2, 4, 4]),
    'low': np.float32(0), 'high': np.float32(255), 'tiny': np.float16(1e-6),
    'gone': np.float16(1e-8), 'inf': np.float16('inf'), 'gain': np.ones(4, np.float16),
    'scale': np.float32(0.1), 'scales': np.ones(4, np.float32), 'zero': np.int8(0),
    'zeros': np.zeros(4, np.int8), 'three': np.int8(3), 'w': np.ones((4, 4), np.float32),
    'kernel': np.ones((1, 1, 1, 1), np.float16), 'flat': np.array([1, 16]), 'first': np.array(0),
    'table': np.ones((16, 2), np.float16), 'grid': np.zeros((1, 4, 4, 2), np.float16),
}  # fmt: skip


def qdq(source, target, operands='scale, zero', axis=''):
    return (
        f'q = QuantizeLinear {axis} ({source}, {operands}) '
        f'{target} = DequantizeLinear {axis} (q, {operands}) '
    )


def model(given, result, body):
    used = {k: np.asarray(v) for k, v in CONSTANTS.items() if f' {k}' in body.replace('(', ' ')}
    return parse(f'g ({given} x) => ({result} y) {{ {body} }}', **used)


BROKEN = [
    ('G1', F, F, 'h = Cast <to=10> (x) y = Add (x, h)'),
    ('G2', F, F, 'y = Asin (x)'),
    ('G3', 'float[N,4]', 'float[N,4]', 'y = Relu (x)'),
    ('G3', F, F, 's = Shape (x) y = Reshape (x, s)'),
    ('G3', F, 'float[2,N]', 'n = NonZero (x) y = Cast <to=1> (n)'),
    ('G4', F, F, 'd = Cast <to=11> (x) y = Cast <to=1> (d)'),
    ('G5', U, 'float[4,2]', 't = Transpose (x) y = Cast <to=1> (t)'),
    ('G5', U, 'int32[2,4]', 'y = Cast <to=6> (x)'),
    ('G6', F, 'uint8[1,4]', 'a = ArgMax (x) y = Cast <to=2> (a)'),
    ('G6', F, U, 'r = Round (x) y = Cast <to=2> (r)'),
    ('G6', 'float[257,4]', 'uint8[1,4]', 'a = ArgMax (x) f = Cast <to=1> (a) y = Cast <to=2> (f)'),
    ('G7', F, 'int64[1,4]', 'y = ArgMax (x)'),
    ('G7', F, 'float[1,4]', 'a = ArgMax (x) b = Add (a, huge) y = Cast <to=1> (b)'),
    ('G7', F, 'float[1,1]', 'a = ArgMax (x) b = ReduceSum (a) y = Cast <to=1> (b)'),
    ('G8', F, 'bool[2,4]', 'y = Less (x, x)'),
    ('G8', F, F, 'b = Less (x, x) e = Equal (b, b) y = Cast <to=1> (e)'),
    ('G9', 'float[4]', 'float[1]', 'a = ArgMax (x) y = Cast <to=1> (a)'),
    ('G9', F, 'float[1,4]', 'a = ArgMax <select_last_index=1> (x) y = Cast <to=1> (a)'),
    ('G10', F, 'float[2,1]', 'y, i = TopK <sorted=0> (x, one)'),
    ('G10', 'float[1,4000]', 'float[1,3840]', 'y, i = TopK (x, many)'),
    ('G11', MAP, 'float[1,1,8,8]', 'y = Resize <mode="cubic"> (x, , , sizes)'),
    ('G11', MAP, 'float[1,1,8,8]', 'y = Resize <mode="linear", antialias=1> (x, , , sizes)'),
    ('G11', MAP, 'float[1,2,4,4]', 'y = Resize (x, , , deeper)'),
    ('G12', F, 'float[1,4]', 'y = Gather (x, minus)'),
    ('G12', F, F, 'i = Cast <to=7> (x) y = GatherElements <axis=1> (x, i)'),
    ('G12', F, 'float[2,1]', 'a = ArgMax <axis=1> (x) y = GatherElements (x, a)'),
    ('G12', F, F, 'i = Cast <to=7> (x) c = Clip (i, first, at) y = GatherElements <axis=1> (x, c)'),
    ('G13', F, 'float[4,2]', 'y = Einsum <equation="ij->ji"> (x)'),
    ('G14', 'float16[1,1,4,4]', 'float16[1,1,4,4]', 'y = GridSample (x, grid)'),
    ('G15', H, H, 'y = LayerNormalization (x, gain)'),
    ('G15', H, H, 's = Mul (x, x) m = ReduceMean (s) r = Sqrt (m) y = Div (x, r)'),
    ('G16', H, 'float16[1,1]', 'y = ReduceSum (x)'),
    ('G16', 'float16[1,1,4,4]', 'float16[1,2]',
     'c = Conv (x, kernel) r = Reshape (c, flat) y = MatMul (r, table)'),
    ('G17', H, H, 'y = Div (x, tiny)'),
    ('G17', H, H, 'y = Add (x, gone)'),
    ('G17', H, H, 'y = Mul (x, inf)'),
    ('G18', MAP, 'float[1,1,2,2]', 'y = MaxPool <kernel_shape=[2,2], dilations=[2,2]> (x)'),
    ('G18', MAP, 'float[1,1,3,3]', 'y, i = MaxPool <kernel_shape=[2,2]> (x)'),
    ('G19', F, F, qdq('x', 'y', 'scale, three')),
    ('G19', F, F, qdq('x', 'y', 'scales, zeros')),
    ('G19', F, F, qdq('w', 'd') + 'y = MatMul (x, d)'),
    ('G19', F, F, qdq('w', 'd', 'scales, zeros', '<axis=0>') + 'y = MatMul (x, d)'),
    ('G19', F, F, qdq('scales', 'd') + 'y = Gemm (x, w, d)'),
    ('G20', F, U, 'y, s, z = DynamicQuantizeLinear (x)'),
]  # fmt: skip
SOUND = [
    (F, U, 'r = Round (x) c = Clip (r, low, high) y = Cast <to=2> (c)'),
    ('float[256,4]', 'uint8[1,4]', 'a = ArgMax (x) f = Cast <to=1> (a) y = Cast <to=2> (f)'),
    (F, F, 'i = Cast <to=7> (x) a = Max (i, first) b = Min (a, at) '
           'y = GatherElements <axis=1> (x, b)'),
    (F, 'float[1,4]', 'y = Slice (x, one, huge)'),
    (F, F, qdq('w', 'd', 'scales, zeros', '<axis=1>') + 'y = MatMul (x, d)'),
]  # fmt: skip


def test_every_rule_has_a_failing_model():
    assert {case[0] for case in BROKEN} == {f'G{number}' for number in range(1, 21)}


@pytest.mark.parametrize(('rule', 'given', 'result', 'body'), BROKEN)
def test_a_broken_rule_is_named(rule, given, result, body):
    with pytest.raises(RoadsightError, match=f'{rule} at '):
        check_graph(model(given, result, body))


@pytest.mark.parametrize(('given', 'result', 'body'), SOUND)
def test_the_remedies_pass(given, result, body):
    assert find_faults(model(given, result, body)) == []


@pytest.mark.parametrize('change', ['opset', 'ir', 'domain', 'external'])
def test_the_file_must_be_plain(change):
    graph = model(F, F, 'y = MatMul (x, w)')
    if change == 'opset':
        graph.opset_import[0].version = 20
    elif change == 'ir':
        graph.ir_version = 10
    elif change == 'domain':
        graph.graph.node[0].domain = 'com.microsoft'
    else:
        graph.graph.initializer[0].data_location = 1
    assert [fault.rule for fault in find_faults(graph)] == ['G1']


def test_the_message_gives_rule_node_and_remedy():
    with pytest.raises(RoadsightError, match=r"G16 at Exp 'y': it can overflow.*Cast to FP32"):
        check_graph(model(H, H, 'y = Exp (x)'))


@pytest.mark.parametrize('data', [b'', b'<html>not found</html>'])
def test_other_bytes_are_no_graph(data):
    with pytest.raises(RoadsightError, match='damaged or not ONNX'):
        parse_graph(data)


@pytest.mark.parametrize('name', shipped_models())
def test_shipped_models_pass_in_every_precision(name):
    bundle = fetch_bundle(name)
    for precision in fastest_first(bundle):
        assert find_faults(parse_graph(graph_in(Reference(bundle), precision))) == []
