"""A rosbag2 sqlite3 file."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from roadsight_core.sources.bags.part import Part, Record, Topic

MAGIC = b'SQLite format 3\0'


class SqlitePart(Part):
    """`private` marks our own copy, into which SQLite may play back a write-ahead log."""

    def __init__(self, path: Path, private: bool = False) -> None:
        super().__init__(path)
        self._uri = path.resolve().as_uri() + ('' if private else '?immutable=1')
        self._names: dict[int, str] = {}
        with closing(self._connect()) as database:
            try:
                rows = database.execute('SELECT id, name, type, serialization_format FROM topics')
                for key, name, kind, serialization in rows:
                    self._names[key] = name
                    self.topics.setdefault(name, Topic(name, kind, serialization))
                pages = database.execute('PRAGMA page_size').fetchone()[0] * self._page_count()
                self.damaged = pages > path.stat().st_size
                if not self.damaged:
                    self._count(database)
            except sqlite3.DatabaseError:
                self.damaged = True
        if self.damaged:
            self._count_by_reading()

    def _page_count(self) -> int:
        with self.path.open('rb') as stream:
            return int.from_bytes(stream.read(32)[28:], 'big')

    def _connect(self) -> sqlite3.Connection:
        # The frames are read on another thread than the one that closes the reading.
        database = sqlite3.connect(self._uri, uri=True, check_same_thread=False)
        # Without this SQLite refuses a file that is shorter than its header says.
        database.execute('PRAGMA writable_schema = ON')
        return database

    def _count(self, database: sqlite3.Connection) -> None:
        query = 'SELECT topic_id, COUNT(*), MIN(timestamp), MAX(timestamp) FROM messages GROUP BY 1'
        rows = [row for row in database.execute(query) if row[0] in self._names]
        for key, count, _, _ in rows:
            self.topics[self._names[key]].count += count
        self.start_ns = min((row[2] for row in rows), default=None)
        self.end_ns = max((row[3] for row in rows), default=0)

    def _read(self, topics: Collection[str]) -> Iterator[Record]:
        keys = [key for key, name in self._names.items() if name in topics]
        # The index on time may lie beyond a cut.
        order = 'id' if self.damaged else 'timestamp, id'
        query = (
            'SELECT topic_id, timestamp, data FROM messages '
            f'WHERE topic_id IN ({", ".join("?" * len(keys))}) ORDER BY {order}'
        )
        with closing(self._connect()) as database:
            for key, time_ns, data in database.execute(query, keys):
                yield Record(self._names[key], time_ns, data)
