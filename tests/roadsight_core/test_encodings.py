import cv2
import numpy as np
import pytest

from roadsight_core.encodings import LAYOUTS, DecodeOptions, decode
from roadsight_core.errors import RoadsightError
from tests.support.camera_frames import (
    COLOR_ENCODINGS,
    GREY_ENCODINGS,
    compressed_fields,
    grey,
    plain,
    raw_fields,
)

# Smooth, so that mosaics and halved chroma lose little, yet different in each channel.
RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8), (64, 48))
GOOD, JPEG = raw_fields(RGB), compressed_fields(RGB)


def error_of(fields, expected=RGB, **options):
    picture = decode(plain(fields), DecodeOptions(**options))
    assert (picture.size, picture.rgb.dtype) == ((64, 48), np.uint8)
    return np.abs(picture.rgb.astype(int) - expected).mean()


def test_every_accepted_encoding_is_tested():
    assert {name.lower() for name in COLOR_ENCODINGS + GREY_ENCODINGS} == set(LAYOUTS)


@pytest.mark.parametrize('encoding', COLOR_ENCODINGS + GREY_ENCODINGS)
def test_an_encoding_gives_its_picture_with_any_padding_byte_order_and_depth(encoding):
    expected = grey(RGB)[..., None] if encoding in GREY_ENCODINGS else RGB
    is_lossy = encoding.startswith(('bayer', 'yu', 'uy', 'nv'))
    for padding, big_endian, bits in [
        (0, False, 16),
        (1, True, 12),
        (7, False, 10),
        (64, True, 14),
    ]:
        fields = raw_fields(RGB, encoding, padding, big_endian, bits)
        assert error_of(fields, expected, bit_depth=bits) <= (2.5 if is_lossy else 0)


def test_rgb_and_bgr_are_not_copied():
    for encoding in ('rgb8', 'bgr8'):
        fields = raw_fields(RGB, encoding, padding=2)
        assert np.shares_memory(decode(plain(fields)).pixels, fields['data'])


def test_the_override_replaces_a_wrong_encoding():
    assert (
        error_of(raw_fields(RGB, 'bayer_gbrg8') | {'encoding': 'mono8'}, encoding='bayer_gbrg8') < 2
    )
    assert error_of(compressed_fields(RGB[..., ::-1].copy(), 'PNG'), encoding='bgr8') == 0


def test_a_step_of_zero_is_taken_only_where_the_data_leaves_no_doubt():
    assert error_of(GOOD | {'step': 0}) == 0
    with pytest.raises(RoadsightError, match='The step is 0'):
        decode(plain(raw_fields(RGB, padding=4), step=0))


def test_nv12_may_count_its_chroma_rows_in_the_height_but_may_not_lack_them():
    fields = raw_fields(RGB, 'nv12')
    assert error_of(fields | {'height': 72}) == error_of(fields)
    with pytest.raises(RoadsightError, match='too short'):
        decode(plain(fields, data=fields['data'][: 64 * 48]))


@pytest.mark.parametrize(
    ('bits', 'stated', 'warning'), [(12, 16, 'use 12 of 16'), (12, 10, 'clipped'), (12, 12, '')]
)
def test_a_wrong_bit_depth_is_named(bits, stated, warning):
    picture = decode(plain(raw_fields(RGB, 'rgb16', bits=bits)), DecodeOptions(bit_depth=stated))
    assert warning in picture.warning
    assert bool(warning) == bool(picture.warning)


@pytest.mark.parametrize(
    'declared', ['rgb8; jpeg compressed bgr8', 'bgr8; jpeg compressed ', 'jpeg', 'png', '']
)
def test_compressed_bytes_are_trusted_over_their_format(declared):
    assert error_of(compressed_fields(RGB, 'JPEG', declared)) < 2
    assert error_of(compressed_fields(RGB, 'PNG', declared)) == 0


def test_a_compressed_mosaic_is_demosaiced():
    fields = raw_fields(RGB, 'bayer_grbg16', bits=12)
    mosaic = fields['data'].view('<u2').reshape(48, 64)
    assert (
        error_of(compressed_fields(mosaic, 'PNG', 'bayer_grbg16; png compressed'), bit_depth=12) < 2
    )


def test_a_jpeg_may_be_padded_with_zeros():
    assert error_of(JPEG | {'data': np.append(JPEG['data'], np.zeros(999, np.uint8))}) < 2


@pytest.mark.parametrize(
    ('at_least', 'shape'), [((16, 12), (12, 16)), ((17, 2), (24, 32)), ((64, 1), (48, 64))]
)
def test_a_jpeg_is_reduced_no_further_than_asked(at_least, shape):
    picture = decode(plain(JPEG), DecodeOptions(at_least=at_least))
    assert (picture.rgb.shape[:2], picture.size) == (shape, (64, 48))


def jpeg_that_claims(side):
    data = bytearray(JPEG['data'])
    start = data.index(b'\xff\xc0') + 5
    data[start : start + 4] = side.to_bytes(2, 'big') * 2
    return JPEG | {'data': data}


@pytest.mark.parametrize(
    ('fields', 'cause'),
    [
        (GOOD | {'data': b''}, 'too short'),
        (GOOD | {'height': 10}, 'too long'),
        (GOOD | {'step': 64}, 'The step is 64'),
        (GOOD | {'step': 2**32 - 1}, 'too short'),
        (GOOD | {'height': 0}, 'zero size'),
        (GOOD | {'width': 2**32 - 1}, 'over the limit of 64 megapixels'),
        (GOOD | {'encoding': '32FC1'}, 'depth image'),
        (GOOD | {'encoding': ''}, "Unknown encoding ''. Use rgb8"),
        (raw_fields(RGB, 'yuyv') | {'width': 63}, 'even size'),
        (JPEG | {'data': b''}, 'corrupt'),
        (JPEG | {'data': JPEG['data'][:-50]}, 'cut short'),
        (JPEG | {'format': '16UC1; compressedDepth png'}, 'depth image'),
        (JPEG | {'format': '16UC1; png compressed '}, 'depth image'),
        ({'format': 'h264', 'data': b'\0\0\0\1gB'}, "'h264'.*not JPEG"),
        (jpeg_that_claims(9_000), 'over the limit'),
        (jpeg_that_claims(65_000), 'over the limit'),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(fields, cause):
    with pytest.raises(RoadsightError, match=cause):
        decode(plain(fields))


def test_damaged_messages_give_a_picture_or_a_clear_error_and_nothing_else():
    rng, outcomes = np.random.default_rng(0), set()
    files = [JPEG, compressed_fields(RGB, 'PNG'), compressed_fields(RGB, 'TIFF')]
    for trial in range(1200):
        if trial % 2:
            width, height, step = rng.integers(0, (7, 7, 50)).tolist()
            size = int(step * height * rng.choice([1, 1.5, 3]))
            fields = GOOD | {'width': width, 'height': height, 'step': step}
            fields |= {'encoding': str(rng.choice(list(LAYOUTS))), 'data': rng.bytes(size)}
        else:
            fields = files[trial % 3] | {'data': files[trial % 3]['data'].copy()}
            fields['data'][rng.integers(0, 300, 2)] = rng.integers(0, 256, 2)
        try:
            picture = decode(plain(fields))
        except RoadsightError:
            outcomes.add('refused')
        else:
            assert picture.rgb.shape == (*picture.size[::-1], 3)
            outcomes.add('decoded')
    assert outcomes == {'refused', 'decoded'}
