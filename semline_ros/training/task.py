"""Training a line model on photographs, lane data sets and rendered roads."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from roadsight_core.backends import Backend
from roadsight_core.bundle import IMAGE_INPUT, Bundle
from roadsight_core.images import Array, Box, Size, resize, resize_points, size_of
from roadsight_core.model import Model
from roadsight_core.render import training_frame
from roadsight_core.render.effects import behind_windscreen
from roadsight_core.settings import check
from roadsight_core.training.augment import centred, change_light, random_view
from roadsight_core.training.calibration import fit_logit, logit_of
from roadsight_core.training.pictures import RENDERER, Pictures, RenderedPictures
from roadsight_core.training.recipe import RENDERED, Recipe, Source
from roadsight_core.training.task import Task
from semline_ros.datasets import LineDataset, LineSample, open_line_dataset
from semline_ros.drawing import draw_lines
from semline_ros.geometry import clip_curve, endpoints, fit_line, resample, to_frame, to_pixels
from semline_ros.metrics import LineMetrics
from semline_ros.model import LineModel
from semline_ros.training.graph import LineGraph
from semline_ros.training.losses import LineObjective, right_picks
from semline_ros.training.network import LineNetwork
from semline_ros.training.settings import LineSettings, LossSettings
from semline_ros.training.targets import line_targets

_SHORTEST_LINE = 25  # in the 400 frame
_CAMERA_ASPECTS = (16 / 9, 2.8, 16 / 9, 4 / 3, 2.2, 16 / 9, 2.8, 1.6)
_NOISE_SHARE = 0.15  # of the pictures from a source without lines
# A false lane can pass for the ego lane, so stricter thresholds may cost this much F1.
_LANE_SLACK = 1.0
_SEARCHED = {'kappa': (0.1, 0.15, 0.2, 0.3, 0.4, 0.5), 'min_score': (0.2, 0.3, 0.4, 0.5)}


class LineTask(Task):
    network: LineNetwork

    def __init__(self, recipe: Recipe, store: Path) -> None:
        super().__init__(recipe, store)
        settings = check(LineSettings, self.network_settings, 'network')
        self.lanes = settings.curve_points > 0
        self.loss = check(LossSettings, recipe.loss, 'loss')
        self.choose_thresholds({'kappa': 0.3, 'min_score': 0.3})
        self.pictures = [self._open(source) for source in recipe.train]
        self.empty = [
            [n for n in range(len(pictures)) if source.empty_share and not len(pictures[n][1])]
            for source, pictures in zip(recipe.train, self.pictures, strict=True)
        ]
        self.validation = [
            Pictures(self.open(self._dataset, source, 'val'), LineSample.read)
            for source in recipe.validation
        ]
        self.network = LineNetwork(
            settings, recipe.input_size, self.pretrained, self.downloads_transformer()
        )
        self.inherit()
        self.keep_tokens(self.network.trunk.guide)
        self.objective = LineObjective(self.network, self.loss)

    def sample(self, source: int, rng: np.random.Generator) -> dict[str, Array]:
        pictures, limits = self.pictures[source], self.augmentations[source]
        size = self.recipe.input_size
        rgb, lines = pictures[self._draw(source, rng)]
        if self.recipe.train[source].without_lines and rng.random() < _NOISE_SHARE:
            rgb = _noise(rng, size)
        own = np.array(size_of(rgb))
        middle = (own - 1) * (0.5 + rng.uniform(-1, 1, 2) * limits.shift)
        warp = centred(random_view(rng, limits) * np.subtract(size, 1) / (own - 1), middle, size)
        fill = rng.integers(0, 160) + rng.integers(0, 20, 3)
        # Past the picture's edge a lane would be a guess, while a straight line goes on.
        border = cv2.BORDER_CONSTANT if self.lanes else cv2.BORDER_REPLICATE
        image = cv2.warpAffine(rgb, warp, size, borderMode=border, borderValue=fill.tolist())
        image = behind_windscreen(image, rng, limits.windscreen)
        moved = [line @ warp[:, :2].T + warp[:, 2] for line in lines]
        targets = self._targets(moved, Box(0, 0, *size))
        tokens = self.warped_tokens(source, rgb, warp, size)
        return {IMAGE_INPUT: change_light(image, rng, limits), **targets, **tokens}

    def _draw(self, source: int, rng: np.random.Generator) -> int:
        empty = self.empty[source]
        if empty and rng.random() < self.recipe.train[source].empty_share:
            return int(rng.choice(empty))
        return int(rng.integers(len(self.pictures[source])))

    def graph(self) -> LineGraph:
        return LineGraph(self.network)

    def settings(self) -> dict[str, Any]:
        return self.network.settings.model_dump(mode='json')

    def model(self, bundle: Bundle, backend: Backend) -> Model:
        return LineModel(bundle, backend)

    def score(self, model: Model, index: int) -> tuple[dict[str, float], Array]:
        metrics, pictures = LineMetrics(self.lanes), self.validation[index]
        for frame in range(len(pictures)):
            rgb, truth = pictures[frame]
            lines = model(rgb)
            metrics.add(str(frame), [line.polyline for line in lines], truth, lines.size)
        return dict(list(metrics.scores().items())[: 3 if self.lanes else 4]), draw_lines(
            rgb, lines
        )

    @torch.no_grad()
    def calibrate(self) -> None:
        """Fit the score, then search the thresholds that the recipe leaves open."""
        if not self.validation or not self.network.settings.shared:
            return
        model, frames, logits, right = self.live_model(), [], [], []
        for pictures in self.validation:
            for rgb, truth in (pictures[index] for index in range(len(pictures))):
                view = model.prepare(rgb)
                outputs = model.backend.run(model.inputs(view))
                frames.append((view, outputs, truth))
                targets = {
                    k: torch.tensor(v[None]) for k, v in self._targets(truth, view.box).items()
                }
                lines = torch.tensor(outputs['lines'][None])
                right.append(right_picks(lines, targets, self.loss.tolerance)[0])
                logits.append(logit_of(torch.tensor(outputs['score'])))
        calibration = fit_logit(torch.cat(logits), torch.cat(right))
        self.network.settings = self.network.settings.model_copy(
            update={'calibration': calibration}
        )
        graph = self.graph()

        def headline(thresholds: tuple[float, ...]) -> float:
            metrics = LineMetrics(self.lanes)
            for view, outputs, truth in frames:
                harmony = torch.tensor(outputs['harmony'])[tuple(graph.cliques.pairs)]
                keep, _ = graph.decide(harmony[None], *torch.tensor(thresholds))
                lines = model.decode(outputs | {'keep': keep[0].numpy()}, view)
                metrics.add('', [line.polyline for line in lines], truth, view.size)
            figures = metrics.scores()
            return figures['lane F1'] if self.lanes else (figures['HIoU'] + figures['AUC_F']) / 2

        choices = _SEARCHED | {key: (value,) for key, value in self.recipe.thresholds.items()}
        scores = {values: headline(values) for values in product(*choices.values())}
        enough = max(scores.values()) - (_LANE_SLACK if self.lanes else 0)
        strictest = max((values for values in scores if scores[values] >= enough), key=sum)
        self.thresholds = dict(zip(choices, strictest, strict=True))

    def _targets(self, lines: list[Array], box: Box) -> dict[str, Array]:
        framed = [to_frame(line, box) for line in lines]
        if self.lanes:
            cut = [clip_curve(resample(line, 48)) for line in framed]
        else:
            cut = [endpoints(*fit_line(line)) for line in framed]
        kept = [c for c in cut if c is not None and np.hypot(*(c[0] - c[-1])) > _SHORTEST_LINE]
        return line_targets(self.network.settings, kept, self.recipe.input_size)

    def _dataset(self, path: str, split: str) -> LineDataset:
        return open_line_dataset(path, split, self.loss.straight_lanes)

    def _open(self, source: Source) -> Pictures | RenderedPictures | list:
        if source.teacher:
            return [(rgb, [line.polyline for line in lines]) for rgb, lines in self.taught(source)]
        if source.path == RENDERED:
            self.origins.append(RENDERER)
            return RenderedPictures(source.frames, self._render)
        dataset = self.open(self._dataset, source, 'train')
        self.origins.append(dataset.origin)
        return Pictures(dataset, partial(self._read, source))

    def _read(self, source: Source, sample: LineSample) -> tuple[Array, list[Array]]:
        rgb, lines = sample.read()
        size = self.recipe.kept_size(source, size_of(rgb))
        if self.lanes:
            box = Box(0, 0, *size_of(rgb))
            inside = (clip_curve(resample(to_frame(line, box), 96)) for line in lines)
            lines = [to_pixels(line, box) for line in inside if line is not None]
        return _resized(rgb, [] if source.without_lines else lines, size)

    def _render(self, seed: int) -> tuple[Array, list[Array]]:
        """Render for a camera of any shape, and squeeze the frame as `prepare` will."""
        width, height = size = self.recipe.input_size
        aspect = _CAMERA_ASPECTS[seed % len(_CAMERA_ASPECTS)]
        own = max(width, round(height * aspect)), max(height, round(width / aspect))
        frame = training_frame(seed, own)
        return _resized(frame.rgb, frame.polylines, size)


def _resized(rgb: Array, lines: list[Array], size: Size) -> tuple[Array, list[Array]]:
    return resize(rgb, size), [resize_points(line, size_of(rgb), size) for line in lines]


def _noise(rng: np.random.Generator, size: tuple[int, int]) -> Array:
    """Return static or blotches, as from a failing or half-covered camera."""
    grain = 2 ** int(rng.integers(0, 7))
    shape = (size[1] // grain + 1, size[0] // grain + 1, 3)
    noise = rng.uniform(20, 200) + rng.normal(0, rng.uniform(3, 80), shape)
    return cv2.resize(noise.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
