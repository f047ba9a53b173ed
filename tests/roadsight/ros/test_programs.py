"""The shared process, the player and the launch files."""

import runpy

import numpy as np
import pytest
from PIL import Image

from roadsight_core.messages import CAMERA_INFO, IMAGE, TF_MESSAGE, Header
from roadsight_core.paths import shipped
from roadsight_core.render import Drive
from roadsight_core.transforms import TransformTree
from semline_ros.messages import topics
from tests.support import paint_models as paint
from tests.support.camera_frames import compressed_fields
from tests.support.ros import Bench, pixels_of
from tests.support.ros_types import generated_types

MARKERS, IMAGE_MARKER = (topics('lanes')[name].type for name in ('markers', 'image_markers'))


def test_one_process_serves_three_nodes_from_one_subscription(tmp_path):
    hosted = [
        f'semline_node={paint.write_lane_model(tmp_path / "lanes")}',
        f'composition_node={paint.write_lane_model(tmp_path / "lines", "composition")}',
        f'hssn_node={paint.write_scene_model(tmp_path / "scene")}',
    ]
    files = [shipped('config') / f'{name}.yaml' for name in ('composition_node', 'example_params')]
    outputs = {
        'semline/image_markers': IMAGE_MARKER,
        'composition/image_markers': IMAGE_MARKER,
        'composition/markers': MARKERS,
        'hssn/class/labels': IMAGE,
    }
    frame = compressed_fields(paint.painted_road([1.8, -1.8]))
    with Bench() as bench:
        ros = [word for file in files for word in ('--params-file', file)]
        process = bench.start('roadsight.ros.host', *hosted, ros=ros)
        for topic, kind in outputs.items():
            bench.listen(topic, kind)
        bench.publish('camera_info', CAMERA_INFO, paint.CAMERA.lens.info_fields(), latched=True)
        bench.until(lambda: len(bench.answers(frame, [*outputs])[2].markers) == 3)
        lanes, lines, rays, labels = bench.answers(frame, [*outputs])
        assert bench.node.count_subscribers(f'{bench.namespace}/image/compressed') == 1

        # The node that subscribes for all may rest while the others go on.
        assert bench.transition('semline_node', 'deactivate')
        bench.answers(frame, ['hssn/class/labels'])
        assert process.interrupt() == 0

    assert len(lanes.points) > len(lines.points) == 4
    assert (pixels_of(labels)[175:] == 255).all()  # the example's bonnet
    ends = [(x.x, x.y, x.z) for marker in rays.markers[1:] for x in marker.points] @ paint.K.T
    assert rays.markers[1].header.frame_id == lines.header.frame_id
    assert ends[:, :2] / ends[:, 2:] == pytest.approx(np.array([(x.x, x.y) for x in lines.points]))


def test_the_player_gives_the_rendered_drive_with_its_camera():
    environment, truth = generated_types(), Drive()[0]
    with Bench() as bench:
        process = bench.start('roadsight.ros.player', environment=environment)
        infos = bench.listen('camera_info', CAMERA_INFO)
        mounts = bench.listen('/tf_static', TF_MESSAGE, latched=True)
        images = bench.listen('image')
        bench.until(lambda: images and infos and mounts)
        assert process.interrupt() == 0
    tree = TransformTree()
    tree.add(mounts[-1], static=True)
    pose = tree.pose(Header.of(images[0]).frame_id, 'base_link', 0)
    assert pose == pytest.approx(truth.camera.pose)
    assert infos[0].k == pytest.approx(truth.k.ravel())
    assert pixels_of(images[0]).shape == truth.rgb.shape


def test_the_player_skips_a_bad_picture_and_ends_when_asked(tmp_path):
    (tmp_path / 'a.png').write_text('not a picture')
    rgb, _ = paint.street()
    for name in 'bcdefg':
        Image.fromarray(rgb).save(tmp_path / f'{name}.png')
    with Bench() as bench:
        process = bench.start('roadsight.ros.player', tmp_path, '--once', '--speed=8')
        images = bench.listen('image')
        bench.until(lambda: images)
        assert process.wait() == 0
    assert np.array_equal(pixels_of(images[0]), rgb)
    assert 'a.png is damaged' in process.log


@pytest.mark.parametrize(
    ('file', 'given', 'executables'),
    [
        ('semline', {'use_sim_time': 'true', 'camera_height': '2'}, ['semline_node']),
        ('hssn', {'model': 'road-accurate'}, ['hssn_node']),
        ('roadsight', {'lines': 'both'}, ['semline_node', 'semline_node', 'hssn_node']),
        ('roadsight', {'one_process': 'true'}, ['roadsight_nodes']),
        ('replay', {}, ['semline_node', 'hssn_node', 'roadsight_player', 'rviz2']),
    ],
)
def test_a_launch_file_starts_its_programs(file, given, executables):
    pytest.importorskip('launch_ros', reason='ROS 2 launch has no wheel')
    from launch import LaunchContext

    module = runpy.run_path(str(shipped('launch') / f'{file}.launch.py'))
    context = LaunchContext()
    context.launch_configurations.update(given)
    *_, nodes = (one.execute(context) for one in module['generate_launch_description']().entities)
    assert [node.node_executable for node in nodes] == executables
