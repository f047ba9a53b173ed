"""H.264, H.265 and other video streams that are recorded one packet a message."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import av
from av.video.reformatter import VideoReformatter

from roadsight_core.errors import RoadsightError
from roadsight_core.sources.base import Frame, unreadable
from roadsight_core.sources.video import rgb_of

MAX_REORDERING = 32  # H.264 and H.265 hold back at most 16 pictures


class VideoTopic:
    """Decodes every packet, since each picture builds on those before it."""

    def __init__(self, codec: str, wanted: Callable[[Frame], bool]) -> None:
        self._decoder: Any = av.CodecContext.create(codec, 'r')
        self._reformatter = VideoReformatter()
        self._wanted = wanted
        self._waiting: dict[int, Frame] = {}

    def feed(self, frame: Frame, data: bytes) -> Iterator[Frame]:
        """Take a frame's packet, and yield the frames that are complete."""
        packet = av.Packet(data)
        packet.pts = frame.index
        self._waiting[frame.index] = frame
        if data:  # an empty packet would end the stream
            yield from self._decode(packet)
        yield from self._give_up(frame.index - MAX_REORDERING)

    def finish(self) -> Iterator[Frame]:
        yield from self._decode(None)
        yield from self._give_up(max(self._waiting, default=0))

    def _decode(self, packet: av.Packet | None) -> Iterator[Frame]:
        try:
            pictures = self._decoder.decode(packet)
        except av.FFmpegError:
            return  # its frame is reported when we give up on it
        for picture in pictures:
            frame = self._waiting.pop(picture.pts, None)
            if frame and self._wanted(frame):
                yield replace(frame, read=rgb_of(picture, self._reformatter))

    def _give_up(self, last: int) -> Iterator[Frame]:
        error = RoadsightError('The video packet is damaged, or comes before the first key frame.')
        for index in [index for index in self._waiting if index <= last]:
            if self._wanted(frame := self._waiting.pop(index)):
                yield replace(frame, read=unreadable(error))
