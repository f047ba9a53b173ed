"""A ROS 1 bag file, with or without its index."""

from collections.abc import Collection, Iterator
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any

from rosbags.rosbag1 import Reader, ReaderError
from rosbags.rosbag1.reader import Header, RecordType, read_uint32

from roadsight_core.sources.bags.compression import unpack
from roadsight_core.sources.bags.part import (
    MAX_RECORD_BYTES,
    Part,
    Record,
    Topic,
    open_written,
    ros2_type,
)

MAGIC = b'#ROSBAG V2.0\n'


class Ros1Part(Part):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            with Reader(path) as reader:
                for connection in reader.connections:
                    self._declare(connection.topic, connection.msgtype).count += connection.msgcount
                self.start_ns = reader.start_time if reader.connections else None
                self.end_ns = reader.end_time
            self._indexed = True
        except (ReaderError, AssertionError, ValueError):
            self.topics.clear()
            self._indexed, self.damaged = False, True
            self._count_by_reading()

    def _declare(self, name: str, kind: str) -> Topic:
        return self.topics.setdefault(name, Topic(name, ros2_type(kind), 'ros1'))

    def _read(self, topics: Collection[str]) -> Iterator[Record]:
        if not self._indexed:
            yield from self._scan(topics)
            return
        with Reader(self.path) as reader:
            chosen = [each for each in reader.connections if each.topic in topics]
            for connection, time_ns, data in reader.messages(chosen) if chosen else ():
                yield Record(connection.topic, time_ns, data)

    def _scan(self, topics: Collection[str]) -> Iterator[Record]:
        names: dict[int, str] = {}
        with open_written(self.path) as stream:
            stream.seek(len(MAGIC))
            for header, body in _records(stream):
                kind = header.get_uint8('op')
                if kind == RecordType.CONNECTION:
                    fields = Header.read(BytesIO(len(body).to_bytes(4, 'little') + body))
                    topic = self._declare(header.get_string('topic'), fields.get_string('type'))
                    names[header.get_uint32('conn')] = topic.name
                elif kind == RecordType.MSGDATA and names[header.get_uint32('conn')] in topics:
                    yield Record(names[header.get_uint32('conn')], header.get_time('time'), body)


def _records(stream: Any) -> Iterator[tuple[Header, bytes]]:
    while stream.peek(1):
        header = Header.read(stream)
        length = read_uint32(stream)
        if length > MAX_RECORD_BYTES:
            raise EOFError
        if header.get_uint8('op') != RecordType.CHUNK:
            body = stream.read(length)
            if len(body) < length:
                raise EOFError
            yield header, body
        elif (method := header.get_string('compression')) != 'none':
            # The chunk that was being written still has length 0.
            plain = unpack(method, stream.read(length or MAX_RECORD_BYTES))
            yield from _records(BufferedReader(BytesIO(plain)))
        # The records of a plain chunk simply follow its header.
