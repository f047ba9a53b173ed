"""Keep built engines. Loading one runs native code, so only this user's own are read."""

import fcntl
import json
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from roadsight_core.backends.base import BackendOptions, TransientError, log
from roadsight_core.errors import RoadsightError
from roadsight_core.files import PARTIAL_PREFIX, atomic
from roadsight_core.graph.verify import digest
from roadsight_core.paths import cache_folder

CACHE_FORMAT = 1
DOUBTFUL_FAILURE_S = 3600  # how long a crash or a timeout, which may have been bad luck, counts
POLL_S = 0.05


def engine_folder(options: BackendOptions) -> Path:
    return cache_folder(options.engine_cache) / 'engines'


def is_private(folder: Path) -> bool:
    try:
        status = folder.lstat()
    except OSError:
        return False
    ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
    return ours and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def prepare_folder(folder: Path) -> bool:
    """Make a folder if need be, and tell whether it is private and writable."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            return is_private(folder)
    except OSError:
        return False


def writable_folder(wanted: Path) -> Path:
    """Return `wanted`, or else a private temporary folder."""
    if prepare_folder(wanted):
        return wanted
    spare = Path(tempfile.gettempdir()) / f'roadsight-engines-{os.geteuid()}'
    if not prepare_folder(spare):
        spare = Path(_folder_for_this_process().name)
    log.warning(
        'The engine cache %s is not writable, or others can write to it. Using %s, which may not '
        'survive a reboot. Set ROADSIGHT_CACHE to a folder of your own.',
        wanted,
        spare,
    )
    return spare


@cache
def _folder_for_this_process() -> Any:
    return tempfile.TemporaryDirectory(prefix='roadsight-engines-')


@contextmanager
def locked(path: Path, options: BackendOptions, waiting: str) -> Iterator[None]:
    """Hold a file lock, which the kernel frees if this process dies. Any user can take it."""
    flags = os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        descriptor = os.open(path, flags | os.O_RDWR | os.O_CREAT, 0o644)  # as NFS needs
    except PermissionError:
        descriptor = os.open(path, flags | os.O_RDONLY)
    try:
        with suppress(PermissionError):
            os.fchmod(descriptor, 0o644)  # whatever the umask
        for _ in ticks(options, waiting):
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
        else:
            raise TransientError(f'Another process has held {path} for too long. End it.')
        yield
    finally:
        os.close(descriptor)


def ticks(options: BackendOptions, doing: str) -> Iterator[None]:
    """Pace a wait: report on it, stop it if it is cancelled, and end at the build's timeout."""
    start, next_report = time.monotonic(), 0
    while (elapsed := time.monotonic() - start) < options.build_timeout_s:
        yield
        if elapsed >= next_report:
            options.report(f'{doing} ({elapsed:.0f} s)')
            next_report = int(elapsed) + 5
        options.pause(POLL_S)


class Entry:
    """One engine's files: `.engine`, then `.json`, without which there is no entry."""

    def __init__(self, folder: Path, fields: dict[str, Any]) -> None:
        self.folder, self.fields = folder, fields
        self.key = digest(json.dumps(fields, sort_keys=True, separators=(',', ':')).encode())

    def path(self, suffix: str) -> Path:
        return self.folder / f'{self.key}.{suffix}'

    def read(self) -> bytes | None:
        """Return the plan if it is whole. TensorRT's own check can pass a damaged one."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(self.path('json').read_bytes())
            plan = self.path('engine').read_bytes()
            found = (record['fields'], record['size'], record['sha256'])
            if is_private(self.folder) and found == (self.fields, len(plan), digest(plan)):
                return plan
        return None

    def publish(self, plan: bytes, figures: list[str]) -> None:
        record = {'fields': self.fields, 'size': len(plan), 'sha256': digest(plan)}
        self._write('engine', plan)
        self._write('json', json.dumps(record | {'verification': figures}, indent=1).encode())

    def discard(self) -> None:
        """Remove the entry and whatever a killed build left. The caller holds the lock."""
        partials = self.folder.glob(f'{PARTIAL_PREFIX}*-{self.key}.*')
        for path in (self.path('json'), self.path('engine'), *partials):
            path.unlink(missing_ok=True)
        shutil.rmtree(self.path('job'), ignore_errors=True)

    def record_failure(self, message: str, doubtful: bool = False) -> None:
        record = {'message': message, 'doubtful': doubtful, 'time': time.time()}
        with suppress(OSError):  # a full disk must not hide the failure itself
            self._write('failed.json', json.dumps(record, indent=1).encode())

    def forget_failure(self) -> None:
        self.path('failed.json').unlink(missing_ok=True)

    def raise_past_failure(self) -> None:
        """Keep a respawning node from building for ever."""
        try:
            record = json.loads(self.path('failed.json').read_bytes())
            # A vehicle's clock may well run backwards over a reboot.
            age, doubtful = abs(time.time() - record['time']), record['doubtful']
            message = f'{record["message"]} This was an earlier build; to build again now, run '
        except (OSError, ValueError, KeyError, TypeError):
            return
        if not doubtful or age < DOUBTFUL_FAILURE_S:
            kind = TransientError if doubtful else RoadsightError
            raise kind(f'{message}`roadsight build --force`.')

    def _write(self, suffix: str, data: bytes) -> None:
        with atomic(self.path(suffix)) as partial, partial.open('wb') as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
