"""Check that a graph stays within what TensorRT 10.3 to 11.x builds and computes correctly.

ONNX's own checker and ONNX Runtime accept graphs that break these rules. Passing them does not
prove that a build succeeds. docs/tensorrt.md lists the rules.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, TensorProto

from roadsight_core.errors import RoadsightError
from roadsight_core.graph.bounds import value_ranges
from roadsight_core.graph.index import FLOATS, FP16, FP32, MOVES, GraphIndex, attributes, operand
from roadsight_core.graph.operators import (
    ALLOWED,
    COMPARISONS,
    LOGIC,
    QDQ,
    SHAPE_OPERANDS,
    SUMS,
    vanishes_in_fp16,
)

OPSET, IR_VERSION = 19, 9
MAX_RANK, MAX_TOP_K = 8, 3839
BOOL, INT8, UINT8 = TensorProto.BOOL, TensorProto.INT8, TensorProto.UINT8
INT32, INT64 = TensorProto.INT32, TensorProto.INT64


class Fault(NamedTuple):
    rule: str
    place: str
    problem: str
    remedy: str

    def __str__(self) -> str:
        return f'{self.rule} at {self.place}: {self.problem}. {self.remedy}.'


Findings = Iterator[tuple[NodeProto | str, str]]  # a node or a tensor, and what is wrong with it
Rule = Callable[[GraphIndex], Findings]
_RULES: list[tuple[str, str, Rule]] = []


def check_graph(model: onnx.ModelProto) -> None:
    """Raise an error that names the rule, node and remedy of each kind of fault."""
    faults = find_faults(model)
    if faults:
        first_of_each = {fault.rule: fault for fault in reversed(faults)}
        listed = ' '.join(str(fault) for fault in reversed(first_of_each.values()))
        raise RoadsightError(f'The graph is not fit for TensorRT ({len(faults)} found). {listed}')


def find_faults(model: onnx.ModelProto) -> list[Fault]:
    remedy = f'Export one self-contained file with opset {OPSET} and IR version {IR_VERSION}'
    if problem := _file_problem(model):
        return [Fault('G1', 'the file', problem, remedy)]  # the other rules need a valid graph
    index = GraphIndex(model)
    return [
        Fault(number, _name(place), problem, remedy)
        for number, remedy, rule in _RULES
        for place, problem in rule(index)
    ]


def _name(place: NodeProto | str) -> str:
    if isinstance(place, str):
        return f"tensor '{place}'"
    return f"{place.op_type} '{place.name or place.output[0]}'"


def _file_problem(model: onnx.ModelProto) -> str:
    opsets = {item.domain: item.version for item in model.opset_import}
    if opsets.get('') != OPSET or model.ir_version != IR_VERSION:
        return f'it has opset {opsets.get("")} and IR version {model.ir_version}'
    if model.functions or any(node.domain for node in model.graph.node):
        return 'it has functions or operators outside the default domain'
    if any(item.data_location == TensorProto.EXTERNAL for item in model.graph.initializer):
        return 'its weights are in another file'
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return ' '.join(str(error).split())[:300]
    return ''


def _rule(number: str, remedy: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.append((number, remedy, rule))
        return rule

    return register


def _nodes(index: GraphIndex, *kinds: str) -> Iterator[NodeProto]:
    return (node for node in index.nodes if node.op_type in kinds)


def _tensors(index: GraphIndex, *types: int) -> Iterator[str]:
    names = (*index.inputs, *index.initializers, *index.producers)
    return (name for name in names if not types or index.types[name] in types)


def _rank(index: GraphIndex, name: str) -> int:
    return len(index.shapes.get(name, ()))


def _among_last_four(index: GraphIndex, node: NodeProto, default_axis: int) -> bool:
    rank = max(_rank(index, node.input[0]), 1)
    return attributes(node).get('axis', default_axis) % rank >= rank - 4


@_rule('G2', 'Express it with allowed operators')
def _operators(index: GraphIndex) -> Findings:
    for node in index.nodes:
        if node.op_type not in ALLOWED:
            yield node, 'the operator is not on the allow-list'


@_rule('G3', 'Export with fixed shapes and fold constants')
def _shapes(index: GraphIndex) -> Findings:
    for node in _nodes(index, 'NonZero', 'NonMaxSuppression', 'If', 'Loop', 'Scan'):
        yield node, 'its work depends on the data'
    for name in _tensors(index):
        shape = index.shapes.get(name, (0,))
        if len(shape) > MAX_RANK or (min(shape, default=1) < 1 and not index.is_stored(name)):
            yield name, f'its shape is unknown, empty or of a rank above {MAX_RANK}'
    for node in index.nodes:
        names = (operand(node, position) for position in SHAPE_OPERANDS.get(node.op_type, ()))
        if not all(index.is_stored(name) for name in names if name):
            yield node, 'its axes, pads, sizes or K are computed'


@_rule('G4', 'Cast to FP32')
def _types(index: GraphIndex) -> Findings:
    ends = {*index.inputs, *index.outputs}
    for name in _tensors(index):
        kind = index.types[name]
        if name in ends:
            allowed = kind in (*FLOATS, UINT8, INT32)
        elif kind == INT8:
            allowed = all(node.op_type in QDQ for node in index.consumers[name])
        else:
            allowed = kind in (*FLOATS, UINT8, INT32, INT64, BOOL)
        if not allowed:
            yield name, f'the type {TensorProto.DataType.Name(kind)} is not allowed here'


@_rule('G5', 'Cast a uint8 input to float before anything else, and make no other uint8')
def _uint8_inputs(index: GraphIndex) -> Findings:
    for name in _tensors(index, UINT8):
        if name in index.inputs:
            for node in index.consumers[name]:
                if node.op_type != 'Cast' or attributes(node)['to'] not in FLOATS:
                    yield node, 'it reads uint8'
        elif name not in index.outputs:
            yield name, 'it is uint8 inside the graph'


@_rule('G6', 'End with a float, Round and Clip it to 0..255 unless it is a label, then Cast')
def _uint8_outputs(index: GraphIndex) -> Findings:
    ranges = value_ranges(index)
    for name in (name for name in index.outputs if index.types[name] == UINT8):
        source = index.producers[name].input[0] if index.maker(name) == 'Cast' else ''
        if index.types[source] not in FLOATS:
            yield name, 'this uint8 output is not cast from a float'
        elif index.consumers[name]:
            yield name, 'this uint8 output feeds another node'
        elif ranges[source][0] < 0 or ranges[source][1] > 255:
            yield name, 'its values may lie outside 0..255'


@_rule('G7', 'Use int64 only for shapes and indices, and cast it for anything else')
def _int64(index: GraphIndex) -> Findings:
    on_indices = {'Add', 'Cast', 'Concat', 'Div', 'Max', 'Min', 'Mul', 'Sub', 'Where'}
    on_indices |= MOVES | COMPARISONS
    for name in _tensors(index, INT64):
        if name in index.outputs:
            yield name, 'an output is int64'
        value = index.stored(name)
        for node in index.consumers[name]:
            if node.input[0] == name and node.op_type not in on_indices:
                yield node, 'it computes in int64'
            # The parser clamps the ends of a Slice, where exporters write 2**63 - 1 for "all".
            if value is not None and node.op_type != 'Slice' and (abs(value) >= 2**31).any():
                yield name, 'it holds values beyond int32'


@_rule('G8', 'Cast the bool to float first')
def _bools(index: GraphIndex) -> Findings:
    for name in _tensors(index, BOOL):
        if name in index.outputs:
            yield name, 'an output is bool'
        for node in index.consumers[name]:
            if node.op_type not in MOVES | LOGIC | {'Cast', 'Concat', 'Where'}:
                yield node, 'it computes on bool'


@_rule('G9', 'Give it a float of rank 2 or more, one of the last four axes, and the first index')
def _arg_max(index: GraphIndex) -> Findings:
    for node in _nodes(index, 'ArgMax', 'ArgMin'):
        if index.types[node.input[0]] not in FLOATS or _rank(index, node.input[0]) < 2:
            yield node, 'its input is not a float of rank 2 or more'
        elif not _among_last_four(index, node, 0) or attributes(node).get('select_last_index'):
            yield node, 'its axis or select_last_index is not supported'


@_rule('G10', f'Take a sorted, constant K of at most {MAX_TOP_K} floats on one of the last 4 axes')
def _top_k(index: GraphIndex) -> Findings:
    for node in _nodes(index, 'TopK'):
        k = index.stored(node.input[1])
        if index.types[node.input[0]] not in FLOATS or k is None or k.item() > MAX_TOP_K:
            yield node, 'its input type or K is not supported'
        elif not _among_last_four(index, node, -1) or not attributes(node).get('sorted', 1):
            yield node, 'it is unsorted, or its axis is not supported'


@_rule('G11', 'Resize the last two axes of a 4-D float, nearest or linear, without antialiasing')
def _resize(index: GraphIndex) -> Findings:
    coordinates = ('half_pixel', 'pytorch_half_pixel', 'asymmetric', 'align_corners')
    allowed = {  # the first of each is the default
        'mode': ('nearest', 'linear'),
        'coordinate_transformation_mode': coordinates,
        'antialias': (0,),
        'keep_aspect_ratio_policy': ('stretch',),
    }
    for node in _nodes(index, 'Resize'):
        before, after = (index.shapes.get(name, ()) for name in (node.input[0], node.output[0]))
        if index.types[node.input[0]] not in FLOATS or len(before) != 4 or before[:2] != after[:2]:
            yield node, 'its type, rank or axes are not supported'
        if operand(node, 1) and index.shapes.get(node.input[1]) != (0,):
            yield node, 'it has a roi'
        for key, value in attributes(node).items():
            if value not in allowed.get(key, (value,)):
                yield node, f'its {key} is {value}'


@_rule('G12', 'Use indices from 0 up, taken from ArgMax or TopK or clamped with Min and Max')
def _gather(index: GraphIndex) -> Findings:
    ranges = value_ranges(index)
    for node in _nodes(index, 'Gather', 'GatherElements'):
        data, indices = node.input
        shape, (low, high) = index.shapes.get(data), ranges[indices]
        if index.types[data] == UINT8:
            yield node, 'it gathers uint8'
        if shape and (low < 0 or high >= shape[attributes(node).get('axis', 0)]):
            yield node, f'its indices may run from {low:g} to {high:g}, in a tensor of {shape}'
    for node in _nodes(index, 'Clip'):
        if index.types[node.input[0]] not in FLOATS:
            yield node, 'Clip takes only floats'


@_rule('G13', 'Write it as MatMul and Transpose')
def _einsum(index: GraphIndex) -> Findings:
    for node in _nodes(index, 'Einsum'):
        yield node, 'TensorRT supports only part of Einsum'


@_rule('G14', 'Sample a 4-D FP32 tensor with an FP32 grid, bilinear or nearest')
def _grid_sample(index: GraphIndex) -> Findings:
    for node in _nodes(index, 'GridSample'):
        if any(index.types[name] != FP32 or _rank(index, name) != 4 for name in node.input):
            yield node, 'its data or grid is not 4-D FP32'
        if attributes(node).get('mode', 'bilinear') not in ('bilinear', 'nearest'):
            yield node, 'its mode is not supported'


@_rule('G15', 'Use one LayerNormalization with one output, and Cast to FP32 around it')
def _layer_norm(index: GraphIndex) -> Findings:
    for node in _nodes(index, 'LayerNormalization'):
        if any(index.types[name] != FP32 for name in node.input if name) or any(node.output[1:]):
            yield node, 'it is not FP32, or has more than one output'
    for node in _nodes(index, 'Sqrt'):
        source = node.input[0]
        terms = index.producers[source].input if index.maker(source) == 'Add' else [source]
        if index.types[source] == FP16 and any(index.maker(t) == 'ReduceMean' for t in terms):
            yield node, 'a norm is spelled out in FP16'


@_rule('G16', 'Cast to FP32 around it')
def _sums(index: GraphIndex) -> Findings:
    for node in index.nodes:
        adds_up = node.op_type in SUMS or index.sums_over_pixels(node)
        if adds_up and index.types[node.input[0]] == FP16:
            yield node, 'it can overflow in FP16'


@_rule('G17', 'Keep this step in FP32')
def _fp16_constants(index: GraphIndex) -> Findings:
    for name in _tensors(index, FP16):
        value = index.stored(name)
        if value is None:
            continue
        if not np.isfinite(value).all():
            yield name, 'it is not finite in FP16'
        for node in index.consumers[name]:
            positions = [i for i, source in enumerate(node.input) if source == name]
            lost = node.op_type == 'Add' and value.size == 1 and not value.any()
            if lost or any(vanishes_in_fp16(index, node, i) for i in positions):
                yield node, 'its epsilon or divisor is too small for FP16'


@_rule('G18', 'Pool in 2-D, without dilation or indices')
def _pooling(index: GraphIndex) -> Findings:
    for node in _nodes(index, 'MaxPool', 'AveragePool', 'GlobalAveragePool'):
        dilated = any(step != 1 for step in attributes(node).get('dilations', ()))
        if _rank(index, node.input[0]) != 4 or dilated or any(node.output[1:]):
            yield node, 'this kind of pooling is not supported'


@_rule('G19', 'Quantise with `roadsight export --int8`')
def _quantisation(index: GraphIndex) -> Findings:
    for node in _nodes(index, *QDQ):
        scale, zero = index.stored(node.input[1]), index.stored(operand(node, 2))
        if zero is None or zero.dtype != np.int8 or zero.any():
            yield node, 'its zero point is not an int8 0'
        elif scale is None or not (scale > 0).all():
            yield node, 'its scale is not a positive constant'
        elif node.op_type == 'DequantizeLinear':
            yield from _dequantised(index, node, per_channel=scale.ndim > 0)


def _dequantised(index: GraphIndex, node: NodeProto, per_channel: bool) -> Findings:
    if index.maker(node.input[0]) != 'QuantizeLinear':
        yield node, 'its input does not come from a float through QuantizeLinear'
        return
    pair = (index.producers[node.input[0]], node)
    if not index.is_stored(pair[0].input[0]):
        if per_channel:
            yield node, 'an activation has more than one scale'
        return
    for user in index.consumers[node.output[0]]:
        if operand(user, 2) == node.output[0]:
            yield user, 'its bias is quantised'
        rows_are_outputs = user.op_type == 'Conv' or attributes(user).get('transB')
        axes = {attributes(half).get('axis') for half in pair}
        if not per_channel or axes != {0 if rows_are_outputs else 1}:
            yield user, 'its weights lack a scale for each output channel, with an explicit axis'


@_rule('G20', 'Start from the FP32 graph and quantise with `roadsight export --int8`')
def _other_quantisation(index: GraphIndex) -> Findings:
    others = ('ConvInteger', 'MatMulInteger', 'DynamicQuantizeLinear')
    for node in index.nodes:
        if node.op_type.startswith('QLinear') or node.op_type in others:
            yield node, 'TensorRT does not parse this form of quantisation'
