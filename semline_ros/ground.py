"""Lanes on the road: from pixels to tracked curves in metres."""

from collections import deque
from dataclasses import dataclass, field
from math import atan, ceil, degrees
from statistics import median
from typing import Any

import numpy as np
from pydantic import Field

from roadsight_core.camera import Camera
from roadsight_core.images import Array, Size
from roadsight_core.settings import Settings
from semline_ros.lines import Line, Lines
from semline_ros.tracking import Sighting, Track, Tracker

EGO_LEFT, EGO_RIGHT = 1, -1
STATIONS = 41
MIN_PIECES = 16
MAX_PITCH_ERROR_DEG = 0.75
PITCH_FRAMES = (10, 100)  # the fewest and the most frames that the pitch check rests on
WIDEST_LANE_IN_PICTURES = 1.25  # in picture widths, along the bottom row


class LaneSettings(Settings):
    """How lanes are measured and followed."""

    max_range: float = Field(
        40.0, ge=1, le=200, description='Metres ahead of the camera at which lanes end.'
    )
    max_lane_width: float = Field(
        5.0, ge=0.1, le=20, description='Two lines further apart, in metres, are not one lane.'
    )
    track_timeout: float = Field(
        1.0, ge=0.05, le=10, description='Seconds for which an unseen lane keeps its id.'
    )
    smoothing: float = Field(
        0.08, ge=0, le=1, description='Time constant of lanes in metres, in seconds. 0: none.'
    )


@dataclass(frozen=True, eq=False)
class Lane:
    """A line of this frame, with what following it adds."""

    line: Line
    id: int
    place: int  # 1 and -1 are the ego lane's left and right edge; 2 is the next to the left
    points: Array | None = None  # Nx3 metres, near to far; None without a camera

    @property
    def place_name(self) -> str:
        side = 'left' if self.place > 0 else 'right'
        return f'ego_{side}' if abs(self.place) == 1 else f'{side}_{abs(self.place)}'

    def to_dict(self) -> dict[str, Any]:
        row = self.line.to_dict() | {'id': self.id, 'place': self.place_name}
        if self.points is not None:
            row['points_m'] = self.points.round(3).tolist()
        return row


@dataclass(frozen=True, eq=False)
class Road:
    """The lanes seen in one frame, best first."""

    lanes: tuple[Lane, ...] = ()
    frame_id: str | None = None  # of the points in metres; None without a camera
    centerline: Array = field(default_factory=lambda: np.zeros((0, 3)))
    pitch_error_deg: float | None = None  # positive: the camera looks further down than stated
    warning: str = ''

    def at(self, place: int) -> Lane | None:
        return next((lane for lane in self.lanes if lane.place == place), None)

    def rows(self, lines: Lines) -> list[dict[str, Any]]:
        """Return `lines` as `lines.jsonl` holds them. One off the road or repeated has no id."""
        lanes = {lane.line: lane for lane in self.lanes}
        return [lanes.get(line, line).to_dict() for line in lines]


class LaneFollower:
    """Give it one camera's frames in order. Without a camera, lanes get ids and places only."""

    def __init__(self, settings: LaneSettings | None = None) -> None:
        self.settings = settings or LaneSettings()
        self._tracker = Tracker()
        self._units: object = None
        self._pitch_errors: deque[float] = deque(maxlen=PITCH_FRAMES[1])

    def reset(self) -> None:
        self._tracker.reset()
        self._pitch_errors.clear()

    def update(self, lines: Lines, stamp_ns: int, camera: Camera | None = None) -> Road:
        units = camera and self.settings.max_range
        if units != self._units:
            self._units = units
            self.reset()
        if camera is None:
            sightings = {line: _in_picture(line, lines.size) for line in lines}
            tracks = self._follow(sightings, stamp_ns, WIDEST_LANE_IN_PICTURES)
            return Road(tuple(Lane(line, t.id, t.place) for line, t in tracks.items()))
        return self._on_road(lines, stamp_ns, camera)

    def _on_road(self, lines: Lines, stamp_ns: int, camera: Camera) -> Road:
        ahead = np.linspace(0, self.settings.max_range, STATIONS)

        def curve(offsets: Array) -> Array:
            points = np.column_stack([ahead + camera.position[0], offsets])
            return camera.in_target(points[np.isfinite(offsets)])

        sightings = {
            line: _in_metres(points, ahead)
            for line, points in zip(lines, _projected(lines, camera), strict=True)
        }
        tracks = self._follow(sightings, stamp_ns, self.settings.max_lane_width)
        lanes = tuple(Lane(line, t.id, t.place, curve(t.offsets)) for line, t in tracks.items())
        places = {track.place: track.offsets for track in tracks.values()}
        unseen = np.full(STATIONS, np.nan)
        centerline = curve((places.get(EGO_LEFT, unseen) + places.get(EGO_RIGHT, unseen)) / 2)
        self._check_pitch(list(tracks.values()), ahead, camera)
        error = median(self._pitch_errors) if len(self._pitch_errors) >= PITCH_FRAMES[0] else None
        warning = ''
        if error is not None and abs(error) > MAX_PITCH_ERROR_DEG:
            warning = (
                f"By the lanes' vanishing point, the camera looks {abs(error):.1f} degrees further "
                f'{"down" if error > 0 else "up"} than its pose says. Correct its pitch.'
            )
        elif len(lines) > 1 and not lanes:
            warning = "No lane meets the road within max_range. Check the camera's pitch."
        return Road(lanes, camera.frame_id, centerline, error, warning)

    def _follow(
        self, sightings: dict[Line, Sighting | None], stamp_ns: int, widest_lane: float
    ) -> dict[Line, Track]:
        usable = {line: one for line, one in sightings.items() if one is not None}
        timeout, smoothing = self.settings.track_timeout, self.settings.smoothing
        tracks = self._tracker.update([*usable.values()], stamp_ns, widest_lane, timeout, smoothing)
        return {line: tracks[index] for index, line in enumerate(usable) if index in tracks}

    def _check_pitch(self, tracks: list[Track], ahead: Array, camera: Camera) -> None:
        """Lanes are parallel. If they meet on the road, the angle down to there is the error."""
        pair = sorted(tracks, key=lambda track: abs(track.beside))[:2]
        if len(pair) < 2:
            return
        shared = np.flatnonzero(np.isfinite(pair[0].offsets + pair[1].offsets))
        if len(shared) < 4:
            return
        near, far = shared[0], shared[len(shared) // 2]
        widths = pair[0].offsets - pair[1].offsets
        narrowing = (widths[near] - widths[far]) / (ahead[far] - ahead[near])
        width_abreast = widths[near] + narrowing * ahead[near]
        if width_abreast:
            slope = camera.position[2] * narrowing / width_abreast
            self._pitch_errors.append(-degrees(atan(slope)))


def _projected(lines: Lines, camera: Camera) -> list[Array]:
    """Return each line on the road, with x counted from the camera. One call is the cheapest."""
    curves = [_densified(line.polyline) for line in lines]
    if not curves:
        return []
    points = camera.on_road(np.concatenate(curves)) - (camera.position[0], 0)
    return np.split(points, np.cumsum([len(curve) for curve in curves[:-1]], dtype=int))


def _densified(polyline: Array) -> Array:
    """Add points to a coarse line, so that little is lost of a piece that crosses the horizon."""
    pieces = len(polyline) - 1
    if pieces >= MIN_PIECES:
        return polyline
    along = np.linspace(0, pieces, pieces * ceil(MIN_PIECES / pieces) + 1)
    return np.column_stack([np.interp(along, range(pieces + 1), axis) for axis in polyline.T])


def _in_metres(points: Array, ahead: Array) -> Sighting | None:
    points = points[np.isfinite(points[:, 0])]
    if len(points) < 2:
        return None
    x, y = points[points[:, 0].argsort()].T
    offsets = np.interp(ahead, x, y, left=np.nan, right=np.nan)
    seen = np.isfinite(offsets)
    ahead = ahead[seen]
    if len(ahead) < 2:
        return None
    # A short lane is extended straight, as its bend is mostly noise. Far pixels cover more road.
    degree = 2 if len(ahead) > 4 and ahead[-1] > 2.5 * ahead[0] else 1
    weights = 1 / (ahead + ahead[1] - ahead[0])
    return Sighting(offsets, _at_zero(ahead, offsets[seen], degree, weights))


def _at_zero(x: Array, y: Array, degree: int, weights: Array) -> float:
    """Return a fitted polynomial's value at 0, in a quarter of `polyfit`'s time."""
    terms = x ** np.arange(degree + 1)[:, None] * weights
    return float(np.linalg.solve(terms @ terms.T, terms @ (y * weights))[0])


def _in_picture(line: Line, size: Size) -> Sighting | None:
    """Measure a lane in picture widths from the middle column, on rows from the bottom up."""
    x, y = line.polyline[np.argsort(line.polyline[:, 1])].T
    rows = np.linspace(size[1] - 1, 0, STATIONS)
    offsets = 0.5 - np.interp(rows, y, x, left=np.nan, right=np.nan) / size[0]
    seen = np.flatnonzero(np.isfinite(offsets))
    if len(seen) < 2:
        return None
    nearer = seen[: max(len(seen) // 2, 2)]
    return Sighting(offsets, _at_zero(nearer, offsets[nearer], 1, np.ones(1)))
