import pytest

from tests.support.paint_models import write_lane_model, write_scene_model


@pytest.fixture(scope='session')
def paint_lanes(tmp_path_factory):
    return write_lane_model(tmp_path_factory.mktemp('models') / 'lanes')


@pytest.fixture(scope='session')
def paint_scenes(tmp_path_factory):
    return write_scene_model(tmp_path_factory.mktemp('models') / 'scenes')


@pytest.fixture
def both_paints(paint_lanes, paint_scenes):
    return '--model', paint_lanes, '--model', paint_scenes
