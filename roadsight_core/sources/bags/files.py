"""Find the storage files of a bag, trusting the files over `metadata.yaml`."""

import re
from collections.abc import Iterator
from pathlib import Path

from roadsight_core.sources.ledger import LEDGER_FILE

_PART = re.compile(r'(?P<stem>.+?)(_\d+)?\.(mcap|db3|bag)(\.active|\.zstd?)?', re.IGNORECASE)
METADATA_FILE = 'metadata.yaml'


def part_files(path: Path) -> list[Path]:
    """Return the storage files of a bag folder or a lone file; none where `path` is no bag."""
    if path.name == METADATA_FILE:
        path = path.parent
    candidates = sorted(path.iterdir()) if path.is_dir() else [path]
    files = [
        file
        for file in candidates
        if _PART.fullmatch(file.name) and file.is_file() and not file.name.startswith('.')
    ]
    # Playing a compressed bag leaves each part unpacked beside itself.
    plain = set(files)
    return [file for file in files if file.with_suffix('') not in plain]


def find_bags(path: Path) -> Iterator[Path]:
    """Yield every bag at or below `path`. Numbered parts of one name make one bag."""
    files = part_files(path)
    stems = {match['stem'] for file in files if (match := _PART.fullmatch(file.name))}
    if len(stems) == 1 or (files and (path / METADATA_FILE).is_file()):
        yield path
    else:
        yield from files
    if path.is_dir():
        for folder in sorted(path.iterdir()):
            is_plain = folder.is_dir() and not (folder.is_symlink() or folder.name.startswith('.'))
            if is_plain and not (folder / LEDGER_FILE).exists():  # our results are no recording
                yield from find_bags(folder)
