"""Presets that ship no weights obey the graph rules too, in every precision."""

import numpy as np
import pytest
import torch

from hssn_ros.training.graph import SceneGraph
from hssn_ros.training.network import SceneNetwork, SceneSettings
from roadsight_core.backends.onnx_runtime import OnnxRuntimeBackend
from roadsight_core.backends.torch_operators import TorchGraph
from roadsight_core.bundle import Card
from roadsight_core.graph.index import GraphIndex
from roadsight_core.graph.int8 import quantised_layers, to_int8
from roadsight_core.graph.rules import find_faults
from roadsight_core.training.export import export_graph
from semline_ros.training.graph import LineGraph
from semline_ros.training.network import LineNetwork
from semline_ros.training.settings import PAPER

SIZE = (96, 96)


def mwcs():
    return LineGraph(LineNetwork(PAPER, SIZE)), {'kappa': 0.5, 'min_score': -1.0}


def hssn():
    # The paper's ResNet-101 has the same operators, and takes four times as long to export.
    settings = SceneSettings(backbone='resnet26d', head='deeplab', decode_stride=1)
    return SceneGraph(SceneNetwork(settings), settings), {'certainty': 0.5}


@pytest.mark.parametrize('preset', [mwcs, hssn])
def test_a_paper_preset_passes_in_every_precision_and_runs_in_torch(preset):
    torch.manual_seed(0)
    graph, thresholds = preset()
    model = export_graph(graph, Card(task='', licence='', input_size=SIZE, thresholds=thresholds))
    index = GraphIndex(model)
    scales = {node.input[0]: 0.1 for node in quantised_layers(index)}
    assert len(scales) > 20 and find_faults(model) == []
    assert find_faults(to_int8(index, scales)) == []  # which holds the FP16 graph

    inputs = {name: np.float32([value]) for name, value in thresholds.items()}
    inputs['image'] = np.random.default_rng(0).integers(0, 256, (1, *SIZE, 3), np.uint8)
    expected = OnnxRuntimeBackend(model.SerializeToString()).run(inputs)
    tensors = {name: torch.tensor(value) for name, value in inputs.items()}
    actual = TorchGraph(index, torch.device('cpu'))(tensors)
    name = 'score' if 'score' in expected else 'confidence'  # near ties do not move these
    assert np.allclose(actual[name], expected[name], atol=1 if name == 'confidence' else 1e-3)
