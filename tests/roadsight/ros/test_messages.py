"""A bag holds the very messages that a live node sends."""

import pytest

import roadsight
from hssn_ros import messages as scene_messages
from hssn_ros.drawing import draw_scene
from roadsight_core.images import Region
from roadsight_core.messages import Header, bag_typestore, to_rosbags
from roadsight_core.ros.convert import message_class, to_rclpy
from semline_ros import messages as line_messages
from semline_ros.ground import LaneFollower
from tests.support import paint_models as paint
from tests.support.ros_types import generated_types

HEADER = Header(1_700_000_000_123_456_789, 'optical')


def assert_same_live_and_recorded(topics, fields_by_topic):
    serialization = pytest.importorskip('rclpy.serialization')
    store = bag_typestore()
    assert set(fields_by_topic) == set(topics)
    for name, fields in fields_by_topic.items():
        kind = topics[name].type
        recorded = bytes(store.serialize_cdr(to_rosbags(store, kind, fields), kind))
        live = serialization.serialize_message(to_rclpy(message_class(kind), fields))
        read = [serialization.deserialize_message(x, message_class(kind)) for x in (recorded, live)]
        assert read[0] == read[1]


@pytest.mark.parametrize('offsets', [(), (1.8, -1.8, 5.4)])
@pytest.mark.parametrize('task', ['lanes', 'composition'])
def test_line_messages(tmp_path, task, offsets):
    rgb = paint.painted_road(offsets)
    lines = roadsight.load(paint.write_lane_model(tmp_path / 'model', task))(rgb)
    road = LaneFollower().update(lines, 0, paint.CAMERA) if task == 'lanes' else None
    builders = line_messages.builders(lines, HEADER, lambda: rgb, road, paint.CAMERA.lens)
    built = {name: build() for name, build in builders.items()}
    assert len(built['markers']['markers']) == 1 + len(offsets)
    assert_same_live_and_recorded(line_messages.topics(task), built)


def test_scene_messages(tmp_path):
    pytest.importorskip('rclpy')
    generated_types()
    rgb, _ = paint.street()
    scene = roadsight.load(paint.write_scene_model(tmp_path / 'model'))(rgb)
    builders = scene_messages.builders(scene, HEADER, lambda: rgb)
    built = {name: build() for name, build in builders.items()}
    built |= scene_messages.label_infos(paint.TREE, HEADER, 0.5)
    assert_same_live_and_recorded(scene_messages.topics(paint.TREE), built)


def test_the_scene_overlay_leaves_unlabelled_pixels_as_they_are(tmp_path):
    rgb = paint.street()[0] // 8 * 8 + 3
    model = roadsight.load(paint.write_scene_model(tmp_path / 'model'))
    model.region = Region(0, 0, 1, 0.5)
    drawn = draw_scene(rgb, model(rgb))
    assert (drawn[32:] == rgb[32:]).all()
    assert (drawn[:32] != rgb[:32]).any(axis=2).all()


def test_a_blank_frame_has_black_colours_and_an_untinted_overlay(tmp_path):
    rgb = paint.street()[0] * 0 + 90
    scene = roadsight.load(paint.write_scene_model(tmp_path / 'model'))(rgb)
    assert scene.colors().shape == rgb.shape
    assert not scene.colors().any()
    assert (draw_scene(rgb, scene) == rgb).all()
