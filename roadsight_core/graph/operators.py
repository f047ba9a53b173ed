"""The operators that a graph may hold, and the limits of FP16."""

from onnx import NodeProto

from roadsight_core.graph.index import MOVES, GraphIndex

# fmt: off
COMPARISONS = frozenset({'Equal', 'Greater', 'GreaterOrEqual', 'Less', 'LessOrEqual'})
LOGIC = frozenset({'And', 'Not', 'Or', 'Xor'})
QDQ = frozenset({'QuantizeLinear', 'DequantizeLinear'})
SUMS = frozenset({
    'CumSum', 'Exp', 'GlobalAveragePool', 'LogSoftmax', 'Pow', 'ReduceL1', 'ReduceL2',
    'ReduceMean', 'ReduceSum', 'ReduceSumSquare', 'Softmax',
})

# Before adding one, read its row in the operator table of TensorRT's ONNX parser, and give it
# a line in backends/torch_operators.py.
ALLOWED = MOVES | COMPARISONS | LOGIC | QDQ | (SUMS - {'ReduceL1', 'ReduceSumSquare'}) | {
    'Abs', 'Add', 'ArgMax', 'ArgMin', 'AveragePool', 'BatchNormalization', 'Cast', 'Ceil', 'Clip',
    'Concat', 'Constant', 'Conv', 'Cos', 'Div', 'Erf', 'Floor', 'Gemm', 'GridSample',
    'HardSigmoid', 'HardSwish', 'LayerNormalization', 'LeakyRelu', 'Log', 'MatMul', 'Max',
    'MaxPool', 'Min', 'Mul', 'Neg', 'Pad', 'Reciprocal', 'ReduceMax', 'ReduceMin', 'Relu',
    'Resize', 'Round', 'Sigmoid', 'Sign', 'Sin', 'Softplus', 'Sqrt', 'Sub', 'Tanh', 'TopK',
    'Where',
}

# The inputs that hold axes, pads, sizes or K, and so must be known when an engine is built.
SHAPE_OPERANDS = {
    'CumSum': (1,), 'Expand': (1,), 'Pad': (1, 3), 'Reshape': (1,), 'Resize': (1, 2, 3),
    'Slice': (1, 2, 3, 4), 'Split': (1,), 'Squeeze': (1,), 'Tile': (1,), 'TopK': (1,),
    'Unsqueeze': (1,), 'ReduceL2': (1,), 'ReduceMax': (1,), 'ReduceMean': (1,),
    'ReduceMin': (1,), 'ReduceSum': (1,),
}
# fmt: on

FP16_SMALLEST = 6.1e-5


def vanishes_in_fp16(index: GraphIndex, node: NodeProto, position: int) -> bool:
    """Tell whether an input is an epsilon or a divisor too small for FP16."""
    divisor = position == 1 and (node.op_type == 'Div' or node.op_type in QDQ)
    if not divisor and node.op_type not in ('Add', 'Clip', 'Max'):
        return False
    value = index.stored(node.input[position])
    if value is None:
        return False
    if divisor:
        return bool((abs(value) < FP16_SMALLEST).any())
    return value.size == 1 and 0 < abs(value.item()) < FP16_SMALLEST
