import numpy as np
import pytest

from roadsight_core.render import Drive
from roadsight_core.render.effects import behind_windscreen
from roadsight_core.training.augment import random_view
from roadsight_core.training.recipe import Augmentation


def test_shear_slides_rows_sideways_within_its_limit():
    limits = Augmentation(flip=0, scale=(1, 1), aspect=(1, 1), roll=0, shear=0.4)
    views = np.array([random_view(np.random.default_rng(seed), limits) for seed in range(200)])
    leans = views[:, 0, 1].copy()
    assert -0.4 <= leans.min() < -0.25 and 0.25 < leans.max() <= 0.4
    views[:, 0, 1] = 0
    assert views == pytest.approx(np.broadcast_to(np.eye(2), views.shape))


@pytest.mark.parametrize('size', [(416, 176), (33, 47)])
def test_a_windscreen_darkens_only_the_foot_of_a_copy(size):
    rgb = Drive(0, size)[0].rgb
    original, darkened = rgb.copy(), []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        assert np.array_equal(behind_windscreen(rgb, rng, 0), original)
        darkened.append((behind_windscreen(rgb, rng, 1) < original).any((1, 2)))
    assert np.array_equal(rgb, original)
    rows = np.flatnonzero(np.any(darkened, 0))
    assert rows.min() > 2 / 3 * size[1] - 1 and rows.max() == size[1] - 1
