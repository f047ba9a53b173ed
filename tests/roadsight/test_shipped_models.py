"""What every shipped model must do, on rendered frames that it was not trained on."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import roadsight
from hssn_ros.training.graph import load_graph as load_scene_graph
from roadsight_core.bundle import shipped_models
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Region
from roadsight_core.paths import shipped
from roadsight_core.render import Drive
from semline_ros.metrics import LineMetrics
from semline_ros.training.graph import load_graph as load_line_graph

FRAMES = [Drive(seed)[20 * seed] for seed in range(3, 7)]
PRESETS = pytest.mark.parametrize('preset', ['fast', 'accurate'])


@pytest.fixture(scope='module', params=shipped_models())
def model(request):
    with roadsight.load(request.param, backend='onnxruntime') as model:
        yield model


@torch.no_grad()
def test_the_graph_equals_the_torch_model(model):
    scenes = model.bundle.card.task == 'scenes'
    graph = (load_scene_graph if scenes else load_line_graph)(model.bundle)
    for frame in FRAMES:
        inputs = model.inputs(model.prepare(frame.rgb))
        outputs = model.backend.run(inputs)
        expected = graph(*map(torch.tensor, inputs.values()))
        for name, value in zip(graph.output_names, expected, strict=True):
            if scenes:
                assert (outputs[name] == value.numpy()).mean() > 0.999, name
            else:
                np.testing.assert_allclose(outputs[name], value, atol=5e-3, err_msg=name)


def test_all_models_together_stay_small():
    assert sum(file.stat().st_size for file in shipped('models').glob('*/*')) < 25_000_000


def test_the_card_names_data_terms_and_scores(model):
    card = model.bundle.card
    assert card.training_data and card.scores and card.weak_spots
    assert 'non-commercial' in card.licence


@pytest.mark.parametrize('grey', [0, 128, 255])
def test_a_blank_frame_gives_nothing(model, grey):
    result = model(np.full((120, 160, 3), grey, np.uint8))
    assert result.blank
    assert (result.labels() == 255).all() if hasattr(result, 'labels') else not result.lines


@pytest.mark.parametrize('shape', [(1, 1), (2, 3000), (1001, 37)])
def test_any_size_is_answered_at_that_size(model, shape):
    rgb = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert model(rgb[:, ::-1]).size == shape[::-1]


@pytest.mark.parametrize('bad', [np.zeros((9, 9)), np.zeros((9, 9, 3)), 'road.jpg', None])
def test_anything_but_rgb_bytes_is_refused(model, bad):
    with pytest.raises(RoadsightError, match='HxWx3 uint8'):
        model(bad)


@PRESETS
def test_lanes_are_found_in_a_region_too(preset):
    model, metrics = roadsight.load(f'lanes-{preset}'), LineMetrics(lanes=True)
    for model.region in (Region(), Region(0, 0.2, 1, 1)):
        for frame in FRAMES:
            lines = model(frame.rgb)
            assert [line.score for line in lines] == sorted((x.score for x in lines), reverse=True)
            metrics.add('', [line.points for line in lines], frame.polylines, lines.size)
    assert metrics.scores()['lane F1'] > 80


@PRESETS
def test_noise_has_no_lanes(preset):
    model, rng = roadsight.load(f'lanes-{preset}'), np.random.default_rng(0)
    assert not any(model(rng.integers(0, 256, (n, 2 * n, 3), np.uint8)) for n in (30, 100, 400))


@PRESETS
def test_the_road_is_labelled_road(preset):
    model = roadsight.load(f'road-{preset}')
    for frame in FRAMES:
        assert (model(frame.rgb).labels()[frame.labels == 0] == 0).mean() > 0.9


@PRESETS
def test_cars_are_not_taken_for_trucks(preset):
    model, (car, truck) = roadsight.load(f'road-{preset}'), (13, 14)
    found = np.concatenate([model(frame.rgb).labels()[frame.labels == car] for frame in FRAMES])
    assert (found == car).mean() > 0.9 and (found == truck).mean() < 0.025


# The accurate model's card names pictures without texture as a weak spot.
@pytest.mark.parametrize(('preset', 'grain'), [('fast', 0), ('accurate', 8)])
def test_a_horizon_is_a_composition_line(preset, grain):
    rgb = np.empty((300, 400, 3), np.uint8)
    rgb[:120], rgb[120:] = (150, 190, 240), (30, 70, 110)
    rgb = (rgb + np.random.default_rng(0).normal(0, grain, rgb.shape)).clip(0, 255).astype(np.uint8)
    line = roadsight.load(f'composition-{preset}')(rgb).primary
    assert (line.x1, line.y1, line.x2, line.y2) == pytest.approx((0, 120, 399, 120), abs=10)


def test_running_imports_neither_torch_nor_ros():
    script = (
        'import sys, numpy, roadsight\n'
        'rgb = numpy.random.default_rng(0).integers(0, 256, (48, 64, 3), numpy.uint8)\n'
        f'for name in {shipped_models()}: roadsight.load(name, "onnxruntime")(rgb)\n'
        'assert not {"torch", "rclpy", "scipy"} & set(sys.modules)'
    )
    subprocess.run([sys.executable, '-c', script], check=True)
