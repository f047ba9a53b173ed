"""Follow lanes from frame to frame: ids that last, smoothing, and each lane's place."""

from dataclasses import dataclass
from itertools import count
from math import exp, inf
from typing import NamedTuple

import numpy as np

from roadsight_core.images import Array

NOMINAL_PERIOD = 1 / 30  # stands in where stamps do not advance
GATE = 0.2  # in widest lanes: the furthest that a lane moves between two sightings
LONE = 0.7  # in widest lanes: the furthest that an ego edge is trusted without the other one
MAX_PREDICTION = 0.25  # seconds for which an unseen lane is taken to keep its sideways speed


class Sighting(NamedTuple):
    """A lane as leftward offsets at fixed stations, near to far; NaN where it is not seen."""

    offsets: Array
    beside: float  # its offset abreast of the camera


@dataclass(eq=False)
class Track:
    """One lane through time."""

    id: int
    state: Array  # `beside`, then the offsets
    speeds: Array
    seen_at: float
    place: int = 0  # 1 is the ego lane's left edge, 2 the next to the left; -1, -2 to the right

    @property
    def beside(self) -> float:
        return float(self.state[0])

    @property
    def offsets(self) -> Array:
        return self.state[1:]

    def predicted(self, now: float) -> Array:
        return self.state + self.speeds * min(now - self.seen_at, MAX_PREDICTION)

    def correct(self, measured: Array, now: float, smoothing: float) -> None:
        """An alpha-beta filter learns the sideways speed, so it does not trail a lane change."""
        elapsed = now - self.seen_at
        alpha = 1 - exp(-elapsed / smoothing) if smoothing else 1.0
        beta = alpha**2 / (2 - alpha)
        surprise = measured - self.predicted(now)
        known = np.isfinite(surprise)
        self.state = np.where(known, measured - (1 - alpha) * surprise, measured)
        self.speeds = np.where(known, self.speeds + beta / elapsed * surprise, 0)
        self.seen_at = now


class Tracker:
    """An unseen lane keeps its id and its place until it expires, but is never reported."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._stamp_ns: int | None = None
        self._now = 0.0

    def reset(self) -> None:
        """Forget every lane. Ids are not used again."""
        self._tracks = []

    def update(
        self,
        sightings: list[Sighting],
        stamp_ns: int,
        widest_lane: float,
        timeout: float,
        smoothing: float,
    ) -> dict[int, Track]:
        """Return tracks by the index of their sighting. A repeat of an earlier one gets none."""
        self._advance(stamp_ns, timeout)
        gate, measured = GATE * widest_lane, dict[int, Array]()
        for index, sighting in enumerate(sightings):
            state = np.concatenate([[sighting.beside], sighting.offsets])
            if all(_distance(state, other, gate / 2) == inf for other in measured.values()):
                measured[index] = state
        matches = self._match(measured, gate)
        for index, state in measured.items():
            if index in matches:
                matches[index].correct(state, self._now, smoothing)
            else:
                matches[index] = Track(next(self._ids), state, np.zeros_like(state), self._now)
                self._tracks.append(matches[index])
        self._assign_places(widest_lane)
        return {index: matches[index] for index in measured}

    def _advance(self, stamp_ns: int, timeout: float) -> None:
        elapsed = 0.0 if self._stamp_ns is None else (stamp_ns - self._stamp_ns) / 1e9
        self._stamp_ns = stamp_ns
        if elapsed < 0:
            self.reset()
        self._now += max(elapsed, 1e-3) if elapsed > 0 else NOMINAL_PERIOD
        self._tracks = [track for track in self._tracks if self._now - track.seen_at <= timeout]

    def _match(self, measured: dict[int, Array], gate: float) -> dict[int, Track]:
        """Pair the closest first. Lanes lie further apart than the gate, so greed does no harm."""
        predictions = [track.predicted(self._now) for track in self._tracks]
        pairs = sorted(
            (_distance(state, predicted, gate), index, number)
            for index, state in measured.items()
            for number, predicted in enumerate(predictions)
        )
        matches: dict[int, Track] = {}
        for distance, index, number in pairs:
            track = self._tracks[number]
            if distance < inf and index not in matches and track not in matches.values():
                matches[index] = track
        return matches

    def _assign_places(self, widest_lane: float) -> None:
        seen = [track for track in self._tracks if track.seen_at == self._now]
        # An unseen lane with a seen one close by was that lane, and must not push it outwards.
        self._tracks = seen + [
            track
            for track in self._tracks
            if track not in seen
            and all(abs(track.beside - other.beside) > 1.5 * GATE * widest_lane for other in seen)
        ]
        outwards = sorted(self._tracks, key=lambda track: abs(track.beside))
        left = [track for track in outwards if track.beside > 0]
        right = [track for track in outwards if track.beside <= 0]
        for sign, side, other in ((1, left, right), (-1, right, left)):
            if not side:
                continue
            reach = abs(side[0].beside)
            opposite = abs(other[0].beside) if other else inf
            # A gap wider than any lane hides a line that was missed, on the further side or both.
            missed = reach + opposite > widest_lane and reach > min(opposite, LONE * widest_lane)
            for rank, track in enumerate(side, start=2 if missed else 1):
                track.place = sign * rank


def _distance(one: Array, other: Array, gate: float) -> float:
    """The mean gap over the nearer, more exact half of what both cover; infinite past `gate`."""
    # In a picture, different lanes come close far ahead. `beside` parts them, but is noisier.
    beside = float(abs(one[0] - other[0]))
    if beside > 3 * gate:
        return inf
    gaps = np.abs(one[1:] - other[1:])
    gaps = gaps[np.isfinite(gaps)]
    nearer = (gaps.size + 1) // 2
    distance = float(gaps[:nearer].sum()) / nearer if nearer else beside
    return distance if distance <= gate else inf
