"""Labels, or a live node's results, that were recorded beside the camera."""

import sqlite3
from functools import partial
from typing import Any

import numpy as np
import zstandard

from hssn_ros.datasets.classes import Meaning, legend_of
from hssn_ros.hierarchy import UNLABELLED, Hierarchy
from roadsight.evaluation.labels import Labels, MaskReader, Truth, fitting
from roadsight_core.encodings import decode
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Size
from roadsight_core.messages import COMPRESSED_IMAGE, IMAGE, LABEL_INFO, Header
from roadsight_core.sources import Frame
from roadsight_core.sources.bags.bag import Bag
from roadsight_core.sources.bags.part import Record
from semline_ros.datasets.sample import numbers, polylines

IMAGE_MARKER = 'visualization_msgs/msg/ImageMarker'
LINE_LIST = 2
PNG_MAGIC = b'\x89PNG'
PNG_BIT_DEPTH = 24  # the byte that holds it


class TopicLabels(Labels):
    """Matched by header stamp, or by the time of recording where stamps are zero.

    Labels may be recorded long after their frames, so they are first set aside in a temporary
    database, which SQLite keeps on disk. Without a hierarchy they are lines.
    """

    def __init__(
        self, bag: Bag, name: str, hierarchy: Hierarchy | None, legend: MaskReader | None = None
    ) -> None:
        topic = bag.topic(name)
        kinds = (IMAGE, COMPRESSED_IMAGE) if hierarchy else (IMAGE_MARKER,)
        if topic.type not in kinds:
            raise RoadsightError(
                f'{topic.name} holds {topic.type}, but this model is scored on '
                f'{" or ".join(kinds)}. Choose another topic.'
            )
        self._bag, self._topic = bag, topic.name
        self._masks = legend or (_announced(bag, topic.name, hierarchy) if hierarchy else None)
        self.classes = self._masks.classes if self._masks else None
        self.count, self.example = 0, 'none'
        self._database = sqlite3.connect('', check_same_thread=False)
        self._database.execute('CREATE TABLE labels (stamp, time, data)')
        self._database.execute('CREATE INDEX by_stamp ON labels (stamp, time)')
        packer = zstandard.ZstdCompressor(1)
        for record in bag.records([topic.name]):
            stamp = Header.of(bag.message(record)).stamp_ns or record.time_ns
            row = stamp, record.time_ns, packer.compress(record.data)
            self._database.execute('INSERT INTO labels VALUES (?, ?, ?)', row)
            self.count += 1
            self.example = f'stamped {stamp}' if self.count == 1 else self.example

    def take(self, frame: Frame) -> Truth | None:
        # Where a stamp repeats, its label is the next one recorded, or else the last before.
        for order in ('time >= ? ORDER BY time', 'time < ? ORDER BY time DESC'):
            query = f'SELECT rowid, time, data FROM labels WHERE stamp = ? AND {order} LIMIT 1'
            key = frame.stamp_ns or frame.time_ns, frame.time_ns
            for row, time_ns, data in self._database.execute(query, key).fetchall():
                self._database.execute('DELETE FROM labels WHERE rowid = ?', (row,))
                message = self._bag.message(
                    Record(self._topic, time_ns, zstandard.decompress(data))
                )
                return partial(self._read, message, f'{self._topic} at frame {frame.name}')
        return None

    def close(self) -> None:
        self._database.close()

    def _read(self, message: Any, place: str, size: Size) -> Any:
        if self._masks is None:
            return _lines(message, place)
        return fitting(self._masks(_ids(message, place), place), size, place)


def _announced(bag: Bag, name: str, hierarchy: Hierarchy) -> MaskReader:
    """Take the ids from `label_info`, or else from the level that the topic is named for."""
    name = name.removesuffix('/compressed')
    info = bag.beside(name, 'label_info', LABEL_INFO)
    if info and (message := next(bag.messages(info.name), None)):
        legend = {
            entry.class_id: Meaning(entry.class_name)
            for entry in message.class_map
            if entry.class_id < UNLABELLED
        }
        try:
            return MaskReader.of(legend, hierarchy, info.name)
        except RoadsightError as error:
            raise RoadsightError(f'{error} Name that file with --legend.') from error
    levels = (*hierarchy.levels, hierarchy.certain)
    level = next((each for each in levels if name.endswith(f'/{each.name}/labels')), levels[0])
    return MaskReader.of(legend_of(level.names), hierarchy, name)


def _ids(message: Any, place: str) -> Array:
    if hasattr(message, 'format'):
        start = bytes(message.data[: PNG_BIT_DEPTH + 2])
        kind, fits = message.format, start[:4] == PNG_MAGIC and start[-2:] == b'\x08\x00'
    else:
        kind, fits = message.encoding, message.encoding.lower() in ('mono8', '8uc1')
    if not fits:
        raise RoadsightError(
            f'{place} is {kind[:40]!r}. Record one id a pixel, as mono8 or as an 8-bit grey PNG.'
        )
    return np.ascontiguousarray(decode(message).pixels[..., 0])


def _lines(marker: Any, place: str) -> list[Array]:
    """Join the segments of a LINE_LIST into curves, wherever one starts at the last one's end."""
    if marker.type != LINE_LIST or len(marker.points) % 2:
        raise RoadsightError(f"{place} is no LINE_LIST. Put a frame's lines in one such marker.")
    ends = numbers([(point.x, point.y) for point in marker.points], place, 4).reshape(-1, 2, 2)
    starts = np.flatnonzero((ends[1:, 0] != ends[:-1, 1]).any(1)) + 1
    runs = np.split(ends, starts) if len(ends) else []
    return polylines([np.vstack([run[0, 0], run[:, 1]]) for run in runs], place)
