"""What the three storage formats of a bag have in common."""

import io
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

MAX_RECORD_BYTES = 1 << 30


@dataclass
class Topic:
    """A recorded topic. `type` is spelt as in ROS 2."""

    name: str
    type: str
    serialization: str = 'cdr'
    count: int = 0


class Record(NamedTuple):
    """A message as stored, with the time at which it was recorded."""

    topic: str
    time_ns: int
    data: bytes


class Part(ABC):
    """One storage file. A damaged one gives what lies before the damage."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.start_ns: int | None = None
        self.end_ns = 0
        self.damaged = False

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages of some topics in the order of their arrival."""
        try:
            yield from self._read(topics)
        except OSError:
            raise
        except Exception:  # parsers and decompressors raise many kinds on damaged bytes
            self.damaged = True

    def _count_by_reading(self) -> None:
        """Fill in counts and times where there is no index. Reading declares the topics."""
        for record in self.records(self.topics.keys()):
            self.topics[record.topic].count += 1
            if self.start_ns is None:
                self.start_ns = record.time_ns
            self.end_ns = record.time_ns

    @abstractmethod
    def _read(self, topics: Collection[str]) -> Iterator[Record]: ...


class _Written(io.FileIO):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._end = self.seek(0, io.SEEK_END)
        while self._end:
            start = self.seek(max(self._end - (1 << 20), 0))
            self._end = start + len(self.read(self._end - start).rstrip(b'\0'))
            if self._end > start:
                break
        self.seek(0)

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[: max(self._end - self.tell(), 0)]) or 0


def open_written(path: Path) -> io.BufferedReader:
    """Open a file without the zeros that a power loss leaves, which would pass for pixels."""
    return io.BufferedReader(_Written(path))


def ros2_type(name: str) -> str:
    """Spell `sensor_msgs/Image` as `sensor_msgs/msg/Image`."""
    return name.replace('/', '/msg/') if name.count('/') == 1 else name
