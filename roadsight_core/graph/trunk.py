"""Tell a graph's trunk, which may run in reduced precision, from the tail that decides."""

import onnx
from onnx import NodeProto, helper

from roadsight_core.backends.onnx_runtime import OnnxRuntimeBackend
from roadsight_core.bundle import IMAGE_INPUT
from roadsight_core.graph.index import GraphIndex
from roadsight_core.graph.operators import COMPARISONS

_DECISIONS = COMPARISONS | {'ArgMax', 'ArgMin', 'GridSample', 'TopK'}


def is_layer(index: GraphIndex, node: NodeProto) -> bool:
    """Tell whether a node multiplies features by stored weights."""
    return (
        node.op_type in ('Conv', 'Gemm', 'MatMul')
        and node.input[0] in index.varying
        and index.is_stored(node.input[1])
    )


def trunk_tensors(index: GraphIndex) -> set[str]:
    """Return what is computed from the image on the way to the last layer before any decision.

    Pooling over pixels, thresholds, selection and sums of probabilities all lie after it.
    """
    starts = [name for name in index.inputs if name != IMAGE_INPUT]
    for node in index.nodes:
        sums_scores = is_layer(index, node) and index.maker(node.input[0]) in ('Sigmoid', 'Softmax')
        decides = node.op_type in _DECISIONS or index.sums_over_pixels(node) or sums_scores
        if decides and node.output[0] in index.varying:
            starts += node.output
    tail = index.downstream(starts)
    layers = {node.output[0] for node in index.nodes if is_layer(index, node)} - tail
    return (index.upstream(layers) & index.varying) - set(index.inputs)


def trunk_ends(index: GraphIndex) -> list[str]:
    """Return the tensors of the trunk that the tail reads."""
    trunk = trunk_tensors(index)
    read = {name for node in index.nodes if trunk.isdisjoint(node.output) for name in node.input}
    return sorted(trunk & {*read, *index.outputs})


def subgraph(
    index: GraphIndex, inputs: list[str], outputs: list[str], precision: str = 'fp32'
) -> OnnxRuntimeBackend:
    """Run the part of a graph that lies between some of its tensors."""
    needed = index.upstream(outputs, stop=inputs) - set(inputs)
    ends = [
        [
            helper.make_tensor_value_info(name, index.types[name], index.shapes[name])
            for name in side
        ]
        for side in (inputs, outputs)
    ]
    graph = helper.make_graph(
        [node for node in index.nodes if not needed.isdisjoint(node.output)],
        'part',
        ends[0],
        ends[1],
        [tensor for name, tensor in index.initializers.items() if name in needed],
    )
    model: onnx.ModelProto = helper.make_model(
        graph, opset_imports=index.model.opset_import, ir_version=index.model.ir_version
    )
    return OnnxRuntimeBackend(model.SerializeToString(), precision=precision)
