from dataclasses import replace
from math import radians

import cv2
import numpy as np
import pytest

from roadsight_core.camera import Camera, Lens, mounted
from roadsight_core.errors import RoadsightError
from roadsight_core.messages import Header
from roadsight_core.rig import Rig, RigSettings
from roadsight_core.transforms import TransformTree, transform_fields
from tests.support.camera_frames import plain

SIZE = (1280, 720)
K = np.array([[700.0, 0, 650], [0, 690, 350], [0, 0, 1]])
P = np.array([[560.0, 0, 640, 0], [0, 560, 360, 0], [0, 0, 1, 0]])
PINHOLE = Lens.pinhole(K, SIZE)
LENSES = {
    'plumb_bob': Lens(SIZE, K, P, np.array([-0.3, 0.1, 0.001, -0.002, -0.01])),
    'rational_polynomial': Lens(SIZE, K, P, np.array([0.5, -0.1, 0, 0.001, 0.01, 0.8, 0, 0.01])),
    'equidistant': Lens(SIZE, K, P, np.array([-0.03, 0.01, -0.004, 0.001]), fisheye=True),
}
HEADER = Header(5 * 10**9, 'optical')
POSE = mounted(1.4, 0.1, 0.02, -0.05, 1.5, 0.2)


def info(lens=PINHOLE, **changes):
    roi = dict.fromkeys(('x_offset', 'y_offset', 'width', 'height'), 0)
    rest = {'header': HEADER.fields(), 'binning_x': 0, 'binning_y': 0, 'roi': roi}
    return plain(lens.info_fields() | rest | changes)


def tf(parent, child, pose, seconds=0):
    fields = transform_fields(Header(round(seconds * 1e9), parent), child, pose)
    return plain({'transforms': [plain(fields)]})


def shifted(x=0, y=0, z=0, yaw=0):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(np.array([0.0, 0, yaw]))[0], (x, y, z)
    return pose


def project(lens, points):
    model = cv2.fisheye if lens.fisheye else cv2
    return model.projectPoints(points[None], np.zeros(3), np.zeros(3), lens.k, lens.d)[0].reshape(
        -1, 2
    )


@pytest.mark.parametrize('model', LENSES)
def test_road_points_come_back_from_raw_and_from_rectified_pixels(model):
    rng, lens = np.random.default_rng(1), LENSES[model]
    assert info(lens).distortion_model == model
    for _ in range(20):
        pose = mounted(*rng.uniform((0.5, -0.05, -0.1, -0.1, -1, -1), (2.5, 0.3, 0.1, 0.1, 2, 1)))
        road = rng.uniform((8, -3), (40, 3), (30, 2))
        optical = (np.column_stack([road, np.zeros(30)]) - pose[:3, 3]) @ pose[:3, :3]
        raw = Camera(Lens.from_info(info(lens)), pose)
        assert raw.on_road(project(lens, optical)) == pytest.approx(road, abs=0.03)
        rectified = Camera(Lens.from_info(info(lens), rectified=True), pose)
        pixels = optical @ P[:, :3].T
        assert rectified.on_road(pixels[:, :2] / pixels[:, 2:]) == pytest.approx(road)


def test_raw_rays_are_turned_by_r_as_rectification_turns_them():
    lens = replace(LENSES['plumb_bob'], r=cv2.Rodrigues(np.array([0.02, -0.03, 0.01]))[0])
    raw = np.array([[500.0, 400], [700, 300]])
    rectified = cv2.undistortPoints(raw[:, None], K, lens.d, R=lens.r, P=P).reshape(-1, 2)
    rays = Lens.from_info(info(lens)).rays(raw)
    assert rays / rays[:, 2:] == pytest.approx(lens.display_rays(rectified), abs=1e-4)


def test_the_signs_are_a_urdfs_and_the_sky_is_not_on_the_road():
    centre, right, sky = np.array([[650.0, 350], [900, 350], [650, 0]])[:, None]
    camera = Camera(PINHOLE, mounted(1, radians(45)))
    assert camera.on_road(centre)[0] == pytest.approx([1, 0])
    assert camera.on_road(right)[0, 1] < 0
    assert Camera(PINHOLE, mounted(1, 0.2, yaw=0.1)).on_road(centre)[0, 1] > 0
    assert Camera(PINHOLE, mounted(1, 0, roll=0.1)).on_road(right)[0, 0] > 0
    assert np.isnan(Camera(PINHOLE, mounted(1, 0.1)).on_road(sky)).all()


def test_a_pixel_that_the_distortion_cannot_reach_has_no_ray():
    folded = Lens(SIZE, K, P, np.array([-0.5, 0, 0, 0, 0]))
    rays = folded.rays(np.array([[700.0, 400], [0, 0]]))
    assert np.isnan(rays).all(axis=1).tolist() == [False, True]


def test_binning_a_region_and_scaling_keep_each_ray():
    roi = {'x_offset': 100, 'y_offset': 40, 'width': 800, 'height': 600}
    lens = Lens.from_info(info(roi=roi, binning_x=2, binning_y=2))
    assert lens.size == (400, 300)
    expected = PINHOLE.rays(np.array([[120.5, 80.5]]))
    assert lens.rays(np.array([[10.0, 20]])) == pytest.approx(expected)
    assert lens.for_size((800, 600)).rays(np.array([[20.5, 40.5]])) == pytest.approx(expected)
    with pytest.raises(RoadsightError, match='is for 400x300, but the images are 400x200'):
        lens.for_size((400, 200))


def test_k_alone_will_do_and_so_will_ros_1s_capitals():
    fields = vars(info(p=[0.0] * 12, r=[0.0] * 9, d=[], distortion_model=''))
    lens = Lens.from_info(plain({k.upper() if len(k) == 1 else k: v for k, v in fields.items()}))
    assert np.array_equal(lens.p, PINHOLE.p)


@pytest.mark.parametrize(
    ('changes', 'cause'),
    [
        ({'k': [0.0] * 9, 'p': [0.0] * 12}, 'no focal length'),
        ({'width': 0}, 'no focal length or size'),
        ({'d': [float('inf')]}, 'NaN or infinity'),
        ({'r': [1.0] * 9}, 'not a rotation'),
        ({'d': [0.1], 'distortion_model': 'omni'}, "'omni'"),
        ({'d': [0.1] * 5, 'distortion_model': 'equidistant'}, '5 coefficients'),
    ],
)
def test_a_bad_calibration_is_refused(changes, cause):
    with pytest.raises(RoadsightError, match=cause):
        Lens.from_info(info(**changes))


def test_poses_are_chained_across_branches_and_interpolated():
    tree = TransformTree()
    tree.add(tf('/base', 'optical', POSE), static=True)
    tree.add(tf('base', 'lidar', shifted(z=2, yaw=3)), static=True)
    for seconds, pose in ((6, shifted(x=20, yaw=-3.0)), (5.5, shifted(x=10, yaw=3.0))):
        tree.add(tf('odom', 'base', pose, seconds), static=False)
    assert tree.pose('optical', 'lidar', 0) == pytest.approx(
        np.linalg.inv(shifted(z=2, yaw=3)) @ POSE
    )
    assert tree.pose('/optical', 'odom', 5750 * 10**6) == pytest.approx(
        shifted(15, yaw=np.pi) @ POSE
    )
    with pytest.raises(RoadsightError, match="no pose of 'base' near"):
        tree.pose('optical', 'odom', 7 * 10**9)


def test_old_poses_are_forgotten_also_when_time_jumps_back():
    tree = TransformTree()
    for seconds in range(30):
        tree.add(tf('odom', 'base', shifted(seconds), seconds), static=False)
    with pytest.raises(RoadsightError):
        tree.pose('base', 'odom', 5 * 10**9)
    tree.add(tf('odom', 'base', shifted(-1), 22), static=False)
    with pytest.raises(RoadsightError):
        tree.pose('base', 'odom', 29 * 10**9)


def test_a_cycle_or_nan_in_tf_is_an_error():
    tree = TransformTree()
    for parent, child, pose in (('a', 'b', POSE), ('b', 'a', POSE), ('c', 'd', shifted(np.nan))):
        tree.add(tf(parent, child, pose), static=True)
    with pytest.raises(RoadsightError, match='does not link'):
        tree.pose('a', 'c', 0)
    with pytest.raises(RoadsightError, match='NaN'):
        tree.pose('d', 'c', 0)


def rig_with(*links, lens=PINHOLE, topic='/cam/image_raw', **settings):
    rig = Rig(RigSettings(**settings), topic)
    rig.info = info(lens)
    for link in links:
        rig.transforms.add(tf(*link), static=True)
    return rig


def test_tf_and_settings_give_the_same_camera():
    angles = dict(zip(('pitch', 'roll', 'yaw'), np.degrees([0.1, 0.02, -0.05]), strict=True))
    by_hand = {f'camera_{name}_deg': value for name, value in angles.items()}
    on_axle = ('base_link', 'optical', shifted(z=-0.3) @ POSE)
    for rig, frame, road_z in [
        (rig_with(camera_height=1.4, camera_x=1.5, camera_y=0.2, **by_hand), 'base_link', 0),
        (rig_with(on_axle, ('base_footprint', 'base_link', shifted(z=0.3))), 'base_footprint', 0),
        (rig_with(on_axle, road_z=-0.3), 'base_link', -0.3),
    ]:
        camera = rig.camera(HEADER, SIZE)
        assert camera.pose == pytest.approx(POSE)
        assert camera.frame_id == frame
        assert camera.in_target(np.array([[10.0, 2]]))[0] == pytest.approx([10, 2, road_z])


def test_a_stereo_pairs_right_eye_sits_a_baseline_to_the_right():
    lens = replace(PINHOLE, p=np.column_stack([K, [-0.12 * 700, 0, 0]]))
    rig = rig_with(('base_link', 'optical', mounted(1, 0.1)), lens=lens)
    assert rig.camera(HEADER, SIZE).position == pytest.approx([0, -0.12, 1])


@pytest.mark.parametrize(
    ('topic', 'stated', 'rectified'),
    [
        ('/cam/image_rect_color/compressed', None, True),
        ('/direct/image_raw', None, False),
        ('/cam/image_rect', False, False),
        ('/cam/image', True, True),
    ],
)
def test_a_rectified_picture_is_not_undistorted_again(topic, stated, rectified):
    assert rig_with(topic=topic, rectified=stated).lens(SIZE).rectified == rectified


@pytest.mark.parametrize(
    ('rig', 'cause'),
    [
        (Rig(), 'No CameraInfo'),
        (rig_with(), 'TF does not link'),
        (rig_with(camera_height=1.2), 'Set both'),
        (rig_with(('base_link', 'optical', shifted(z=1))), 'optical frame'),
        (rig_with(('base_link', 'optical', mounted(1, 0, yaw=3))), 'forward camera'),
        (rig_with(('base_link', 'optical', mounted(0, 0))), 'not above the road'),
        (rig_with(('base_link', 'optical', POSE), target_frame='map'), 'clear target_frame'),
    ],
)
def test_a_camera_is_never_guessed(rig, cause):
    with pytest.raises(RoadsightError, match=cause):
        rig.camera(HEADER, SIZE)
