"""Many bags: worker processes, Ray, and picking up after a failure."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from roadsight_core.messages import IMAGE, Header, image_fields
from tests.support.bags import CAMERA_TOPIC, camera_rows, stamped, write_bag
from tests.support.command import roadsight, save
from tests.support.paint_models import street

STREET, IDS = street()


def rows(first):
    rng = np.random.default_rng(first)
    yield from camera_rows([STREET] * 3, first=first)
    for index in range(first, first + 3):
        truth = np.where(rng.random(IDS.shape) < first / 50, 1, IDS).astype(np.uint8)
        yield stamped('/truth', IMAGE, image_fields(Header(), truth), index)


def scores(summary):
    (model,) = summary['models']
    return {key: model[key] for key in ('frames', 'scores', 'levels', 'back_off')}


@pytest.fixture
def fleet(tmp_path, paint_scenes, monkeypatch):
    """Two bags, the options that score them, and the scores of one bag with all their frames."""
    monkeypatch.setenv('ROADSIGHT_CACHE', str(tmp_path / 'cache'))
    write_bag(tmp_path / 'fleet/monday', rows(5))
    write_bag(tmp_path / 'fleet/van/tuesday', rows(20), 'sqlite3')
    whole = write_bag(tmp_path / 'whole', [*rows(5), *rows(20)])
    options = '--model', paint_scenes, '--labels', '/truth', '--json'
    return tmp_path / 'fleet', options, scores(roadsight('eval', whole, *options).json)


def test_workers_merge_exactly_spare_good_bags_and_resume(tmp_path, fleet):
    folder, options, expected = fleet
    (folder / 'broken').mkdir()
    (folder / 'broken/a.mcap').write_text('not a bag')
    first = roadsight('eval', folder, *options, '--workers', 2, '--out', tmp_path / 'out')
    assert first.status == 1 and 'broken was left out' in first.err
    assert scores(first.json) == expected and first.json['partial']
    assert json.loads((tmp_path / 'out/scores.json').read_text()) == first.json
    shutil.rmtree(folder / 'broken')
    again = roadsight('eval', folder, *options)
    assert again.status == 0 and '2 of 2 inputs were scored by an earlier run' in again.err
    assert again.json['models'] == first.json['models']  # even the latencies
    assert not list((tmp_path / 'cache/evaluations').iterdir())


@pytest.mark.slow
def test_a_changed_bag_is_scored_again(fleet):
    folder, options, expected = fleet
    roadsight('eval', folder, folder / 'missing', *options, '--workers', 1)
    shutil.rmtree(folder / 'monday')
    write_bag(folder / 'monday', rows(40))
    again = roadsight('eval', folder, *options)
    assert '1 of 2 inputs' in again.err
    assert scores(again.json)['scores']['class mIoU'] < expected['scores']['class mIoU']


def test_each_bag_takes_only_its_own_folder_of_labels(tmp_path, fleet):
    folder, options, _ = fleet
    save(tmp_path / 'labels/monday/000001.png', IDS)
    labels = '--labels', tmp_path / 'labels', '--topic', CAMERA_TOPIC
    finished = roadsight('eval', folder, *options[:2], *labels, '--json')
    assert finished.json['matched'] == 1
    assert f'Put them in {tmp_path}/labels/tuesday' in finished.err


@pytest.mark.slow
def test_a_local_ray_instance_gives_the_same_score(fleet):
    pytest.importorskip('ray')
    folder, options, expected = fleet
    command = [sys.executable, '-m', 'roadsight', 'eval', folder, *options, '--ray', 'local']
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[3], timeout=300)
    assert scores(json.loads(printed)) == expected
