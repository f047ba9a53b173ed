"""Write an H.264 video that browsers play."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from roadsight_core.images import Array, resize, size_of


class VideoWriter:
    """The first picture sets the size; later ones are scaled to it."""

    def __init__(self, path: Path, rate: float) -> None:
        self._container = av.open(
            f'file:{path}', 'w', format='mp4', options={'movflags': '+faststart'}
        )
        self._stream: Any = self._container.add_stream(
            'libx264',
            Fraction(rate).limit_denominator(1001),
            options={'preset': 'ultrafast', 'crf': '26'},
        )
        self._size: tuple[int, int] | None = None

    def write(self, rgb: Array) -> None:
        if self._size is None:
            width, height = size_of(rgb)
            self._size = (width + width % 2, height + height % 2)  # colour has half the resolution
            encoder = self._stream.codec_context
            encoder.width, encoder.height = self._size
            encoder.pix_fmt = 'yuv420p'
            encoder.colorspace = 6  # OpenCV converts by BT.601
        planes: Array = cv2.cvtColor(resize(rgb, self._size), cv2.COLOR_RGB2YUV_I420)
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(planes, 'yuv420p')))

    def close(self) -> None:
        try:
            if self._size:
                self._container.mux(self._stream.encode())
        finally:
            self._container.close()
