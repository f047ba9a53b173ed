"""Write the nodes' messages into a ROS 2 bag."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any, Final

from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from roadsight.replay.folder import OutputFolder
from roadsight.replay.outputs import Output
from roadsight_core.errors import RoadsightError
from roadsight_core.files import PARTIAL_PREFIX
from roadsight_core.images import Array
from roadsight_core.messages import TF_MESSAGE, Header, Topic, to_rosbags
from roadsight_core.sources import Frame, Source
from roadsight_core.sources.bags.files import METADATA_FILE
from roadsight_core.sources.bags.types import typestore

BAG_VERSION: Final = 8  # version 9 spells QoS in a new way
STATIC_TRANSFORMS = '/tf_static'
_NEVER = QosTime(2**31 - 1, 2**32 - 1)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)

# Its topic, how that is published, and its bytes.
Message = tuple[str, Topic, Any]


class BagMessages:
    """Turns each frame's results into the messages that the live nodes would publish."""

    def __init__(self, outputs: Sequence[Output], patterns: Sequence[str], source: Source) -> None:
        self._outputs, self._source = outputs, source
        self._started = False
        self._names: list[dict[str, str]] = []
        for place, output in enumerate(outputs):
            clashes = any(other.prefix == output.prefix for other in outputs[:place])
            prefix = f'/{output.namespace}/{output.prefix}' if clashes else f'/{output.prefix}'
            self._names.append({topic: f'{prefix}/{topic}' for topic in output.topics})
        offered = [name for names in self._names for name in names.values()]
        self._chosen = set() if patterns else {x for x in offered if not x.endswith('/overlay')}
        for pattern in patterns:
            matches = [name for name in offered if fnmatchcase(name, f'/{pattern.lstrip("/")}')]
            if not matches:
                raise RoadsightError(f"No topic fits '{pattern}'. Use {', '.join(offered)}.")
            self._chosen.update(matches)

    def of(self, frame: Frame, results: Sequence[Any], rgb: Callable[[], Array]) -> list[Message]:
        header = Header(frame.stamp_ns, frame.frame_id)
        if not hasattr(self._source, 'topic'):
            header = Header(frame.time_ns, 'camera')
        messages = [] if self._started else self._transforms()
        for output, names, result in zip(self._outputs, self._names, results, strict=True):
            built = {} if self._started else output.latched(header)
            for topic, build in output.builders(result, header, rgb).items():
                if names[topic] in self._chosen:
                    built[topic] = build()
            for topic, fields in built.items():
                kind = output.topics[topic]
                data = typestore().serialize_cdr(
                    to_rosbags(typestore(), kind.type, fields), kind.type
                )
                messages.append((names[topic], kind, data))
        self._started = True
        return messages

    def _transforms(self) -> list[Message]:
        """RViz needs these to place the markers. One message, since only the last is latched."""
        recorded: list[Any] = getattr(self._source, 'static_transforms', list)()
        if not recorded:
            return []
        merged = typestore().types[TF_MESSAGE]([x for each in recorded for x in each.transforms])
        data = typestore().serialize_cdr(merged, TF_MESSAGE)
        return [(STATIC_TRANSFORMS, Topic(TF_MESSAGE, latched=True), data)]


@contextmanager
def bag_writer(folder: OutputFolder, name: str) -> Iterator[Callable[[int, list[Message]], None]]:
    """Yield a function that records messages. The bag takes its name only when it is whole."""
    scratch = folder.path / f'{PARTIAL_PREFIX}{name}'
    writer = Writer(scratch / name, version=BAG_VERSION, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    connections = {}

    def write(time_ns: int, messages: list[Message]) -> None:
        for topic, kind, data in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic,
                    kind.type,
                    typestore=typestore(),
                    offered_qos_profiles=[_LATCHED] if kind.latched else [],
                )
            writer.write(connections[topic], time_ns, data)

    try:
        with writer:
            yield write
        for file in (f'{name}.mcap', METADATA_FILE):
            folder.adopt(f'{name}/{file}', scratch / name / file)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
