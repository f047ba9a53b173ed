"""The message types that bags are read and written with, since old bags define none."""

from functools import cache

from rosbags.typesys import get_types_from_msg
from rosbags.typesys.store import Typestore

from roadsight_core.messages import bag_typestore

FOXGLOVE_VIDEO = 'foxglove_msgs/msg/CompressedVideo'
FFMPEG_PACKET = 'ffmpeg_image_transport_msgs/msg/FFMPEGPacket'

_VIDEO_DEFINITIONS = {
    FOXGLOVE_VIDEO: [
        'builtin_interfaces/Time timestamp',
        'string frame_id',
        'uint8[] data',
        'string format',
    ],
    FFMPEG_PACKET: [
        'std_msgs/Header header',
        'int32 width',
        'int32 height',
        'string encoding',
        'uint64 pts',
        'uint8 flags',
        'bool is_bigendian',
        'uint8[] data',
    ],
}


@cache
def typestore() -> Typestore:
    store = bag_typestore()
    types = {}
    for name, fields in _VIDEO_DEFINITIONS.items():
        types.update(get_types_from_msg('\n'.join(fields), name))
    store.register(types)
    return store
