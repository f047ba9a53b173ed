"""Labelled lines and lanes on disk. The layout is detected, and files are read on request."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from roadsight_core.datasets import (
    WHOLE,
    Dataset,
    Origin,
    UnknownLayoutError,
    choose_split,
    open_folder,
    split_folders,
)
from roadsight_core.errors import RoadsightError
from semline_ros.datasets import composition, exported, lanes
from semline_ros.datasets.sample import Layout, LineSample
from semline_ros.datasets.straight import Straight, straighten

__all__ = ['LineDataset', 'LineSample', 'open_line_dataset']


@dataclass(frozen=True)
class LineDataset(Dataset[LineSample]):
    lanes: bool  # curves with ends, not straight lines from border to border


def open_line_dataset(
    path: str | Path, split: str | None = None, straight: Straight | None = None
) -> LineDataset:
    """Open `train`, `val`, `test`, `trainval` or `all`. None picks the split to score on.

    `path` is a folder or one label file. Labels may come without images, as for a bag.
    With `straight`, lanes become straight lines and frames with a curved lane are left out.
    """
    root = Path(path).expanduser().absolute()
    layout = _from_file(root) if root.is_file() else _from_folder(open_folder(path))
    if layout is None:
        raise UnknownLayoutError(
            f'{root} holds no labelled lines. Put NAME.lines.txt beside each image, '
            f'or a {exported.JSONL_FILE} or {exported.CVAT_FILE} in the folder.'
        )
    split, samples = choose_split(root, layout.splits, split)
    name, times = Counter(sample.name for sample in samples).most_common(1)[0]
    if times > 1:
        raise RoadsightError(f"{root} labels the frame '{name}' {times} times. Keep one.")
    if straight and layout.lanes:
        return LineDataset(layout.origin, split, straighten(samples, straight), lanes=False)
    return LineDataset(layout.origin, split, samples, layout.lanes)


def _from_file(file: Path) -> Layout | None:
    if file.suffix.lower() == '.json':
        return lanes.tusimple_files(file.parent, [file])
    reader = {'.jsonl': exported.lines_jsonl, '.xml': exported.cvat}.get(file.suffix.lower())
    return reader(file) if reader else None


def _from_folder(root: Path) -> Layout | None:
    for name in (exported.CVAT_FILE, exported.JSONL_FILE):
        if (root / name).is_file():
            return _from_file(root / name)
    return (
        composition.sel(root)
        or composition.sel_hard(root)
        or lanes.culane(root)
        or lanes.tusimple(root)
        or _from_split_folders(root)
        or lanes.culane_files(root)
        or composition.sl5k(root)
        or composition.sel_files(root)
    )


def _from_split_folders(root: Path) -> Layout | None:
    found = {split: _from_folder(folder) for split, folder in split_folders(root).items()}
    parts = {split: part for split, part in found.items() if part and WHOLE in part.splits}
    if not parts:
        return None
    origins = [part.origin for part in parts.values() if part.origin.credit]
    return Layout(
        origins[0] if origins else Origin(root.name),
        {split: partial(_below, split, part) for split, part in parts.items()},
        any(part.lanes for part in parts.values()),
    )


def _below(split: str, part: Layout) -> list[LineSample]:
    return [replace(sample, name=f'{split}/{sample.name}') for sample in part.splits[WHOLE]()]
