"""Write FP16 into a graph: TensorRT's strongly typed networks compute as the graph says."""

from collections.abc import Collection, Iterable

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from roadsight_core.graph.index import FP16, FP32, MOVES, GraphIndex
from roadsight_core.graph.operators import SHAPE_OPERANDS, vanishes_in_fp16
from roadsight_core.graph.trunk import subgraph, trunk_tensors
from roadsight_core.images import Array

PEAK_LIMIT = 16_000  # a quarter of FP16's range, which leaves room for frames not yet seen

# fmt: off
_SAFE = MOVES | {
    'Abs', 'Add', 'AveragePool', 'Clip', 'Concat', 'Conv', 'Div', 'Erf', 'Gemm', 'HardSigmoid',
    'HardSwish', 'LeakyRelu', 'MatMul', 'Max', 'MaxPool', 'Min', 'Mul', 'Neg', 'Pad', 'Relu',
    'Resize', 'Sigmoid', 'Sub', 'Tanh',
}
# fmt: on


def large_tensors(index: GraphIndex, frames: Iterable[dict[str, Array]]) -> list[str]:
    """Return the tensors in and into the trunk that come too near FP16's limit in an FP32 run."""
    trunk = trunk_tensors(index)
    touched = {source for name in trunk for source in index.producers[name].input} | trunk
    names = [n for n in sorted(touched) if n in index.producers and index.types[n] == FP32]
    if not names:
        return []
    probe = subgraph(index, index.inputs, names)
    large = set()
    for inputs in frames:
        values = probe.run_unchecked(inputs)
        large |= {name for name, value in values.items() if not abs(value).max() <= PEAK_LIMIT}
    return sorted(large)


def to_fp16(index: GraphIndex, large: Collection[str] = ()) -> onnx.ModelProto:
    """Return the graph with its trunk in FP16, but for sums, norms and `large` tensors."""
    trunk = trunk_tensors(index)
    writer = _Writer(index)
    for node in index.nodes:
        if node.output[0] in trunk and _fits(index, node, large):
            writer.add_half(node)
        else:
            writer.add_full(node)
    for name in index.outputs:
        writer.full(name)
    return rebuilt(index, writer.nodes, writer.constants)


def rebuilt(
    index: GraphIndex, nodes: list[NodeProto], constants: list[TensorProto]
) -> onnx.ModelProto:
    """Return a graph with the same inputs and outputs, and only the constants that it reads."""
    used = {name for node in nodes for name in node.input} | set(index.outputs)
    graph = helper.make_graph(
        [node for node in nodes if node.op_type != 'Constant' or node.output[0] in used],
        index.model.graph.name,
        [item for item in index.model.graph.input if item.name in index.inputs],
        index.model.graph.output,
        [item for item in (*index.initializers.values(), *constants) if item.name in used],
    )
    return helper.make_model(
        graph, opset_imports=index.model.opset_import, ir_version=index.model.ir_version
    )


def _float_operands(index: GraphIndex, node: NodeProto) -> list[int]:
    shapes = SHAPE_OPERANDS.get(node.op_type, ())  # a Resize's scales are always FP32
    return [i for i, name in enumerate(node.input) if index.types[name] == FP32 and i not in shapes]


def _fits(index: GraphIndex, node: NodeProto, large: Collection[str]) -> bool:
    if node.op_type not in _SAFE or index.types[node.output[0]] != FP32:
        return False
    if node.op_type == 'Div' and not index.is_stored(node.input[1]):
        return False
    for position in _float_operands(index, node):
        value = index.stored(node.input[position])
        if value is not None and not (abs(value) <= PEAK_LIMIT).all():
            return False
        if vanishes_in_fp16(index, node, position):
            return False
        if node.op_type == 'Add' and value is not None and value.size == 1 and not value.any():
            return False  # in FP16 it would look like an epsilon that has vanished
    return not any(name in large for name in (*node.input, *node.output))


class _Writer:
    """Copies nodes in order, with a Cast wherever the precision changes.

    A tensor keeps its name in FP32, and has the suffix `.fp16` in FP16.
    """

    def __init__(self, index: GraphIndex) -> None:
        self.index = index
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._halved: set[str] = set()
        self._only_halved: set[str] = set()

    def add_full(self, node: NodeProto) -> None:
        for name in node.input:
            self.full(name)
        self.nodes.append(node)

    def add_half(self, node: NodeProto) -> None:
        copy = NodeProto()
        copy.CopyFrom(node)
        for position in _float_operands(self.index, node):
            copy.input[position] = self.half(node.input[position])
        copy.output[:] = [f'{name}.fp16' for name in node.output]
        self._halved.update(node.output)
        self._only_halved.update(node.output)
        self.nodes.append(copy)

    def full(self, name: str) -> None:
        if name in self._only_halved:
            self._only_halved.remove(name)
            self._cast(f'{name}.fp16', name, FP32)

    def half(self, name: str) -> str:
        halved = f'{name}.fp16'
        if name not in self._halved:
            self._halved.add(name)
            value = self.index.stored(name)
            if value is None:
                self._cast(name, halved, FP16)
            else:
                self.constants.append(numpy_helper.from_array(value.astype(np.float16), halved))
        return halved

    def _cast(self, source: str, target: str, to: int) -> None:
        self.nodes.append(helper.make_node('Cast', [source], [target], f'cast.{target}', to=to))
