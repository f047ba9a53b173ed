"""A whole recording: its parts, topics and messages."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import zstandard
from rosbags.serde import SerdeError

from roadsight_core.errors import RoadsightError
from roadsight_core.settings import read_yaml
from roadsight_core.sources.bags import mcap_part, sqlite_part
from roadsight_core.sources.bags.compression import ZSTD_MAGIC, unpack
from roadsight_core.sources.bags.files import METADATA_FILE, part_files
from roadsight_core.sources.bags.part import Part, Record, Topic
from roadsight_core.sources.bags.types import typestore

MAX_LISTED_TOPICS = 30


class Bag:
    """Any bag that can be read, whole or in part. Close it to drop unpacked copies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._lost: list[str] = []
        self._parts: dict[str, Part] = {}
        files = part_files(path)
        for file in files:
            if part := self._open(file):
                self._parts[file.name] = part
            else:
                self._lost.append(f'{file.name} is empty or not a bag file')
        if not self._parts:
            self.close()
            raise RoadsightError(
                f'{path} is empty or not a bag in ROS 1, sqlite3 or MCAP format. Check the path.'
            )
        self._lost += [f'{name} is missing' for name in _missing(path, files)]
        starts = [part.start_ns for part in self._parts.values() if part.start_ns is not None]
        self.start_ns = min(starts, default=0)
        self.end_ns = max(part.end_ns for part in self._parts.values())
        self.topics: dict[str, Topic] = {}
        for part in self._parts.values():
            for topic in part.topics.values():
                self.topics.setdefault(topic.name, replace(topic, count=0)).count += topic.count

    @property
    def damage(self) -> list[str]:
        """What could not be read. Reading may add to it."""
        cut = [name for name, part in self._parts.items() if part.damaged]
        return [f'{name} is cut off or damaged' for name in cut] + self._lost

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages of some topics, part after part."""
        for part in sorted(self._parts.values(), key=lambda part: part.start_ns or 0):
            if any(part.topics[name].count for name in topics if name in part.topics):
                yield from part.records(topics)

    def message(self, record: Record) -> Any:
        """Deserialize a record. ROS 1 messages come out with the fields of ROS 2."""
        topic = self.topics[record.topic]
        data: Any = record.data
        try:
            if topic.serialization == 'ros1':
                data = typestore().ros1_to_cdr(data, topic.type)
            elif data[:4] == ZSTD_MAGIC:  # CDR starts with a zero
                data = unpack('zstd', data)
            return typestore().deserialize_cdr(memoryview(data), topic.type)
        except (SerdeError, zstandard.ZstdError, AssertionError, KeyError, TypeError) as error:
            raise RoadsightError(
                f'A message on {topic.name} is damaged or no {topic.type}. Record it again.'
            ) from error

    def messages(self, name: str) -> Iterator[Any]:
        """Yield a topic's messages, leaving out damaged ones. Stops reading after the last."""
        for record in islice(self.records([name]), self.topics[name].count):
            with suppress(RoadsightError):
                yield self.message(record)

    def beside(self, name: str, sibling: str, kind: str) -> Topic | None:
        """Return the filled topic of type `kind` that is called `sibling` next to `name`."""
        topic = self.find(f'{name.rpartition("/")[0]}/{sibling}')
        return topic if topic and topic.count and topic.type == kind else None

    def find(self, name: str) -> Topic | None:
        """Return a topic, whether or not either name has its leading slash."""
        return self.topics.get(f'/{name.lstrip("/")}') or self.topics.get(name.lstrip('/'))

    def topic(self, name: str) -> Topic:
        """Return a topic that holds messages, or say which ones there are."""
        topic = self.find(name)
        if topic is None or not topic.count:
            raise RoadsightError(f"{self.path} has no messages on '{name}'. {self.describe()}")
        return topic

    def describe(self) -> str:
        """List the topics and any damage, for the end of an error message."""
        listed = [
            f'{topic.name} ({topic.type.replace("/msg/", "/")}, {topic.count})'
            for topic in list(self.topics.values())[:MAX_LISTED_TOPICS]
        ]
        if len(self.topics) > MAX_LISTED_TOPICS:
            listed.append(f'{len(self.topics) - MAX_LISTED_TOPICS} more')
        damage = ''.join(f' {fault}.' for fault in self.damage)
        return f'Its topics: {", ".join(listed) or "none"}.{damage}'

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def _open(self, file: Path) -> Part | None:
        with file.open('rb') as stream:
            magic = stream.read(16)
        if magic.startswith(ZSTD_MAGIC) and not self._is_copy(file):
            return self._open(self._unpacked(file))
        if magic.startswith(mcap_part.MAGIC):
            return mcap_part.McapPart(file)
        if magic == sqlite_part.MAGIC:
            log = file.with_name(f'{file.name}-wal')
            if not (log.is_file() and log.stat().st_size):
                return sqlite_part.SqlitePart(file)
            # The last messages before a power loss are in the log. The original stays as it is.
            for each in (file, log):
                shutil.copyfile(each, self._copy_path(each.name))
            return sqlite_part.SqlitePart(self._copy_path(file.name), private=True)
        if magic.startswith(b'#ROSBAG V2'):
            from roadsight_core.sources.bags.ros1_part import Ros1Part

            return Ros1Part(file)
        return None

    def _is_copy(self, file: Path) -> bool:
        return self._scratch is not None and file.parent == Path(self._scratch.name)

    def _copy_path(self, name: str) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix='roadsight-')
        return Path(self._scratch.name) / name

    def _unpacked(self, file: Path) -> Path:
        copy = self._copy_path(file.name)
        try:
            with file.open('rb') as packed, copy.open('wb') as plain:
                zstandard.ZstdDecompressor().copy_stream(packed, plain)
        except zstandard.ZstdError:
            pass  # what was unpacked before the damage is read as a file that was cut off
        except OSError as error:
            raise RoadsightError(
                f'Cannot unpack {file} into {copy.parent}: {error.strerror}. '
                'Set TMPDIR to a folder with room for it.'
            ) from error
        return copy


def _missing(path: Path, files: list[Path]) -> list[str]:
    try:
        listed = read_yaml(path / METADATA_FILE)['rosbag2_bagfile_information']
        names = [Path(name).name for name in listed['relative_file_paths']]
    except (RoadsightError, KeyError, TypeError):
        return []
    present = {file.name.removesuffix('.zstd') for file in files}
    # Parts that were renamed together are not missing.
    absent = [name for name in names if name.removesuffix('.zstd') not in present]
    return absent if len(files) < len(names) else []
