"""Write files so that a crash leaves nothing half written under a final name."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roadsight_core.errors import RoadsightError

PARTIAL_PREFIX = '.partial-'


def refuse_occupied(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise RoadsightError(f'{folder} exists already. Move it, or choose another --out.')


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to fill, as a file or a folder, and rename it to `path` on success."""
    partial = path.with_name(f'{PARTIAL_PREFIX}{os.getpid()}-{path.name}')
    try:
        yield partial
        partial.replace(path)
    except BaseException:
        if partial.is_dir():
            shutil.rmtree(partial)
        else:
            partial.unlink(missing_ok=True)
        raise
