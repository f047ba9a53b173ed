"""Frames from files, videos and bags as they are really found."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter

from roadsight.replay.video_writer import VideoWriter
from roadsight_core.errors import RoadsightError
from roadsight_core.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, TF_MESSAGE, Header
from roadsight_core.rig import RigSettings
from roadsight_core.sources import Selection, open_source
from roadsight_core.sources.bags.bag import Bag
from roadsight_core.sources.bags.files import find_bags
from roadsight_core.sources.bags.types import FFMPEG_PACKET, FOXGLOVE_VIDEO
from roadsight_core.transforms import transform_fields
from tests.support.bags import (
    CAMERA_TOPIC,
    OPTICAL_FRAME,
    camera_rows,
    stamp,
    stamped,
    video_packets,
    write_bag,
)
from tests.support.camera_frames import compressed_fields, raw_fields
from tests.support.command import save
from tests.support.paint_models import CAMERA

NOISE = np.random.default_rng(0).integers(0, 256, (20, 96, 128, 3), np.uint8)
GREYS = [np.full((64, 64, 3), 20 + 15 * index, np.uint8) for index in range(12)]
CONTAINERS = [
    *(('mcap', mode) for mode in (None, 'storage', 'file', 'message')),
    *(('sqlite3', mode) for mode in (None, 'file', 'message')),
    *(('ros1', mode) for mode in (None, 'lz4', 'bz2')),
]


def read(path, *arguments, **options):
    with open_source(path, *arguments, **options) as source:
        frames = list(source.frames())
        return frames, source.damage


def pixels(frames):
    return np.array([frame.read(None).rgb for frame in frames])


def storage_file(bag):
    return bag if bag.is_file() else next(x for x in bag.iterdir() if x.suffix != '.yaml')


@pytest.mark.parametrize(('storage', 'compression'), CONTAINERS)
def test_every_container_gives_the_frames_beside_unknown_types(tmp_path, storage, compression):
    rows = [('/odd', 'acme_msgs/msg/Odd', stamp(0), b'\1\2\3'), *camera_rows(NOISE[:3])]
    bag = write_bag(tmp_path / 'drive.bag', rows, storage, compression)
    for path in (bag, storage_file(bag)):
        frames, damage = read(path)
        assert [(x.name, x.stamp_ns, x.frame_id) for x in frames] == [
            (f'00000{n}', stamp(n), OPTICAL_FRAME) for n in range(3)
        ]
        assert np.array_equal(pixels(frames), NOISE[:3])
        assert not damage


@pytest.mark.parametrize('zeros', [0, 50_000])
@pytest.mark.parametrize(('storage', 'compression'), CONTAINERS[:-1])
def test_a_cut_file_gives_the_frames_before_the_cut(tmp_path, storage, compression, zeros):
    bag = write_bag(tmp_path / 'drive.bag', camera_rows(NOISE), storage, compression)
    file = storage_file(bag)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10] + bytes(zeros))
    frames, damage = read(bag)
    assert 10 <= len(frames) <= 14  # compression works in blocks of a few frames
    assert np.array_equal(pixels(frames), NOISE[: len(frames)])
    assert damage == [f'{file.name} is cut off or damaged']


@pytest.mark.parametrize(
    'options', [{'use_chunking': False}, {'compression': CompressionType.LZ4, 'chunk_size': 9999}]
)
def test_mcap_from_another_writer_with_foreign_encodings(tmp_path, options):
    ours = Bag(write_bag(tmp_path / 'ours', camera_rows(NOISE[:4])))
    with (tmp_path / 'other.mcap').open('wb') as file:
        writer = McapWriter(file, **options)
        writer.start()
        notes = writer.register_channel(
            '/n', 'json', writer.register_schema('N', 'jsonschema', b'')
        )
        camera = writer.register_channel(
            'cam', 'cdr', writer.register_schema(IMAGE, 'ros2msg', b'')
        )
        for record in ours.records([CAMERA_TOPIC]):
            writer.add_message(notes, record.time_ns, b'{}', 0)
            writer.add_message(camera, record.time_ns, record.data, 0)
        writer.finish()
    frames, damage = read(tmp_path / 'other.mcap', topic='/cam')
    assert np.array_equal(pixels(frames), NOISE[:4]) and not damage


def test_messages_in_a_write_ahead_log_are_read_and_the_bag_is_untouched(tmp_path):
    file = storage_file(write_bag(tmp_path / 'live', camera_rows(NOISE[:2]), 'sqlite3'))
    with closing(sqlite3.connect(file)) as database:
        database.execute('PRAGMA journal_mode = WAL')
        database.execute(
            'INSERT INTO messages SELECT id + 2, 1, timestamp + 5e8, data FROM messages'
        )
        database.commit()
        crashed = shutil.copytree(file.parent, tmp_path / 'crashed?#')
    before = {path: path.read_bytes() for path in crashed.iterdir()}
    assert np.array_equal(pixels(read(crashed)[0]), NOISE[[0, 1, 0, 1]])
    assert before == {path: path.read_bytes() for path in crashed.iterdir()}


@pytest.mark.parametrize('metadata', [None, '', 'a: [', 'rosbag2_bagfile_information: 3'])
def test_parts_are_read_in_time_order_whatever_the_metadata(tmp_path, metadata):
    (tmp_path / 'drive').mkdir()
    for number, first in ((9, 0), (10, 2)):
        part = write_bag(tmp_path / str(number), camera_rows(NOISE[first : first + 2], first=first))
        storage_file(part).rename(tmp_path / 'drive' / f'drive_{number}.mcap')
    (tmp_path / 'drive/drive_11.mcap').touch()
    if metadata is not None:
        (tmp_path / 'drive/metadata.yaml').write_text(metadata)
    frames, damage = read(tmp_path / 'drive')
    assert np.array_equal(pixels(frames), NOISE[:4])
    assert damage == ['drive_11.mcap is empty or not a bag file']
    assert list(find_bags(tmp_path)) == [tmp_path / 'drive']


def test_a_part_that_the_metadata_lists_is_missed(tmp_path):
    bag = write_bag(tmp_path / 'a', camera_rows(NOISE[:2]))
    listing = 'rosbag2_bagfile_information: {relative_file_paths: [a.mcap, b.mcap]}'
    (bag / 'metadata.yaml').write_text(listing)
    assert read(bag)[1] == ['b.mcap is missing']


@pytest.mark.parametrize('storage', ['mcap', 'sqlite3', 'ros1'])
def test_calibration_from_before_the_start_is_kept(tmp_path, storage):
    mount = transform_fields(Header(0, 'base_link'), OPTICAL_FRAME, CAMERA.pose)
    rows = [
        ('/tf_static', TF_MESSAGE, stamp(0), {'transforms': [mount]}),
        stamped('/camera/camera_info', CAMERA_INFO, CAMERA.lens.info_fields(), 0),
        *camera_rows(NOISE, f'{CAMERA_TOPIC}/compressed', compressed_fields),
    ]
    bag = write_bag(tmp_path / 'a.bag', rows, storage)
    frames, _ = read(bag, Selection(0.5, 1.3, 3), rig=RigSettings())
    assert [frame.name for frame in frames] == ['000006', '000009', '000012']
    np.testing.assert_allclose(frames[0].camera.pose, CAMERA.pose, atol=1e-9)
    np.testing.assert_allclose(frames[0].lens.k, CAMERA.lens.k)


def test_the_camera_is_told_from_depth_results_and_its_own_copy(tmp_path):
    depth = raw_fields(NOISE[0], 'mono16') | {'encoding': '16UC1'}
    rows = [
        stamped('/camera/depth', IMAGE, depth, 0),
        *camera_rows(NOISE[1:2], '/hssn/class/labels'),
        *camera_rows(NOISE[2:3], f'{CAMERA_TOPIC}/compressed', compressed_fields),
        *camera_rows(NOISE[3:4]),
    ]
    assert np.array_equal(pixels(read(write_bag(tmp_path / 'one', rows))[0]), NOISE[3:4])
    two = write_bag(tmp_path / 'two', [*rows, *camera_rows(NOISE[4:5], '/rear')])
    with pytest.raises(RoadsightError, match=f'several cameras: {CAMERA_TOPIC}, /rear'):
        read(two)
    assert np.array_equal(pixels(read(two, topic='rear')[0]), NOISE[4:5])
    with pytest.raises(RoadsightError, match=r"no messages on '/front'.*/rear \(sensor_msgs/Image"):
        read(two, topic='/front')
    with pytest.raises(RoadsightError, match=r'no camera topic.*/camera/depth'):
        read(write_bag(tmp_path / 'none', rows[:1]))


@pytest.mark.parametrize(
    ('kind', 'codec', 'name'),
    [
        (COMPRESSED_IMAGE, 'libx264', 'h264'),
        (FOXGLOVE_VIDEO, 'libx265', 'h265'),
        (FFMPEG_PACKET, 'libx264', 'h264_nvenc'),
    ],
)
def test_video_topics_are_decoded_from_the_first_key_frame(tmp_path, kind, codec, name):
    def row(index, packet):
        fields = {'encoding' if kind == FFMPEG_PACKET else 'format': name, 'data': list(packet)}
        *start, fields = stamped('/video', kind, fields, index)
        if kind == FOXGLOVE_VIDEO:
            fields['timestamp'] = fields.pop('header')['stamp']
        return *start, fields

    rows = [row(*pair) for pair in enumerate(video_packets(GREYS, codec))]
    frames = sorted(read(write_bag(tmp_path / 'a', rows[3:]))[0], key=lambda frame: frame.index)
    assert [frame.stamp_ns for frame in frames] == [stamp(n) for n in range(3, 12)]
    with pytest.raises(RoadsightError, match='key frame'):
        frames[0].read(None)
    np.testing.assert_allclose(pixels(frames[2:]), GREYS[5:], atol=5)


def test_another_video_format_is_refused_by_name(tmp_path):
    bag = write_bag(tmp_path / 'a', [('/v', FOXGLOVE_VIDEO, stamp(0), {'format': 'theora'})])
    with pytest.raises(RoadsightError, match="'theora'"):
        read(bag)


def test_a_video_keeps_its_numbers_and_times(tmp_path):
    with closing(VideoWriter(tmp_path / 'a:b.mp4', 10)) as video:
        for picture in GREYS:
            video.write(picture)
    frames, damage = read(tmp_path / 'a:b.mp4', Selection(0.25, 0.85, 2))
    assert [(x.name, x.stamp_ns) for x in frames] == [(f'00000{n}', n * 10**8) for n in (4, 6, 8)]
    np.testing.assert_allclose(pixels(frames), GREYS[4:9:2], atol=5)
    assert not damage


def test_a_cut_video_is_partial(tmp_path):
    with closing(VideoWriter(file := tmp_path / 'a.mp4', 10)) as video:
        for picture in NOISE:
            video.write(picture)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    frames, damage = read(file)
    assert 5 < len(frames) < 15 and damage


def test_pictures_are_named_by_their_paths_in_natural_order(tmp_path):
    for name in ('10.png', '2.PNG', 'a.b.jpg', 'sub/1.png', 'sub/1.jpg', '.hidden.png'):
        save(tmp_path / name, GREYS[0])
    (tmp_path / 'notes.txt').touch()
    assert [x.name for x in read(tmp_path)[0]] == ['2', '10', 'a.b', 'sub/1', 'sub/1.png']
