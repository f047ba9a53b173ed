"""An output folder in which we replace our own files and nobody else's."""

import fcntl
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from roadsight_core.errors import RoadsightError
from roadsight_core.files import PARTIAL_PREFIX, atomic
from roadsight_core.sources.ledger import LEDGER_FILE, ledger_row, read_ledger

BLOCK_BYTES = 4096
# Other files, such as a user's notes among the label images, are never in our way.
RESULT_SUFFIXES = ('.png', '.jpg', '.json', '.mcap', '.yaml')


class OutputFolder:
    """Holds a folder for one run. `claims` are the files and folders that the run will fill."""

    def __init__(self, path: Path, claims: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        self.path = path
        self._claims = [path / claim for claim in claims]
        for source in inputs:
            if any(source.resolve().is_relative_to(claim.resolve()) for claim in self._claims):
                raise RoadsightError(f'The results would replace {source}. Choose another folder.')
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._ledger = (path / LEDGER_FILE).open('ab', buffering=0)
        except OSError as error:
            cause = 'it is a file' if path.is_file() else error.strerror
            raise RoadsightError(
                f'Cannot write to {path}: {cause}. Choose another folder.'
            ) from error
        try:
            self._lock()
            self._earlier = self._earlier_results()
        except BaseException:
            self.close()
            raise

    def check_space(self, size: int, files: int, fix: str) -> None:
        """Refuse a job that will not fit."""
        disk = os.statvfs(self.path)
        free = disk.f_bavail * disk.f_frsize + sum(file.stat().st_size for file in self._earlier)
        needed = size + files * BLOCK_BYTES // 2
        if needed > free or (disk.f_files and files > disk.f_favail + len(self._earlier)):
            images = f', with {files:,} images' if files else ''
            raise RoadsightError(
                f'The results (about {needed / 1e6:,.1f} MB{images}) will not fit in {self.path}, '
                f'which has {free / 1e6:,.1f} MB free. {fix}'
            )

    def clear(self) -> None:
        """Remove what an earlier run left in our places, so that two runs never mix."""
        for file in self._earlier:
            file.unlink()
        self._earlier = []
        for folder in {claim.parent for claim in self._claims}:
            for leftover in folder.glob(f'{PARTIAL_PREFIX}*'):
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        kept = {name: crc for name, crc in read_ledger(self.path).items() if self._exists(name)}
        self._ledger.truncate(0)
        self._ledger.write(b''.join(ledger_row(name, crc) for name, crc in kept.items()))

    def write(self, name: str, data: bytes) -> None:
        """Write a whole file. Any thread may call this."""
        with atomic(self._vacant(name)) as partial:
            partial.write_bytes(data)
            self._ledger.write(ledger_row(name, zlib.crc32(data)))

    @contextmanager
    def growing(self, name: str) -> Iterator[Path]:
        """Yield a hidden path to fill over time. It takes its name when the block ends well."""
        with atomic(self._vacant(name)) as partial:
            yield partial
            self._vacant(name)
            self._ledger.write(ledger_row(name, _checksum(partial)))

    def adopt(self, name: str, file: Path) -> None:
        """Move a finished file into place."""
        with self.growing(name) as partial:
            file.replace(partial)

    def close(self) -> None:
        self._ledger.close()

    def __enter__(self) -> 'OutputFolder':
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _lock(self) -> None:
        try:
            fcntl.flock(self._ledger, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise RoadsightError(
                f'Another run is writing to {self.path}. Wait for it, or choose another folder.'
            ) from error

    def _exists(self, name: str) -> bool:
        return os.path.lexists(self.path / name)

    def _vacant(self, name: str) -> Path:
        if self._exists(name):
            raise _in_the_way(self.path / name)
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return self.path / name

    def _earlier_results(self) -> list[Path]:
        ledger = read_ledger(self.path)
        earlier = []
        for claim in self._claims:
            for file in claim.rglob('*') if claim.is_dir() else [claim]:
                if file.is_dir() or not os.path.lexists(file):
                    continue
                checksum = ledger.get(file.relative_to(self.path).as_posix())
                ours = (
                    checksum is not None and not file.is_symlink() and checksum == _checksum(file)
                )
                if ours or file.name.startswith(PARTIAL_PREFIX):
                    earlier.append(file)
                elif file == claim or file.suffix in RESULT_SUFFIXES:
                    raise _in_the_way(file)
        return earlier


def _in_the_way(file: Path) -> RoadsightError:
    return RoadsightError(
        f'{file} exists, and roadsight did not write it or it was changed since. '
        'Move it, or choose another folder.'
    )


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open('rb') as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
