from dataclasses import replace
from math import radians

import numpy as np
import pytest

from roadsight_core.camera import mounted
from roadsight_core.render import Drive
from semline_ros.drawing import LEADING_COLOR, OTHER_COLOR, draw_lines
from semline_ros.ground import LaneFollower, LaneSettings
from semline_ros.lines import Line, Lines
from tests.support.paint_models import CAMERA, SIZE, lane_pixels

PERIOD_NS = 33_333_333


def lines_of(curves, size=SIZE):
    return Lines(tuple(Line(*curve[0], *curve[-1], 0.9, curve) for curve in curves), size)


def seen(offsets, camera=CAMERA, curvature=0.0, noise=None):
    curves = [lane_pixels(offset, camera, curvature) for offset in offsets]
    curves = [curve[((curve >= 0) & (curve < SIZE)).all(axis=1)] for curve in curves]
    return lines_of(
        [curve + np.array([noise.normal(0, 1), 0]) if noise else curve for curve in curves]
    )


def follow(frames, camera=CAMERA, **settings):
    follower = LaneFollower(LaneSettings(**settings))
    return [follower.update(lines, i * PERIOD_NS, camera) for i, lines in enumerate(frames)]


def offset_at(points, ahead=10):
    return np.interp(ahead, points[:, 0], points[:, 1], left=np.nan, right=np.nan)


@pytest.mark.parametrize(('height', 'curvature'), [(0.5, 0.01), (1.4, 0), (2.5, -0.012)])
def test_a_rendered_drives_true_pixels_give_its_true_metres_and_places(height, curvature):
    frame = Drive(1, (320, 180), height=height, pitch=0.07, roll=0.03, curvature=curvature)[9]
    (road,) = follow([lines_of(frame.polylines, (320, 180))], frame.camera)
    assert [lane.place for lane in road.lanes] == [lane.place for lane in frame.lanes]
    edges = [offset_at(lane.metres) for lane in frame.lanes if abs(lane.place) == 1]
    assert [offset_at(road.at(side).points) for side in (1, -1)] == pytest.approx(edges, abs=0.01)
    assert offset_at(road.centerline) == pytest.approx(np.mean(edges), abs=0.01)


def test_lanes_end_at_the_range_and_where_they_are_not_seen():
    (road,) = follow([seen([1.8, -1.8])], max_range=20)
    assert road.centerline[[0, -1], 0] == pytest.approx([3, 20])


def test_a_lane_change_keeps_ids_moves_places_and_does_not_lag():
    shifts = 3.6 * (1 - np.cos(np.linspace(0, np.pi, 75))) / 2  # a brisk 2.5 s
    roads = follow([seen(np.array([5.4, 1.8, -1.8]) - shift) for shift in shifts])
    assert {tuple(lane.id for lane in road.lanes) for road in roads} == {(1, 2, 3)}
    assert [lane.place_name for lane in roads[0].lanes] == ['left_2', 'ego_left', 'ego_right']
    assert [lane.place_name for lane in roads[-1].lanes] == ['ego_left', 'ego_right', 'right_2']
    found = [offset_at(road.lanes[1].points) for road in roads]
    assert found == pytest.approx(1.8 - shifts, abs=0.04)


def test_smoothing_steadies_a_noisy_lane():
    noise = np.random.default_rng(0)
    frames = [seen([1.8], noise=noise) for _ in range(100)]
    raw, smooth = (
        np.std([offset_at(road.lanes[0].points) for road in follow(frames, **settings)])
        for settings in ({'smoothing': 0}, {})
    )
    assert smooth < 0.7 * raw


@pytest.mark.parametrize('camera', [CAMERA, None])
@pytest.mark.parametrize(('timeout', 'same_id'), [(1.0, True), (0.2, False)])
def test_an_unseen_lane_is_not_reported_and_keeps_its_id_until_it_expires(camera, timeout, same_id):
    whole, gap = seen([1.8, -1.8, 5.4]), seen([-1.8, 5.4])
    roads = follow([whole, *[gap] * 10, whole], camera, track_timeout=timeout)
    for road in roads[1:-1]:
        assert (road.at(1), len(road.centerline)) == (None, 0)
        assert [(lane.id, lane.place) for lane in road.lanes] == [(2, -1), (3, 2)]
    assert (roads[-1].at(1).id == 1) == same_id


@pytest.mark.parametrize(
    ('offsets', 'widest', 'places'),
    [
        ([4.6, -1.8], 5, [2, -1]),
        ([4.6, -1.8], 7, [1, -1]),
        ([4.6, -5.5], 5, [2, -2]),
        ([4], 5, [2]),
    ],
)
def test_a_line_too_far_out_is_no_edge_of_the_ego_lane(offsets, widest, places):
    (road,) = follow([seen(offsets)], max_lane_width=widest)
    assert [lane.place for lane in road.lanes] == places


def test_a_line_found_twice_does_not_split_or_steal_its_id():
    roads = follow(
        [seen([1.8, -1.8]), seen([1.8, -1.8, 1.6]), seen([1.7, -1.8]), seen([1.62, -1.8])]
    )
    assert {(road.at(1).id, road.at(-1).id) for road in roads} == {(1, 2)}


def test_stamps_that_stand_still_do_not_stop_tracks_from_expiring():
    follower = LaneFollower()
    frames = [seen([1.8]), seen([1.8]), *[seen([])] * 40, seen([1.8])]
    roads = [follower.update(lines, 0, CAMERA) for lines in frames]
    assert [road.lanes[0].id for road in roads if road.lanes] == [1, 1, 2]


@pytest.mark.parametrize('curvature', [0, 0.01])
@pytest.mark.parametrize(('error', 'word'), [(0, ''), (1, 'further down'), (-1, 'further up')])
def test_one_degree_of_pitch_is_noticed(curvature, error, word):
    truth = replace(CAMERA, pose=mounted(1.5, radians(8 + error)))
    road = follow([seen([1.8, -1.8], truth, curvature)] * 10)[-1]
    assert road.pitch_error_deg == pytest.approx(error, abs=0.1)
    assert (word in road.warning, bool(road.warning)) == (True, bool(word))


def test_lanes_above_the_horizon_get_no_metres():
    lines = seen([1.8, -1.8])
    (road,) = follow([lines], replace(CAMERA, pose=mounted(1.5, radians(-30))))
    assert road.lanes == ()
    assert 'pitch' in road.warning
    assert [set(row) for row in road.rows(lines)] == [set(line.to_dict()) for line in lines]


def test_without_a_camera_lanes_have_ids_and_places_but_no_metres():
    lines = seen([1.8, -1.8])
    (road,) = follow([lines], None)
    assert [(row['id'], row['place'], 'points_m' in row) for row in road.rows(lines)] == [
        (1, 'ego_left', False),
        (2, 'ego_right', False),
    ]


def test_the_overlay_marks_the_ego_lane_at_any_scale_and_leaves_its_input_alone():
    lines, black = seen([1.8, 5.4]), np.zeros((2 * SIZE[1], 2 * SIZE[0], 3), np.uint8)
    drawn = draw_lines(black, lines, *follow([lines]))
    for line, color in zip(lines, (LEADING_COLOR, OTHER_COLOR), strict=True):
        x, y = np.round(2 * line.points[2] + 0.5).astype(int)
        assert drawn[y, x] == pytest.approx(color, abs=10)
    assert not black.any()
