"""The files and messages that each kind of model gives for a frame."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hssn_ros import messages as scene_messages
from hssn_ros.drawing import draw_scene
from hssn_ros.hierarchy import CERTAIN
from hssn_ros.model import SceneModel
from hssn_ros.scene import Scene
from roadsight.replay.models import Parameters
from roadsight.replay.pictures import png
from roadsight_core.camera import Lens
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array
from roadsight_core.messages import Builders, Fields, Header, Topic
from roadsight_core.model import Model
from roadsight_core.sources import Frame
from semline_ros import messages as line_messages
from semline_ros.drawing import draw_lines
from semline_ros.ground import LaneFollower, Road
from semline_ros.lines import Lines

LINES_FILE = 'lines.jsonl'
LABELS_FILE = 'labels.json'


@dataclass(frozen=True)
class Wanted:
    """What the user chose to have written."""

    overlay: bool = True
    masks: bool = True
    levels: Sequence[str] = ()  # default: every level of the tree
    confidence: bool = False
    bag: bool = False
    bag_topics: Sequence[str] = ()  # patterns; default: all but the raw overlays


class Output(ABC):
    """One model's part of a run. Only `files` may be called out of order."""

    prefix: str
    topics: dict[str, Topic]
    claims: list[str]

    def __init__(self, model: Model[Any]) -> None:
        self.name = model.name

    @property
    def namespace(self) -> str:
        """A name for topics that would clash with another model's."""
        return re.sub(r'[^A-Za-z0-9]+', '_', f'model_{self.name}').strip('_')

    def files(self, frame: Frame, result: Any) -> dict[str, bytes]:
        return {}

    def fixed_files(self) -> dict[str, bytes]:
        return {}

    def latched(self, header: Header) -> dict[str, Fields]:
        return {}

    @abstractmethod
    def builders(self, result: Any, header: Header, rgb: Callable[[], Array]) -> Builders: ...

    @abstractmethod
    def draw(self, rgb: Array, result: Any) -> Array: ...


class SceneOutput(Output):
    prefix = scene_messages.PREFIX

    def __init__(self, model: SceneModel, wanted: Wanted, parameters: Parameters) -> None:
        super().__init__(model)
        self._model = model
        tree = model.hierarchy
        self._overlay_level = tree.level(
            parameters.scenes.overlay_level or tree.levels[0].name
        ).name
        levels = [tree.level(name) for name in dict.fromkeys(wanted.levels)] or tree.levels
        self._levels = levels if wanted.masks else []
        self._confident = [x.name for x in levels if wanted.confidence and x.name != CERTAIN]
        self.topics = scene_messages.topics(tree)
        # All of them, so that an earlier run's other levels do not stay behind.
        self.claims = [f'{self.name}/{level.name}' for level in (*tree.levels, tree.certain)]
        self.claims += [f'{self.name}/{level.name}-confidence' for level in tree.levels]

    def files(self, frame: Frame, result: Scene) -> dict[str, bytes]:
        images = {level.name: result.labels(level.name) for level in self._levels}
        images |= {f'{name}-confidence': result.confidence(name) for name in self._confident}
        return {f'{self.name}/{key}/{frame.name}.png': png(image) for key, image in images.items()}

    def fixed_files(self) -> dict[str, bytes]:
        return {
            f'{self.name}/{level.name}/{LABELS_FILE}': labels_json(level.names)
            for level in self._levels
        }

    def latched(self, header: Header) -> dict[str, Fields]:
        certainty = self._model.thresholds['certainty']
        return scene_messages.label_infos(self._model.hierarchy, header, certainty)

    def builders(self, result: Scene, header: Header, rgb: Callable[[], Array]) -> Builders:
        return scene_messages.builders(result, header, rgb, self._overlay_level)

    def draw(self, rgb: Array, result: Scene) -> Array:
        return draw_scene(rgb, result, self._overlay_level)


class LineOutput(Output):
    """Call `follow` for each frame before the other methods."""

    prefix = line_messages.PREFIX

    def __init__(self, model: Model[Lines], parameters: Parameters) -> None:
        super().__init__(model)
        task = model.bundle.card.task
        self.topics = line_messages.topics(task)
        self.claims = [f'{self.name}/{LINES_FILE}']
        self.problem = ''  # with the last frame's calibration
        self._follower = LaneFollower(parameters.lines) if task == 'lanes' else None
        self._road: Road | None = None
        self._lens: Lens | None = None

    def follow(self, frame: Frame, lines: Lines, in_sequence: bool) -> bytes:
        """Track the lanes, and return the frame's row of `lines.jsonl`."""
        camera, self._lens, problem = None, None, frame.uncalibrated
        try:
            self._lens = frame.lens and frame.lens.for_size(lines.size)
            if frame.camera and self._lens:
                camera = replace(frame.camera, lens=self._lens)
        except RoadsightError as error:
            problem = str(error)
        rows = [line.to_dict() for line in lines]
        if self._follower:
            if not in_sequence:
                self._follower.reset()
            self._road = self._follower.update(lines, frame.stamp_ns, camera)
            self.problem = f'No lanes in metres: {problem}' if problem else self._road.warning
            rows = self._road.rows(lines)
        row = {'frame': frame.name, 'stamp_ns': frame.stamp_ns, 'lines': rows}
        return json.dumps(row).encode() + b'\n'

    def builders(self, result: Lines, header: Header, rgb: Callable[[], Array]) -> Builders:
        return line_messages.builders(result, header, rgb, self._road, self._lens)

    def draw(self, rgb: Array, result: Lines) -> Array:
        return draw_lines(rgb, result, self._road)


def output_for(model: Model[Any], wanted: Wanted, parameters: Parameters) -> Output:
    if isinstance(model, SceneModel):
        return SceneOutput(model, wanted, parameters)
    return LineOutput(model, parameters)


def labels_json(names: Sequence[str]) -> bytes:
    return json.dumps(dict(enumerate(names)), indent=2).encode() + b'\n'
