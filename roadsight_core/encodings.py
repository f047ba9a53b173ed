"""The one decoder of Image and CompressedImage messages, from rclpy or from a bag."""

import io
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image as PillowImage

from roadsight_core.errors import RoadsightError
from roadsight_core.images import MAX_PIXELS, Array, Size, size_of

PAGE_BYTES = 4096  # drivers may round a buffer up to whole pages


class Layout(NamedTuple):
    """How an encoding lies in memory, and OpenCV's way from there to RGB."""

    channels: int
    conversion: int | None = None
    sample_bytes: int = 1
    rows_per_line: float = 1.0  # above 1 where chroma planes follow the picture
    multiple: Size = (1, 1)  # what the width and height must be divisible by


def _layouts() -> dict[str, Layout]:
    plain = {
        'rgb': Layout(3),
        'bgr': Layout(3, cv2.COLOR_BGR2RGB),
        'rgba': Layout(4, cv2.COLOR_RGBA2RGB),
        'bgra': Layout(4, cv2.COLOR_BGRA2RGB),
        'mono': Layout(1, cv2.COLOR_GRAY2RGB),
        # OpenCV names a mosaic after its second row, from the second pixel on.
        'bayer_rggb': Layout(1, cv2.COLOR_BayerBG2RGB),
        'bayer_bggr': Layout(1, cv2.COLOR_BayerRG2RGB),
        'bayer_gbrg': Layout(1, cv2.COLOR_BayerGR2RGB),
        'bayer_grbg': Layout(1, cv2.COLOR_BayerGB2RGB),
    }
    uyvy = Layout(2, cv2.COLOR_YUV2RGB_UYVY, multiple=(2, 1))
    yuyv = Layout(2, cv2.COLOR_YUV2RGB_YUY2, multiple=(2, 1))
    return {
        **{f'{name}8': layout for name, layout in plain.items()},
        **{f'{name}16': layout._replace(sample_bytes=2) for name, layout in plain.items()},
        'yuv422': uyvy,
        'uyvy': uyvy,
        'yuv422_yuy2': yuyv,
        'yuyv': yuyv,
        'nv12': Layout(1, cv2.COLOR_YUV2RGB_NV12, rows_per_line=1.5, multiple=(2, 2)),
        'nv21': Layout(1, cv2.COLOR_YUV2RGB_NV21, rows_per_line=1.5, multiple=(2, 2)),
        'nv24': Layout(1, rows_per_line=3),
        # These say nothing of colour. RViz reads them this way too.
        '8uc1': plain['mono'],
        '8uc3': plain['bgr'],
        '8uc4': plain['bgra'],
    }


LAYOUTS = _layouts()
DEPTH_ENCODINGS = ('16uc1', '32fc1')
# Limited-range BT.601, as in OpenCV's other YUV conversions. The last column is the offset.
_YUV_GAINS = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])
_YUV_TO_RGB = np.column_stack([_YUV_GAINS, -_YUV_GAINS @ (16, 128, 128)])
_REDUCED_JPEG = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}


@dataclass(frozen=True)
class DecodeOptions:
    """What a message does not say, or says wrongly."""

    encoding: str = ''  # replaces the message's own
    bit_depth: int = 16  # the low bits of a 16-bit sample that are used
    at_least: Size | None = None  # lets a JPEG be decoded at a fraction of its size


@dataclass(frozen=True, eq=False)
class Picture:
    """A decoded message. `pixels` may share the message's memory: never write to it."""

    pixels: Array  # HxWx3 uint8
    size: Size  # the camera's, also where `pixels` is reduced
    is_bgr: bool = False  # left unswapped, since that is cheaper after resizing
    warning: str = ''

    @cached_property
    def rgb(self) -> Array:
        return cv2.cvtColor(self.pixels, cv2.COLOR_BGR2RGB) if self.is_bgr else self.pixels


def decode(message: Any, options: DecodeOptions | None = None) -> Picture:
    """Decode an Image or a CompressedImage, or raise RoadsightError with the cause."""
    decoder = _decode_compressed if hasattr(message, 'format') else _decode_raw
    return decoder(message, options or DecodeOptions())


def layout_of(encoding: str) -> Layout:
    """Look an encoding up, or refuse it by name."""
    name = encoding.strip().lower()
    if name in DEPTH_ENCODINGS:
        raise RoadsightError(
            f"'{encoding}' is usually a depth image. Use the camera's colour topic, "
            'or for an infrared camera set the encoding to mono16.'
        )
    if name not in LAYOUTS:
        raise RoadsightError(f'Unknown encoding {encoding[:40]!r}. Use {", ".join(LAYOUTS)}.')
    return LAYOUTS[name]


def _decode_raw(message: Any, options: DecodeOptions) -> Picture:
    encoding = options.encoding or message.encoding
    layout = layout_of(encoding)
    width, height = int(message.width), int(message.height)
    _check_size(width, height)
    data = np.frombuffer(message.data, np.uint8)
    row_bytes = width * layout.channels * layout.sample_bytes
    step = int(message.step)
    if step == 0 and data.size == row_bytes * height * layout.rows_per_line:
        step = row_bytes
    if step < row_bytes:
        raise RoadsightError(
            f'The step is {step}, but a row of {width} {encoding} pixels takes {row_bytes} bytes. '
            "Check the driver's step and encoding."
        )
    if layout.rows_per_line == 1.5 and _height_counts_chroma(data, width, height, step):
        height = height * 2 // 3
    if width % layout.multiple[0] or height % layout.multiple[1]:
        raise RoadsightError(f'{encoding} cannot be {width}x{height}. Use an even size.')
    needed = int(height * layout.rows_per_line) * step
    if not needed <= data.size < needed + max(step, PAGE_BYTES):
        raise RoadsightError(
            f'The data is too {"short" if data.size < needed else "long"}: {data.size} bytes, but '
            f'{width}x{height} {encoding} with step {step} takes {needed}. '
            "Check the driver's size, step and encoding."
        )
    rows = data[:needed].reshape(-1, step)
    if layout is LAYOUTS['nv24']:
        chroma = rows[height:].reshape(height, -1)[:, : 2 * width].reshape(height, width, 2)
        yuv = np.dstack([rows[:height, :width], chroma])
        return Picture(cv2.transform(yuv, _YUV_TO_RGB), (width, height))
    samples = rows[:, :row_bytes]
    if layout.sample_bytes == 2:
        order = '>u2' if message.is_bigendian else '<u2'
        samples = np.ascontiguousarray(samples).view(order).astype(np.uint16, copy=False)
    samples = samples.reshape(len(rows), width, layout.channels)
    return _picture(samples, layout, (width, height), options.bit_depth)


def _height_counts_chroma(data: Array, width: int, height: int, step: int) -> bool:
    """Tell a driver that counts chroma rows in `height` from one that cut them off."""
    if data.size != step * height or height % 3 or width < 4:
        return False
    tail = data.reshape(height, step)[height * 2 // 3 :: 8, :width].astype(np.int16)
    # U and V alternate, so a chroma sample is more like the next but one than like the next.
    next_one, next_but_one = (np.abs(tail[:, n:] - tail[:, :-n]).mean() for n in (1, 2))
    return bool(next_but_one <= next_one)


def _decode_compressed(message: Any, options: DecodeOptions) -> Picture:
    source, _, stored = (part.strip() for part in message.format.lower().partition(';'))
    if 'compresseddepth' in message.format.lower():
        raise RoadsightError("This is a compressed depth image. Use the camera's colour topic.")
    true_source = options.encoding.lower() or source
    if true_source in DEPTH_ENCODINGS:
        layout_of(true_source)
    data = bytes(message.data)
    codec, mode, size = _read_header(data, message.format)
    is_mosaic = true_source.startswith('bayer') and mode != 'RGB'
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    if codec == 'JPEG' and options.at_least and not is_mosaic:
        flags = _reduced_flags(size, options.at_least) or flags
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
    if samples is None or samples.dtype not in (np.uint8, np.uint16):
        raise RoadsightError(f'The {codec} data is corrupt. Check the camera and its link.')
    if samples.ndim == 2:
        layout = layout_of(true_source if is_mosaic else 'mono8')
    else:
        # The format's first word is history. It matters only where the user says that it is wrong.
        mislabelled = true_source.startswith('rgb') != source.startswith('rgb')
        layout = LAYOUTS['rgb8' if ('compressed rgb' in stored) != mislabelled else 'bgr8']
    return _picture(samples, layout, size, options.bit_depth)


def _read_header(data: bytes, declared: str) -> tuple[str, str, Size]:
    """Return the codec, mode and size, before any memory is spent on pixels."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter('ignore')
            header = PillowImage.open(io.BytesIO(data), formats=('JPEG', 'PNG', 'TIFF'))
    except PillowImage.DecompressionBombError as error:
        raise _too_large('The image') from error
    except (OSError, ValueError) as error:
        raise RoadsightError(
            f'The data (format {declared[:40]!r}) is corrupt, or not JPEG, PNG or TIFF. '
            'Use the raw or the compressed topic.'
        ) from error
    _check_size(*header.size)
    # OpenCV fills the missing part of a JPEG with grey. A whole one ends after its last scan.
    if header.format == 'JPEG' and data.rfind(b'\xff\xd9') < data.rfind(b'\xff\xda'):
        raise RoadsightError('The JPEG data is corrupt: cut short. Check the camera and its link.')
    return str(header.format), header.mode, header.size


def _reduced_flags(size: Size, at_least: Size) -> int | None:
    for factor, flags in _REDUCED_JPEG.items():
        if all(n % factor == 0 and n >= factor * m for n, m in zip(size, at_least, strict=True)):
            return flags
    return None


def _check_size(width: int, height: int) -> None:
    if width <= 0 or height <= 0:
        raise RoadsightError(f'The image has zero size ({width}x{height}). Check the driver.')
    if width * height > MAX_PIXELS:
        raise _too_large(f'{width}x{height}')


def _too_large(what: str) -> RoadsightError:
    return RoadsightError(
        f"{what} is over the limit of {MAX_PIXELS // 10**6} megapixels. Lower the camera's size."
    )


def _picture(samples: Array, layout: Layout, size: Size, bit_depth: int) -> Picture:
    warning = ''
    if samples.dtype == np.uint16:
        warning = _depth_warning(samples, bit_depth)
        samples = cv2.convertScaleAbs(samples, alpha=255 / (2**bit_depth - 1))
    is_bgr = layout.conversion == cv2.COLOR_BGR2RGB and layout.channels == 3
    if layout.conversion is not None and not is_bgr:
        try:
            samples = cv2.cvtColor(samples, layout.conversion)
        except cv2.error as error:
            raise RoadsightError(
                f'An image of {size_of(samples)} does not fit its encoding. Check the driver.'
            ) from error
    return Picture(samples, size, is_bgr, warning)


def _depth_warning(samples: Array, bit_depth: int) -> str:
    used = int(samples[::7, ::7].max()).bit_length()
    if used > bit_depth:
        return f'Samples use {used} bits, so the picture is clipped. Raise bit_depth.'
    if 0 < used <= bit_depth - 4:
        return f'Samples use {used} of {bit_depth} bits, so the picture is dark. Set bit_depth.'
    return ''
