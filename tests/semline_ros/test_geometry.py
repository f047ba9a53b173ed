import numpy as np
import pytest

from roadsight_core.images import Box
from semline_ros.geometry import Grid, clip_curve, endpoints, fit_line, to_frame, to_pixels

GRID = Grid()


@pytest.mark.parametrize(
    ('cell', 'line', 'ends'),
    [
        (0, (-90, -170), (29.5, 0, 29.5, 399)),
        (647, (0, 0), (0, 199.5, 399, 199.5)),
        (859, (30, 20), (0, 107.4126, 399, 337.7754)),
        (1259, (85, 170), (11.3966, 0, 46.3046, 399)),
    ],
)
def test_cells_are_the_papers_lines(cell, line, ends):
    assert GRID.size == 1260
    assert tuple(GRID.lines()[cell]) == line
    assert endpoints(*line).ravel() == pytest.approx(ends, abs=1e-4)


def test_a_window_crosses_the_seam():
    expected = [0, 1, 2, 35, 36, 37, 70, 71, 72, 1222, 1223, 1224, 1257, 1258, 1259]
    assert sorted(GRID.window(0, 2)[0]) == expected


@pytest.mark.parametrize(
    ('ends', 'line', 'cell'),
    [((0, 150, 399, 260), (15.4130, 5.3022), 753), ((230, 0, 236, 399), (89.1385, -33.4962), 20)],
)
def test_snapping(ends, line, cell):
    fitted = fit_line(np.reshape(ends, (2, 2)).astype(float))
    assert fitted == pytest.approx(line, abs=1e-4)
    assert GRID.snap(*fitted) == cell


def test_lines_outside_the_grid_or_the_frame_have_no_place():
    assert GRID.snap(0, 181) is None
    assert GRID.snap(0, 179) == 18 * 35 + 34
    assert endpoints(0, 200) is None
    assert endpoints(45, 290) is None


def test_endpoints_and_fit_undo_each_other():
    for phi, rho in np.random.default_rng(0).uniform((-90, -190), (90, 190), (300, 2)):
        ends = endpoints(phi, rho)
        assert fit_line(ends) == pytest.approx((phi, rho), abs=1e-6)
        assert (np.isin(ends, (0, 399)).any(1)).all()


def test_the_frame_spans_a_region_from_corner_to_corner():
    box = Box(10, 20, 641, 301)
    corners = np.array([[0.0, 0], [399, 399]])
    assert to_pixels(corners, box).tolist() == [[10, 20], [650, 320]]
    assert to_frame(to_pixels(corners, box), box) == pytest.approx(corners)


def test_a_curve_is_cut_at_the_border_and_where_it_fades():
    points = np.array([[100.0, 449], [100, 349], [100, 249], [100, 149]])
    cut = clip_curve(points, np.array([1, 1, 0.75, 0.25]))
    assert cut[:, 1] == pytest.approx([399, 349, 249, 199])
    assert clip_curve(points, np.zeros(4)) is None
    assert clip_curve(points + 1000) is None
