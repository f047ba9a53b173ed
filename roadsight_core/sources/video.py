"""A video file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from roadsight_core.errors import RoadsightError
from roadsight_core.sources.base import (
    NANOSECONDS,
    USUAL_RATE,
    Frame,
    Read,
    Selection,
    Source,
    frame_name,
    picture_of,
)


class Video(Source):
    def __init__(self, path: Path, selection: Selection) -> None:
        self.path = path
        self.selection = selection
        self._damaged = False
        with self._open() as container:
            stream = container.streams.video[0]
            self.rate = float(stream.average_rate or stream.guessed_rate or USUAL_RATE)
            seconds = (container.duration or 0) / av.time_base
            self.count = selection.count(stream.frames or round(seconds * self.rate), seconds)

    @property
    def damage(self) -> list[str]:
        return [f'{self.path.name} is cut off or damaged'] if self._damaged else []

    def frames(self) -> Iterator[Frame]:
        reformatter = VideoReformatter()
        first = None
        with self._open() as container:
            for index, picture in enumerate(self._decode(container)):
                time = index / self.rate if picture.pts is None else picture.pts * picture.time_base
                first = time if first is None else first
                seconds = float(time - first)
                if seconds >= self.selection.end:
                    return
                if self.selection.takes(index, seconds):
                    stamp = round(seconds * NANOSECONDS)
                    yield Frame(
                        frame_name(index), index, rgb_of(picture, reformatter), stamp, stamp
                    )

    def _decode(self, container: Any) -> Iterator[Any]:
        stream = container.streams.video[0]
        packets = 0
        try:
            for packet in container.demux(stream):
                packets += packet.size > 0
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self._damaged = True
        except av.FFmpegError:
            self._damaged = True
        # An AVI counts frames that it does not store.
        self._damaged |= packets < stream.frames and container.format.name != 'avi'

    def _open(self) -> Any:
        refusal = RoadsightError(
            f'{self.path} is damaged, or not an image, a video or a bag. Check the file.'
        )
        try:
            # A playlist must not send us to the network.
            container = av.open(f'file:{self.path}', options={'protocol_whitelist': 'file'})
        except av.FFmpegError as error:
            raise refusal from error
        # FFmpeg would play a text file as a film of a terminal.
        if not container.streams.video or container.format.name == 'tty':
            container.close()
            raise refusal
        return container


def rgb_of(picture: Any, reformatter: VideoReformatter) -> Read:
    """Convert a decoded picture now, upright as a player shows it, and return its `read`."""
    rgb = reformatter.reformat(picture, format='rgb24').to_ndarray()
    upright = np.ascontiguousarray(np.rot90(rgb, round(picture.rotation / 90)))
    return lambda _: picture_of(upright)
