"""Unpack as much as there is of a compressed block."""

import bz2

import lz4.frame
import zstandard

ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'


def unpack(method: str, data: bytes) -> bytes:
    """Decompress `data`. Streaming decoders give the start of a block that was cut off."""
    if method in ('', 'none'):
        return data
    if method == 'zstd':
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    if method == 'lz4':
        return lz4.frame.LZ4FrameDecompressor().decompress(data)
    if method == 'bz2':
        return bz2.BZ2Decompressor().decompress(data)
    raise ValueError(f'unknown compression {method!r}')
