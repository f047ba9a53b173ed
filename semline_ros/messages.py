"""Lines as ROS messages, for the live node and for bags. Topics are relative to PREFIX."""

from collections.abc import Callable

import numpy as np

from roadsight_core.camera import Lens
from roadsight_core.images import Array
from roadsight_core.messages import (
    OVERLAY_TOPICS,
    Builders,
    Fields,
    Header,
    Topic,
    overlay_builders,
    time_fields,
)
from semline_ros.drawing import OTHER_COLOR, Color, draw_lines, line_colors, thickness_for
from semline_ros.ground import EGO_LEFT, EGO_RIGHT, Road
from semline_ros.lines import Lines

PREFIX = 'semline'
MARKER_LIFETIME_NS = 10**9  # so that a dead node leaves no lines
LANE_MARKER_WIDTH = 0.15
RAY_DEPTH = 2.0  # metres in front of the camera, for lines that are not on the road
RAY_MARKER_WIDTH = 0.015
LANE_POINT = np.dtype(
    [(name, '<f4') for name in ('x', 'y', 'z', 'confidence')] + [('id', '<i4'), ('place', '<i4')]
)

# Constants of Marker, ImageMarker and PointField.
_LINE_STRIP, _DELETEALL, _IMAGE_LINE_LIST = 4, 3, 2
_POINT_FIELD_TYPES = {'i': 5, 'f': 7}
_NO_POSE = {'orientation': {'w': 1.0}}

_LINE_TOPICS = {
    'markers': Topic('visualization_msgs/msg/MarkerArray'),
    'image_markers': Topic('visualization_msgs/msg/ImageMarker'),
}
_LANE_TOPICS = {
    **dict.fromkeys(('centerline', 'left', 'right'), Topic('nav_msgs/msg/Path')),
    'lanes': Topic('sensor_msgs/msg/PointCloud2'),
}


def topics(task: str) -> dict[str, Topic]:
    """Return the topics of a `lanes` or a `composition` model."""
    return _LINE_TOPICS | (_LANE_TOPICS if task == 'lanes' else {}) | OVERLAY_TOPICS


def builders(
    lines: Lines,
    header: Header,
    rgb: Callable[[], Array],
    road: Road | None = None,
    lens: Lens | None = None,
) -> Builders:
    """Return a builder for each topic. Lanes come with a `road`, other lines with any `lens`."""
    found: Builders = {'image_markers': lambda: _image_marker(lines, header, road)}
    if road is None:
        found['markers'] = lambda: _ray_markers(lines, header, lens)
    else:
        on_road = header._replace(frame_id=road.frame_id or header.frame_id)
        found |= {
            'centerline': lambda: _path(on_road, road.centerline),
            'left': lambda: _edge(on_road, road, EGO_LEFT),
            'right': lambda: _edge(on_road, road, EGO_RIGHT),
            'lanes': lambda: _lane_cloud(on_road, road),
            'markers': lambda: _lane_markers(lines, on_road, road),
        }
    return found | overlay_builders(header, lambda: draw_lines(rgb(), lines, road))


def _points(points: Array) -> list[Fields]:
    return [dict(zip('xyz', point, strict=False)) for point in points.astype(float).tolist()]


def _rgba(color: Color) -> Fields:
    return {'r': color[0] / 255, 'g': color[1] / 255, 'b': color[2] / 255, 'a': 1.0}


def _image_marker(lines: Lines, header: Header, road: Road | None) -> Fields:
    """One list of segments, as viewers show only the last ImageMarker of a topic."""
    points, colors = [], []
    for line, color in line_colors(lines, road).items():
        ends = _points(line.polyline.repeat(2, axis=0)[1:-1])
        points += ends
        colors += [_rgba(color)] * len(ends)
    return {
        'header': header.fields(),
        'ns': 'lines',
        'type': _IMAGE_LINE_LIST,
        'scale': float(thickness_for(lines.size[0])),
        'outline_color': _rgba(OTHER_COLOR),
        'lifetime': time_fields(MARKER_LIFETIME_NS),
        'points': points,
        'outline_colors': colors,
    }


def _lane_markers(lines: Lines, header: Header, road: Road) -> Fields:
    colors = line_colors(lines, road)
    strips = {
        lane.id: (lane.points, colors[lane.line]) for lane in road.lanes if lane.points is not None
    }
    return _markers(header, 'lanes', strips, LANE_MARKER_WIDTH)


def _ray_markers(lines: Lines, header: Header, lens: Lens | None) -> Fields:
    strips = {
        index: (lens.centre + RAY_DEPTH * lens.display_rays(line.polyline), color)
        for index, (line, color) in enumerate(line_colors(lines).items())
        if lens is not None
    }
    return _markers(header, 'lines', strips, RAY_MARKER_WIDTH)


def _markers(
    header: Header, namespace: str, strips: dict[int, tuple[Array, Color]], width: float
) -> Fields:
    # DELETEALL has no namespace: RViz counts its (ns, id) too, and refuses a repeated one.
    common = {'header': header.fields(), 'pose': _NO_POSE}
    added = [
        {
            **common,
            'ns': namespace,
            'id': marker_id,
            'type': _LINE_STRIP,
            'scale': {'x': width},
            'color': _rgba(color),
            'lifetime': time_fields(MARKER_LIFETIME_NS),
            'points': _points(points),
        }
        for marker_id, (points, color) in strips.items()
    ]
    return {'markers': [{**common, 'action': _DELETEALL}, *added]}


def _edge(header: Header, road: Road, place: int) -> Fields:
    lane = road.at(place)
    return _path(header, np.zeros((0, 3)) if lane is None or lane.points is None else lane.points)


def _path(header: Header, points: Array) -> Fields:
    stamped = header.fields()
    if len(points) < 2:
        return {'header': stamped}
    steps = np.gradient(points, axis=0)
    half_yaws = np.arctan2(steps[:, 1], steps[:, 0]) / 2
    turns = zip(np.sin(half_yaws).tolist(), np.cos(half_yaws).tolist(), strict=True)
    poses = [
        {'header': stamped, 'pose': {'position': position, 'orientation': {'z': z, 'w': w}}}
        for position, (z, w) in zip(_points(points), turns, strict=True)
    ]
    return {'header': stamped, 'poses': poses}


def _lane_cloud(header: Header, road: Road) -> Fields:
    rows = [
        (*point, lane.line.score, lane.id, lane.place)
        for lane in road.lanes
        if lane.points is not None
        for point in lane.points.tolist()
    ]
    fields = [
        {'name': name, 'offset': offset, 'datatype': _POINT_FIELD_TYPES[kind.kind], 'count': 1}
        for name, (kind, offset, *_) in (LANE_POINT.fields or {}).items()
    ]
    return {
        'header': header.fields(),
        'height': 1,
        'width': len(rows),
        'fields': fields,
        'point_step': LANE_POINT.itemsize,
        'row_step': LANE_POINT.itemsize * len(rows),
        'data': np.array(rows, LANE_POINT).view(np.uint8),
        'is_dense': True,
    }
