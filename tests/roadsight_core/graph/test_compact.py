"""Weights that are stored in FP16 give the same graph."""

import copy

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from roadsight_core.backends.onnx_runtime import OnnxRuntimeBackend
from roadsight_core.graph.compact import compact
from roadsight_core.graph.index import parse_graph


@pytest.mark.parametrize('seed', range(5))
def test_a_compact_graph_is_smaller_and_the_same(seed):
    rng = np.random.default_rng(seed)
    shapes = {'other': (32, 8, 3, 3), 'conv': (32, 8, 3, 3), 'linear': (40, 40)}
    weights = {key: rng.normal(size=shape).astype(np.float16) for key, shape in shapes.items()}
    weights['conv'][seed] = 0
    constants = {
        'folded': weights['conv'] * rng.normal(size=(32, 1, 1, 1)).astype(np.float32),
        'transposed': weights['linear'].T.astype(np.float32),
        'table': rng.normal(size=(40, 40)).astype(np.float32),
    }
    nodes = [
        helper.make_node('Conv', ['x', 'folded'], ['a']),
        helper.make_node('MatMul', ['a', 'transposed'], ['b']),
        helper.make_node('MatMul', ['b', 'table'], ['y']),
    ]
    graph = helper.make_graph(
        nodes,
        'test',
        [helper.make_tensor_value_info('x', TensorProto.FLOAT, (1, 8, 3, 42))],
        [helper.make_tensor_value_info('y', TensorProto.FLOAT, (1, 32, 1, 40))],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    plain = helper.make_model(graph, opset_imports=[helper.make_opsetid('', 19)], ir_version=9)
    small = copy.deepcopy(plain)
    compact(small, weights)
    saved = 2 * (weights['conv'].size + weights['linear'].size)
    assert plain.ByteSize() - small.ByteSize() > saved - 600

    inputs = {'x': rng.normal(size=(1, 8, 3, 42)).astype(np.float32)}
    before, after = (OnnxRuntimeBackend(m.SerializeToString()).run(inputs) for m in (plain, small))
    np.testing.assert_allclose(after['y'], before['y'], atol=1e-3)
    wide = parse_graph(small.SerializeToString()).graph
    assert list(wide.node) == nodes
    assert {tensor.name for tensor in wide.initializer} == set(constants)
    for tensor in wide.initializer:
        np.testing.assert_allclose(numpy_helper.to_array(tensor), constants[tensor.name], rtol=1e-6)
