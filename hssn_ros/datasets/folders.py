"""A user's own labels: a plain folder of masks, or an export from CVAT."""

import re
from functools import partial
from pathlib import Path

from hssn_ros.datasets.classes import LABELS_FILE, Meaning, read_legend
from hssn_ros.datasets.layout import Layout, Pair, pair_up
from hssn_ros.datasets.masks import read_colors
from hssn_ros.hierarchy import UNLABELLED, Color, Hierarchy
from roadsight_core.datasets import SPLITS, WHOLE, Origin, read_rows, split_folders
from roadsight_core.errors import RoadsightError

MASK_FOLDERS = ('masks', 'labels')
CVAT_UNPAINTED = 'background'
CVAT_LABEL = re.compile(r'([^:]+):\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})\s*(:.*)?')


def images_and_masks(root: Path) -> Layout | None:
    """`images/` beside `masks/`, with split folders above them, below them or not at all."""
    if masks := _mask_folder(root):
        images = root / 'images'
        parts = {split: (images / sub.name, sub) for split, sub in split_folders(masks).items()}
        parts = parts or {WHOLE: (images, masks)}
    else:
        parts = {
            split: (sub / 'images', masks)
            for split, sub in split_folders(root).items()
            if (masks := _mask_folder(sub))
        }
    if not parts:
        return None
    near = {folder / LABELS_FILE for _, masks in parts.values() for folder in (masks, masks.parent)}
    files = sorted(filter(Path.is_file, near))
    legends = [read_legend(file) for file in files]
    if any(legend != legends[0] for legend in legends):
        raise RoadsightError(f'{" and ".join(map(str, files))} differ. Keep one, in {root}.')
    splits = {split: partial(pair_up, *folders) for split, folders in parts.items()}
    return Layout(Origin(root.name), splits, legends[0] if legends else None)


def masks_alone(root: Path) -> Layout:
    return Layout(Origin(root.name), {WHOLE: partial(pair_up, None, _mask_folder(root) or root)})


def cvat(root: Path, hierarchy: Hierarchy) -> Layout | None:
    """CVAT's "Segmentation mask 1.1"."""
    masks = root / 'SegmentationClass'
    if not masks.is_dir():
        return None
    labels = _read_labelmap(root / 'labelmap.txt')
    unpainted = {CVAT_UNPAINTED} - set(hierarchy.names)
    legend = {
        value: None if name in unpainted else Meaning(name)
        for value, name in enumerate(labels.values())
    }
    images = next(filter(Path.is_dir, [root / 'JPEGImages', root / 'images']), None)

    def listed(names: Path) -> list[Pair]:
        wanted = {row for _, row in read_rows(names)}
        return [pair for pair in pair_up(images, masks) if pair.name in wanted]

    lists = {file.stem.lower(): file for file in root.glob('ImageSets/Segmentation/*.txt')}
    if 'validation' in lists:
        lists['val'] = lists['validation']
    splits = {split: partial(listed, lists[split]) for split in SPLITS if split in lists}
    return Layout(
        Origin(root.name),
        splits or {WHOLE: partial(pair_up, images, masks)},
        legend,
        read_mask=partial(read_colors, colors=list(labels)),
    )


def _mask_folder(root: Path) -> Path | None:
    folders = (root / name for name in MASK_FOLDERS)
    return next(filter(Path.is_dir, folders), None) if (root / 'images').is_dir() else None


def _read_labelmap(path: Path) -> dict[Color, str]:
    labels: dict[Color, str] = {}
    for place, row in read_rows(path):
        if row.startswith('#'):
            continue
        match = CVAT_LABEL.fullmatch(row)
        if not match or max(color := (int(match[2]), int(match[3]), int(match[4]))) > 255:
            raise RoadsightError(f'{place} is not a label. Write it like road:128,64,128::')
        if color in labels:
            raise RoadsightError(f"{place} has the colour of '{labels[color]}'. Change one.")
        labels[color] = match[1].strip()
    if not 0 < len(labels) <= UNLABELLED:
        raise RoadsightError(f'{path} has {len(labels)} labels. It needs 1 to {UNLABELLED}.')
    return labels
