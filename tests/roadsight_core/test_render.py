import cv2
import numpy as np
import pytest

from roadsight_core.render import Drive, training_frame
from roadsight_core.render.materials import CAR, ROAD, SKY, UNLABELLED


def test_a_seed_decides_the_frame():
    first, again, other = (training_frame(seed, (160, 90)) for seed in (3, 3, 4))
    assert np.array_equal(first.rgb, again.rgb)
    assert not np.array_equal(first.rgb, other.rgb)
    assert np.array_equal(Drive(1, (160, 90))[7].rgb, Drive(1, (160, 90))[7].rgb)


@pytest.mark.parametrize('size', [(320, 180), (161, 121)])
def test_truth_agrees_with_the_camera(size):
    counts = set()
    for seed in range(40):
        frame = training_frame(seed, size)
        assert frame.rgb.shape == (size[1], size[0], 3)
        assert frame.labels.shape == (size[1], size[0])
        assert ((frame.labels < 19) | (frame.labels == UNLABELLED)).all()
        counts.add(len(frame.lanes))
        for lane in frame.lanes:
            assert frame.camera.on_road(lane.pixels) == pytest.approx(lane.metres, abs=1e-6)
            assert (lane.pixels > -0.01).all() and (lane.pixels < size).all()
            assert (np.diff(lane.metres[:, 0]) > 0).all()
    assert {0, 2, 3, 4} <= counts <= set(range(7))


def test_far_lanes_count_only_where_their_paint_is_in_view():
    frames = [training_frame(seed, (160, 90)) for seed in range(60)]
    far = [(frame, lane) for frame in frames for lane in frame.lanes if abs(lane.place) > 2]
    assert max(len(frame.lanes) for frame in frames) >= 5
    for frame, lane in far:
        x, y = lane.pixels.round().astype(int).T
        assert lane.kind not in ('dots', 'edge')
        assert (frame.labels[y, x] == CAR).mean() < 0.25


@pytest.mark.parametrize('curvature', [0, 1 / 200, -1 / 200])
def test_paint_lies_on_the_true_lanes(curvature):
    frame = Drive(0, height=2, pitch=0.1, roll=0.03, curvature=curvature, sway=0, traffic=False)[0]
    assert [lane.place for lane in frame.lanes] == [2, 1, -1, -2]
    for lane, across in zip(frame.lanes, (5.25, 1.75, -1.75, -5.25), strict=True):
        ahead, left = lane.metres.T
        assert left == pytest.approx(across + curvature / 2 * ahead**2)
    for lane in (frame.lanes[0], frame.lanes[-1]):
        x, y = lane.pixels[:20].T.astype(np.float32)
        assert cv2.remap(frame.rgb[..., 0], x, y, cv2.INTER_LINEAR).min() > 180


def test_a_drive_is_labelled_and_stamped():
    drive = Drive(0, (320, 180), frames=3, fps=10)
    assert [frame.stamp_ns for frame in drive] == [0, 100_000_000, 200_000_000]
    labels = drive[0].labels
    assert (labels[0, 160], labels[-1, 160]) == (SKY, ROAD)
    assert (labels == CAR).mean() > 0.005
