"""semline_node as a process, over real DDS."""

from dataclasses import replace

import numpy as np
import pytest

from roadsight_core.camera import mounted
from roadsight_core.messages import CAMERA_INFO, TF_MESSAGE, Header
from roadsight_core.ros.health import ERROR
from roadsight_core.transforms import transform_fields
from semline_ros import messages
from tests.support.paint_models import CAMERA, SIZE, lane_pixels, painted_road, write_lane_model
from tests.support.ros import OPTICAL_FRAME, Bench, pixels_of
from tests.support.ros_types import generated_types

NODE = 'semline_node'
TOPICS = messages.topics('lanes')
LANES = (1.7, -1.9, 5.3, -5.5)
ROAD = painted_road(LANES)
INFO = CAMERA.lens.info_fields()
POSE = {'camera_height': 1.5, 'camera_pitch_deg': 8}


@pytest.fixture(scope='module')
def lane_model(tmp_path_factory):
    return write_lane_model(tmp_path_factory.mktemp('models') / 'paint')


@pytest.fixture(scope='module')
def shared_bench(lane_model):
    with Bench() as bench:
        bench.start('semline_ros', model=lane_model, frozen_after=0, smoothing=0, **POSE)
        yield bench


@pytest.fixture
def bench(shared_bench):
    calibrate(shared_bench, INFO)
    shared_bench.until(lambda: outputs(shared_bench, ROAD, 'centerline')[0].poses)
    return shared_bench


def calibrate(bench, info, topic='camera_info'):
    """Publish once only, as some drivers do."""
    bench.publish(topic, CAMERA_INFO, info, latched=True)


def outputs(bench, frame, *names, **sending):
    for name in names:
        bench.listen(f'semline/{name}', TOPICS[name].type)
    return bench.answers(frame, [f'semline/{name}' for name in names], **sending)


def xyz(points):
    return np.array([(point.x, point.y, point.z) for point in points])


def offset_at(path, ahead):
    x, y, _ = xyz(pose.pose.position for pose in path.poses).T
    return np.interp(ahead, x, y, left=np.nan, right=np.nan)


def test_the_ego_lane_comes_as_paths_that_follow_a_bend(bench):
    paths = outputs(bench, painted_road(LANES, curvature=0.01), 'left', 'centerline', 'right')
    assert {Header.of(path) for path in paths} == {(bench.answered.stamp_ns, 'base_link')}
    for path, offset in zip(paths, (1.7, -0.1, -1.9), strict=True):
        assert offset_at(path, [6, 10]) == pytest.approx([offset + 0.18, offset + 0.5], abs=0.1)
    at_ten = next(one.pose for one in paths[1].poses if one.pose.position.x == 10)
    assert 2 * np.arctan2(at_ten.orientation.z, at_ten.orientation.w) == pytest.approx(
        0.1, abs=0.04
    )


def test_a_planner_can_read_each_lanes_id_place_and_confidence(bench):
    def read(cloud):
        layout = {
            one.name: ({5: '<i4', 7: '<f4'}[one.datatype], one.offset) for one in cloud.fields
        }
        assert len(cloud.data) == cloud.row_step == cloud.width * cloud.point_step
        points = np.frombuffer(cloud.data, np.dtype(layout))
        return points[points['x'] == 12]

    first, second = (read(*outputs(bench, ROAD, 'lanes')) for _ in range(2))
    assert first['place'].tolist() == [1, -1, 2, -2]
    assert first['y'] == pytest.approx(LANES, abs=0.3)
    assert first['confidence'] == pytest.approx([0.9, 0.8, 0.7, 0.6])
    assert len(set(first['id'])) == 4
    assert first['id'].tolist() == second['id'].tolist()


def test_markers_keep_to_rvizs_rules_and_none_lingers(bench):
    shown = {}
    for count in (4, 1, 0):
        array, in_pixels = outputs(bench, painted_road(LANES[:count]), 'markers', 'image_markers')
        keys = [(marker.ns, marker.id) for marker in array.markers]
        assert len(set(keys)) == len(keys)
        for marker in array.markers:
            assert Header.of(marker) == (bench.answered.stamp_ns, 'base_link')
            assert marker.pose.orientation.w == 1
            if marker.action == marker.DELETEALL:
                assert marker.ns == ''
                shown.clear()
                continue
            assert marker.type == marker.LINE_STRIP
            assert min(marker.scale.x, marker.color.a, marker.lifetime.sec) > 0
            assert np.isfinite(xyz(marker.points)).all()
            shown[marker.ns, marker.id] = marker
        assert len(shown) == count
        assert (Header.of(in_pixels), in_pixels.type) == (bench.answered, in_pixels.LINE_LIST)
        assert (len(in_pixels.points) % 2, bool(in_pixels.points)) == (0, bool(count))


def test_pixel_lines_and_the_overlay_stay_in_the_cameras_pixels_with_a_region(bench):
    bench.set(NODE, region=[0.1, 0.25, 0.9, 0.8])
    marker, overlay = outputs(bench, painted_road(LANES[:1]), 'image_markers', 'overlay')
    bench.set(NODE, region=[0.0, 0.0, 1.0, 1.0])
    found, (true_x, true_y) = xyz(marker.points), lane_pixels(LANES[0])[::-1].T
    assert np.median(np.abs(np.interp(found[:, 1], true_y, true_x) - found[:, 0])) < 1
    assert found[:, 1].max() == pytest.approx(0.8 * SIZE[1], abs=2)
    x, y, _ = found[len(found) * 3 // 4].round().astype(int)
    assert pixels_of(overlay)[y, x, 1] > 200  # the ego lane's green, over red paint


def test_a_lost_edge_gives_empty_paths_and_no_other_line_takes_its_place(bench):
    left, centre, right = outputs(bench, painted_road(LANES[1:]), 'left', 'centerline', 'right')
    assert (left.poses, centre.poses) == ([], [])
    assert offset_at(right, 10) == pytest.approx(-1.9, abs=0.1)


def test_a_black_frame_gives_empty_paths_and_an_error(bench):
    paths = outputs(bench, 0 * ROAD, 'left', 'centerline', 'right')
    assert [path.poses for path in paths] == [[]] * 3
    assert bench.says(NODE, 'blank', lambda: bench.send(0 * ROAD))['level'] == ERROR


def test_parameters_apply_from_the_next_frame(bench):
    bench.set(NODE, min_score=0.75, max_range=8, camera_x=2, camera_y=0.5, vehicle_frame='car')
    array, left = outputs(bench, ROAD, 'markers', 'left')
    bench.set(NODE, min_score=0.5, max_range=40, camera_x=0, camera_y=0, vehicle_frame='')
    assert (len(array.markers), left.header.frame_id) == (3, 'car')
    assert xyz([left.poses[-1].pose.position])[0] == pytest.approx([10, 2.2, 0], abs=0.1)


def test_nan_in_camera_info_stops_metres_but_not_pixels(bench):
    calibrate(bench, INFO | {'k': [float('nan')] * 9})
    bench.says(NODE, 'No lanes in metres: CameraInfo holds NaN', lambda: bench.send(ROAD))
    path, array, in_pixels = outputs(bench, ROAD, 'left', 'markers', 'image_markers')
    assert (path.poses, len(array.markers), bool(in_pixels.points)) == ([], 1, True)
    calibrate(bench, INFO)
    bench.until(lambda: outputs(bench, ROAD, 'left')[0].poses)


def test_a_wrong_pitch_is_named(bench):
    tilted = painted_road(LANES, replace(CAMERA, pose=mounted(1.5, np.radians(10))))
    bench.set(NODE, max_range=30)  # starts the check afresh
    status = bench.says(NODE, 'degrees further down', lambda: bench.send(tilted))
    bench.set(NODE, max_range=40)
    assert status['pitch_error_deg'] == pytest.approx(2, abs=0.4)


def test_lanes_go_on_with_new_ids_when_time_jumps_back(bench):
    before = {marker.id for marker in outputs(bench, ROAD, 'markers')[0].markers[1:]}
    bench.stamp_ns -= 60 * 10**9
    after = {marker.id for marker in outputs(bench, ROAD, 'markers')[0].markers[1:]}
    assert len(after) == 4
    assert min(after) > max(before)


def test_the_pose_comes_from_tf_and_is_never_guessed(lane_model):
    environment = generated_types()
    camera_on_car = mounted(1.5, np.radians(8), x=1.0, y=0.25)
    with Bench() as bench:
        remap = ['-r', 'image:=front/image_raw']
        bench.start('semline_ros', ros=remap, model=lane_model, environment=environment)

        def left():
            return outputs(bench, ROAD, 'left', topic='front/image_raw')[0]

        assert not left().poses
        bench.says(NODE, 'No CameraInfo has come', left)
        calibrate(bench, INFO, 'front/camera_info')
        bench.says(NODE, "TF does not link 'camera_optical' to 'base_link'", left)
        assert not left().poses

        mount = transform_fields(Header(0, 'base_link'), OPTICAL_FRAME, camera_on_car)
        bench.publish('/tf_static', TF_MESSAGE, {'transforms': [mount]}, latched=True)
        bench.until(lambda: left().poses)
        assert offset_at(left(), 11) == pytest.approx(1.7 + 0.25, abs=0.1)

        bench.set(NODE, target_frame='odom')
        car = np.eye(4)
        car[:3, 3] = 100, 50, 3

        def in_odom():
            moved = transform_fields(Header(bench.stamp_ns, 'odom'), 'base_link', car)
            bench.publish('/tf', TF_MESSAGE, {'transforms': [moved]})
            path = left()
            return path.poses and path

        path = bench.until(in_odom)
        assert (path.header.frame_id, path.poses[0].pose.position.z) == ('odom', 3)
        assert offset_at(path, 111) == pytest.approx(51.95, abs=0.1)
