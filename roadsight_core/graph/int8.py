"""Write INT8 into a graph as Q/DQ pairs, with ranges measured on the user's own frames."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from roadsight_core.errors import RoadsightError
from roadsight_core.graph.fp16 import rebuilt, to_fp16
from roadsight_core.graph.index import GraphIndex, attributes
from roadsight_core.graph.trunk import is_layer, subgraph, trunk_ends, trunk_tensors
from roadsight_core.images import Array

_STEPS = 127
_LEAST_SCALE = 6.2e-5  # a normal number in FP16
_LEAST_CHANNELS = 16
# Magnitudes are counted by their leading 16 bits, so one pass serves any range.
_BINS = 0x7F80  # the pattern of infinity
_BIN_VALUES = (np.arange(_BINS, dtype=np.uint32) << 16).view(np.float32).astype(np.float64)


def quantised_layers(index: GraphIndex) -> list[NodeProto]:
    """Return the layers that gain from INT8.

    The first, the last and depthwise layers do little of the arithmetic and suffer the most.
    """
    inner = trunk_tensors(index) - set(trunk_ends(index))
    return [
        node
        for node in index.nodes
        if node.output[0] in inner
        and is_layer(index, node)
        and len(index.shapes[node.input[1]]) in (2, 4)
        and min(index.shapes[node.input[1]][:2]) >= _LEAST_CHANNELS
    ]


def calibrate(index: GraphIndex, frames: Iterable[dict[str, Array]]) -> dict[str, float]:
    """Return the scale with the least squared error for each quantised layer's input."""
    names = sorted({node.input[0] for node in quantised_layers(index)})
    if not names:
        raise RoadsightError('The model has no layer that gains from INT8. Use FP16.')
    probe = subgraph(index, index.inputs, names)
    counts = {name: np.zeros(_BINS, np.int64) for name in names}
    for inputs in frames:
        for name, value in probe.run(inputs).items():
            counts[name] += np.bincount(np.abs(value).ravel().view(np.uint32) >> 16, None, _BINS)
    return {name: _best_scale(counts[name]) for name in names}


def to_int8(
    index: GraphIndex, scales: dict[str, float], large: Collection[str] = ()
) -> onnx.ModelProto:
    """Return the FP16 graph with Q/DQ on the inputs and weights of its inner layers."""
    layers = {f'{node.output[0]}.fp16': node.input[0] for node in quantised_layers(index)}
    half = GraphIndex(to_fp16(index, large))
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []
    done = set()

    def through_int8(name: str, scale: Array, **axis: Any) -> str:
        operands = [f'{name}.scale', f'{name}.zero']
        if name not in done:
            done.add(name)
            scale = np.asarray(np.maximum(scale, _LEAST_SCALE), np.float16)
            zero = np.zeros(scale.shape, np.int8)
            constants.extend(map(numpy_helper.from_array, (scale, zero), operands))
            for kind, source, target in (
                ('QuantizeLinear', name, f'{name}.q'),
                ('DequantizeLinear', f'{name}.q', f'{name}.dq'),
            ):
                nodes.append(helper.make_node(kind, [source, *operands], [target], target, **axis))
        return f'{name}.dq'

    for original in half.nodes:
        node = NodeProto()
        node.CopyFrom(original)
        weights = half.stored(node.input[1]) if node.output[0] in layers else None
        if weights is not None:
            axis = 0 if node.op_type == 'Conv' or attributes(node).get('transB') else 1
            rows = np.moveaxis(weights.astype(np.float32), axis, 0).reshape(weights.shape[axis], -1)
            node.input[0] = through_int8(node.input[0], np.array(scales[layers[node.output[0]]]))
            node.input[1] = through_int8(node.input[1], abs(rows).max(1) / _STEPS, axis=axis)
        nodes.append(node)
    return rebuilt(half, nodes, constants)


def _best_scale(counts: Array) -> float:
    seen = np.flatnonzero(counts)
    values, weights = _BIN_VALUES[seen], counts[seen]
    tops = values[-1] * np.linspace(0.1, 1, 46)[:, None]
    rounding = np.minimum(values**2, (tops / _STEPS) ** 2 / 12)
    errors = np.where(values > tops, (values - tops) ** 2, rounding) @ weights
    return float(tops[errors.argmin(), 0]) / _STEPS
