"""What the trainer needs to know about a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import nn

from roadsight_core.backends import Backend
from roadsight_core.bundle import Bundle, Card, open_bundle
from roadsight_core.datasets import SPLITS, WHOLE, Dataset, Origin
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Size, resize, size_of
from roadsight_core.model import Model
from roadsight_core.training.footage import footage
from roadsight_core.training.kept import KeptBackend, KeptTokens
from roadsight_core.training.pictures import evenly
from roadsight_core.training.recipe import Recipe, Source
from roadsight_core.training.transformer import Guide
from roadsight_core.training.weights import inherit_weights

OWN_LICENCE = 'whatever the owner of its training data allows'
D = TypeVar('D', bound=Dataset)
Scores = dict[str, dict[str, float]]


class Task(ABC):
    """A recipe's network, loss and data."""

    network: nn.Module
    objective: nn.Module  # holds `network`; (batch, share of the run done) -> losses by name
    thresholds: dict[str, float]

    def __init__(self, recipe: Recipe, store: Path) -> None:
        """`store` is a folder for what frozen networks make of the training pictures."""
        self.recipe, self.store = recipe, store
        self.tokens: KeptTokens | None = None
        self.augmentations = [recipe.augmentation(source) for source in recipe.train]
        self.origins: list[Origin] = []  # of the training data
        self.parent = open_bundle(recipe.parent) if recipe.parent else None
        self.ancestors = [self.parent.card] if self.parent else []  # and then the teachers
        self.pretrained = recipe.pretrained and self.parent is None
        inherited = self.parent.card.network if self.parent else {}
        # A calibration holds for the weights that it was fitted to, and no others.
        inherited = {key: value for key, value in inherited.items() if key != 'calibration'}
        self.network_settings = inherited | recipe.network

    @abstractmethod
    def sample(self, source: int, rng: np.random.Generator) -> dict[str, Array]:
        """Draw one augmented picture, `image`, with its targets from `recipe.train[source]`."""

    @abstractmethod
    def graph(self) -> nn.Module:
        """Return the network with its decoder, as it is exported."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Return the card's `network`."""

    @abstractmethod
    def model(self, bundle: Bundle, backend: Backend) -> Model: ...

    @abstractmethod
    def score(self, model: Model, index: int) -> tuple[dict[str, float], Array]:
        """Score `recipe.validation[index]`, and draw the result on one of its pictures."""

    @abstractmethod
    def calibrate(self) -> None:
        """Fit confidence and thresholds to the validation sets."""

    def open(self, opener: Callable[[str, str], D], source: Source, role: str) -> D:
        """Open a source for `train` or `val`."""
        dataset = self._divided(opener(source.path, source.split or role), source, role)
        return replace(dataset, samples=evenly(dataset.samples, source.frames))

    def _divided(self, dataset: D, source: Source, role: str) -> D:
        """Divide a data set without splits that serves for both training and validation."""
        sides = self.recipe.train, self.recipe.validation
        if dataset.split != WHOLE or not all(
            source.path in [s.path for s in side] for side in sides
        ):
            return dataset
        # One stretch from the end: frames next to each other are too alike to test each other.
        cut = len(dataset) - max(len(dataset) // 10, 1)
        if not cut:
            raise RoadsightError(f'{source.path} has one labelled picture. Label some more.')
        samples = dataset.samples[:cut] if role == 'train' else dataset.samples[cut:]
        return replace(dataset, split=role, samples=samples)

    def teacher(self, source: Source) -> Bundle:
        teacher = open_bundle(source.teacher or '')
        if teacher.card.task != self.recipe.task:
            raise RoadsightError(
                f'teacher: {teacher.name} is a {teacher.card.task} model. '
                f'Use one for {self.recipe.task}.'
            )
        return teacher

    def taught(self, source: Source, **thresholds: float) -> Iterator[tuple[Array, Any]]:
        """Yield a source's frames, each with its teacher's result at the same size."""
        teacher, origin = self.teacher(source), source.origin or Origin('Footage')
        self.ancestors.append(teacher.card)
        self.origins.append(
            replace(origin, name=f'{origin.name}, model-labelled by {teacher.name}')
        )
        frames, console = footage(source.path, source.frames), Console(stderr=True)
        with self.model(teacher, KeptBackend(teacher, self.store)) as model:
            model.thresholds |= thresholds
            for rgb in track(frames, 'Labelling', source.frames, console=console, transient=True):
                size = self.recipe.kept_size(source, size_of(rgb))
                yield resize(rgb, size).copy(), model.infer(model.prepare(rgb, size))

    def choose_thresholds(self, defaults: dict[str, float]) -> None:
        if unknown := set(self.recipe.thresholds) - set(defaults):
            raise RoadsightError(f"thresholds: no '{unknown.pop()}'. Use {', '.join(defaults)}.")
        self.thresholds = defaults | self.recipe.thresholds

    def inherit(self) -> None:
        if self.parent:
            inherit_weights(self.network, self.parent)

    def downloads_transformer(self) -> bool:
        inherited = self.parent and self.parent.card.network.get('transformer')
        return self.recipe.pretrained and inherited != self.network_settings.get('transformer')

    def keep_tokens(self, guide: Guide | None) -> None:
        if guide and self.recipe.keep_tokens:
            self.tokens = KeptTokens(guide.transformer, self.store / 'tokens')

    def warped_tokens(self, source: int, rgb: Array, warp: Array, size: Size) -> dict[str, Array]:
        """Return the part of a sample that stands in for the transformer, where there is one."""
        if self.tokens is None:
            return {}
        seen_at = np.multiply(self.recipe.input_size, self.recipe.train[source].zoom)
        width, height = seen_at.round().astype(int).tolist()
        return {'tokens': self.tokens.warped(rgb, (width, height), warp, size)}

    def card(self) -> Card:
        """Describe the model. It takes on the terms of its data, its parent and its teachers."""
        data = [str(origin) for origin in self.origins]
        terms = [f'{each.name}: {each.terms}' for each in self.origins if each.non_commercial]
        for ancestor in self.ancestors:
            data += ancestor.training_data
            terms += [term for term in ancestor.licence.split('; ') if term != OWN_LICENCE]
        return Card(
            task=self.recipe.task,
            description=self.recipe.description,
            licence='; '.join(dict.fromkeys(terms)) or OWN_LICENCE,
            training_data=list(dict.fromkeys(data)),
            weak_spots=self.recipe.weak_spots,
            input_size=self.recipe.input_size,
            precisions=self.recipe.precisions,
            thresholds=self.thresholds,
            network=self.settings(),
        )

    def live_model(self) -> Model:
        """Return the network as it stands, behind the path that frames take on the vehicle."""
        return self.model(Bundle(Path('training'), self.card()), _ModuleBackend(self.graph()))

    def validate(self, model: Model) -> tuple[Scores, dict[str, Array]]:
        results = {
            source_name(source): self.score(model, index)
            for index, source in enumerate(self.recipe.validation)
        }
        return {k: v[0] for k, v in results.items()}, {k: v[1] for k, v in results.items()}


def source_name(source: Source) -> str:
    path = Path(source.path)
    name = f'{path.parent.name}/{path.name}' if path.name in SPLITS else path.name
    return f'{name} {source.split}' if source.split else name


class _ModuleBackend(Backend):
    name = 'torch'
    precision = 'fp32'

    def __init__(self, graph: Any) -> None:
        self._graph = graph.to(next(graph.parameters()).device).eval()

    @torch.no_grad()
    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        device = next(self._graph.parameters()).device
        outputs = self._graph(*(torch.tensor(value, device=device) for value in inputs.values()))
        names = self._graph.output_names
        return {name: value.cpu().numpy() for name, value in zip(names, outputs, strict=True)}

    def close(self) -> None:
        del self._graph
