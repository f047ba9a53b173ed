"""A model folder: its card, graph, weights and reference frames."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from roadsight_core.errors import RoadsightError
from roadsight_core.paths import cache_folder, shipped
from roadsight_core.settings import Settings, check, read_yaml

FORMAT_VERSION = 1
CARD_FILE = 'card.yaml'
GRAPH_FILE = 'model.onnx'
WEIGHTS_FILE = 'weights.safetensors'
REFERENCE_FILE = 'reference.npz'
HEADS_GRAPH_FILE = 'heads.onnx'  # in place of the graph, where the backbone is left out
IMAGE_INPUT = 'image'

Precision = Literal['fp32', 'fp16', 'int8']


class Card(Settings):
    """What a model is, what it learnt from and how well it does."""

    format_version: int = FORMAT_VERSION
    task: str
    description: str = ''
    licence: str
    training_data: list[str] = Field(default_factory=list)
    scores: dict[str, dict[str, float]] = Field(default_factory=dict)
    weak_spots: list[str] = Field(default_factory=list)
    input_size: tuple[PositiveInt, PositiveInt]  # width, height
    precisions: tuple[Precision, ...] = ('fp32', 'fp16', 'int8')
    thresholds: dict[str, float] = Field(default_factory=dict)  # graph inputs, with defaults
    network: dict[str, Any] = Field(default_factory=dict)  # read by the task's own package


@dataclass(frozen=True)
class Bundle:
    """An opened model folder."""

    folder: Path
    card: Card

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def graph_path(self) -> Path:
        return self.folder / GRAPH_FILE

    @property
    def weights_path(self) -> Path:
        return self.folder / WEIGHTS_FILE

    @property
    def reference_path(self) -> Path:
        return self.folder / REFERENCE_FILE

    @property
    def whole_folder(self) -> Path:
        """This folder or, if it holds only heads, the one in which they are assembled."""
        if not (self.folder / HEADS_GRAPH_FILE).is_file():
            return self.folder
        # The reference holds the graph's hash, so new heads never meet an old assembly.
        version = (self.folder / CARD_FILE).read_bytes() + self.reference_path.read_bytes()
        return cache_folder() / 'models' / hashlib.sha256(version).hexdigest()[:16] / self.name

    @property
    def is_ready(self) -> bool:
        return self.whole_folder.is_dir()

    def whole(self) -> 'Bundle':
        """Return the model as it runs, once it is ready."""
        folder = self.whole_folder
        if not (folder / GRAPH_FILE).is_file():
            raise RoadsightError(f'{folder} has no {GRAPH_FILE}. Copy the whole model folder.')
        return Bundle(folder, self.card)


def shipped_models() -> list[str]:
    """Return the names of the models that come with the package."""
    return sorted(card.parent.name for card in shipped('models').glob(f'*/{CARD_FILE}'))


def open_bundle(model: str | Path) -> Bundle:
    """Open a shipped model by name, or a model folder by path. This never downloads."""
    found = find_bundle(model)
    if not found.is_ready:
        raise RoadsightError(
            f'{found.name} is not assembled on this machine. Run `roadsight fetch {model}` once, '
            'or give the path of a folder that it made on another.'
        )
    return found.whole()


def find_bundle(model: str | Path) -> Bundle:
    """Read a model's card. Its folder may hold only heads."""
    names = shipped_models()
    folder = shipped('models') / model if model in names else Path(model).expanduser().resolve()
    if not (folder / CARD_FILE).is_file():
        raise RoadsightError(
            f"Unknown model '{model}'. Use one of {', '.join(names)}, "
            f'or the path of a folder that holds {CARD_FILE}.'
        )
    data = read_yaml(folder / CARD_FILE)
    version = data.get('format_version') if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise RoadsightError(f'{folder} has model format {version}. Upgrade roadsight to read it.')
    return Bundle(folder, check(Card, data, folder / CARD_FILE))
