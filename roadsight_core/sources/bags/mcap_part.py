"""An MCAP file, with or without its index."""

import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Schema

from roadsight_core.sources.bags.compression import unpack
from roadsight_core.sources.bags.part import (
    MAX_RECORD_BYTES,
    Part,
    Record,
    Topic,
    open_written,
    ros2_type,
)

MAGIC = b'\x89MCAP0\r\n'
_PREFIX = struct.Struct('<BQ')  # opcode, length
_MESSAGE = struct.Struct('<H4xQ8x')  # channel, log time
_CHUNK = struct.Struct('<28xI')  # length of the compression's name


class McapPart(Part):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        summary = self._summary()
        self._indexed = bool(summary and summary.statistics and summary.chunk_indexes)
        if not self._indexed:
            self._count_by_reading()
            return
        self.start_ns = summary.statistics.message_start_time
        self.end_ns = summary.statistics.message_end_time
        for channel in summary.channels.values():
            topic = self._declare(channel, summary.schemas)
            topic.count += summary.statistics.channel_message_counts.get(channel.id, 0)

    def _summary(self) -> Any:
        with self.path.open('rb') as stream:
            try:
                stream.seek(-len(MAGIC), 2)
                if stream.read() != MAGIC:
                    return None
                stream.seek(0)
                return SeekingReader(stream, record_size_limit=MAX_RECORD_BYTES).get_summary()
            except (McapError, struct.error, ValueError, OSError):
                return None

    def _declare(self, channel: Channel, schemas: dict[int, Schema]) -> Topic:
        schema = schemas.get(channel.schema_id)
        kind = ros2_type(schema.name) if schema else 'unknown'
        return self.topics.setdefault(
            channel.topic, Topic(channel.topic, kind, channel.message_encoding)
        )

    def _read(self, topics: Collection[str]) -> Iterator[Record]:
        if not self._indexed:
            with open_written(self.path) as stream:
                yield from self._scan(stream, topics)
            return
        with self.path.open('rb') as stream:
            reader = SeekingReader(stream, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
            for _, channel, message in reader.iter_messages(topics):
                yield Record(channel.topic, message.log_time, message.data)

    def _scan(self, stream: IO[bytes], topics: Collection[str]) -> Iterator[Record]:
        # The library's own scan drops the whole chunk in which the file ends.
        schemas: dict[int, Schema] = {}
        channels: dict[int, str] = {}
        stream.seek(len(MAGIC))
        for opcode, body in _records(stream):
            if opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(BytesIO(body)))
                schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(BytesIO(body)))
                channels[channel.id] = self._declare(channel, schemas).name
            elif opcode == Opcode.MESSAGE:
                channel_id, time_ns = _MESSAGE.unpack_from(body)
                if channels[channel_id] in topics:
                    yield Record(channels[channel_id], time_ns, body[_MESSAGE.size :])
            elif opcode == Opcode.DATA_END:
                return
        raise EOFError


def _records(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    while prefix := stream.read(_PREFIX.size):
        opcode, length = _PREFIX.unpack(prefix)
        if opcode == 0 or length > MAX_RECORD_BYTES:
            raise EOFError
        body = stream.read(length)
        if opcode == Opcode.CHUNK:
            name_end = _CHUNK.size + _CHUNK.unpack_from(body)[0]
            method = body[_CHUNK.size : name_end].decode()
            yield from _records(BytesIO(unpack(method, body[name_end + 8 :])))
        if len(body) < length:
            raise EOFError
        yield opcode, body
