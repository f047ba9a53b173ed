"""`roadsight run`."""

import errno
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

import roadsight as api
from roadsight.replay.folder import OutputFolder
from roadsight.replay.pipeline import in_order
from roadsight_core.messages import CAMERA_INFO, IMAGE, TF_MESSAGE, Header
from roadsight_core.transforms import transform_fields
from tests.support.bags import (
    CAMERA_TOPIC,
    OPTICAL_FRAME,
    camera_rows,
    read_bag,
    stamp,
    stamped,
    write_bag,
)
from tests.support.command import roadsight, rows_of, save
from tests.support.paint_models import CAMERA, SIZE, TREE, painted_road, street

ROOT = Path(__file__).parents[3]
ROAD = painted_road((1.7, -1.9))
STREET, STREET_IDS = street()


def files_in(folder):
    return sorted(x.relative_to(folder).as_posix() for x in folder.rglob('*') if x.is_file())


@pytest.fixture
def drive(tmp_path):
    mount = transform_fields(Header(0, 'base_link'), OPTICAL_FRAME, CAMERA.pose)
    rows = [
        ('/tf_static', TF_MESSAGE, stamp(0), {'transforms': [mount]}),
        stamped('/camera/camera_info', CAMERA_INFO, CAMERA.lens.info_fields(), 0),
        *camera_rows([ROAD] * 4),
    ]
    return write_bag(tmp_path / 'drive', rows)


def test_a_folder_gives_the_files_and_the_results_of_the_python_api(
    tmp_path, both_paints, paint_lanes
):
    save(tmp_path / 'in/city/street.png', STREET)
    save(tmp_path / 'in/road.png', ROAD)
    assert roadsight('run', tmp_path / 'in', '--out', tmp_path / 'out', *both_paints).status == 0
    masks = ('city/street.png', 'labels.json', 'road.png')
    assert files_in(tmp_path / 'out') == [
        *('.roadsight-files', 'lanes/lines.jsonl', 'overlay/city/street.jpg', 'overlay/road.jpg'),
        'report.html',
        *(f'scenes/{level}/{name}' for level in ('category', 'class') for name in masks),
    ]
    ids = cv2.imread(str(tmp_path / 'out/scenes/class/city/street.png'), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(ids, STREET_IDS)
    names = json.loads((tmp_path / 'out/scenes/class/labels.json').read_text())
    assert names[str(ids[0, 0])] == 'sky'
    row = rows_of(tmp_path / 'out/lanes/lines.jsonl')[1]
    with api.load(paint_lanes) as model:
        lines = [line.to_dict() for line in model(ROAD)]
    assert (row['frame'], row['stamp_ns'], len(lines)) == ('road', 0, 2)
    assert [{key: line[key] for key in lines[0]} for line in row['lines']] == lines


def test_the_default_models_find_nothing_in_a_black_frame(tmp_path):
    black = save(tmp_path / 'black.png', np.zeros((90, 161, 3), np.uint8))
    assert roadsight('run', black, '--out', tmp_path / 'out').status == 0
    assert rows_of(tmp_path / 'out/lanes-fast/lines.jsonl')[0]['lines'] == []
    assert (cv2.imread(str(tmp_path / 'out/road-fast/class/black.png')) == 255).all()


def test_a_calibrated_bag_gives_metres_a_video_and_the_nodes_topics(tmp_path, drive, both_paints):
    out = tmp_path / 'out'
    done = roadsight('run', drive, '--out', out, '--bag', '--start', 0.1, *both_paints)
    assert (done.status, done.err) == (0, '')
    rows = rows_of(out / 'lanes/lines.jsonl')
    assert [(x['frame'], x['stamp_ns']) for x in rows] == [
        (f'00000{n}', stamp(n)) for n in (1, 2, 3)
    ]
    left = rows[-1]['lines'][0]
    assert (left['id'], left['place']) == (1, 'ego_left')
    assert left['points_m'][3][1] == pytest.approx(1.7, abs=0.1)
    with av.open(str(out / 'overlay.mp4')) as video:
        assert video.streams.video[0].codec_context.name == 'h264'
        assert [(frame.width, frame.height) for frame in video.decode()] == [SIZE] * 3
    topics = read_bag(out / 'results')
    assert {'/tf_static', '/semline/markers', '/hssn/certain/color'} < topics.keys()
    labels = topics['/hssn/class/labels']
    assert [Header.of(one) for one in labels] == [(stamp(n), OPTICAL_FRAME) for n in (1, 2, 3)]
    saved = cv2.imread(str(out / 'scenes/class/000001.png'), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(labels[0].data, saved.ravel())
    (info,) = topics['/hssn/class/label_info']
    assert tuple(entry.class_name for entry in info.class_map) == TREE.leaves
    assert topics['/semline/centerline'][-1].poses[3].pose.position.y == pytest.approx(
        -0.1, abs=0.1
    )


def test_users_choose_what_is_written(tmp_path, drive, both_paints):
    out = tmp_path / 'out'
    chosen = '--no-overlay', '--level', 'category', '--confidence', '--bag-topic', 'semline/l*'
    roadsight('run', drive, '--out', out, '--every', 4, *chosen, *both_paints)
    assert files_in(out / 'scenes') == [
        'category-confidence/000000.png',
        'category/000000.png',
        'category/labels.json',
    ]
    assert not (out / 'overlay.mp4').exists()
    per_frame = {name for name in read_bag(out / 'results') if not name.endswith('label_info')}
    assert per_frame == {'/tf_static', '/semline/left', '/semline/lanes'}


def test_the_nodes_parameters_apply(tmp_path, paint_lanes):
    run = 'run', save(tmp_path / 'a.png', ROAD), '--out', tmp_path / 'out', '--model', paint_lanes
    roadsight(*run, '--set', 'min_score=0.85')
    assert len(rows_of(tmp_path / 'out/lanes/lines.jsonl')[0]['lines']) == 1
    roadsight(*run, '--set', 'region:=[0.5,0,1,1]')
    (line,) = rows_of(tmp_path / 'out/lanes/lines.jsonl')[0]['lines']
    assert line['place'] == 'ego_right'
    assert "Cannot --set 'min_scor'" in roadsight(*run, '--set', 'min_scor=1').error
    assert 'less than or equal to 1' in roadsight(*run, '--set', 'min_score=5').error


def test_bad_input_gets_one_line(tmp_path, paint_lanes):
    good, out = save(tmp_path / 'good.png', ROAD), tmp_path / 'out'

    def refusal(path, *more, out=out, model=paint_lanes):
        return roadsight('run', path, '--out', out, '--model', model, *more).error

    assert 'does not exist' in refusal(tmp_path / 'missing.png')
    for name in ('bad.png', 'bad.mp4', 'bad.mcap', 'bad.txt'):
        (tmp_path / name).write_text('This is something else.\n' * 50)
        assert name in refusal(tmp_path / name)
    (tmp_path / 'huge.ppm').write_text('P6 60000 60000 255 abc')
    assert 'huge.ppm is damaged' in refusal(tmp_path / 'huge.ppm')
    assert "Unknown model 'lanes-fats'" in refusal(good, model='lanes-fats')
    assert 'Cannot write to' in refusal(good, out=good / 'out')
    assert 'it is a file' in refusal(good, out=good)
    assert 'has no times' in refusal(good, '--start', 1)
    assert 'Name each model once' in refusal(good, '--model', paint_lanes)
    assert files_in(out) == ['.roadsight-files']


def test_a_bad_frame_is_reported_and_the_rest_are_done(tmp_path, paint_lanes):
    save(tmp_path / 'in/a.png', ROAD)
    (tmp_path / 'in/b.png').write_bytes((tmp_path / 'in/a.png').read_bytes()[:200])
    save(tmp_path / 'in/c.png', ROAD)
    first, _, last = camera_rows([ROAD] * 3)
    bag = write_bag(tmp_path / 'bag', [first, (CAMERA_TOPIC, IMAGE, stamp(1), b'\0\1\0\0no'), last])
    for path, bad, done in (
        (tmp_path / 'in', 'b.png', 'ac'),
        (bag, '000001', ('000000', '000002')),
    ):
        finished = roadsight('run', path, '--out', tmp_path / 'out', '--model', paint_lanes)
        assert finished.status == 0 and bad in finished.err
        assert bad in (tmp_path / 'out/report.html').read_text()
        assert [x['frame'] for x in rows_of(tmp_path / 'out/lanes/lines.jsonl')] == [*done]


@pytest.mark.parametrize(
    'name', ['report.html', 'lanes/lines.jsonl', 'scenes/class/a.png', 'overlay/a.jpg']
)
def test_files_of_others_are_never_replaced(tmp_path, both_paints, name):
    run = 'run', save(tmp_path / 'a.png', ROAD), '--out', tmp_path / 'out', *both_paints
    file = tmp_path / 'out' / name
    file.parent.mkdir(parents=True)
    for _ in ('never ours', 'ours, then edited'):
        file.write_text('precious')
        before = files_in(tmp_path / 'out')
        assert str(file) in roadsight(*run).error
        assert file.read_text() == 'precious'
        assert {*before, '.roadsight-files'} == {*files_in(tmp_path / 'out')}
        file.unlink()
        assert roadsight(*run).status == 0


def test_a_second_run_replaces_the_first_and_does_not_read_it(tmp_path, paint_scenes):
    run = 'run', tmp_path, '--out', tmp_path, '--model', paint_scenes
    first = save(tmp_path / 'a.png', STREET)
    roadsight(*run)
    (tmp_path / 'scenes/class/notes.txt').touch()
    first.rename(tmp_path / 'b.png')
    assert roadsight(*run).status == 0
    assert files_in(tmp_path / 'scenes/class') == ['b.png', 'labels.json', 'notes.txt']
    assert 'would replace' in roadsight('run', tmp_path / 'overlay', *run[2:]).error


def test_two_runs_cannot_share_a_folder(tmp_path, drive, both_paints):
    with OutputFolder(tmp_path / 'out', []):
        assert (
            'Another run' in roadsight('run', drive, '--out', tmp_path / 'out', *both_paints).error
        )


def test_lack_of_space_is_found_first(tmp_path, drive, both_paints, monkeypatch):
    disk = SimpleNamespace(f_bavail=2, f_frsize=4096, f_files=0)
    monkeypatch.setattr(os, 'statvfs', lambda path: disk)
    assert 'will not fit' in roadsight('run', drive, '--out', tmp_path / 'out', *both_paints).error
    assert files_in(tmp_path / 'out') == ['.roadsight-files']


def test_a_disk_that_fills_up_leaves_only_whole_files(tmp_path, drive, both_paints, monkeypatch):
    def write_bytes(path, data, real=Path.write_bytes):
        if path.name.endswith('000002.png'):
            real(path, data[:9])
            raise OSError(errno.ENOSPC, 'No space left on device')
        return real(path, data)

    monkeypatch.setattr(Path, 'write_bytes', write_bytes)
    out = tmp_path / 'out'
    assert 'disk is full' in roadsight('run', drive, '--out', out, '--bag', *both_paints).error
    left = {Path(name).name for name in files_in(out)}
    assert left == {'.roadsight-files', 'labels.json', '000000.png', '000001.png'}


@pytest.mark.parametrize('how', [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_run_leaves_nothing_half_written(tmp_path, both_paints, how):
    bag = write_bag(tmp_path / 'long', camera_rows([STREET] * 400))
    run = ['run', bag, '--out', out := tmp_path / 'out', '--bag', *both_paints]
    with subprocess.Popen([sys.executable, '-m', 'roadsight', *run], cwd=ROOT) as process:
        while not (out / 'scenes/class/000003.png').exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(how)
    assert process.returncode
    for name in files_in(out):
        if '.partial-' in name:
            assert how == signal.SIGKILL
        elif Path(name).name not in ('labels.json', '.roadsight-files'):
            assert cv2.imread(str(out / name)).shape == STREET.shape
    assert roadsight(*run, '--end', 0.2).status == 0
    assert not [name for name in files_in(out) if '.partial-' in name or '000003' in name]


def test_reading_working_and_writing_overlap_in_bounded_memory():
    together, drawn = threading.Barrier(3, timeout=30), []

    def items():
        for item in range(100):
            drawn.append(item)
            if item == 2:
                together.wait()
            yield item

    def work(item):
        if item == 1:
            together.wait()
        return -item

    for place, result in enumerate(in_order(work, items(), 2)):
        if place == 0:
            together.wait()
        assert result == -place and len(drawn) <= place + 5
    assert place == 99
