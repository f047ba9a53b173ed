"""ROS messages as plain data, so that live nodes and bag writing share the code that builds them.

A message is a dict of its fields, nested as the type is. Fields left out are zero or empty.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from roadsight_core.images import Array

Fields = dict[str, Any]
# By topic. Each message is built only when called for, so that unread topics cost nothing.
Builders = dict[str, Callable[[], Fields]]

IMAGE = 'sensor_msgs/msg/Image'
COMPRESSED_IMAGE = 'sensor_msgs/msg/CompressedImage'
CAMERA_INFO = 'sensor_msgs/msg/CameraInfo'
TF_MESSAGE = 'tf2_msgs/msg/TFMessage'
LABEL_INFO = 'vision_msgs/msg/LabelInfo'
# Types that rosbags does not know.
VISION_DEFINITIONS = {
    'vision_msgs/msg/VisionClass': 'uint16 class_id\nstring class_name\n',
    LABEL_INFO: 'std_msgs/Header header\nvision_msgs/VisionClass[] class_map\nfloat32 threshold\n',
}
JPEG_QUALITY = 80


class Topic(NamedTuple):
    """An output topic."""

    type: str
    latched: bool = False
    for_viewers: bool = False  # a picture for people, which must not hold up results


OVERLAY_TOPICS = {
    'overlay': Topic(IMAGE, for_viewers=True),
    'overlay/compressed': Topic(COMPRESSED_IMAGE, for_viewers=True),
}


class Header(NamedTuple):
    """When a frame was taken, and in which coordinate frame."""

    stamp_ns: int = 0
    frame_id: str = ''

    @classmethod
    def of(cls, message: Any) -> 'Header':
        stamp = message.header.stamp
        return cls(int(stamp.sec) * 10**9 + int(stamp.nanosec), message.header.frame_id)

    def fields(self) -> Fields:
        return {'stamp': time_fields(self.stamp_ns), 'frame_id': self.frame_id}


def time_fields(nanoseconds: int) -> Fields:
    """Return a Time or a Duration."""
    sec, nanosec = divmod(int(nanoseconds), 10**9)
    return {'sec': sec, 'nanosec': nanosec}


def image_fields(header: Header, pixels: Array) -> Fields:
    """Return an HxW or HxWx3 uint8 array as a `mono8` or `rgb8` Image with no padding."""
    height, width = pixels.shape[:2]
    return {
        'header': header.fields(),
        'height': height,
        'width': width,
        'encoding': 'mono8' if pixels.ndim == 2 else 'rgb8',
        'step': pixels.size // height,
        'data': np.ascontiguousarray(pixels).reshape(-1),
    }


def jpeg_fields(header: Header, rgb: Array) -> Fields:
    """Return a CompressedImage as image_transport writes it."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    data = cv2.imencode('.jpg', bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].reshape(-1)
    return {'header': header.fields(), 'format': 'rgb8; jpeg compressed bgr8', 'data': data}


def overlay_builders(header: Header, draw: Callable[[], Array]) -> Builders:
    """Return the builders of OVERLAY_TOPICS, which draw once for both."""
    drawn = cache(draw)
    return {
        'overlay': lambda: image_fields(header, drawn()),
        'overlay/compressed': lambda: jpeg_fields(header, drawn()),
    }


def bag_typestore() -> Any:
    """Return a rosbags type store with every type that the nodes publish."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    typestore = get_typestore(Stores.ROS2_HUMBLE)
    for name, definition in VISION_DEFINITIONS.items():
        typestore.register(get_types_from_msg(definition, name))
    return typestore


def to_rosbags(typestore: Any, type_name: str, fields: Fields) -> Any:
    """Return the rosbags message that holds `fields`."""
    kinds = dict(typestore.fielddefs[type_name][1])
    values = {name: _bag_value(typestore, kinds[name], fields.get(name)) for name in kinds | fields}
    return typestore.types[type_name](**values)


def _bag_value(typestore: Any, kind: Any, value: Any) -> Any:
    node, detail = kind
    if node.name == 'NAME':
        return to_rosbags(typestore, detail, value or {})
    if node.name == 'BASE':
        return value if value is not None else '' if detail[0] == 'string' else 0
    item, length = detail
    if value is None:
        value = [0] * length if node.name == 'ARRAY' else []
    if item[0].name == 'BASE' and item[1][0] != 'string':
        return np.asarray(value, item[1][0])
    return [_bag_value(typestore, item, one) for one in value]
