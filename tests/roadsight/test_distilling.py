"""Learning from frozen networks: a teacher's labels and a transformer's tokens."""

import cv2
import numpy as np
import pytest
import torch

import roadsight
from hssn_ros.training.task import SceneTask
from roadsight.fetching import fetch_bundle
from roadsight.training.recipes import load_recipe
from roadsight.training.run import run_folder, train
from roadsight_core.errors import RoadsightError
from roadsight_core.render import Drive
from roadsight_core.training.augment import centred, random_view
from roadsight_core.training.kept import KeptTokens
from roadsight_core.training.recipe import Augmentation, Recipe
from roadsight_core.training.trainer import Trainer
from semline_ros.metrics import LineMetrics
from semline_ros.training.task import LineTask

FRAMES = [Drive(seed, (480, 272))[0] for seed in range(3, 7)]
TREE = {'tree': {'ground': ['road', 'sidewalk'], 'sky': None, 'vehicle': None}}


@pytest.fixture(scope='module')
def footage(tmp_path_factory):
    root = tmp_path_factory.mktemp('footage')
    for index, frame in enumerate(FRAMES):
        (root / f'drive{index // 2}').mkdir(exist_ok=True)
        cv2.imwrite(str(root / f'drive{index // 2}/{index}.png'), frame.rgb[..., ::-1])
    return root


def pupil(task, footage, teacher, **settings):
    source = {'path': f'{footage}/drive*', 'teacher': teacher, 'origin': {'name': 'My drives'}}
    return Recipe(
        task=task, pretrained=False, input_size=(480, 272), steps=1, train=[source], **settings
    )


def test_a_teacher_labels_scenes_by_name_and_passes_on_its_terms(footage, tmp_path):
    recipe = pupil('scenes', footage, 'road-fast', network={'hierarchy': TREE})
    task = SceneTask(recipe, tmp_path)
    for frame, (_, mask) in zip(FRAMES, task.pictures[0], strict=True):
        labels = task.label_tables[0][0][mask]
        assert (labels[frame.labels == 0] == task.label_sets.index((0,))).mean() > 0.9
    card = task.card()
    assert card.training_data[0].startswith('My drives, model-labelled by road-fast')
    assert card.licence == fetch_bundle('road-fast').card.licence


def test_a_teacher_labels_lanes_once(footage, tmp_path):
    recipe = pupil('lanes', footage, 'lanes-fast', network={'curve_points': 8})
    metrics = LineMetrics(lanes=True)
    for frame, (_, lanes) in zip(FRAMES, LineTask(recipe, tmp_path).pictures[0], strict=True):
        metrics.add('', lanes, frame.polylines, (480, 272))
    assert metrics.scores()['lane F1'] > 80
    written = {file: file.stat().st_mtime_ns for file in tmp_path.glob('*/*')}
    LineTask(recipe, tmp_path)
    assert len(written) == len(FRAMES)
    assert written == {file: file.stat().st_mtime_ns for file in tmp_path.glob('*/*')}


def test_a_wrong_teacher_or_path_is_named(footage, tmp_path):
    with pytest.raises(RoadsightError, match='road-fast is a scenes model'):
        LineTask(pupil('lanes', footage, 'road-fast'), tmp_path)
    with pytest.raises(RoadsightError, match='Nothing matches'):
        LineTask(pupil('lanes', tmp_path, 'lanes-fast'), tmp_path)


class Places(torch.nn.Module):
    """Each token says where in the picture it is, from 0 to 1."""

    def forward(self, pixels):
        rows, columns = ((torch.arange(n // 16) + 0.5) / (n // 16) for n in pixels.shape[2:])
        return torch.stack(torch.meshgrid(columns, rows, indexing='xy'))[None]


@pytest.mark.parametrize('seed', range(10))
def test_tokens_move_with_their_pixels(seed, tmp_path):
    rng, size = np.random.default_rng(seed), np.array([480, 272])
    view = random_view(rng, Augmentation(roll=40, scale=(1, 2)))
    warp = centred(view, size / 2 + rng.uniform(-20, 20, 2), (96, 64))
    tokens = KeptTokens(Places(), tmp_path).warped(FRAMES[0].rgb, (320, 224), warp, (96, 64))
    landed = (tokens * size - 0.5) @ warp[:, :2].T + warp[:, 2]
    centres = np.dstack(np.meshgrid(np.arange(7.5, 96, 16), np.arange(7.5, 64, 16)))
    np.testing.assert_allclose(landed, centres, atol=1)


@pytest.mark.parametrize('kept', [True, False])
def test_training_leaves_the_transformer_as_it_is(kept, tmp_path):
    fetch_bundle('lanes-accurate')
    settings = ['train=[{path: rendered, frames: 2}]', 'validation=[]', 'input_size=[128, 64]']
    settings += ['steps=2', 'batch_size=2', f'keep_tokens={kept}']
    task = LineTask(load_recipe('lanes-accurate', 'lanes-accurate', None, settings), tmp_path)
    guide = task.network.trunk.guide
    before = {key: value.clone() for key, value in guide.named_parameters()}
    Trainer(task, tmp_path / 'run').fit()
    for key, value in guide.named_parameters():
        assert torch.equal(value, before[key]) == key.startswith('transformer'), key
    assert (tmp_path / 'tokens').exists() == kept


@pytest.mark.slow
def test_an_accurate_model_is_fine_tuned(tmp_path):
    settings = ['train=[{path: rendered, frames: 4}]', 'validation=[]', 'steps=3']
    bundle = train(load_recipe('road-accurate', 'road-accurate', None, settings), tmp_path / 'mine')
    labels = roadsight.load(bundle.folder)(FRAMES[0].rgb).labels()
    assert (labels[FRAMES[0].labels == 0] == 0).mean() > 0.9
    assert not (run_folder(bundle.folder) / 'kept').exists()
