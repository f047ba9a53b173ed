"""Published data sets, each in the layout that it is given out in.

Where the official test labels are private, the official validation set is `test`, and `val` is
held out of the training set.
"""

from functools import partial
from pathlib import Path

from hssn_ros.datasets.classes import Legend, Meaning, legend_of
from hssn_ros.datasets.layout import Layout, Pair, pair_up
from hssn_ros.datasets.masks import read_blended_right_half, read_left_half
from hssn_ros.hierarchy import Hierarchy
from roadsight_core.datasets import (
    SPLITS,
    WHOLE,
    Origin,
    files_by_name,
    hold_out,
    one_in_ten,
    parse_json,
    read_rows,
    read_text,
)
from roadsight_core.errors import RoadsightError

CITYSCAPES = Origin(
    'Cityscapes',
    'Cordts et al., 2016; Daimler, MPI Informatics and TU Darmstadt',
    'non-commercial use only',
    non_commercial=True,
)
CITYSCAPES_256 = Origin('Cityscapes at 256x256', CITYSCAPES.credit, CITYSCAPES.terms, True)
CAMVID = Origin(
    'CamVid',
    'Brostow, Fauqueur and Cipolla, 2009; reduced to 11 classes by the SegNet authors',
    'CC BY-NC-ND 4.0, non-commercial use only',
    non_commercial=True,
)
IDD_LITE = Origin(
    'IDD-Lite', 'Varma et al., 2019; IIIT Hyderabad and Intel', 'research use only', True
)
MAPILLARY = Origin('Mapillary Vistas 2.0', 'Neuhold et al., 2017', 'non-commercial use only', True)
PERSON_PART = Origin(
    'PASCAL-Person-Part', 'Chen et al., 2014, on PASCAL VOC 2010', 'research use only', True
)
LIP = Origin('Look Into Person', 'Gong et al., 2017', 'non-commercial research use only', True)

CITYSCAPES_LABEL_IDS = (7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33)
CITYSCAPES_VAL_CITIES = ('weimar', 'zurich')
CITYSCAPES_256_FIRST_VAL = 2712  # the same two cities

CAMVID_LEGEND: Legend = {
    0: Meaning('sky'),
    1: Meaning('building', ('building', 'wall')),
    2: Meaning('pole'),
    3: Meaning('road'),
    4: Meaning('pavement', ('sidewalk',)),
    5: Meaning('tree', ('vegetation', 'terrain')),
    6: Meaning('sign', ('traffic light', 'traffic sign')),
    7: Meaning('fence'),
    8: Meaning('car', ('car', 'truck', 'bus', 'train')),
    9: Meaning('pedestrian', ('person',)),
    10: Meaning('bicyclist', ('rider', 'bicycle', 'motorcycle')),
    11: None,
}
IDD_LEGEND: Legend = {
    0: Meaning('drivable', ('road',)),
    1: Meaning('non-drivable', ('sidewalk', 'terrain')),
    2: Meaning('living', ('human',)),
    3: Meaning('vehicle'),
    4: Meaning(
        'roadside', ('wall', 'fence', 'pole', 'traffic light', 'traffic sign'), open_ended=True
    ),
    5: Meaning('far objects', ('building', 'vegetation')),
    6: Meaning('sky'),
}


def cityscapes(root: Path) -> Layout | None:
    if not (root / 'gtFine').is_dir():
        return None
    legend: dict[int, Meaning | None] = dict.fromkeys(range(34))
    legend.update(zip(CITYSCAPES_LABEL_IDS, _leaves_of('cityscapes').values(), strict=True))
    listed = partial(_fine_pairs, root, '_leftImg8bit.png', '_gtFine_labelIds.png')
    splits = hold_out(
        partial(listed, 'train'), lambda pair: pair.mask.parent.name in CITYSCAPES_VAL_CITIES
    )
    return Layout(CITYSCAPES, {**splits, 'test': partial(listed, 'val')}, legend)


def idd_lite(root: Path) -> Layout | None:
    root = _nested(root, 'idd20k_lite')
    if not any(root.glob('gtFine/*/*/*_label.png')):
        return None
    listed = partial(_fine_pairs, root, '_image.jpg', '_label.png')
    # Whole drives are held out, since frames of one drive look alike.
    splits = hold_out(partial(listed, 'train'), lambda pair: pair.mask.parent.name.endswith('0'))
    return Layout(IDD_LITE, {**splits, 'test': partial(listed, 'val')}, IDD_LEGEND)


def cityscapes_side_by_side(root: Path) -> Layout | None:
    """The copy made for image translation: `N.jpg`, the photo left and coloured labels right."""
    root = _nested(root, 'cityscapes')
    if 'cityscapes' not in root.name.lower() or not any(root.glob('*/1.jpg')):
        return None

    def listed(folder: str) -> list[Pair]:
        files = files_by_name(root / folder, ['.jpg'])
        numbers = sorted(filter(str.isdecimal, files), key=int)
        return [Pair(f'{folder}/{name}', files[name], files[name]) for name in numbers]

    splits = hold_out(
        partial(listed, 'train'), lambda pair: int(pair.mask.stem) >= CITYSCAPES_256_FIRST_VAL
    )
    return Layout(
        CITYSCAPES_256,
        {**splits, 'test': partial(listed, 'val')},
        _leaves_of('cityscapes'),
        read_left_half,
        read_blended_right_half,
    )


def camvid(root: Path) -> Layout | None:
    """SegNet's layout. One of its folders can also be named alone."""
    part = root.name.removesuffix('annot')
    if part in SPLITS and (masks := root.with_name(f'{part}annot')).is_dir():
        images = root.with_name(part) if root.with_name(part).is_dir() else None
        return Layout(CAMVID, {WHOLE: partial(pair_up, images, masks)}, CAMVID_LEGEND)
    root = _nested(root, 'CamVid')
    splits = {
        split: partial(pair_up, root / split, root / f'{split}annot')
        for split in SPLITS
        if (root / f'{split}annot').is_dir()
    }
    return Layout(CAMVID, splits, CAMVID_LEGEND) if splits else None


def mapillary(root: Path) -> Layout | None:
    if not any(root.glob('*/v2.0/labels')):
        return None

    def listed(folder: str) -> list[Pair]:
        return pair_up(root / folder / 'images', root / folder / 'v2.0' / 'labels')

    config = root / 'config_v2.0.json'
    legend = _mapillary_legend(config) if config.is_file() else _leaves_of('mapillary_vistas_v2')
    splits = hold_out(partial(listed, 'training'), one_in_ten)
    return Layout(MAPILLARY, {**splits, 'test': partial(listed, 'validation')}, legend)


def pascal_person_part(root: Path) -> Layout | None:
    masks = _find(root, 'pascal_person_part_gt')
    if masks is None:
        return None
    lists = _need(root, 'pascal_person_part_trainval_list')

    def listed(split: str) -> list[Pair]:
        files = [lists / f'{split}_id.txt', lists / f'{split}.txt']
        ids = next(filter(Path.is_file, files), files[0])
        return _listed_pairs(ids, _need(root, 'JPEGImages'), masks)

    splits = hold_out(partial(listed, 'train'), one_in_ten)
    return Layout(
        PERSON_PART, {**splits, 'test': partial(listed, 'val')}, _leaves_of('pascal_person_part')
    )


def look_into_person(root: Path) -> Layout | None:
    if not (_find(root, 'train_segmentations') or _find(root, 'val_segmentations')):
        return None

    def listed(split: str) -> list[Pair]:
        masks = _find(root, f'{split}_segmentations')
        if masks is None:
            return []
        return _listed_pairs(_need(root, f'{split}_id.txt'), _need(root, f'{split}_images'), masks)

    splits = hold_out(partial(listed, 'train'), one_in_ten)
    return Layout(LIP, {**splits, 'test': partial(listed, 'val')}, _leaves_of('lip'))


def _leaves_of(tree: str) -> dict[int, Meaning | None]:
    return legend_of(Hierarchy.load(tree).leaves)


def _mapillary_legend(config: Path) -> Legend:
    data = parse_json(read_text(config), config)
    try:
        return {
            value: Meaning(label['name']) if label.get('evaluate', True) else None
            for value, label in enumerate(data['labels'])
        }
    except (KeyError, TypeError, AttributeError) as error:
        raise RoadsightError(f'{config} lists no named `labels`. Copy it again.') from error


def _fine_pairs(root: Path, image_ending: str, mask_ending: str, split: str) -> list[Pair]:
    images = root / 'leftImg8bit' / split
    return pair_up(images, root / 'gtFine' / split, [image_ending], [mask_ending])


def _listed_pairs(ids: Path, images: Path, masks: Path) -> list[Pair]:
    pairs = []
    for place, row in read_rows(ids):
        name = Path(row.split()[0]).stem
        pairs.append(Pair(name, images / f'{name}.jpg', masks / f'{name}.png'))
        for path in (images / f'{name}.jpg', masks / f'{name}.png'):
            if not path.is_file():
                raise RoadsightError(f'{place} lists {path}, which is missing. Add it.')
    return pairs


def _nested(root: Path, name: str) -> Path:
    return root / name if (root / name).is_dir() else root


def _find(root: Path, name: str) -> Path | None:
    """Look a few folders down, since copies nest their archives differently."""
    found = (path for depth in range(4) for path in root.glob('*/' * depth + name))
    return next(found, None)


def _need(root: Path, name: str) -> Path:
    if path := _find(root, name):
        return path
    raise RoadsightError(f'{root} has no {name}. Unpack the whole data set there.')
