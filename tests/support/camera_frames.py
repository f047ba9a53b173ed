"""Make camera messages from an RGB picture, without the OpenCV that decodes them."""

import io
from types import SimpleNamespace

import numpy as np
from PIL import Image

COLOR_ENCODINGS = [
    *(f'{order}{bits}' for order in ('rgb', 'bgr', 'rgba', 'bgra') for bits in (8, 16)),
    *(f'bayer_{tile}{bits}' for tile in ('rggb', 'bggr', 'gbrg', 'grbg') for bits in (8, 16)),
    *('yuv422', 'uyvy', 'yuv422_yuy2', 'yuyv', 'nv12', 'nv21', 'nv24', '8UC3', '8UC4'),
]
GREY_ENCODINGS = ['mono8', 'mono16', '8UC1']
_BT601 = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])


def grey(rgb):
    return np.round(rgb @ [0.299, 0.587, 0.114]).astype(np.uint8)


def raw_fields(rgb, encoding='rgb8', padding=0, big_endian=False, bits=16):
    """Return an Image's fields, without its header."""
    height, width = rgb.shape[:2]
    name = {'8UC1': 'mono8', '8UC3': 'bgr8', '8UC4': 'bgra8'}.get(encoding, encoding)
    if name.startswith(('yu', 'uy', 'nv')):
        planes = _yuv_planes(rgb, name)
    else:
        samples = _samples(rgb, name.rstrip('0123456789'))
        if name.endswith('16'):
            samples = np.round(samples * ((2**bits - 1) / 255)).astype(
                '>u2' if big_endian else '<u2'
            )
        planes = [np.ascontiguousarray(samples).reshape(height, -1).view(np.uint8)]
    row = planes[0].shape[1]
    padded = [
        np.pad(plane, ((0, 0), (0, padding * plane.shape[1] // row)), constant_values=171)
        for plane in planes
    ]
    return {
        'height': height,
        'width': width,
        'encoding': encoding,
        'is_bigendian': int(big_endian),
        'step': row + padding,
        'data': np.concatenate([plane.ravel() for plane in padded]),
    }


def compressed_fields(pixels, codec='JPEG', declared='rgb8; jpeg compressed bgr8'):
    file = io.BytesIO()
    options = {'quality': 95, 'subsampling': 0} if codec == 'JPEG' else {}
    Image.fromarray(pixels).save(file, codec, **options)
    return {'format': declared, 'data': np.frombuffer(file.getvalue(), np.uint8)}


def plain(fields, **changes):
    """Return fields as an object, as rclpy and rosbags do."""
    return SimpleNamespace(
        **{
            key: plain(value) if isinstance(value, dict) else value
            for key, value in (fields | changes).items()
        }
    )


def _samples(rgb, name):
    if name == 'mono':
        return grey(rgb)
    if name.startswith('bayer_'):
        mosaic = np.zeros(rgb.shape[:2], np.uint8)
        for place, color in enumerate(name[-4:]):
            cells = slice(place // 2, None, 2), slice(place % 2, None, 2)
            mosaic[cells] = rgb[cells][..., 'rgb'.index(color)]
        return mosaic
    rgba = np.dstack([rgb, np.full(rgb.shape[:2], 7, np.uint8)])
    return rgba[..., ['rgba'.index(channel) for channel in name]]


def _yuv_planes(rgb, name):
    height, width = rgb.shape[:2]
    yuv = rgb / 255 @ _BT601.T + (16, 128, 128)
    luma, chroma = yuv[..., 0], yuv[..., 1:]
    if name == 'nv24':
        planes = [luma, chroma]
    elif name.startswith('nv'):
        chroma = chroma.reshape(height // 2, 2, width // 2, 2, 2).mean(axis=(1, 3))
        planes = [luma, chroma if name == 'nv12' else chroma[..., ::-1]]
    else:
        chroma = chroma.reshape(height, width // 2, 2, 2).mean(axis=2).reshape(height, width)
        planes = [np.dstack([chroma, luma] if name in ('yuv422', 'uyvy') else [luma, chroma])]
    return [np.round(plane).astype(np.uint8).reshape(len(plane), -1) for plane in planes]
