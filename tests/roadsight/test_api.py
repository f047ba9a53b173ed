"""`roadsight.load` and `roadsight models`."""

import shutil

import numpy as np
import pytest

from roadsight import RoadsightError, load
from roadsight_core.settings import read_yaml, write_yaml
from tests.support.command import roadsight
from tests.support.paint_models import street


def test_a_loaded_model_labels_an_array(paint_scenes):
    rgb, ids = street()
    with load(paint_scenes) as model:
        assert np.array_equal(model(rgb).labels(), ids)
        with pytest.raises(RoadsightError, match='HxWx3 uint8'):
            model(rgb / 255)


def test_an_unknown_task_is_refused(tmp_path, paint_lanes):
    card = shutil.copytree(paint_lanes, tmp_path / 'odd') / 'card.yaml'
    write_yaml(card, read_yaml(card) | {'task': 'depth'})
    with pytest.raises(RoadsightError, match="task 'depth'"):
        load(card.parent)


def test_the_shipped_models_are_listed_with_their_terms():
    cards = {card['name']: card for card in roadsight('models', '--json').json}
    tasks = [cards[f'{name}-fast']['task'] for name in ('lanes', 'composition', 'road')]
    assert tasks == ['lanes', 'composition', 'scenes']
    listing = roadsight('models').out
    assert all(name in listing and card['licence'] in listing for name, card in cards.items())
