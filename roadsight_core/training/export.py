"""Write a model folder from a torch graph."""

import logging
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.numpy import load_file
from torch import nn

from roadsight_core.bundle import CARD_FILE, IMAGE_INPUT, Bundle, Card
from roadsight_core.files import atomic, refuse_occupied
from roadsight_core.graph.compact import compact
from roadsight_core.graph.reference import write_reference
from roadsight_core.graph.rules import check_graph
from roadsight_core.images import Array, resize
from roadsight_core.render import Drive
from roadsight_core.settings import write_yaml
from roadsight_core.training.weights import save_weights

_OPSET = 19
_IR_VERSION = 9


def export_graph(graph: Any, card: Card) -> onnx.ModelProto:
    """Return the graph as ONNX that TensorRT 10.3 can parse."""
    width, height = card.input_size
    image = torch.zeros(1, height, width, 3, dtype=torch.uint8)
    thresholds = [torch.tensor([float(value)]) for value in card.thresholds.values()]
    for name in ('torch.onnx', 'onnxscript', 'onnx_ir'):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        program = torch.onnx.export(
            graph.cpu().eval(),
            (image, *thresholds),
            input_names=[IMAGE_INPUT, *card.thresholds],
            output_names=list(graph.output_names),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    model.ir_version = _IR_VERSION
    body = model.graph
    # The exporter's notes hold stack traces, with this machine's paths.
    parts: list[Any] = [model, body, *body.node, *body.initializer]
    for part in [*parts, *body.input, *body.output, *body.value_info]:
        part.ClearField('metadata_props')
    check_graph(model)
    return model


def write_model(
    folder: Path,
    card: Card,
    network: nn.Module,
    graph: nn.Module,
    halve: bool = True,
    measure: Callable[[Bundle], dict[str, dict[str, float]]] | None = None,
    real_frames: Iterable[Array] = (),
) -> Bundle:
    """Write a whole model folder or none.

    `measure` scores the exported graph for its card. `real_frames` show what FP16 could not hold.
    """
    refuse_occupied(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with atomic(folder) as partial:
        partial.mkdir()
        bundle = Bundle(partial, card)
        save_weights(network, bundle.weights_path, halve)
        model = export_graph(graph, card)
        compact(model, load_file(bundle.weights_path))
        onnx.save(model, bundle.graph_path)
        rendered = [resize(Drive(seed)[0].rgb, card.input_size) for seed in (1, 2)]
        write_reference(bundle, rendered, real_frames)
        if measure:
            card = card.model_copy(update={'scores': measure(bundle)})
        write_yaml(partial / CARD_FILE, card.model_dump(mode='json'))
    return Bundle(folder, card)
