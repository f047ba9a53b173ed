"""The frames of one camera in a bag, with their calibration."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from roadsight_core.encodings import DEPTH_ENCODINGS, DecodeOptions, Picture, decode
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Size
from roadsight_core.messages import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    IMAGE,
    LABEL_INFO,
    TF_MESSAGE,
    Header,
)
from roadsight_core.rig import Rig, RigSettings
from roadsight_core.sources.bags.bag import Bag
from roadsight_core.sources.bags.part import Record, Topic
from roadsight_core.sources.bags.types import FFMPEG_PACKET, FOXGLOVE_VIDEO
from roadsight_core.sources.base import (
    NANOSECONDS,
    USUAL_RATE,
    Frame,
    Selection,
    Source,
    frame_name,
    unreadable,
)

CAMERA_TYPES = (IMAGE, COMPRESSED_IMAGE, FOXGLOVE_VIDEO, FFMPEG_PACKET)
JPEG_MAGIC = b'\xff\xd8'
RESULT_NAMES = ('labels', 'confidence', 'overlay')
# A word in a message's format, and FFmpeg's decoder for it.
VIDEO_CODECS = {'264': 'h264', '265': 'hevc', 'hevc': 'hevc', 'vp9': 'vp9'}


class BagCamera(Source):
    def __init__(
        self,
        path: Path,
        selection: Selection,
        topic: str | None = None,
        leave_out: Collection[str] = (),
        decoding: DecodeOptions | None = None,
        rig: RigSettings | None = None,
    ) -> None:
        self.path, self.selection = path, selection
        self._decoding, self._rig_settings = decoding or DecodeOptions(), rig
        self.bag = Bag(path)
        try:
            self.topic = _named(self.bag, topic) if topic else _only_camera(self.bag, leave_out)
            self._codec = _video_codec(self.topic, next(self.bag.messages(self.topic.name), None))
        except BaseException:
            self.close()
            raise
        self.start_ns = self.bag.start_ns
        seconds = (self.bag.end_ns - self.start_ns) / NANOSECONDS
        rate = (self.topic.count - 1) / seconds if seconds > 0 else 0
        self.rate = rate if 0.1 <= rate <= 1000 else USUAL_RATE
        self.count = selection.count(self.topic.count, seconds)

    @property
    def damage(self) -> list[str]:
        return self.bag.damage

    def frames(self) -> Iterator[Frame]:
        if not self._codec:
            yield from (frame for frame, _ in self._read())
            return
        from roadsight_core.sources.bags.video_topic import VideoTopic

        video = VideoTopic(self._codec, self._takes)
        for frame, message in self._read():
            yield from video.feed(frame, bytes(message.data) if message else b'')
        yield from video.finish()

    def static_transforms(self) -> list[Any]:
        return [message for name in self._tf('tf_static') for message in self.bag.messages(name)]

    def close(self) -> None:
        self.bag.close()

    def _takes(self, frame: Frame) -> bool:
        return self.selection.takes(frame.index, self.seconds(frame))

    def _read(self) -> Iterator[tuple[Frame, Any]]:
        """Read from the very start, since frames are numbered over the whole recording."""
        rig, followed = self._start_rig()
        index = 0
        for record in self.bag.records([self.topic.name, *followed]):
            if record.topic != self.topic.name:
                self._follow(rig, record)
                continue
            seconds = (record.time_ns - self.start_ns) / NANOSECONDS
            if seconds >= self.selection.end:
                return
            if self._codec or self.selection.takes(index, seconds):
                frame, message = self._frame(record, index)
                yield (_calibrated(frame, rig) if self._rig_settings else frame), message
            index += 1

    def _frame(self, record: Record, index: int) -> tuple[Frame, Any]:
        name = frame_name(index)
        try:
            message = self.bag.message(record)
        except RoadsightError as error:
            return Frame(name, index, unreadable(error), time_ns=record.time_ns), None
        if self.topic.type == FOXGLOVE_VIDEO:
            stamp = message.timestamp
            header = Header(stamp.sec * NANOSECONDS + stamp.nanosec, message.frame_id)
        else:
            header = Header.of(message)
        read = partial(self._decode, message)
        stamp, frame_id = header
        is_jpeg = self.topic.type == COMPRESSED_IMAGE and bytes(message.data[:2]) == JPEG_MAGIC
        return Frame(name, index, read, stamp, record.time_ns, frame_id, is_jpeg), message

    def _decode(self, message: Any, at_least: Size | None) -> Picture:
        return decode(message, replace(self._decoding, at_least=at_least))

    def _start_rig(self) -> tuple[Rig, list[str]]:
        """Take in what is latched, wherever in the bag it lies. Return the topics to follow."""
        rig = Rig(self._rig_settings, self.topic.name)
        info = self.bag.beside(_base(self.topic), 'camera_info', CAMERA_INFO)
        if not self._rig_settings or not info:
            return rig, []
        rig.info = next(self.bag.messages(info.name), None)
        for message in self.static_transforms():
            rig.transforms.add(message, static=True)
        return rig, [info.name, *self._tf('tf')]

    def _follow(self, rig: Rig, record: Record) -> None:
        with suppress(RoadsightError):  # the last good one still holds
            message = self.bag.message(record)
            if self.bag.topics[record.topic].type == CAMERA_INFO:
                rig.info = message
            else:
                rig.transforms.add(message, static=False)

    def _tf(self, name: str) -> list[str]:
        return [
            topic.name
            for topic in self.bag.topics.values()
            if topic.type == TF_MESSAGE and topic.name.rpartition('/')[2] == name
        ]


def _calibrated(frame: Frame, rig: Rig) -> Frame:
    lens = None
    try:
        lens = rig.calibration()
        camera = rig.camera(Header(frame.stamp_ns, frame.frame_id), lens.size)
    except RoadsightError as error:
        return replace(frame, lens=lens, uncalibrated=str(error))
    return replace(frame, lens=lens, camera=camera)


def _base(topic: Topic) -> str:
    """Return image_transport's base topic."""
    parent, _, last = topic.name.rpartition('/')
    is_transport = topic.type != IMAGE and last in ('compressed', 'ffmpeg', 'foxglove', 'zstd')
    return parent if is_transport else topic.name


def _named(bag: Bag, name: str) -> Topic:
    topic = bag.topic(name)
    if topic.type not in CAMERA_TYPES or topic.serialization not in ('cdr', 'ros1'):
        raise RoadsightError(
            f'{topic.name} holds {topic.type} in {topic.serialization}, which is no camera '
            f'picture that can be read. Choose another --topic. {bag.describe()}'
        )
    return topic


def _only_camera(bag: Bag, leave_out: Collection[str]) -> Topic:
    taken = [bag.find(name) for name in leave_out]
    cameras: dict[str, Topic] = {}
    for topic in sorted(bag.topics.values(), key=lambda topic: topic.name):
        if topic not in taken and _is_camera(bag, topic):
            cameras.setdefault(_base(topic), topic)  # the raw one sorts first
    if not cameras:
        raise RoadsightError(
            f'{bag.path} has no camera topic. Record an Image or a CompressedImage. '
            f'{bag.describe()}'
        )
    if len(cameras) > 1:
        names = ', '.join(topic.name for topic in cameras.values())
        raise RoadsightError(f'{bag.path} has several cameras: {names}. Pick one with --topic.')
    return next(iter(cameras.values()))


def _is_camera(bag: Bag, topic: Topic) -> bool:
    if not topic.count or topic.type not in CAMERA_TYPES:
        return False
    base = _base(topic)
    if base.rpartition('/')[2] in RESULT_NAMES or (
        base.endswith('/color') and bag.beside(base, 'label_info', LABEL_INFO)
    ):
        return False
    described = _format(next(bag.messages(topic.name), None))
    return not described.startswith(DEPTH_ENCODINGS) and 'depth' not in described


def _format(message: Any) -> str:
    return (getattr(message, 'format', '') or getattr(message, 'encoding', '')).lower()


def _video_codec(topic: Topic, message: Any) -> str | None:
    described = _format(message)
    codec = next((codec for word, codec in VIDEO_CODECS.items() if word in described), None)
    if codec is None and topic.type in (FOXGLOVE_VIDEO, FFMPEG_PACKET):
        raise RoadsightError(
            f'{topic.name} is video in the format {described[:40]!r}. Record H.264, H.265 or VP9.'
        )
    return codec
