import json
import pickle

import numpy as np
import pytest
from PIL import Image

from hssn_ros.datasets import open_scene_dataset, open_scene_labels
from hssn_ros.hierarchy import Hierarchy
from roadsight_core.errors import RoadsightError

CITYSCAPES = Hierarchy.load('cityscapes')
PHOTO = np.zeros((1, 3, 3), np.uint8)


def write(root, files):
    """Write text, pictures, and lists of ids as palette PNGs whose colours are not the ids."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (root / name).write_bytes(content.encode())
        elif isinstance(content, list):
            mask = Image.fromarray(np.uint8([content]))
            mask.putpalette([part for n in range(256) for part in (255 - n, 7, n)])
            mask.save(root / name)
        else:
            Image.fromarray(content).save(root / name, quality=100, subsampling=0)
    return root


def named(root, split=None, tree=CITYSCAPES):
    """Each sample's pixels as class names."""
    dataset = pickle.loads(pickle.dumps(open_scene_dataset(root, split, tree)))
    names = {255: None} | {value: each.name for value, each in dataset.classes.items()}
    return {sample.name: [names[v] for v in sample.read()[1][0]] for sample in dataset}


def test_cityscapes_reads_label_ids_and_holds_out_two_cities(tmp_path):
    for split, city in (('train', 'ulm'), ('train', 'zurich'), ('val', 'lindau')):
        files = {f'leftImg8bit/{split}/{city}/f_leftImg8bit.png': PHOTO}
        files[f'gtFine/{split}/{city}/f_gtFine_labelIds.png'] = [7, 9, 33]
        write(tmp_path, {**files, f'gtFine/{split}/{city}/f_gtFine_color.png': PHOTO})
    assert named(tmp_path, 'train') == {'ulm/f': ['road', None, 'bicycle']}
    assert [list(named(tmp_path, split)) for split in ('val', None)] == [['zurich/f'], ['lindau/f']]


def test_side_by_side_drops_blended_edges(tmp_path):
    picture = np.zeros((8, 48, 3), np.uint8)
    picture[:, 24:] = np.repeat([(128, 64, 128), (0, 0, 142), (60, 60, 200)], 8, 0)
    root = write(tmp_path / 'cityscapes', {'train/1.jpg': picture, 'train/2712.jpg': picture})
    expected = ['road'] * 7 + [None] * 2 + ['car'] * 6 + [None] * 9
    assert named(root, 'train') == {'train/1': expected}
    assert list(named(root, 'val')) == ['train/2712']


def test_camvid_has_sets_of_leaves(tmp_path):
    write(tmp_path, {'test/a.png': PHOTO, 'testannot/a.png': [0, 10, 11]})
    assert named(tmp_path) == named(tmp_path / 'test') == {'a': ['sky', 'bicyclist', None]}
    classes = open_scene_labels(tmp_path / 'testannot', CITYSCAPES).classes
    assert classes[10].leaves == (12, 17, 18)
    assert sorted(leaf for each in classes.values() for leaf in each.leaves) == list(range(19))


def test_idd_lite_keys_by_drive(tmp_path):
    for drive in (1, 2):
        files = {f'leftImg8bit/val/{drive}/f_image.jpg': PHOTO}
        write(tmp_path, {**files, f'gtFine/val/{drive}/f_label.png': [drive, 3, 255]})
    assert named(tmp_path) == {
        '1/f': ['non-drivable', 'vehicle', None],
        '2/f': ['living', 'vehicle', None],
    }


def test_mapillary_obeys_its_config(tmp_path):
    tree = Hierarchy.load('mapillary_vistas_v2')
    write(tmp_path, {'validation/images/k.jpg': PHOTO, 'validation/v2.0/labels/k.png': [0, 1, 1]})
    assert named(tmp_path, tree=tree)['k'][0] == 'animal--bird'
    labels = [{'name': 'nature--sky', 'evaluate': True}, {'name': 'x', 'evaluate': False}]
    write(tmp_path, {'config_v2.0.json': json.dumps({'labels': labels})})
    assert named(tmp_path, tree=tree) == {'k': ['nature--sky', None, None]}


@pytest.mark.parametrize(
    ('tree', 'images', 'masks', 'ids'),
    [
        (
            'pascal_person_part',
            'VOCdevkit/VOC2010/JPEGImages',
            'pascal_person_part_gt',
            'pascal_person_part_trainval_list/val_id.txt',
        ),
        ('lip', 'TrainVal_images/val_images', 'TrainVal_parsing/val_segmentations', 'val_id.txt'),
    ],
)
def test_person_sets(tmp_path, tree, images, masks, ids):
    tree = Hierarchy.load(tree)
    write(tmp_path, {f'{images}/p.jpg': PHOTO, f'{masks}/p.png': [0, 6, 255], ids: 'p\r\n\r\n'})
    assert named(tmp_path, 'test', tree) == {'p': ['background', tree.leaves[6], None]}


@pytest.mark.parametrize('layout', ['{}/a.png', 'train/{}/a.png', '{}/train/a.png'])
def test_a_plain_folder_with_labels_at_any_depth(tmp_path, layout):
    legend = {'4': 'vehicle', '5': ['road', 'sidewalk'], '6': None}
    files = {layout.format('images'): PHOTO, layout.format('masks'): [4, 5, 6]}
    write(tmp_path, {**files, 'labels.json': '\ufeff' + json.dumps(legend)})
    assert named(tmp_path, 'train') == {'a': ['vehicle', 'road / sidewalk', None]}
    assert open_scene_dataset(tmp_path, None, CITYSCAPES).classes[4].leaves == tuple(range(13, 19))


def test_cvat_paints_in_colours_and_leaves_the_background_unlabelled(tmp_path):
    labelmap = '# label:color_rgb:parts:actions\nbackground:0,0,0::\ntraffic sign:9,8,7::\n'
    mask = np.uint8([[(0, 0, 0), (9, 8, 7), (9, 8, 7)]])
    files = {'JPEGImages/a.jpg': PHOTO, 'SegmentationClass/a.png': mask, 'labelmap.txt': labelmap}
    assert named(write(tmp_path, files)) == {'a': [None, 'traffic sign', 'traffic sign']}
    with pytest.raises(RoadsightError, match=r'a\.png has the colour \[1, 1, 1\]'):
        named(write(tmp_path, {'SegmentationClass/a.png': mask + 1}))


@pytest.mark.parametrize(
    ('files', 'message'),
    [
        ({'masks/a.png': [0, 1, 30]}, r'a\.png holds the id 30'),
        ({'masks/a.png': [0, 1]}, r'a\.png is 2x1 but its image is 3x1'),
        ({'masks/a.png': np.uint8([[(1, 2, 3)] * 3])}, 'holds colours'),
        ({'masks/a.png': np.uint16([[0, 1, 256]])}, 'not ids'),
        ({'masks/a.png': 'text'}, 'damaged'),
        ({'masks/b.png': [0, 0, 0]}, r'b\.png has no image'),
        ({'labels.json': '{"0": "raod"}'}, r"labels\.json: the class tree has no 'raod'"),
        ({'labels.json': '{"road": 0}'}, 'not a mask value'),
        ({'labels.json': '{"0": "road", "0": "sky"}'}, 'twice'),
    ],
)
def test_faults_name_the_file(tmp_path, files, message):
    with pytest.raises(RoadsightError, match=message):
        named(write(tmp_path, {'images/a.png': PHOTO, 'masks/a.png': [0, 0, 0], **files}))
