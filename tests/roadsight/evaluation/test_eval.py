"""`roadsight eval`, with models whose right answers are known."""

import json
import shutil

import numpy as np
import pytest

from hssn_ros.datasets import open_scene_dataset
from roadsight.evaluation.keepers import MAX_POINTS, Lowest, Series
from roadsight_core.messages import COMPRESSED_IMAGE, IMAGE, LABEL_INFO, Header, image_fields
from roadsight_core.sources.bags.bag import Bag
from semline_ros.datasets import open_line_dataset
from tests.support.bags import camera_rows, stamp, stamped, write_bag
from tests.support.camera_frames import compressed_fields
from tests.support.command import roadsight, save
from tests.support.paint_models import TREE, lane_pixels, painted_road, street

STREET, IDS = street()
CAR, TRUCK = map(TREE.leaves.index, ('car', 'truck'))
# The model sees a car where this says truck: 2 of 16 tiles, and 2 of 6 classes.
WITH_TRUCK = np.where(IDS == CAR, TRUCK, IDS).astype(np.uint8)


def label_rows(masks, topic='/truth', time_ns=None):
    return [
        stamped(topic, IMAGE, image_fields(Header(), mask), index, time_ns)
        for index, mask in masks.items()
    ]


def scored(*arguments):
    finished = roadsight('eval', *arguments, '--json')
    assert finished.status == 0, finished.err
    return finished.json


@pytest.fixture
def streets(tmp_path):
    return write_bag(tmp_path / 'streets', camera_rows([STREET] * 5))


def test_a_data_set_and_a_bag_of_it_get_the_known_score(tmp_path, paint_scenes):
    masks = {index: WITH_TRUCK if index % 2 else IDS for index in range(10)}
    for index, mask in masks.items():
        save(tmp_path / f'data/images/val/{index}.png', STREET)
        save(tmp_path / f'data/masks/val/{index}.png', mask)
    (model,) = scored(tmp_path / 'data', '--split', 'val', '--model', paint_scenes)['models']
    assert model['scores']['class mIoU'] == pytest.approx(100 * 4.5 / 6)
    assert model['scores']['category mIoU'] == 100
    assert model['scores']['pixel accuracy'] == pytest.approx(100 * 15 / 16)
    assert model['scores']['calibration error'] == pytest.approx(100 / 16)  # it is always sure
    car = model['levels']['class']['classes']['car']
    assert (car['iou'], car['recall'], car['precision']) == (50, 100, 50)
    low, high = model['intervals']['class mIoU']
    assert 100 * 4 / 6 < low < 75 < high < 100 * 5 / 6
    # The labels were added long after the drive.
    rows = [*camera_rows([STREET] * 10), *label_rows(masks, time_ns=stamp(99))]
    bag = write_bag(tmp_path / 'bag', rows)
    (from_bag,) = scored(bag, '--labels', '/truth', '--model', paint_scenes)['models']
    assert (from_bag['scores'], from_bag['levels']) == (model['scores'], model['levels'])
    assert not from_bag['intervals']  # one second of video is one sample


def test_backing_off_turns_a_wrong_class_into_a_right_group(tmp_path, paint_scenes):
    unsure = STREET.copy()
    unsure[IDS == CAR] = 0, 0, 170
    save(tmp_path / 'images/a.png', unsure)
    save(tmp_path / 'masks/a.png', WITH_TRUCK)
    (model,) = scored(tmp_path, '--model', paint_scenes, '--set', 'certainty=0.95')['models']
    assert model['back_off']['group'] == {'coverage': 12.5, 'accuracy': 100, 'leaf_accuracy': 0}
    assert model['back_off']['class'] == {'coverage': 87.5, 'accuracy': 100, 'leaf_accuracy': 100}
    curve = model['levels']['class']['accuracy_against_coverage']
    assert [(curve[n]['coverage'], curve[n]['accuracy']) for n in (0, -1)] == [
        (100, 87.5),
        (87.5, 100),
    ]


@pytest.mark.parametrize('name', ['000003', '3', 'frame_000003', stamp(3), '1700000000.300000000'])
def test_labels_of_some_frames_match_by_number_or_stamp(tmp_path, paint_scenes, name):
    bag = write_bag(tmp_path / 'bag', camera_rows([STREET[::-1]] * 3 + [STREET]))
    save(tmp_path / f'labels/{name}.png', IDS)
    save(tmp_path / 'labels/000077.png', IDS)
    result = scored(bag, '--labels', tmp_path / 'labels', '--model', paint_scenes)
    assert (result['matched'], result['labels']) == (1, 2)
    assert result['models'][0]['scores']['class mIoU'] == 100


@pytest.mark.parametrize(
    ('name', 'mask', 'cause'),
    [
        ('other', IDS, 'No label matches a frame of'),
        ('000001', IDS + 100, 'holds the id 100'),
        ('000001', np.full_like(IDS, 255), 'No pixel'),
        ('000001', IDS[:20], 'is 128x20, but its frame is 128x64'),
        ('000001', STREET, 'holds colours'),
    ],
)
def test_no_score_is_printed_for_unfit_labels(tmp_path, streets, paint_scenes, name, mask, cause):
    save(tmp_path / f'labels/{name}.png', mask)
    finished = roadsight('eval', streets, '--labels', tmp_path / 'labels', '--model', paint_scenes)
    assert cause in finished.error and not finished.out


def test_a_topics_ids_come_from_label_info_or_a_legend(tmp_path, paint_scenes):
    names = {100 + leaf: TREE.leaves[leaf] for leaf in np.unique(IDS).tolist()}
    entries = [{'class_id': key, 'class_name': name} for key, name in names.items()]
    info = stamped('/truth/label_info', LABEL_INFO, {'class_map': entries}, 0)
    png = compressed_fields(IDS + 100, 'PNG', 'mono8; png compressed')
    rows = [*camera_rows([STREET]), stamped('/truth/ids/compressed', COMPRESSED_IMAGE, png, 0)]
    options = '--labels', '/truth/ids/compressed', '--model', paint_scenes
    named, bare = write_bag(tmp_path / 'named', [info, *rows]), write_bag(tmp_path / 'bare', rows)
    assert scored(named, *options)['models'][0]['scores']['class mIoU'] == 100
    assert '--legend' in roadsight('eval', bare, *options).error
    (tmp_path / 'ids.json').write_text(json.dumps(names))
    result = scored(bare, *options, '--legend', tmp_path / 'ids.json')
    assert result['models'][0]['scores']['class mIoU'] == 100


def test_lanes_are_scored_against_culane_files_and_our_own_rows(tmp_path, paint_lanes):
    bag = write_bag(tmp_path / 'bag', camera_rows([painted_road((1.7, -1.9))] * 3))
    lanes = [lane_pixels(offset, ahead=np.geomspace(3, 25, 9)) for offset in (1.7, -1.9, 5.3)]
    (tmp_path / 'labels').mkdir()
    text = '\n'.join(' '.join(map(str, lane.ravel())) for lane in lanes)
    (tmp_path / 'labels/000001.lines.txt').write_text(text)
    (model,) = scored(bag, '--labels', tmp_path / 'labels', '--model', paint_lanes)['models']
    assert model['scores']['lane F1'] == pytest.approx(80)  # two of three are painted
    assert {'HIoU', 'AUC_F', 'EA_F matched', 'EA_F unmatched'} < model['scores'].keys()
    roadsight('run', bag, '--out', tmp_path / 'out', '--model', paint_lanes)
    own = '--labels', tmp_path / 'out/lanes/lines.jsonl', '--model', paint_lanes
    assert scored(bag, *own)['models'][0]['scores']['lane F1'] == 100
    later = write_bag(tmp_path / 'later', camera_rows([painted_road((1.7,))] * 3, first=50))
    assert 'No label matches' in roadsight('eval', later, *own).error  # same numbers, other stamps


def test_without_labels_flicker_jitter_and_the_least_certain(tmp_path, paint_lanes, paint_scenes):
    changed = STREET.copy()
    changed[IDS == CAR] = 0, 0, 20
    bag = write_bag(tmp_path / 'streets', camera_rows([STREET, changed, changed]))
    (model,) = scored(bag, '--model', paint_scenes)['models']
    assert not model['scores'] and model['observed']['latency ms'] > 0
    assert model['observed']['flicker'] == pytest.approx(100 * 2 / 16 / 2)
    assert model['least_certain'][0]['frame'] == '000001'
    road = painted_road((1.0, -1.0))
    pictures = [road, np.roll(road, 4, axis=1), painted_road(())]
    (model,) = scored(write_bag(tmp_path / 'road', camera_rows(pictures)), '--model', paint_lanes)[
        'models'
    ]
    assert model['observed']['lane jitter px'] == pytest.approx(4, abs=0.05)
    assert model['observed']['flicker'] == 50


def test_drafts_are_read_back_as_training_data(tmp_path, paint_lanes, paint_scenes):
    save(tmp_path / 'in/sure.png', STREET)
    save(tmp_path / 'in/deep/unsure.png', STREET + 3)
    draft = '--least-certain', 1, '--drafts'
    scored(tmp_path / 'in', '--model', paint_scenes, *draft, tmp_path / 'masks')
    dataset = open_scene_dataset(tmp_path / 'masks', 'train', TREE)
    ((rgb, mask),) = (sample.read() for sample in dataset)
    assert np.array_equal(rgb, STREET + 3)
    assert np.array_equal(np.vectorize(lambda key: dataset.classes[key].leaves[0])(mask), IDS)
    assert 'model-labelled' in (tmp_path / 'masks/README.txt').read_text()
    bag = write_bag(tmp_path / 'bag', camera_rows([painted_road((1.7, -1.9))]))
    scored(bag, '--model', paint_lanes, *draft, tmp_path / 'lines')
    lanes = open_line_dataset(tmp_path / 'lines', 'train')
    assert lanes.lanes and len(lanes[0].read()[1]) == 2
    assert (
        scored(tmp_path / 'lines', '--model', paint_lanes)['models'][0]['scores']['lane F1'] == 100
    )


def test_recorded_results_are_scored_beside_the_model(tmp_path, paint_scenes):
    live = label_rows({1: IDS, 3: IDS}, '/hssn/class/labels')  # it dropped the other frames
    coarse = label_rows({1: TREE.level('category').of_leaf[IDS]}, '/hssn/category/labels')
    truth = label_rows({0: IDS, 1: IDS, 3: IDS})
    rows = [*camera_rows([STREET[:, ::-1]] * 4), *live, *coarse, *truth]
    options = write_bag(tmp_path / 'bag', rows), '--model', paint_scenes, '--labels', '/truth'
    result = scored(*options, '--recorded', '/hssn/class/labels')
    offline, recorded = result['models']
    assert (result['matched'], recorded['scores']['class mIoU']) == (2, 100)
    assert offline['scores']['pixel accuracy'] == recorded['observed']['agreement'] == 50
    assert (
        'finest level' in roadsight('eval', *options, '--recorded', '/hssn/category/labels').error
    )


def test_recorded_markers_are_the_lines_that_made_them(tmp_path, paint_lanes):
    frames = list(camera_rows([painted_road((1.7, -1.9)), painted_road((1.0,))]))
    drive = write_bag(tmp_path / 'drive', frames)
    roadsight('run', drive, '--out', tmp_path / 'out', '--model', paint_lanes, '--bag')
    topic = '/semline/image_markers'
    results = Bag(tmp_path / 'out/results')
    markers = [(topic, results.topics[topic].type, *x[1:]) for x in results.records([topic])]
    bag = write_bag(tmp_path / 'both', frames + markers)
    result = scored(bag, '--model', paint_lanes, '--labels', topic, '--recorded', topic)
    assert [(x['true_lines'], x['scores']['lane F1']) for x in result['models']] == [(3, 100)] * 2


def test_models_are_compared_and_limits_set_the_status(tmp_path, paint_scenes, paint_lanes):
    for index in range(8):
        save(tmp_path / f'data/images/{index}.png', STREET)
        save(tmp_path / f'data/masks/{index}.png', WITH_TRUCK if index else IDS)
    twin = shutil.copytree(paint_scenes, tmp_path / '[bold]twin')
    command = 'eval', tmp_path / 'data', '--model', paint_scenes
    second = scored(*command[1:], '--model', twin)['models'][1]
    assert second['observed']['agreement'] == 100
    assert second['difference_intervals']['class mIoU'] == [0, 0]
    assert '[bold]twin' in roadsight(*command, '--model', twin).out.split('Scores')[1]
    assert 'one at a time' in roadsight(*command, '--model', paint_lanes).error
    assert roadsight(*command, '--fail-under', 68, '--fail-under', 'category_miou=100').status == 0
    failed = roadsight(*command, '--fail-under', 69)
    assert failed.status == 3 and 'class mIoU is 68.75, under 69' in failed.err
    assert roadsight(*command, '--fail-over', 'calibration error=1').status == 3
    assert "no figure 'F1'" in roadsight(*command, '--fail-under', 'F1=1').error


def test_what_is_kept_does_not_grow():
    series, lowest = Series(), Lowest(3)
    for index in range(5000):
        series.add(index, 2 * index)
        lowest.offer(index // 100, abs(index - 1234), index)
    assert MAX_POINTS / 2 <= len(series.points) <= MAX_POINTS
    assert all(y == 2 * x for x, y in series.points) and series.points[-1][0] > 4980
    assert [item for _, item in lowest] == [1234, 1199, 1300]
