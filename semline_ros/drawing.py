"""Draw lines over their picture."""

import cv2
import numpy as np

from roadsight_core.images import Array, resize_points, size_of
from semline_ros.ground import EGO_LEFT, EGO_RIGHT, Road
from semline_ros.lines import Line, Lines

Color = tuple[int, int, int]

LEADING_COLOR = (0, 255, 140)  # the ego lane's edges, or a composition's primary line
OTHER_COLOR = (255, 200, 0)
OUTLINE_COLOR = (20, 20, 20)
SUBPIXEL_BITS = 4


def line_colors(lines: Lines, road: Road | None = None) -> dict[Line, Color]:
    """Return the colour of each line, the same in overlays and in markers."""
    if road is not None:
        leading = [lane.line for lane in road.lanes if lane.place in (EGO_LEFT, EGO_RIGHT)]
    else:
        leading = [line for line in lines if line is lines.primary and line.points is None]
    return {line: LEADING_COLOR if line in leading else OTHER_COLOR for line in lines}


def thickness_for(width: int) -> int:
    return max(2, round(width / 320))


def draw_lines(rgb: Array, lines: Lines, road: Road | None = None) -> Array:
    """Return a copy of `rgb`, at any scale, with the lines on it, and with `road` their ids."""
    drawn = np.array(rgb, order='C')
    thickness = thickness_for(rgb.shape[1])
    curves = {line: resize_points(line.polyline, lines.size, size_of(rgb)) for line in lines}
    for line, color in line_colors(lines, road).items():
        fixed_point = [np.round(curves[line] * 2**SUBPIXEL_BITS).astype(np.int32)]
        for paint, width in ((OUTLINE_COLOR, thickness + 2), (color, thickness)):
            cv2.polylines(drawn, fixed_point, False, paint, width, cv2.LINE_AA, SUBPIXEL_BITS)
    for lane in road.lanes if road else ():
        curve = curves[lane.line]
        _tag(drawn, str(lane.id), curve[0] + (curve[len(curve) // 2] - curve[0]) / 2, thickness / 4)
    return drawn


def _tag(drawn: Array, text: str, centre: Array, scale: float) -> None:
    font, weight = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(1.5 * scale))
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    x, y, margin = int(centre[0] - width / 2), int(centre[1] + height / 2), height // 3
    corners = (x - margin, y - height - margin), (x + width + margin, y + margin)
    cv2.rectangle(drawn, *corners, OUTLINE_COLOR, cv2.FILLED)
    cv2.putText(drawn, text, (x, y), font, scale, (255, 255, 255), weight, cv2.LINE_AA)
