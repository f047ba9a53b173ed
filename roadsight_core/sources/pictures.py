"""An image file, or a folder of them."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from roadsight_core.errors import RoadsightError
from roadsight_core.images import IMAGE_SUFFIXES, Array
from roadsight_core.sources.base import NANOSECONDS, Frame, Selection, Source, file_reader
from roadsight_core.sources.ledger import LEDGER_FILE, read_ledger

# Pictures have no time. A bag of results needs one.
PICTURE_PERIOD_NS = NANOSECONDS // 10


class Pictures(Source):
    """Frames that are no sequence, each with its name and a function that reads it."""

    def __init__(
        self, path: Path, readers: Mapping[str, Callable[[], Array]], selection: Selection
    ) -> None:
        if selection.is_timed:
            raise RoadsightError(f'{path} has no times. Use --start and --end on a video or a bag.')
        self.path, self.selection = path, selection
        self._chosen = list(enumerate(readers.items()))[:: selection.every]
        self.count = len(self._chosen)

    def frames(self) -> Iterator[Frame]:
        for index, (name, read_rgb) in self._chosen:
            yield Frame(name, index, file_reader(read_rgb), time_ns=index * PICTURE_PERIOD_NS)


def find_pictures(path: Path, leave_out: Collection[Path] = ()) -> dict[str, Path]:
    """Name each image at or below `path` by its relative path without the suffix.

    Hidden files, and the results of earlier runs, are not pictures to work on.
    """
    if not path.is_dir():
        return {path.stem: path}
    skipped = {folder.resolve() for folder in leave_out}
    found: list[Path] = []
    results: set[Path] = set()
    for root, folders, names in os.walk(path):
        if LEDGER_FILE in names:
            results.update(Path(root, name) for name in read_ledger(Path(root)))
        folders[:] = [
            name
            for name in folders
            if not name.startswith('.') and Path(root, name).resolve() not in skipped
        ]
        found += [
            Path(root, name)
            for name in names
            if name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith('.')
        ]
    files: dict[str, Path] = {}
    for file in sorted(set(found) - results, key=_by_number):
        name = file.relative_to(path).with_suffix('').as_posix()
        while name in files:  # a.png after a.jpg keeps its suffix
            name += file.suffix
        files[name] = file
    return files


def _by_number(path: Path) -> tuple[list[str | int], Path]:
    """Put 2.jpg before 10.jpg."""
    pieces = re.split(r'(\d+)', path.as_posix())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path
