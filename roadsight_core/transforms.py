"""The poses on /tf and /tf_static, for live nodes and for bags, where tf2 is not at hand."""

import threading
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array
from roadsight_core.messages import Fields, Header

HISTORY_NS = 10 * 10**9
MAX_SAMPLES = 10_000
JUMP_NS = 10**9  # a sample older by this much is not late: time has jumped back
TOLERANCE_NS = 10**8  # how far from its nearest sample a moving frame is still trusted


@dataclass
class _Link:
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    samples: list[tuple[float, ...]] = field(default_factory=list)  # x y z, then quaternion x y z w


class TransformTree:
    """Keeps the last ten seconds of each moving frame. Safe to use from several threads."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._lock = threading.Lock()

    def add(self, message: Any, static: bool) -> None:
        """Take in a TFMessage."""
        with self._lock:
            for stamped in message.transforms:
                self._add(stamped, static)

    def __contains__(self, frame: str) -> bool:
        with self._lock:
            return frame in self._links or any(x.parent == frame for x in self._links.values())

    def pose(self, frame: str, within: str, stamp_ns: int) -> Array:
        """Return the 4x4 pose of `frame` within another frame."""
        with self._lock:
            up, down = self._ancestors(frame.lstrip('/')), self._ancestors(within.lstrip('/'))
            shared = next((name for name in up if name in down), None)
            if shared is None:
                raise RoadsightError(f"TF does not link '{frame}' to '{within}'.")
            frame_pose = self._chain(up[: up.index(shared)], stamp_ns)
            return np.linalg.solve(self._chain(down[: down.index(shared)], stamp_ns), frame_pose)

    def _add(self, stamped: Any, static: bool) -> None:
        stamp, parent = Header.of(stamped)
        parent, child = parent.lstrip('/'), stamped.child_frame_id.lstrip('/')
        link = self._links.get(child)
        if (
            link is None
            or static
            or link.static
            or link.parent != parent
            or stamp < link.stamps[-1] - JUMP_NS
        ):
            link = self._links[child] = _Link(parent, static)
        shift, turn = stamped.transform.translation, stamped.transform.rotation
        place = bisect_left(link.stamps, stamp)
        replaced = slice(place, place + (link.stamps[place : place + 1] == [stamp]))
        link.stamps[replaced] = [stamp]
        link.samples[replaced] = [(shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w)]
        old = max(bisect_left(link.stamps, stamp - HISTORY_NS), len(link.stamps) - MAX_SAMPLES)
        del link.stamps[:old], link.samples[:old]

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._links and self._links[chain[-1]].parent not in chain:
            chain.append(self._links[chain[-1]].parent)
        return chain

    def _chain(self, frames: list[str], stamp_ns: int) -> Array:
        pose = np.eye(4)
        for frame in frames:
            sample = self._sample(frame, stamp_ns)
            if not np.isfinite(sample).all() or abs(np.linalg.norm(sample[3:]) - 1) > 0.1:
                raise RoadsightError(f"TF holds NaN or no unit quaternion for '{frame}'.")
            pose = _matrix(sample) @ pose
        return pose

    def _sample(self, frame: str, stamp_ns: int) -> Array:
        link = self._links[frame]
        if link.static:
            return np.array(link.samples[0])
        place = bisect_left(link.stamps, stamp_ns)
        if place in (0, len(link.stamps)):
            nearest = -1 if place else 0
            if abs(link.stamps[nearest] - stamp_ns) > TOLERANCE_NS:
                raise RoadsightError(f"TF has no pose of '{frame}' near the image's stamp.")
            return np.array(link.samples[nearest])
        before, after = np.array(link.samples[place - 1 : place + 1])
        if before[3:] @ after[3:] < 0:
            after[3:] *= -1  # the same rotation, by the shorter way
        start, end = link.stamps[place - 1 : place + 1]
        return before + (after - before) * ((stamp_ns - start) / (end - start))


def transform_fields(header: Header, child: str, pose: Array) -> Fields:
    """Return the TransformStamped that gives `child` a pose within the header's frame."""
    turn = cv2.Rodrigues(pose[:3, :3])[0].ravel()
    angle = np.linalg.norm(turn)
    quaternion = np.append(turn * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2))
    transform = {
        'translation': dict(zip('xyz', pose[:3, 3].tolist(), strict=True)),
        'rotation': dict(zip('xyzw', quaternion.tolist(), strict=True)),
    }
    return {'header': header.fields(), 'child_frame_id': child, 'transform': transform}


def _matrix(sample: Array) -> Array:
    x, y, z, w = sample[3:] / np.linalg.norm(sample[3:])
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    pose = np.eye(4)
    pose[:3, :3] += 2 * w * cross + 2 * cross @ cross
    pose[:3, 3] = sample[:3]
    return pose
