"""Store a graph's weights as the FP16 tensors of its weights file, at half the size and no loss.

Each is followed by nodes that make the FP32 constant again, which a runtime folds on loading.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from roadsight_core.images import Array

PREFIX = 'weights/'  # then the tensor's key in the weights file
_SMALLEST = 1024  # values; below this the nodes cost about what they save


def compact(model: onnx.ModelProto, weights: Mapping[str, Array]) -> None:
    """Replace each constant that is an FP16 weight, transposed or with a norm folded in."""
    halves = {key: value for key, value in weights.items() if value.dtype == np.float16}
    graph, stored, nodes = model.graph, {}, []
    for tensor in graph.initializer:
        value, name = numpy_helper.to_array(tensor), tensor.name
        found = _find(value, halves) if value.size >= _SMALLEST else None
        if found is None:
            stored[name] = value
            continue
        key, factors = found
        stored[PREFIX + key] = halves[key]
        nodes.append(_node('Cast', [PREFIX + key], f'{name}.wide', to=TensorProto.FLOAT))
        if factors is None:
            nodes.append(_node('Transpose', [f'{name}.wide'], name, perm=[1, 0]))
        else:
            stored[f'{name}.factors'] = factors
            nodes.append(_node('Mul', [f'{name}.wide', f'{name}.factors'], name))
    _replace(graph, stored, [*nodes, *graph.node])


def widen(model: onnx.ModelProto) -> None:
    """Undo `compact`, for all that reads a graph's constants."""
    graph = model.graph
    if not any(tensor.name.startswith(PREFIX) for tensor in graph.initializer):
        return
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    wide, nodes = {}, []
    for node in graph.node:
        source = node.input[0] if node.input else ''
        if source.startswith(PREFIX):
            wide[node.output[0]] = stored[source].astype(np.float32)
        elif source in wide:
            value = wide.pop(source)
            scaled = node.op_type == 'Mul'
            stored[node.output[0]] = value * stored.pop(node.input[1]) if scaled else value.T
        else:
            nodes.append(node)
    _replace(graph, {k: v for k, v in stored.items() if not k.startswith(PREFIX)}, nodes)


def _find(value: Array, halves: Mapping[str, Array]) -> tuple[str, Array | None] | None:
    """Return the weight that makes `value`, with a factor for each row or None to transpose it."""
    if value.dtype != np.float32:
        return None
    for key, half in halves.items():
        if half.ndim == 2 and half.shape == value.shape[::-1] and np.array_equal(half.T, value):
            return key, None
        # One row is quickly tried, and tells nearly all wrong weights.
        if half.shape == value.shape and _factors(value[:1], half[:1]) is not None:
            factors = _factors(value, half)
            if factors is not None:
                return key, factors
    return None


def _factors(value: Array, half: Array) -> Array | None:
    axes, half = tuple(range(1, value.ndim)), half.astype(np.float64)
    energy = np.square(half).sum(axes, keepdims=True)
    factors = (value * half).sum(axes, keepdims=True) / np.where(energy > 0, energy, 1)
    fits = np.allclose(half * factors, value, rtol=1e-6, atol=1e-30)
    return factors.astype(np.float32) if fits else None


def _node(operator: str, inputs: list[str], output: str, **settings: object) -> NodeProto:
    return helper.make_node(operator, inputs, [output], **settings)  # type: ignore[arg-type]


def _replace(graph: onnx.GraphProto, stored: dict[str, Array], nodes: list[NodeProto]) -> None:
    for field in ('initializer', 'node'):
        graph.ClearField(field)
    graph.node.extend(nodes)
    graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in stored.items())
