import json
import os
import pickle

import cv2
import numpy as np
import pytest

from roadsight_core.errors import RoadsightError
from semline_ros.datasets import open_line_dataset

LANE = [[10, 40], [20, 30], [30, 20]]
CULANE_ROW = '10 40 20 30 30 20 \n'


def write(root, files, size=(101, 51)):
    """Write text files, and a black picture for each name without text."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            cv2.imwrite(str(root / name), np.zeros((size[1], size[0], 3), np.uint8))
        else:
            (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def truth(root, split=None, **options):
    dataset = open_line_dataset(root, split, **options)
    samples = pickle.loads(pickle.dumps(dataset))
    return {s.name: [line.round(3).tolist() for line in s.read_lines()] for s in samples}


def test_sel_counts_from_one_and_drops_junk(tmp_path):
    row, junk = '1.0, 1.0, 400.0, 400.0, 400.0, 400.0\n', '0, 0, 0, 0, 400, 400\n'
    files = {'train_idx_1716.txt': '7\n10\n1685\n', 'test_idx_1716.txt': '336\n3\n'}
    for name, text in {'0007': row + junk, '0010': row, '0003': row, '0336': junk}.items():
        files[f'ICCV2017_JTLEE_images/{name}.jpg'] = None
        files[f'ICCV2017_JTLEE_gtlines_all/{name}.txt'] = text
    write(tmp_path, files)
    assert truth(tmp_path, 'train') == {'0007': [[[0, 0], [100, 50]]]}
    assert [list(truth(tmp_path, split)) for split in ('val', None)] == [['0010'], ['0003']]
    assert open_line_dataset(tmp_path).origin.non_commercial


@pytest.mark.parametrize('protocol', [2, 4, 5])
@pytest.mark.parametrize('first', [0, 1])
def test_sel_hard_counts_from_zero_or_one(tmp_path, protocol, first):
    data = {'img_path': ['a.jpg'], 'multiple': [np.float32([[0, 0, 399, 399]]) + first]}
    write(tmp_path, {'images/a.jpg': None, 'data/SEL_Hard.pickle': pickle.dumps(data, protocol)})
    assert truth(tmp_path) == {'a': [[[0, 0], [100, 50]]]}


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / 'made'),)

    write(tmp_path, {'data/test.pickle': pickle.dumps(MakesFolder())})
    with pytest.raises(RoadsightError, match=r'test\.pickle is not a pickle of plain data'):
        open_line_dataset(tmp_path)
    assert not (tmp_path / 'made').exists()


def test_sl5k_is_clamped_and_may_have_no_line(tmp_path):
    files = {'val.txt': 'Data/a\nData/b.jpg\n', 'Data/a.jpg': None, 'Data/b.jpg': None}
    write(tmp_path, {**files, 'Data/a.txt': '1 -1 5 101 9\n', 'Data/b.txt': '0'})
    assert truth(tmp_path, 'test') == {'a': [[[0, 5], [100, 9]]], 'b': []}


def test_culane_follows_its_lists(tmp_path):
    clip = 'driver_1_30frame/1.MP4'
    files = {f'{clip}/{name}.jpg': None for name in 'abc'}
    files |= {f'{clip}/a.lines.txt': CULANE_ROW, f'{clip}/b.lines.txt': ''}
    write(tmp_path, {**files, 'list/train.txt': ''.join(f'/{clip}/{n}.jpg\n' for n in 'abc')})
    assert truth(tmp_path, 'train') == {f'{clip}/a': [LANE], f'{clip}/b': []}
    assert 'academic' in str(open_line_dataset(tmp_path).origin)
    with pytest.raises(RoadsightError, match=r"no split 'test'\. Use train"):
        open_line_dataset(tmp_path, 'test')


def test_tusimple_runs_from_near_to_far(tmp_path):
    lanes = [[-2, 30, 20, 10], [-2] * 4]
    row = {'raw_file': 'clips/1/20.jpg', 'h_samples': [10, 20, 30, 40], 'lanes': lanes}
    files = {'train_set/label_data_0313.json': '', 'test_set/clips/1/20.jpg': None}
    write(tmp_path, {**files, 'test_label.json': json.dumps(row)})
    assert truth(tmp_path) == {'clips/1/20': [LANE]}


PLAIN = {
    'a.lines.txt': CULANE_ROW,
    'label_data.json': '{"raw_file": "a.png", "h_samples": [20, 30, 40], "lanes":[[30, 20, 10]]}\n',
    'lines.jsonl': json.dumps({'frame': 'a', 'lines': [{'points': LANE}]}) + '\n',
    'annotations.xml': '<annotations>\n<image name="a.png">\n'
    '<polyline label="x" points="30,20;20,30;10,40"/></image></annotations>\n',
}


@pytest.mark.parametrize('file', PLAIN)
@pytest.mark.parametrize('windows', [False, True])
def test_a_plain_folder_is_taken_whole(tmp_path, file, windows):
    text = '\ufeff' + PLAIN[file].replace('\n', '\r\n\r\n') if windows else PLAIN[file]
    write(tmp_path, {'a.png': None, 'unlabelled.png': None, file: text})
    assert truth(tmp_path, 'train') == {'a': [LANE]}
    dataset = open_line_dataset(tmp_path, 'val')
    assert (dataset.split, dataset.lanes, dataset.origin.non_commercial) == ('all', True, False)


@pytest.mark.parametrize('folder', ['images', 'labels'])
def test_label_files_lie_beside_images_or_apart(tmp_path, folder):
    write(tmp_path, {'images/a.png': None, f'{folder}/a.txt': '1, 1, 400, 1, 400, 400'})
    assert list(truth(tmp_path).values()) == [[[[0, 0], [100, 0]]]]


def test_split_folders_and_labels_without_images(tmp_path):
    write(tmp_path, {'train/a.txt': '1, 1, 400, 1, 400, 400', 'val/a.txt': ''})
    (sample,) = open_line_dataset(tmp_path, 'train')
    assert sample.read_lines((11, 5))[0].tolist() == [[0, 0], [10, 0]]
    assert len(open_line_dataset(tmp_path, 'trainval')) == 2


@pytest.mark.parametrize(
    ('file', 'text', 'message'),
    [
        ('a.lines.txt', '1 2 3 4\n1 2 3', r'a\.lines\.txt, line 2'),
        ('a.lines.txt', '1 2 nan 4', 'missing or far too large'),
        ('a.lines.txt', '1,5 2 3,5 4', 'not numbers'),
        ('a.lines.txt', CULANE_ROW.encode('utf-16'), 'not UTF-8'),
        ('a.lines.txt', CULANE_ROW * 65, '64 at most'),
        ('a.txt', '1, 2, 3, 4', 'width, height'),
        ('lines.jsonl', PLAIN['lines.jsonl'] * 2, "'a' 2 times"),
        ('lines.jsonl', '{"frame": "a"}', r'lines\.jsonl, line 1 needs'),
        ('label_data.json', '{"raw_file": "a", "h_samples": [1], "lanes": [[1, 2]]}', 'one x'),
        ('annotations.xml', '<annotations>', 'not readable XML'),
        ('notes.md', 'hello', 'holds no labelled lines'),
    ],
)
def test_faults_are_named(tmp_path, file, text, message):
    with pytest.raises(RoadsightError, match=message):
        truth(write(tmp_path, {'a.png': None, file: text}))


@pytest.mark.parametrize('from_mask', [False, True])
def test_lanes_become_straight_lines(tmp_path, from_mask):
    files = {'d/c/a.jpg': None, 'd/c/curved.jpg': None}
    files['d/c/a.lines.txt'] = '' if from_mask else '242 399 242 200'
    files['d/c/curved.lines.txt'] = '100 399 100 300 200 200'
    write(tmp_path, files, (400, 400))
    if from_mask:
        mask = np.zeros((400, 400), np.uint8)
        mask[200:, 238:247] = 3
        write(tmp_path, {'laneseg_label_w16/d/c/a.png': cv2.imencode('.png', mask)[1].tobytes()})
    assert truth(tmp_path, straight='fit') == {'d/c/a': [[[242, 0], [242, 399]]]}
    assert truth(tmp_path, straight='grid') == {'d/c/a': [[[239.5, 0], [239.5, 399]]]}
