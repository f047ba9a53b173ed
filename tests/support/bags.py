"""Write bags in every container, and videos, for tests."""

from fractions import Fraction

import av
from rosbags import rosbag1, rosbag2

from roadsight_core.messages import COMPRESSED_IMAGE, IMAGE, Header, to_rosbags
from roadsight_core.sources.bags.bag import Bag
from roadsight_core.sources.bags.types import typestore
from tests.support.camera_frames import raw_fields

START_NS = 1_700_000_000 * 10**9
PERIOD_NS = 10**8
DELAY_NS = 3_000_000  # from a frame's stamp to its recording
CAMERA_TOPIC = '/camera/image_raw'
OPTICAL_FRAME = 'camera_optical'


def stamp(index):
    return START_NS + index * PERIOD_NS


def stamped(topic, kind, fields, index, time_ns=None):
    """Return a row for `write_bag`: a message with the header of frame `index`."""
    header = Header(stamp(index), OPTICAL_FRAME).fields()
    return topic, kind, time_ns or stamp(index) + DELAY_NS, fields | {'header': header}


def camera_rows(pictures, topic=CAMERA_TOPIC, encode=raw_fields, first=0):
    for index, picture in enumerate(pictures, first):
        fields = encode(picture)
        yield stamped(topic, COMPRESSED_IMAGE if 'format' in fields else IMAGE, fields, index)


def write_bag(path, rows, storage='mcap', compression=None):
    """Write (topic, type, time, fields or bytes) rows in the order given."""
    store = typestore()
    if storage == 'ros1':
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        mode = rosbag2.CompressionMode[(compression or 'none').upper()]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, kind, time_ns, fields in rows:
            if topic not in connections:
                unknown = {
                    'msgdef': 'what is ( this',
                    'md5sum' if storage == 'ros1' else 'rihs01': '0',
                }
                known = {'typestore': store} if kind in store.types else unknown
                connections[topic] = writer.add_connection(topic, kind, **known)
            data = fields
            if isinstance(fields, dict):
                data = store.serialize_cdr(to_rosbags(store, kind, fields), kind)
                data = store.cdr_to_ros1(data, kind) if storage == 'ros1' else data
            writer.write(connections[topic], time_ns, data)
    return path


def read_bag(path):
    """Return every message, by topic."""
    bag = Bag(path)
    return {name: list(bag.messages(name)) for name in bag.topics}


def video_packets(pictures, codec='libx264'):
    """Encode pictures as a camera's stream, with a key frame at every fifth."""
    encoder = av.CodecContext.create(codec, 'w')
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = 'yuv420p', Fraction(1, 10)
    settings = 'keyint=5:min-keyint=5:scenecut=0:bframes=0:repeat-headers=1'
    if codec == 'libx264':
        encoder.options = {'x264-params': settings}
    else:
        encoder.options = {'x265-params': f'{settings}:log-level=none:pools=1'}
    packets = []
    for index, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(picture, 'rgb24')
        frame.pts = index
        packets += encoder.encode(frame)
    return [bytes(packet) for packet in packets + encoder.encode(None)]
