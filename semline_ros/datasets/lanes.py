"""Lanes as CULane and TuSimple write them."""

import re
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from roadsight_core.datasets import (
    SPLITS,
    WHOLE,
    Origin,
    hold_out,
    one_in_ten,
    parse_json,
    read_rows,
)
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Size
from semline_ros.datasets.sample import (
    InPixels,
    Layout,
    LineSample,
    numbers,
    one_file_each,
    polylines,
)

CULANE = Origin(
    'CULane',
    'Pan, Shi, Luo, Wang and Tang, 2018; CUHK',
    'academic research only, which rules out commercial use of trained models too',
    non_commercial=True,
)
TUSIMPLE = Origin(
    'TuSimple', 'TuSimple, 2017', 'no terms of its own, and its repository is Apache-2.0'
)

CULANE_ENDING = '.lines.txt'
CULANE_DRIVER = re.compile(r'driver_\d+_\d+frame')


def culane(root: Path) -> Layout | None:
    """The whole data set, with its lists."""
    lists = {split: root / 'list' / f'{split}.txt' for split in SPLITS}
    splits = {
        split: partial(_listed, root, file) for split, file in lists.items() if file.is_file()
    }
    return Layout(CULANE, splits, lanes=True) if splits else None


def culane_files(root: Path) -> Layout | None:
    """A plain folder with `NAME.lines.txt` beside each labelled image, or in `labels/`."""
    samples = one_file_each(root, CULANE_ENDING, read_culane)
    if not samples:
        return None
    is_culane = any(CULANE_DRIVER.search(f'{root}/{sample.name}') for sample in samples)
    return Layout(CULANE if is_culane else Origin(root.name), {WHOLE: samples.copy}, lanes=True)


def read_culane(path: Path, size: Size) -> list[Array]:
    """One lane a row, as `x y x y ...`."""
    lanes = [numbers(row.split(), place, 2) for place, row in read_rows(path)]
    return polylines(lanes, path, lanes=True)


def tusimple(root: Path) -> Layout | None:
    """The whole data set, or a folder with its label files."""
    train, test = root / 'train_set', root / 'test_set'
    if not train.is_dir():
        files = [*root.glob('label_data*.json'), *root.glob('test_label*.json')]
        return tusimple_files(root, sorted(files)) if files else None

    def listed(folder: Path, files: list[Path]) -> list[LineSample]:
        return [sample for file in files for sample in _read_tusimple(file, folder)]

    splits = hold_out(partial(listed, train, sorted(train.glob('label_data*.json'))), one_in_ten)
    labels = [*root.glob('test_label.json'), *test.glob('test_label.json')][:1]
    return Layout(TUSIMPLE, {**splits, 'test': partial(listed, test, labels)}, lanes=True)


def tusimple_files(root: Path, files: list[Path]) -> Layout:
    samples = [sample for file in files for sample in _read_tusimple(file, root)]
    is_tusimple = any(sample.name.startswith('clips/') for sample in samples)
    return Layout(TUSIMPLE if is_tusimple else Origin(root.name), {WHOLE: samples.copy}, lanes=True)


def _listed(root: Path, file: Path) -> list[LineSample]:
    samples = []
    for place, row in read_rows(file):
        image = root / row.split()[0].lstrip('/')
        if not image.is_file():
            raise RoadsightError(f'{place} lists {image}, which is missing. Unpack all drivers.')
        if (label := image.with_suffix(CULANE_ENDING)).is_file():
            name = image.relative_to(root).with_suffix('').as_posix()
            samples.append(LineSample(name, image, partial(read_culane, label)))
    return samples


def _read_tusimple(file: Path, root: Path) -> list[LineSample]:
    samples = []
    for place, text in read_rows(file):
        row = parse_json(text, place)
        try:
            ys = numbers(row['h_samples'], place, 1)
            lanes = [np.hstack([numbers(xs, place, 1), ys]) for xs in row['lanes']]
            name = PurePosixPath(row['raw_file'].lstrip('/'))
            frame = str(name.with_suffix(''))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise RoadsightError(
                f'{place} needs raw_file, h_samples, and lanes with one x for each. Mend it.'
            ) from error
        present = polylines([lane[lane[:, 0] >= 0] for lane in lanes], place, lanes=True)
        image = root / name if (root / name).is_file() else None
        samples.append(LineSample(frame, image, InPixels(present)))
    return samples
