"""Run a line model."""

import numpy as np

from roadsight_core.images import Array
from roadsight_core.model import Model, View
from semline_ros.geometry import clip_curve, endpoints, to_pixels
from semline_ros.lines import Line, Lines

TASKS = ('lanes', 'composition')
_SHORTEST_LANE = 3  # points, its two ends included


class LineModel(Model[Lines]):
    """Finds lanes or composition lines."""

    def decode(self, outputs: dict[str, Array] | None, view: View) -> Lines:
        if outputs is None:
            return Lines((), view.size, blank=True)
        lines, picks = [], []
        for pick in np.argsort(-outputs['score'], kind='stable'):
            shape = _shape(outputs, pick) if outputs['keep'][pick] > 0.5 else None
            if shape is not None:
                points = to_pixels(shape, view.box)
                (x1, y1), (x2, y2) = points[[0, -1]].tolist()
                curve = points if 'points' in outputs else None
                lines.append(Line(x1, y1, x2, y2, float(outputs['score'][pick]), curve))
                picks.append(pick)
        return Lines(tuple(lines), view.size, harmony=outputs['harmony'][picks][:, picks])


def _shape(outputs: dict[str, Array], pick: int) -> Array | None:
    if 'points' not in outputs:
        return endpoints(*outputs['lines'][pick].tolist())
    points, visible = outputs['points'][pick].astype(float), outputs['visible'][pick]
    # The points stand for the middles of equal pieces of the line: go on past its two ends.
    points = np.concatenate([2 * points[:1] - points[1:2], points, 2 * points[-1:] - points[-2:-1]])
    curve = clip_curve(points, np.concatenate([visible[:1], visible, visible[-1:]]))
    return curve if curve is not None and len(curve) >= _SHORTEST_LANE else None
