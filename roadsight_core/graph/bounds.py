"""Prove the range of a tensor's values, for indices and for casts to uint8."""

import math
from itertools import product

from onnx import NodeProto, TensorProto

from roadsight_core.graph.index import MOVES, GraphIndex, attributes, operand

Range = tuple[float, float]

_ANY: Range = (-math.inf, math.inf)
_WITHIN_FIRST_INPUT = MOVES | {'MaxPool', 'ReduceMax', 'ReduceMin', 'Resize'}


def value_ranges(index: GraphIndex) -> dict[str, Range]:
    """Return the lowest and highest value that each tensor can hold."""
    ranges = dict.fromkeys(index.inputs, _ANY)
    for name in (*index.initializers, *index.producers):
        value = index.stored(name)
        if value is not None:
            numeric = value.size and value.dtype.kind in 'biuf'
            ranges[name] = (float(value.min()), float(value.max())) if numeric else _ANY
        elif index.types[name] == TensorProto.BOOL:
            ranges[name] = (0, 1)
        else:
            node = index.producers[name]
            given = [ranges.get(source, _ANY) for source in node.input]
            low, high = _of_choice(index, node, name) or _of_values(node, given)
            ranges[name] = _ANY if math.isnan(low) or math.isnan(high) else (low, high)
    return ranges


def _of_choice(index: GraphIndex, node: NodeProto, name: str) -> Range | None:
    top_k = node.op_type == 'TopK' and name == node.output[1]
    shape = index.shapes.get(operand(node, 0))
    if shape and (top_k or node.op_type in ('ArgMax', 'ArgMin')):
        return 0, shape[attributes(node).get('axis', -1 if top_k else 0)] - 1
    return None


def _of_values(node: NodeProto, given: list[Range]) -> Range:
    kind = node.op_type
    lows, highs = [low for low, _ in given], [high for _, high in given]
    if kind in _WITHIN_FIRST_INPUT or kind == 'Cast':
        return given[0]
    if kind in ('Concat', 'Where'):
        first = int(kind == 'Where')
        return min(lows[first:]), max(highs[first:])
    if kind in ('Min', 'Max'):
        pick = min if kind == 'Min' else max
        return pick(lows), pick(highs)
    if kind == 'Clip':
        floor = given[1] if operand(node, 1) else (-math.inf, -math.inf)
        ceiling = given[2] if operand(node, 2) else (math.inf, math.inf)
        low, high = (min(max(given[0][end], floor[end]), ceiling[end]) for end in (0, 1))
        return low, high
    if kind in ('Sigmoid', 'Softmax', 'HardSigmoid'):
        return 0, 1
    if kind in ('Round', 'Floor', 'Ceil'):
        return _whole(lows[0], -1), _whole(highs[0], 1)
    return _of_arithmetic(kind, given)


def _whole(value: float, direction: int) -> float:
    return direction * math.ceil(direction * value) if math.isfinite(value) else value


def _of_arithmetic(kind: str, given: list[Range]) -> Range:
    if kind == 'Add':
        return given[0][0] + given[1][0], given[0][1] + given[1][1]
    if kind == 'Sub':
        return given[0][0] - given[1][1], given[0][1] - given[1][0]
    if kind == 'Mul':
        corners = [a * b if a and b else 0 for a, b in product(*given)]
    elif kind == 'Div' and given[1][0] > 0 and math.isfinite(given[1][1]):
        corners = [a / b for a, b in product(*given)]
    else:
        return _ANY
    return min(corners), max(corners)
