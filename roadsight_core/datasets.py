"""What the readers of line and scene data sets share: finding files, splits and terms."""

import json
import os
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from roadsight_core.errors import RoadsightError
from roadsight_core.images import IMAGE_SUFFIXES

SPLITS = ('train', 'val', 'test')
WHOLE = 'all'
MAX_LABEL_BYTES = 1 << 30

Sample = TypeVar('Sample')
# Split -> a function that lists it, so that only the split asked for is searched.
Splits = Mapping[str, Callable[[], list[Sample]]]


class UnknownLayoutError(RoadsightError):
    """The path holds no labels in any layout that can be read."""


@dataclass(frozen=True)
class Origin:
    """Who made a data set and on what terms, for the cards of models that learn from it."""

    name: str
    credit: str = ''
    terms: str = 'the terms of its owner'
    non_commercial: bool = False

    def __str__(self) -> str:
        credit = f' ({self.credit})' if self.credit else ''
        return f'{self.name}{credit}: {self.terms}'


@dataclass(frozen=True)
class Dataset(Generic[Sample]):
    """One split of a data set. `split` is `all` where the data has no splits."""

    origin: Origin
    split: str
    samples: Sequence[Sample]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Sample:
        return self.samples[index]

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)


def choose_split(root: Path, splits: Splits[Sample], split: str | None) -> tuple[str, list[Sample]]:
    """List one split. `trainval` joins two, `all` joins all, and None is the one to score on."""
    if split not in (*SPLITS, 'trainval', WHOLE, None):
        raise RoadsightError(f"Unknown split '{split}'. Use train, val, test, trainval or all.")
    if WHOLE in splits:
        split = WHOLE
    joined = {WHOLE: list(splits), 'trainval': ['train', 'val']}
    for name in [split] if split else reversed(SPLITS):
        parts = [part for part in joined.get(name, [name]) if part in splits]
        if samples := [sample for part in parts for sample in splits[part]()]:
            return name, samples
    if filled := [name for name in splits if splits[name]()]:
        raise RoadsightError(f"{root} has no split '{split}'. Use {' or '.join(filled)}.")
    raise RoadsightError(f'{root} has no image with a label. Give both the same name.')


def hold_out(
    train: Callable[[], list[Sample]], is_val: Callable[[Sample], bool]
) -> dict[str, Callable[[], list[Sample]]]:
    """Take `val` out of a training list, for data sets whose public held-out part is `test`."""
    return {
        'train': lambda: [sample for sample in train() if not is_val(sample)],
        'val': lambda: [sample for sample in train() if is_val(sample)],
    }


def one_in_ten(sample: Any) -> bool:
    """Pick samples by name alone, so that adding files moves none between splits."""
    return zlib.crc32(sample.name.encode()) % 10 == 0


def open_folder(path: str | Path) -> Path:
    folder = Path(path).expanduser().absolute()
    if not folder.is_dir():
        raise RoadsightError(f'{path} is not a folder. Give the top folder of the data set.')
    return folder


def split_folders(root: Path) -> dict[str, Path]:
    """Return the subfolders that are named for a split."""
    aliases = {'training': 'train', 'valid': 'val', 'validation': 'val', 'testing': 'test'}
    named = {aliases.get(sub.name.lower(), sub.name.lower()): sub for sub in root.iterdir()}
    return {split: named[split] for split in SPLITS if split in named and named[split].is_dir()}


def walk(folder: Path) -> Iterator[Path]:
    """Yield the files below a folder in order, through links, leaving out hidden ones."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(('.', '__MACOSX'))
            and os.path.realpath(Path(parent, name)) not in seen
        )
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith('.'))


def files_by_name(folder: Path, endings: Collection[str] = IMAGE_SUFFIXES) -> dict[str, Path]:
    """Map each file's path below `folder`, without its ending, to the file."""
    found: dict[str, Path] = {}
    for path in walk(folder):
        ending = next((end for end in endings if path.name.lower().endswith(end.lower())), None)
        if ending:
            name = path.relative_to(folder).as_posix()[: -len(ending)]
            if name in found:
                raise RoadsightError(f'{found[name]} and {path} share a name. Rename one.')
            found[name] = path
    return found


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise RoadsightError(f'{path} is over 1 GiB, too large for labels. Split it.')
        return path.read_text(encoding='utf-8-sig')
    except OSError as error:
        raise RoadsightError(f'Cannot read {path}: {error.strerror}. Check the path.') from error
    except UnicodeError as error:
        raise RoadsightError(f'{path} is not UTF-8 text. Save it as UTF-8.') from error


def read_rows(path: Path) -> list[tuple[str, str]]:
    """Return a text file's rows that are not blank, each after its place for error messages."""
    rows = enumerate(read_text(path).split('\n'), 1)
    return [(f'{path}, line {number}', row.strip()) for number, row in rows if row.strip()]


def parse_json(text: str, place: object) -> Any:
    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(merged := dict(pairs)) < len(pairs):
            raise ValueError('a key is there twice')
        return merged

    try:
        return json.loads(text, object_pairs_hook=refuse_repeats)
    except (ValueError, RecursionError) as error:
        raise RoadsightError(f'{place} is not valid JSON: {error}. Mend it.') from error
