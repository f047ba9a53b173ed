"""Encode pictures for files and pages."""

import cv2

from roadsight_core.images import Array, resize, size_of

JPEG_QUALITY = 85
# Runs of one id need no filter, which saves a quarter of the time. Older OpenCV has no such choice.
_UNFILTERED = (
    [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    if hasattr(cv2, 'IMWRITE_PNG_FILTER')
    else []
)


def jpeg(rgb: Array) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode('.jpg', bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def png(pixels: Array) -> bytes:
    """Encode HxW ids or HxWx3 RGB without loss."""
    if pixels.ndim == 2:
        return cv2.imencode('.png', pixels, _UNFILTERED)[1].tobytes()
    return cv2.imencode('.png', cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


def shrunk(rgb: Array, longest: int) -> Array:
    """Scale a picture down until its longer side is at most `longest`."""
    width, height = size_of(rgb)
    scale = min(longest / max(width, height), 1)
    return resize(rgb, (max(round(width * scale), 1), max(round(height * scale), 1)))
