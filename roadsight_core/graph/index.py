"""Look up the types, shapes, constants and links of an ONNX graph."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import NodeProto, TensorProto, helper, numpy_helper

from roadsight_core.errors import RoadsightError
from roadsight_core.graph.compact import widen
from roadsight_core.images import Array

FP32, FP16 = TensorProto.FLOAT, TensorProto.FLOAT16
FLOATS = (FP32, FP16)

# Operators that only rearrange the values of their first input.
MOVES = frozenset(
    {
        'Expand', 'Flatten', 'Gather', 'GatherElements', 'Identity', 'Reshape', 'Slice', 'Split',
        'Squeeze', 'Tile', 'Transpose', 'Unsqueeze',
    }
)  # fmt: skip


def parse_graph(data: bytes, source: object = 'The graph') -> onnx.ModelProto:
    try:
        model = onnx.load_model_from_string(data)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.node:
        raise RoadsightError(f'{source} is damaged or not ONNX. Copy or export the model again.')
    widen(model)
    return model


def attributes(node: NodeProto) -> dict[str, Any]:
    """Return a node's attributes, with text decoded."""
    values = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    return {k: v.decode() if isinstance(v, bytes) else v for k, v in values.items()}


def operand(node: NodeProto, position: int) -> str:
    """Return the name of an input, or '' for an optional one that is left out."""
    return node.input[position] if position < len(node.input) else ''


class GraphIndex:
    """A read-only view of a graph. A dimension that is not known reads as 0."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = onnx.shape_inference.infer_shapes(model, data_prop=True)
        graph = self.model.graph
        self.nodes: list[NodeProto] = list(graph.node)
        self.initializers = {tensor.name: tensor for tensor in graph.initializer}
        self.inputs = [item.name for item in graph.input if item.name not in self.initializers]
        self.outputs = [item.name for item in graph.output]
        self.types: dict[str, int] = defaultdict(int)
        self.shapes: dict[str, tuple[int, ...]] = {}
        for item in (*graph.input, *graph.value_info, *graph.output):
            tensor = item.type.tensor_type
            self.types[item.name] = tensor.elem_type
            if tensor.HasField('shape'):
                self.shapes[item.name] = tuple(dim.dim_value for dim in tensor.shape.dim)
        for name, stored in self.initializers.items():
            self.types[name], self.shapes[name] = stored.data_type, tuple(stored.dims)
        self.producers = {name: node for node in self.nodes for name in node.output if name}
        self.consumers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self.consumers[name].append(node)

    def maker(self, name: str) -> str:
        """Return the operator that makes a tensor, or '' for an input or an initializer."""
        return self.producers[name].op_type if name in self.producers else ''

    def is_stored(self, name: str) -> bool:
        return name in self.initializers or self.maker(name) == 'Constant'

    def stored(self, name: str) -> Array | None:
        """Return the value of an initializer or a Constant."""
        if name in self.initializers:
            return numpy_helper.to_array(self.initializers[name])
        if self.maker(name) != 'Constant':
            return None
        (value,) = attributes(self.producers[name]).values()
        if isinstance(value, TensorProto):
            return numpy_helper.to_array(value)
        return np.array(value, helper.tensor_dtype_to_np_dtype(self.types[name]))

    def downstream(self, names: Iterable[str]) -> set[str]:
        """Return these tensors and all that are computed from them."""
        reached = set(names)
        for node in self.nodes:
            if not reached.isdisjoint(node.input):
                reached.update(filter(None, node.output))
        return reached

    def upstream(self, names: Iterable[str], stop: Iterable[str] = ()) -> set[str]:
        """Return these tensors and all that they are computed from, as far back as `stop`."""
        reached, ends = set(names), set(stop)
        for node in reversed(self.nodes):
            if any(name in reached and name not in ends for name in node.output):
                reached.update(filter(None, node.input))
        return reached

    @cached_property
    def varying(self) -> set[str]:
        """The tensors that depend on an input."""
        return self.downstream(self.inputs)

    @cached_property
    def _pixel_counts(self) -> set[int]:
        makers = ('Conv', 'Resize', 'MaxPool', 'AveragePool')
        maps = (
            self.shapes.get(node.output[0], ()) for node in self.nodes if node.op_type in makers
        )
        return {shape[2] * shape[3] for shape in maps if len(shape) == 4} - {1}

    def sums_over_pixels(self, node: NodeProto) -> bool:
        """Tell whether a matrix product adds up a whole feature map, or over 2048 terms."""
        if node.op_type not in ('MatMul', 'Gemm'):
            return False
        shape = self.shapes.get(node.input[0]) or (0,)
        terms = shape[0] if attributes(node).get('transA') else shape[-1]
        if terms > 2048 or terms not in self._pixel_counts:
            return terms > 2048
        # Stored weights may have as many rows as a map has pixels by chance.
        features = [name for name in map(self._origin, node.input[:2]) if not self.is_stored(name)]
        shapes = [self.shapes.get(name, ()) for name in features]
        return len(shapes) == 2 or any(len(s) == 4 and s[2] * s[3] == terms for s in shapes)

    def _origin(self, name: str) -> str:
        """Follow a tensor back through all that only rearranges or rounds it."""
        while self.maker(name) in MOVES | {'Cast', 'QuantizeLinear', 'DequantizeLinear'}:
            name = self.producers[name].input[0]
        return name
