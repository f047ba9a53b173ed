"""A training recipe: everything that decides a model, in one YAML file."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from roadsight_core.bundle import Precision
from roadsight_core.datasets import Origin
from roadsight_core.images import Size
from roadsight_core.settings import Settings, check

Range = tuple[PositiveFloat, PositiveFloat]
RENDERED = 'rendered'  # in place of a path: frames from the renderer


class Augmentation(Settings):
    """How far a training picture may stray from the one on disk."""

    flip: float = Field(0.5, ge=0, le=1)
    scale: Range = (0.75, 1.5)
    aspect: Range = (0.85, 1.18)
    roll: NonNegativeFloat = 4.0  # degrees
    # Pixels sideways for each row down. To lines on the ground it is a camera moved sideways.
    shear: NonNegativeFloat = 0.0
    shift: tuple[NonNegativeFloat, NonNegativeFloat] = (0.1, 0.1)  # lines: shares of the picture
    color: NonNegativeFloat = 1.0  # strength of the changes of light and colour
    grey: float = Field(0.05, ge=0, le=1)
    blur: float = Field(0.15, ge=0, le=1)
    noise: float = Field(0.15, ge=0, le=1)
    windscreen: float = Field(0, ge=0, le=1)  # lines: the chance of a bonnet, and of glare


class Source(Settings):
    """A data set and the part of it to use."""

    path: str
    split: str | None = None
    weight: PositiveFloat = 1.0  # its share of the training pictures
    from_step: NonNegativeInt = 0  # it joins the training at this step
    frames: PositiveInt | None = None  # use so many, evenly spread; rendered: 2,000 if not given
    teacher: str | None = None  # a model that labels `path`: images, videos or bags; * matches
    origin: Origin | None = None  # of a teacher's footage, for the card
    zoom: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)  # scenes: on top of the input size
    augment: dict[str, Any] = Field(default_factory=dict)  # overrides the recipe's
    without_lines: bool = False  # lines: take the pictures as showing none
    empty_share: float = Field(0, ge=0, le=1)  # lines: extra draws of its pictures that show none

    def resolved(self, root: Path) -> 'Source':
        if self.path == RENDERED:
            return self
        return self.model_copy(
            update={'path': str((root / Path(self.path).expanduser()).absolute())}
        )


class Optimiser(Settings):
    kind: Literal['adamw', 'adam', 'sgd', 'muon'] = 'adamw'
    rate: PositiveFloat = 2e-3
    backbone_factor: PositiveFloat = 0.5  # the pretrained layers learn more slowly
    classifier_factor: PositiveFloat = 1.0  # scenes: the last layer, which must grow large
    weight_decay: NonNegativeFloat = 0.02
    schedule: Literal['cosine', 'poly', 'halve'] = 'cosine'
    final_rate: NonNegativeFloat = 0.0
    halve_at: tuple[float, ...] = ()  # shares of the run
    warmup_steps: NonNegativeInt = 50
    clip_norm: PositiveFloat | None = 5.0


class Recipe(Settings):
    task: Literal['lanes', 'composition', 'scenes']
    description: str = ''
    weak_spots: list[str] = Field(default_factory=list)
    precisions: tuple[Precision, ...] = ('fp32', 'fp16', 'int8')
    parent: str | None = None  # a model to start from, or a shipped recipe to train first
    pretrained: bool = True
    input_size: tuple[PositiveInt, PositiveInt]
    network: dict[str, Any] = Field(default_factory=dict)
    thresholds: dict[str, float] = Field(default_factory=dict)
    loss: dict[str, Any] = Field(default_factory=dict)
    train: list[Source] = Field(min_length=1)
    validation: list[Source] = Field(default_factory=list)
    crop: tuple[PositiveInt, PositiveInt] = (256, 256)  # scenes
    augment: Augmentation = Augmentation()
    steps: NonNegativeInt  # 0 exports the parent's weights with other settings
    batch_size: int = Field(8, ge=1)  # for each process
    optimiser: Optimiser = Optimiser()
    freeze: list[str] = Field(default_factory=list)  # modules that keep their starting weights
    # Run a transformer once on each picture, and warp its tokens with the picture. False runs it
    # on every sample, which only a GPU can afford.
    keep_tokens: bool = True
    seed: NonNegativeInt = 0
    validate_every: PositiveInt = 1000

    def augmentation(self, source: Source) -> Augmentation:
        return check(Augmentation, self.augment.model_dump() | source.augment, source.path)

    def kept_size(self, source: Source, size: Size) -> Size:
        """Return the size at which to keep a picture: no larger than training will use."""
        wanted = np.multiply(self.input_size, source.zoom)
        wanted *= max(self.augmentation(source).scale[1] / 1.25, 1)
        width, height = np.minimum(size, wanted).astype(int).tolist()
        return width, height
