"""Straight lines in photographs: SEL, SEL_Hard and SL5K (also called NKL)."""

from functools import partial
from pathlib import Path

import numpy as np

from roadsight_core.datasets import (
    WHOLE,
    Origin,
    files_by_name,
    hold_out,
    one_in_ten,
    read_rows,
)
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Box, Size
from roadsight_core.plain_pickle import load_plain_pickle
from semline_ros.datasets.sample import Layout, LineSample, numbers, one_file_each, polylines
from semline_ros.geometry import SPAN, to_pixels

NON_COMMERCIAL = 'no licence stated, third parties own the photographs, so non-commercial use only'
SEL = Origin('SEL', 'Lee, Kim, Lee and Kim, 2017; Korea University', NON_COMMERCIAL, True)
SEL_HARD = Origin('SEL_Hard', 'Jin, Lee and Kim, 2020; Korea University', NON_COMMERCIAL, True)
SL5K = Origin('SL5K (NKL)', 'Zhao et al., 2021; Nankai University', 'non-commercial use only', True)

SEL_IMAGES = 'ICCV2017_JTLEE_images'
SEL_LABELS = 'ICCV2017_JTLEE_gtlines_all'


def sel(root: Path) -> Layout | None:
    root = root / 'data' if (root / 'data' / SEL_LABELS).is_dir() else root
    if not (root / SEL_LABELS).is_dir():
        return None

    def listed(split: str) -> list[LineSample]:
        ids = root / f'{split}_idx_1716.txt'
        names = sorted(row.zfill(4) for _, row in read_rows(ids)) if ids.is_file() else []
        images = files_by_name(root / SEL_IMAGES)
        labels = {name: root / SEL_LABELS / f'{name}.txt' for name in names if name in images}
        # The papers leave out the one test image whose only row is junk.
        return [
            LineSample(name, images[name], partial(read_sel, label))
            for name, label in labels.items()
            if read_sel(label, (400, 400))
        ]

    splits = hold_out(partial(listed, 'train'), lambda sample: sample.name.endswith('0'))
    return Layout(SEL, {**splits, 'test': partial(listed, 'test')}, lanes=False)


def read_sel(path: Path, size: Size) -> list[Array]:
    """Rows of `x1, y1, x2, y2, width, height`, counted from 1 in a frame of that size."""
    lines = []
    for place, text in read_rows(path):
        row = numbers(text.split(','), place, 2)
        if len(row) != 3 or row[2].min() < 2:
            raise RoadsightError(f'{place} must be x1, y1, x2, y2, width, height. Mend it.')
        lines.append((row[:2] - 1) / (row[2] - 1) * np.subtract(size, 1))
    return polylines(lines, path)


def sel_hard(root: Path) -> Layout | None:
    files = (root / 'data' / name for name in ('SEL_Hard.pickle', 'test.pickle'))
    file = next(filter(Path.is_file, files), None)
    if file is None:
        return None

    def listed() -> list[LineSample]:
        data = load_plain_pickle(file)
        try:
            pairs = zip(map(Path, data['img_path']), data['multiple'], strict=True)
            ends = {path.name: numbers(rows, file, 4).reshape(-1, 2, 2) for path, rows in pairs}
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise RoadsightError(
                f'{file} needs the lists img_path and multiple, of one length. Copy it again.'
            ) from error
        # Copies differ in whether they count from 0 or 1, and ends lie on the border.
        first = int(any(rows.max(initial=0) > SPAN + 0.5 for rows in ends.values()))
        return [
            LineSample(
                Path(name).stem,
                root / 'images' / name,
                partial(from_frame, polylines(list(rows - first), file)),
            )
            for name, rows in ends.items()
        ]

    return Layout(SEL_HARD, {'test': listed}, lanes=False)


def sl5k(root: Path) -> Layout | None:
    if not ((root / 'train.txt').is_file() or (root / 'val.txt').is_file()):
        return None

    def listed(split: str) -> list[LineSample]:
        if not (root / f'{split}.txt').is_file():
            return []
        images = {path.stem: path for path in files_by_name(root, ['.jpg']).values()}
        samples = []
        for place, row in read_rows(root / f'{split}.txt'):
            if (name := Path(row).stem) not in images:
                raise RoadsightError(f'{place} lists {name}.jpg, which is missing. Add it.')
            truth = partial(_read_sl5k, images[name].with_suffix('.txt'))
            samples.append(LineSample(name, images[name], truth))
        return samples

    splits = hold_out(partial(listed, 'train'), one_in_ten)
    return Layout(SL5K, {**splits, 'test': partial(listed, 'val')}, lanes=False)


def sel_files(root: Path) -> Layout | None:
    """A plain folder of SEL's label files, beside their images or in `labels/`."""
    samples = one_file_each(root, '.txt', read_sel)
    return Layout(Origin(root.name), {WHOLE: samples.copy}, lanes=False) if samples else None


def from_frame(lines: list[Array], size: Size) -> list[Array]:
    return [to_pixels(line, Box(0, 0, *size)) for line in lines]


def _read_sl5k(path: Path, size: Size) -> list[Array]:
    count, *values = [word for _, row in read_rows(path) for word in row.split()] or ['']
    ends = numbers(values, path, 4).reshape(-1, 2, 2)
    if count != str(len(ends)):
        raise RoadsightError(f'{path} must be a count, then that many x1 y1 x2 y2. Mend it.')
    return polylines(list(ends.clip(0, np.subtract(size, 1))), path)
