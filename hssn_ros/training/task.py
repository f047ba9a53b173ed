"""Training a scene model on several data sets, each labelled at its own depth of the tree."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from hssn_ros.datasets import MaskClass, SceneDataset, SceneSample, open_scene_dataset
from hssn_ros.drawing import draw_scene
from hssn_ros.hierarchy import CERTAIN, UNLABELLED, Hierarchy
from hssn_ros.metrics import SceneMetrics
from hssn_ros.model import SceneModel, tree_of
from hssn_ros.training.graph import SceneGraph
from hssn_ros.training.losses import LossSettings
from hssn_ros.training.network import SceneNetwork, SceneSettings
from hssn_ros.training.objective import SceneObjective
from roadsight_core.backends import Backend
from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, resize, resize_ids, size_of
from roadsight_core.model import Model
from roadsight_core.render import training_frame
from roadsight_core.settings import check
from roadsight_core.training.augment import centred, change_light, random_view
from roadsight_core.training.calibration import fit_logit
from roadsight_core.training.pictures import RENDERER, Pictures, RenderedPictures
from roadsight_core.training.recipe import RENDERED, Recipe, Source
from roadsight_core.training.task import Task
from roadsight_core.training.weights import read_weights

_CALIBRATION_FRAMES = 100  # from each validation set
_CALIBRATION_PIXELS = 2000  # from each frame
# `certainty` leaves a leaf on this share of validation pixels. A new drive gets about a tenth less.
_LEAF_COVERAGE = 0.9
# Below five cells at stride 32, a kernel's outer weights meet only padding while training.
_SMALLEST_CROP = 160
_CLASSIFIER = ('head.classifier.weight', 'head.classifier.bias')
_TEACHER_CERTAINTY = 0.5
_CLASS_CENTRED = 0.5  # the share of crops that are centred on a class drawn at random


class SceneTask(Task):
    network: SceneNetwork

    def __init__(self, recipe: Recipe, store: Path) -> None:
        super().__init__(recipe, store)
        if (np.array(recipe.crop) < np.minimum(recipe.input_size, _SMALLEST_CROP)).any():
            raise RoadsightError(
                f'crop: {list(recipe.crop)} is too small for the model to work on whole pictures. '
                f'Make each side {_SMALLEST_CROP} or more.'
            )
        settings = check(SceneSettings, self.network_settings, 'network')
        self.tree = settings.tree()
        whole_tree = self.tree.file.model_dump(mode='json', exclude_defaults=True)
        self.own = settings.model_copy(update={'hierarchy': whole_tree})
        self.loss = check(LossSettings, recipe.loss, 'loss')
        self.choose_thresholds({'certainty': 0.5})
        self.label_sets: list[tuple[int, ...]] = []
        self.label_tables: list[Array] = []  # for each source: mask value -> label, mirrored label
        self.pictures = [self._open(source) for source in recipe.train]
        self.validation = [self.open(self._dataset, source, 'val') for source in recipe.validation]
        for dataset in self.validation:
            Pictures(dataset, SceneSample.read)
        self.network = SceneNetwork(self.own, self.pretrained, self.downloads_transformer())
        self.inherit()
        self.keep_tokens(self.network.guide)
        self.objective = SceneObjective(self.network, self.tree, self.label_sets, self.loss)

    def sample(self, source: int, rng: np.random.Generator) -> dict[str, Array]:
        pictures, limits, crop = self.pictures[source], self.augmentations[source], self.recipe.crop
        rgb, mask = pictures[int(rng.integers(len(pictures)))]
        size = np.array(size_of(rgb))
        base = np.multiply(self.recipe.input_size, self.recipe.train[source].zoom) / size
        linear = random_view(rng, limits) @ np.diag(base)
        # Keep the crop inside the picture where it fits.
        margin = np.minimum(np.divide(crop, np.hypot(*linear)), size) / 2
        warp = centred(linear, np.clip(_point(mask, rng), margin, size - margin), crop)
        image = cv2.warpAffine(rgb, warp, crop, borderValue=(124, 116, 104))
        tokens = self.warped_tokens(source, rgb, warp, crop)
        stride = self.loss.label_stride
        warp[:, 2] -= (stride - 1) / 2
        labels = cv2.warpAffine(
            mask,
            warp / stride,
            (crop[0] // stride, crop[1] // stride),
            flags=cv2.INTER_NEAREST,
            borderValue=(UNLABELLED,),
        )
        table = self.label_tables[source][int(np.linalg.det(linear) < 0)]
        return {'image': change_light(image, rng, limits), 'labels': table[labels], **tokens}

    def graph(self) -> SceneGraph:
        return SceneGraph(self.network, self.own)

    def settings(self) -> dict[str, Any]:
        return self.own.model_dump(mode='json')

    def model(self, bundle: Bundle, backend: Backend) -> Model:
        return SceneModel(bundle, backend)

    def score(self, model: Model, index: int) -> tuple[dict[str, float], Array]:
        dataset = self.validation[index]
        metrics = SceneMetrics(self.tree, dataset.classes)
        for sample in dataset:
            rgb, mask = sample.read()
            scene = model(rgb)
            metrics.add(sample.name, mask, scene.labels())
        return metrics.scores(), draw_scene(rgb, scene)

    def inherit(self) -> None:
        own = self.network.state_dict()
        fresh = {key: own[key].clone() for key in _CLASSIFIER}
        super().inherit()
        if self.parent:
            # Channels mean classes, so the last layer is matched by name and not by shape.
            self._inherit_classes(tree_of(self.parent), fresh)

    def _inherit_classes(self, theirs: Hierarchy, fresh: dict[str, torch.Tensor]) -> None:
        assert self.parent
        if theirs.names == self.tree.names:
            return
        weights, own = read_weights(self.parent), self.network.state_dict()
        for key in _CLASSIFIER:
            own[key].copy_(fresh[key])
            for channel, name in enumerate(self.tree.names):
                if name in theirs.names and weights[key].shape[1:] == own[key].shape[1:]:
                    own[key][channel] = weights[key][theirs.names.index(name)]

    @torch.no_grad()
    def calibrate(self) -> None:
        if not self.validation:
            return
        logits, right = (torch.cat(parts, 1) for parts in zip(*self._verdicts(), strict=True))
        calibration = [fit_logit(*level) for level in zip(logits, right, strict=True)]
        self.own = self.own.model_copy(update={'calibration': calibration})
        scale, shift = torch.tensor(calibration).T[..., None]
        confidence = torch.sigmoid(logits * scale + shift).amin(0).numpy()
        if 'certainty' not in self.recipe.thresholds and confidence.size:
            certainty = float(np.quantile(confidence, 1 - _LEAF_COVERAGE))
            self.thresholds['certainty'] = round(min(max(certainty, 0.5), 0.9), 2)

    def _verdicts(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Yield, for validation pixels at each level, the decoded logit and whether it is right."""
        device = next(self.network.parameters()).device
        graph, rng = self.graph().to(device).eval(), np.random.default_rng(0)
        for dataset in self.validation:
            allowed = np.zeros((256, len(self.tree.names)), bool)
            for value, meaning in dataset.classes.items():
                allowed[value] = self.tree.ancestry[list(meaning.leaves)].any(0)
            for sample in dataset.samples[:: -(-len(dataset) // _CALIBRATION_FRAMES)]:
                rgb, mask = sample.read()
                image = torch.tensor(resize(rgb, self.recipe.input_size)[None], device=device)
                _, nodes, least = graph.decoder.best_path(graph.logits(image))
                truth = resize_ids(mask, (nodes[0].shape[3], nodes[0].shape[2])).ravel()
                pixels = rng.permutation(np.flatnonzero(truth != UNLABELLED))[:_CALIBRATION_PIXELS]
                chosen, logits = (torch.cat(x).flatten(1).cpu()[:, pixels] for x in (nodes, least))
                yield logits, torch.tensor(allowed[truth[pixels], chosen.numpy()])

    def _dataset(self, path: str, split: str) -> SceneDataset:
        return open_scene_dataset(path, split, self.tree)

    def _open(self, source: Source) -> Pictures | RenderedPictures | list:
        pictures: Pictures | RenderedPictures | list
        if source.teacher:
            # Where the teacher is torn between leaves, the pupil learns only their parent.
            scenes = self.taught(source, certainty=_TEACHER_CERTAINTY)
            pictures = [(rgb, scene.labels(CERTAIN)) for rgb, scene in scenes]
            classes = self._namesakes(tree_of(self.teacher(source)).names)
        elif source.path == RENDERED:
            self.origins.append(RENDERER)
            pictures = RenderedPictures(source.frames, self._render)
            classes = self._namesakes(Hierarchy.load('cityscapes').leaves)
        else:
            dataset = self.open(self._dataset, source, 'train')
            self.origins.append(dataset.origin)
            classes, pictures = dataset.classes, Pictures(dataset, partial(self._read, source))
        self.label_tables.append(self._label_table(classes))
        return pictures

    def _namesakes(self, names: Sequence[str]) -> dict[int, MaskClass]:
        """Another tree's classes count where this one has a node of the same name."""
        return {
            value: MaskClass(name, tuple(self.tree.leaves_under(name)))
            for value, name in enumerate(names)
            if name in self.tree.names
        }

    def _render(self, seed: int) -> tuple[Array, Array]:
        frame = training_frame(seed, self.recipe.input_size)
        return frame.rgb, frame.labels

    def _read(self, source: Source, sample: SceneSample) -> tuple[Array, Array]:
        rgb, mask = sample.read()
        size = self.recipe.kept_size(source, size_of(rgb))
        return resize(rgb, size), resize_ids(mask, size)

    def _label_table(self, classes: dict[int, MaskClass]) -> Array:
        table = np.full((2, 256), UNLABELLED, np.uint8)
        for value, meaning in classes.items():
            views = meaning.leaves, self.tree.mirrored[list(meaning.leaves)].tolist()
            for mirrored, view in enumerate(views):
                leaves = tuple(sorted(view))
                if leaves not in self.label_sets:
                    self.label_sets.append(leaves)
                if len(self.label_sets) > UNLABELLED:
                    raise RoadsightError('The data sets have over 255 kinds of label. Merge some.')
                table[mirrored, value] = self.label_sets.index(leaves)
        return table


def _point(mask: Array, rng: np.random.Generator) -> Array:
    """Draw a crop's centre, often on a class chosen evenly, so that rare ones get their turn."""
    coarse = mask[::3, ::3]
    present = np.flatnonzero(np.bincount(coarse.ravel(), minlength=256)[:UNLABELLED])
    if not len(present) or rng.random() > _CLASS_CENTRED:
        return rng.uniform(0, size_of(mask))
    pixel = rng.choice(np.flatnonzero(coarse == rng.choice(present)))
    row, column = divmod(pixel, coarse.shape[1])
    return 3 * np.array([column, row]) + rng.normal(0, 0.08, 2) * size_of(mask)
