"""Encode pictures for files and pages."""

import cv2

from roadsight_core.images import Array, resize, size_of

JPEG_QUALITY = 85


def jpeg(rgb: Array) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode('.jpg', bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def png(pixels: Array) -> bytes:
    """Encode HxW ids or HxWx3 RGB without loss."""
    stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode('.png', stored)[1].tobytes()


def shrunk(rgb: Array, longest: int) -> Array:
    """Scale a picture down until its longer side is at most `longest`."""
    width, height = size_of(rgb)
    scale = min(longest / max(width, height), 1)
    return resize(rgb, (max(round(width * scale), 1), max(round(height * scale), 1)))
