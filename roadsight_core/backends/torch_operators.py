"""Execute an ONNX graph with torch's kernels.

So the torch back end runs the very graph that TensorRT would, with the same split between FP16
and FP32, and needs no code of either task. Nothing here waits for the GPU or reads from it, so a
whole run can be captured.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch
from onnx import NodeProto, helper
from torch import Tensor
from torch.nn import functional as nn

from roadsight_core.errors import RoadsightError
from roadsight_core.graph.index import GraphIndex, attributes
from roadsight_core.graph.operators import SHAPE_OPERANDS


@dataclass(frozen=True)
class Step:
    """A node, with all that is known of it before a frame arrives."""

    node: NodeProto
    settings: dict[str, Any]
    stored: dict[int, list[Any]]  # the axes, pads and sizes among its inputs, by position
    shapes: list[tuple[int, ...]]  # of its outputs
    dtype: torch.dtype

    def __call__(self, *operands: Tensor | None) -> tuple[Tensor, ...]:
        # A GPU accumulates FP16 products in FP32 and rounds the result. On a CPU, do that by hand.
        simulate = self.dtype == torch.half and operands[0] is not None and operands[0].is_cpu
        if simulate:
            operands = tuple(_widen(value) for value in operands)
        result = OPERATORS[self.node.op_type](self, *operands)
        first, *others = result if isinstance(result, tuple) else (result,)
        return first.to(self.dtype), *(x.half() if simulate else x for x in others)

    def get(self, name: str, default: Any) -> Any:
        return self.settings.get(name, default)

    def unsupported(self) -> RoadsightError:
        return RoadsightError(
            f"The torch back end cannot run {self.node.op_type} '{self.node.name}' with "
            f'{self.settings}. Use another back end.'
        )


class TorchGraph:
    """A graph on a device, with all that does not depend on an input computed once."""

    def __init__(self, index: GraphIndex, device: torch.device) -> None:
        self._outputs = index.outputs
        self._steps: list[Step] = []
        names = filter(index.is_stored, (*index.initializers, *index.producers))
        values = {name: torch.from_numpy(np.array(index.stored(name))) for name in names}
        for node in index.nodes:
            if node.output[0] in index.varying:
                self._steps.append(_step(index, node))
            elif node.op_type != 'Constant':
                _run(_step(index, node), values)
        last_reader = {name: step for step in self._steps for name in step.node.input}
        self._constants = {
            name: value.to(device)
            for name, value in values.items()
            if name in last_reader or name in self._outputs
        }
        self._spent = [
            {name for name in step.node.input if last_reader[name] is step} - {'', *self._outputs}
            for step in self._steps
        ]

    def __call__(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        values = self._constants | inputs
        for step, spent in zip(self._steps, self._spent, strict=True):
            _run(step, values)
            for name in spent:
                del values[name]
        return {name: values[name].contiguous() for name in self._outputs}


def _step(index: GraphIndex, node: NodeProto) -> Step:
    positions = SHAPE_OPERANDS.get(node.op_type, ())
    found = {i: index.stored(name) for i, name in enumerate(node.input) if i in positions}
    kind = helper.tensor_dtype_to_np_dtype(index.types[node.output[0]])
    return Step(
        node,
        attributes(node),
        {i: value.ravel().tolist() for i, value in found.items() if value is not None},
        [index.shapes[name] for name in node.output if name],
        torch.from_numpy(np.empty(0, kind)).dtype,
    )


def _run(step: Step, values: dict[str, Tensor]) -> None:
    results = step(*(values[name] if name else None for name in step.node.input))
    values.update(zip(step.node.output, results, strict=False))


def _widen(value: Tensor | None) -> Tensor | None:
    return value.float() if value is not None and value.dtype == torch.half else value


def _padded(step: Step, x: Tensor, fill: float = 0) -> tuple[Tensor, list[int]]:
    """Return the input and the padding for torch, which pads both sides alike."""
    if step.get('auto_pad', 'NOTSET') not in ('NOTSET', 'VALID') or x.ndim not in (3, 4):
        raise step.unsupported()
    rank = x.ndim - 2
    pads = step.get('pads', [0] * 2 * rank)
    if pads[:rank] == pads[rank:]:
        return x, pads[:rank]
    if step.node.op_type == 'AveragePool' and not step.get('count_include_pad', 0):
        raise step.unsupported()
    return nn.pad(x, _last_axis_first(pads), value=fill), [0] * rank


def _last_axis_first(pads: list[int]) -> list[int]:
    rank = len(pads) // 2
    return [pads[axis + end] for axis in reversed(range(rank)) for end in (0, rank)]


def _conv(step: Step, x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    x, pads = _padded(step, x)
    conv = nn.conv2d if x.ndim == 4 else nn.conv1d
    return conv(
        x,
        weights,
        bias,
        step.get('strides', 1),
        pads,
        step.get('dilations', 1),
        step.get('group', 1),
    )


def _pool(step: Step, x: Tensor) -> Tensor:
    x, pads = _padded(step, x, -torch.inf if step.node.op_type == 'MaxPool' else 0)
    window = (x, step.settings['kernel_shape'], step.get('strides', 1), pads)
    ceil = bool(step.get('ceil_mode', 0))
    if step.node.op_type == 'MaxPool':
        return nn.max_pool2d(*window, ceil_mode=ceil)
    return nn.avg_pool2d(*window, ceil, bool(step.get('count_include_pad', 0)))


def _gemm(step: Step, a: Tensor, b: Tensor, c: Tensor | None = None) -> Tensor:
    a, b = a.T if step.get('transA', 0) else a, b.T if step.get('transB', 0) else b
    if c is None:
        return step.get('alpha', 1.0) * (a @ b)
    return torch.addmm(c, a, b, alpha=step.get('alpha', 1.0), beta=step.get('beta', 1.0))


def _resize(step: Step, x: Tensor, *_: Tensor | None) -> Tensor:
    size, where = step.shapes[0][2:], step.get('coordinate_transformation_mode', 'half_pixel')
    if step.get('mode', 'nearest') == 'linear' and where != 'asymmetric':
        return nn.interpolate(x, size, mode='bilinear', align_corners=where == 'align_corners')
    if step.get('mode', 'nearest') == 'nearest' and where != 'align_corners':
        rounding = step.get('nearest_mode', 'round_prefer_floor')
        if (where == 'asymmetric') == (rounding == 'floor'):
            return nn.interpolate(
                x, size, mode='nearest' if rounding == 'floor' else 'nearest-exact'
            )
    raise step.unsupported()


def _slice(step: Step, x: Tensor, *_: Tensor | None) -> Tensor:
    starts, ends = step.stored[1], step.stored[2]
    axes, strides = step.stored.get(3, range(len(starts))), step.stored.get(4, [1] * len(starts))
    for start, end, axis, stride in zip(starts, ends, axes, strides, strict=True):
        taken = range(x.shape[axis])[start:end:stride]
        rising = taken if stride > 0 else taken[::-1]
        x = x[(*[slice(None)] * (axis % x.ndim), slice(rising.start, rising.stop, rising.step))]
        x = x if stride > 0 else x.flip(axis)
    return x


def _pad(step: Step, x: Tensor, _: Tensor, fill: Tensor | None = None, *axes: Tensor) -> Tensor:
    pads, mode = _last_axis_first(step.stored[1]), step.get('mode', 'constant')
    if axes:
        raise step.unsupported()
    if mode != 'constant':
        modes = {'edge': 'replicate', 'reflect': 'reflect', 'wrap': 'circular'}
        return nn.pad(x, pads[: 2 * (x.ndim - 2)], modes[mode])
    return nn.pad(x, pads) if fill is None else torch.where(
        nn.pad(torch.ones_like(x), pads) > 0, nn.pad(x, pads), fill
    )  # fmt: skip


def _cumulative_sum(step: Step, x: Tensor, _: Tensor) -> Tensor:
    axis = step.stored[1][0]
    sums = x.flip(axis).cumsum(axis).flip(axis) if step.get('reverse', 0) else x.cumsum(axis)
    return sums - x if step.get('exclusive', 0) else sums


def _along(step: Step, values: Tensor, x: Tensor) -> Tensor:
    """Shape one value for each channel so that it broadcasts over `x`."""
    after = x.ndim - 1 - step.get('axis', 1) % x.ndim
    return values.reshape(-1, *[1] * after) if values.ndim else values


def _quantise(step: Step, x: Tensor, scale: Tensor, _: Tensor) -> Tensor:
    return (x.float() / _along(step, scale, x).float()).round().clamp(-128, 127)


def _layer_norm(step: Step, x: Tensor, scale: Tensor, bias: Tensor | None = None) -> Tensor:
    return nn.layer_norm(x, x.shape[step.get('axis', -1) :], scale, bias, step.get('epsilon', 1e-5))


def _grid_sample(step: Step, x: Tensor, grid: Tensor) -> Tensor:
    modes = step.get('mode', 'bilinear'), step.get('padding_mode', 'zeros')
    return nn.grid_sample(x, grid, *modes, bool(step.get('align_corners', 0)))


def _clip(_: Step, x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    return x if low is None and high is None else x.clamp(low, high)


def _plain(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda _, *operands: function(*operands)


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def run(step: Step, x: Tensor, *_: Tensor | None) -> Tensor:
        if not step.stored.get(1) and step.get('noop_with_empty_axes', 0):
            return x
        return function(x, dim=step.stored.get(1) or list(range(x.ndim))).reshape(step.shapes[0])

    return run


# fmt: off
_PLAIN: dict[str, Callable[..., Tensor]] = {
    'Abs': torch.abs, 'Add': torch.add, 'And': torch.logical_and, 'Ceil': torch.ceil,
    'Cos': torch.cos, 'Equal': torch.eq, 'Erf': torch.erf, 'Exp': torch.exp, 'Floor': torch.floor,
    'Greater': torch.gt, 'GreaterOrEqual': torch.ge, 'HardSwish': nn.hardswish, 'Less': torch.lt,
    'LessOrEqual': torch.le, 'Log': torch.log, 'MatMul': torch.matmul, 'Mul': torch.mul,
    'Neg': torch.neg, 'Not': torch.logical_not, 'Or': torch.logical_or, 'Pow': torch.pow,
    'Reciprocal': torch.reciprocal, 'Relu': torch.relu, 'Round': torch.round,
    'Sigmoid': torch.sigmoid, 'Sign': torch.sign, 'Sin': torch.sin, 'Softplus': nn.softplus,
    'Sqrt': torch.sqrt, 'Sub': torch.sub, 'Tanh': torch.tanh, 'Where': torch.where,
    'Xor': torch.logical_xor,
}
# fmt: on

# A step converts its first result to the type that the graph declares, which is all a Cast is.
OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: _plain(function) for name, function in _PLAIN.items()},
    **dict.fromkeys(
        ('Cast', 'Flatten', 'Identity', 'Reshape', 'Squeeze', 'Unsqueeze'),
        lambda step, x, *_: x.reshape(step.shapes[0]),
    ),
    'ArgMax': lambda step, x: x.argmax(step.get('axis', 0)).reshape(step.shapes[0]),
    'ArgMin': lambda step, x: x.argmin(step.get('axis', 0)).reshape(step.shapes[0]),
    'AveragePool': _pool,
    'BatchNormalization': lambda step, x, scale, bias, mean, variance: nn.batch_norm(
        x, mean, variance, scale, bias, eps=step.get('epsilon', 1e-5)
    ),
    'Clip': _clip,
    'Concat': lambda step, *parts: torch.cat(parts, step.settings['axis']),
    'Conv': _conv,
    'CumSum': _cumulative_sum,
    'DequantizeLinear': lambda step, x, scale, _: x * _along(step, scale, x),
    'Div': lambda _, a, b: a.div(b, rounding_mode=None if a.is_floating_point() else 'trunc'),
    'Expand': lambda step, x, _: x.expand(step.shapes[0]),
    'Gather': lambda step, x, at: x.index_select(step.get('axis', 0), at.reshape(-1)).reshape(
        step.shapes[0]
    ),
    'GatherElements': lambda step, x, at: x.gather(step.get('axis', 0), at.long()),
    'Gemm': _gemm,
    'GlobalAveragePool': lambda _, x: x.mean((2, 3), keepdim=True),
    'GridSample': _grid_sample,
    'HardSigmoid': lambda step, x: (x * step.get('alpha', 0.2) + step.get('beta', 0.5)).clamp(0, 1),
    'LayerNormalization': _layer_norm,
    'LeakyRelu': lambda step, x: nn.leaky_relu(x, step.get('alpha', 0.01)),
    'LogSoftmax': lambda step, x: x.log_softmax(step.get('axis', -1)),
    'Max': lambda _, *operands: reduce(torch.maximum, operands),
    'MaxPool': _pool,
    'Min': lambda _, *operands: reduce(torch.minimum, operands),
    'Pad': _pad,
    'QuantizeLinear': _quantise,
    'ReduceL2': _reduction(torch.linalg.vector_norm),
    'ReduceMax': _reduction(torch.amax),
    'ReduceMean': _reduction(torch.mean),
    'ReduceMin': _reduction(torch.amin),
    'ReduceSum': _reduction(torch.sum),
    'Resize': _resize,
    'Slice': _slice,
    'Softmax': lambda step, x: x.softmax(step.get('axis', -1)),
    'Split': lambda step, x, *_: x.split(
        [shape[step.get('axis', 0)] for shape in step.shapes], step.get('axis', 0)
    ),
    'Tile': lambda step, x, _: x.repeat(step.stored[1]),
    'TopK': lambda step, x, _: tuple(
        x.topk(step.stored[1][0], step.get('axis', -1), bool(step.get('largest', 1)))
    ),
    'Transpose': lambda step, x: x.permute(step.get('perm', list(reversed(range(x.ndim))))),
}
