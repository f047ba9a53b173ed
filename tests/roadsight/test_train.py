"""`roadsight train`, from a folder of pictures to a running node."""

import os
import shutil
import socket
import subprocess
import sys
import time

import cv2
import numpy as np
import psutil
import pytest
import torch

import roadsight
from hssn_ros.training.losses import LossSettings as SceneLoss
from hssn_ros.training.network import SceneSettings
from hssn_ros.training.task import SceneTask
from roadsight.training.recipes import load_recipe, parent_recipe
from roadsight.training.run import run_folder, train
from roadsight_core.bundle import open_bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.paths import shipped
from roadsight_core.render import Drive
from roadsight_core.settings import read_yaml
from roadsight_core.training.optimisers import rate_factor
from roadsight_core.training.trainer import CHECKPOINT_FILE, Trainer
from roadsight_core.training.weights import read_weights
from semline_ros.training.settings import LineSettings, LossSettings
from semline_ros.training.task import LineTask

TREE = """
levels: [side, kind, part]
tree:
  below:
    paved: [tarmac, kerb]
    verge:
  above: [sky, thing]
"""
SMALL = ['input_size=[128, 64]', 'crop=[128, 64]', 'batch_size=4', 'optimiser.warmup_steps=2']
COMMAND = ['-c', 'from roadsight.cli import main; main()', 'train']


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp('drive')
    ids = np.full(256, 4, np.uint8)
    ids[[0, 1, 9, 10, 255]] = 0, 1, 2, 3, 255
    for name in ('images', 'masks'):
        (root / name).mkdir()
    for index in range(10):
        frame = Drive(index, (128, 64))[0]
        cv2.imwrite(str(root / f'images/{index}.png'), frame.rgb[..., ::-1])
        cv2.imwrite(str(root / f'masks/{index}.png'), ids[frame.labels])
    (root / 'tree.yaml').write_text(TREE)
    return root


def changes(folder, steps):
    return [*SMALL, f'network.hierarchy={folder / "tree.yaml"}', f'steps={steps}']


def recipe(folder, steps):
    return load_recipe(str(folder), 'road-fast', None, changes(folder, steps))


def arguments(folder, out, steps):
    options = [f'--set={change}' for change in changes(folder, steps)]
    return [*COMMAND, str(folder), '--from=road-fast', f'--out={out}', *options]


@pytest.fixture(scope='module')
def trained(folder, tmp_path_factory):
    return train(recipe(folder, 60), tmp_path_factory.mktemp('models') / 'mine')


def test_the_model_has_learnt_and_its_card_says_from_what(folder, trained):
    card = open_bundle(trained.folder).card
    [scores] = card.scores.values()
    assert list(scores) == ['part mIoU', 'kind mIoU', 'side mIoU']
    assert scores['side mIoU'] > 75
    assert card.licence == open_bundle('road-fast').card.licence
    assert any(folder.name in source for source in card.training_data)
    assert list(run_folder(trained.folder).glob('events.out.*'))
    for file in trained.folder.iterdir():
        assert str(folder.parent).encode() not in file.read_bytes()


def test_the_node_publishes_all_three_levels(trained):
    from tests.support.ros import Bench, pixels_of

    rgb = Drive(20, (256, 128))[0].rgb
    scene, levels = roadsight.load(trained.folder)(rgb), ('side', 'kind', 'part')
    topics = [f'hssn/{level}/labels' for level in levels]
    with Bench() as bench:
        bench.start('hssn_ros', model=trained.folder, frozen_after=0)
        for topic in topics:
            bench.listen(topic)
        for level, image in zip(levels, bench.answers(rgb, topics), strict=True):
            assert np.array_equal(pixels_of(image), scene.labels(level))


def test_a_model_folder_is_never_overwritten(folder, trained):
    with pytest.raises(RoadsightError, match='exists already'):
        train(recipe(folder, 1), trained.folder)


def test_validation_frames_are_not_trained_on(folder, tmp_path):
    task = SceneTask(recipe(folder, 1), tmp_path)
    assert len(task.pictures[0]) == 9
    assert [sample.name for sample in task.validation[0]] == ['9']


@pytest.mark.parametrize('optimiser', ['adamw', 'muon'])
def test_a_resumed_run_ends_where_an_unbroken_one_does(folder, tmp_path, optimiser):
    def trainer(name, *more):
        torch.manual_seed(0)
        # With a constant rate and beta, the first half of a run is a run of half the length.
        constant = ['optimiser.schedule=halve', 'loss.beta_schedule=constant']
        settings = [*changes(folder, 4), *constant, f'optimiser.kind={optimiser}', *more]
        return Trainer(
            SceneTask(load_recipe(str(folder), 'road-fast', None, settings), tmp_path),
            tmp_path / name,
        )

    unbroken = trainer('unbroken')
    unbroken.fit()
    trainer('broken', 'steps=2').fit()
    resumed = trainer('broken')
    assert resumed.step == 2
    resumed.fit()
    torch.testing.assert_close(
        resumed.task.network.state_dict(), unbroken.task.network.state_dict()
    )
    with pytest.raises(RoadsightError, match=r'other settings \(seed\)'):
        trainer('broken', 'seed=1')


def test_a_crop_that_would_spoil_the_model_is_refused(folder, tmp_path):
    with pytest.raises(RoadsightError, match='160 or more'):
        SceneTask(load_recipe(str(folder), 'road-fast', None, ['crop=[128, 224]']), tmp_path)


def test_a_bad_file_is_named_before_training(folder, tmp_path):
    shutil.copytree(folder, tmp_path / 'copy')
    cv2.imwrite(str(tmp_path / 'copy/masks/3.png'), np.full((64, 128), 77, np.uint8))
    with pytest.raises(RoadsightError, match=r'3\.png holds the id 77'):
        train(recipe(tmp_path / 'copy', 1), tmp_path / 'out')
    assert [path.name for path in tmp_path.iterdir()] == ['copy']


@pytest.mark.parametrize(
    ('what', 'change', 'cause'),
    [
        ('nothing', [], 'no recipe and no folder'),
        ('.', [], '--from road-fast'),
        ('road-fast', ['steps'], 'Cannot apply'),
        ('road-fast', ['train.99.weight=1'], 'Cannot apply'),
        ('road-fast', ['optimizer.rate=1'], 'optimizer: Extra'),
    ],
)
def test_a_faulty_command_is_explained(what, change, cause):
    with pytest.raises(RoadsightError, match=cause):
        load_recipe(what, None, None, change)


@pytest.mark.parametrize(
    'path', sorted(shipped('config').glob('recipes/*.yaml')), ids=lambda p: p.stem
)
def test_shipped_recipes_are_valid(path, tmp_path):
    task = read_yaml(path)['task']
    parent = {'scenes': 'road'}.get(task, task) + '-fast'
    tuning = path.stem.startswith('fine-tune')
    recipe = load_recipe(
        str(tmp_path) if tuning else path.stem, parent if tuning else None, None, []
    )
    network, loss = (SceneSettings, SceneLoss) if task == 'scenes' else (LineSettings, LossSettings)
    network(**recipe.network), loss(**recipe.loss), *map(recipe.augmentation, recipe.train)
    assert recipe.task == task


def test_a_data_set_that_is_left_out_is_still_scored(tmp_path):
    whole = load_recipe('lanes-base', None, tmp_path / 'tusimple', [])
    without = load_recipe('lanes-base', None, tmp_path / 'tusimple', [], 'tusimple')
    assert without.train == [s for s in whole.train if not s.path.endswith('tusimple/train')]
    assert len(without.train) == len(whole.train) - 1
    assert without.validation == whole.validation


@pytest.mark.parametrize(('what', 'name'), [('lanes-base', 'tu'), ('lanes-rendered', 'rendered')])
def test_leaving_out_no_source_or_every_source_is_refused(what, name):
    with pytest.raises(RoadsightError, match=r'training sources.*rendered'):
        load_recipe(what, None, None, [], name)


def test_rendered_lanes_follow_their_frame_into_any_input_size(tmp_path, monkeypatch):
    shapes = []

    def clear_road(seed, size):
        shapes.append(size[0] / size[1])
        return Drive(0, size, height=2.5, pitch=0.1, curvature=0, sway=0, traffic=False)[0]

    monkeypatch.setattr('semline_ros.training.task.training_frame', clear_road)
    task = LineTask(load_recipe('lanes-rendered', None, None, ['pretrained=false']), tmp_path)
    for index in range(8):
        rgb, lanes = task.pictures[0][index]
        assert rgb.shape == (176, 416, 3)
        x, y = np.concatenate([lanes[0][1:6], lanes[-1][1:6]]).T.astype(np.float32)
        assert cv2.remap(rgb[..., 0], x, y, cv2.INTER_LINEAR).mean() > 150  # tarmac is about 105
    assert min(shapes) < 1.4 and max(shapes) > 2.7


def test_a_first_stage_is_trained_unless_a_model_takes_its_place(tmp_path):
    first = parent_recipe(load_recipe('road-fast', None, tmp_path, []), tmp_path)
    assert first == load_recipe('road-base', None, tmp_path, [])
    assert parent_recipe(load_recipe('road-fast', 'road-fast', tmp_path, []), tmp_path) is None


@pytest.mark.slow
def test_a_model_starts_from_its_first_stage(folder, tmp_path):
    second = recipe(folder, 0).model_copy(update={'parent': 'a-recipe'})
    weights = read_weights(train(second, tmp_path / 'mine', first=recipe(folder, 2)))
    torch.testing.assert_close(weights, read_weights(open_bundle(tmp_path / 'mine.run/parent')))


def test_the_papers_rate_halves_four_times():
    paper = load_recipe('mwcs-sel-s-net', None, None, [])
    factors = [rate_factor(paper.optimiser, epoch, 500) for epoch in (0, 29, 30, 60, 119, 499)]
    assert factors == [1, 1, 0.5, 0.25, 0.125, 0.0625]


@pytest.mark.slow
def test_lanes_are_fine_tuned_on_a_folder(tmp_path):
    (tmp_path / 'drive').mkdir()
    for index in range(12):
        frame = Drive(index, (640, 360))[0]
        cv2.imwrite(str(tmp_path / f'drive/{index}.jpg'), frame.rgb[..., ::-1])
        rows = (' '.join(map(str, lane.ravel())) for lane in frame.polylines)
        (tmp_path / f'drive/{index}.lines.txt').write_text('\n'.join(rows))
    recipe = load_recipe(str(tmp_path / 'drive'), 'lanes-fast', None, ['steps=5'])
    [scores] = train(recipe, tmp_path / 'mine').card.scores.values()
    assert scores['lane F1'] > 50


@pytest.mark.slow
def test_two_processes_train_and_a_killed_run_resumes(folder, tmp_path):
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        port = probe.getsockname()[1]
    launcher = [sys.executable, '-m', 'torch.distributed.run', '--nproc-per-node=2', '--no-python']
    launcher += ['--master-addr=127.0.0.1', f'--master-port={port}', sys.executable]
    out, loopback = tmp_path / 'mine', os.environ | {'GLOO_SOCKET_IFNAME': 'lo'}
    checkpoint = run_folder(out) / CHECKPOINT_FILE
    run = subprocess.Popen([*launcher, *arguments(folder, out, 10**5)], env=loopback)
    while not checkpoint.exists():
        assert run.poll() is None
        time.sleep(0.2)
    for process in psutil.Process(run.pid).children(recursive=True):
        process.kill()
    run.wait()
    step = torch.load(checkpoint, weights_only=True)['step']
    assert step > 0 and not out.exists()
    again = [*launcher, *arguments(folder, out, step + 3)]
    done = subprocess.run(again, env=loopback, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert f'Resuming at step {step}.' in done.stderr
    assert open_bundle(out).card.scores
