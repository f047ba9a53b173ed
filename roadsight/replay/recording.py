"""Record pictures as a camera's bag, for the demo and the benchmark."""

from collections.abc import Iterable
from math import degrees
from pathlib import Path

from roadsight.replay.bag_writer import bag_writer
from roadsight.replay.folder import OutputFolder
from roadsight_core.images import Array
from roadsight_core.messages import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    IMAGE,
    Fields,
    Header,
    Topic,
    image_fields,
    jpeg_fields,
    to_rosbags,
)
from roadsight_core.render.view import Mount
from roadsight_core.sources.bags.types import typestore

OPTICAL_FRAME = 'camera_optical'
START_NS = 10**9


def camera_messages(
    rgb: Array, mount: Mount, stamp_ns: int, compressed: bool
) -> list[tuple[str, str, Fields]]:
    """Return what a driver publishes for a frame, as topic, type and fields."""
    header = Header(stamp_ns, OPTICAL_FRAME)
    info = (
        'camera_info',
        CAMERA_INFO,
        {'header': header.fields(), **mount.camera.lens.info_fields()},
    )
    if compressed:
        return [info, ('image/compressed', COMPRESSED_IMAGE, jpeg_fields(header, rgb))]
    return [info, ('image', IMAGE, image_fields(header, rgb))]


def mount_parameters(mount: Mount) -> dict[str, float]:
    return {'camera_height': mount.height, 'camera_pitch_deg': degrees(mount.pitch)}


def record(
    bag: Path, pictures: Iterable[Array], mount: Mount, rate: float, compressed: bool = True
) -> Path:
    """Write a bag, replacing only one that was written here before."""
    store = typestore()
    with OutputFolder(bag.parent, [bag.name]) as folder:
        folder.clear()
        with bag_writer(folder, bag.name) as write:
            for index, rgb in enumerate(pictures):
                stamp_ns = START_NS + round(index / rate * 1e9)
                for topic, kind, fields in camera_messages(rgb, mount, stamp_ns, compressed):
                    data = store.serialize_cdr(to_rosbags(store, kind, fields), kind)
                    write(stamp_ns, [(f'/camera/{topic}', Topic(kind), data)])
    return bag
