"""A scene model as one static graph: pixels to labels and confidence."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hssn_ros.hierarchy import UNLABELLED, Hierarchy
from hssn_ros.training.network import SceneNetwork, SceneSettings
from roadsight_core.bundle import Bundle
from roadsight_core.settings import check
from roadsight_core.training.backbones import upsample
from roadsight_core.training.calibration import logit_of
from roadsight_core.training.weights import load_weights


class PathDecoder(nn.Module):
    """Picks the root-to-leaf path with the best mean score, so that levels never disagree."""

    paths: Tensor
    below: Tensor
    ancestors: Tensor

    def __init__(self, tree: Hierarchy, settings: SceneSettings) -> None:
        super().__init__()
        self.rule = settings.path_scores
        self.calibration = settings.calibration or [(1.0, 0.0)] * tree.depth
        # A mean, since a sum would favour the deep leaves of an uneven tree.
        paths = tree.ancestry / tree.ancestry.sum(1, keepdims=True)
        leaves = len(tree.leaves)
        if self.rule == 'flat':
            paths = np.eye(*paths.shape)
        ancestors = np.array([level.channels[level.of_leaf[:leaves]] for level in tree.levels])
        self.register_buffer('paths', torch.tensor(paths[..., None, None]).float(), False)
        self.register_buffer('below', torch.tensor(tree.ancestry.T[..., None, None]).float(), False)
        self.register_buffer('ancestors', torch.tensor(ancestors), False)

    def best_path(self, logits: Tensor) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """Return the leaf, and for each level its ancestor and that node's coherent logit."""
        if self.rule == 'flat':
            leaves = logits[:, : len(self.paths)].softmax(1)
            logits = logit_of(functional.conv2d(leaves, self.below))
        scores = logits.softmax(1) if self.rule == 'softmax' else logits.sigmoid()
        leaf = functional.conv2d(scores, self.paths).argmax(1, keepdim=True)
        nodes = [table.index_select(0, leaf.flatten()).view(leaf.shape) for table in self.ancestors]
        least = [logits.gather(1, node) for node in nodes]
        for level in reversed(range(len(least) - 1)):
            least[level] = torch.minimum(least[level], least[level + 1])
        return leaf, nodes, least

    def forward(self, logits: Tensor, certainty: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        leaf, nodes, least = self.best_path(logits)
        certain = torch.full_like(certainty, UNLABELLED)
        confidences: list[Tensor] = []
        for node, logit, (scale, shift) in reversed(
            list(zip(nodes, least, self.calibration, strict=True))
        ):
            confidence = torch.sigmoid(logit * scale + shift)
            if confidences:
                confidence = torch.minimum(confidence, confidences[0])
            confidences.insert(0, confidence)
            certain = torch.where(confidence >= certainty, node.float(), certain)
        # TensorRT makes uint8 only from floats.
        levels = (torch.cat(confidences, 1) * 255).round().clamp(0, 255)
        return leaf.float()[:, 0].byte(), certain[:, 0].byte(), levels.byte()


class SceneGraph(nn.Module):
    output_names = ('leaf', 'certain', 'confidence')
    mirrored: Tensor

    def __init__(self, network: SceneNetwork, settings: SceneSettings) -> None:
        super().__init__()
        self.trunk = network
        self.settings = settings
        tree = settings.tree()
        self.decoder = PathDecoder(tree, settings)
        self.register_buffer('mirrored', torch.tensor(tree.mirrored), persistent=False)

    def logits(self, image: Tensor) -> Tensor:
        size = [side // self.settings.decode_stride for side in image.shape[1:3]]
        views = [
            upsample(logits.float(), size)
            for scale in self.settings.test_scales
            for logits in self._views(image, scale)
        ]
        if len(views) == 1:
            return views[0]
        return logit_of(
            sum((view.sigmoid() for view in views[1:]), views[0].sigmoid()) / len(views)
        )

    def _views(self, image: Tensor, scale: float) -> Iterator[Tensor]:
        if scale != 1:
            size = [round(side * scale) for side in image.shape[1:3]]
            image = upsample(image.float().permute(0, 3, 1, 2), size).permute(0, 2, 3, 1)
        yield self.trunk(image).logits
        if self.settings.test_flip:
            logits = self.trunk(image.float().flip(2)).logits
            yield logits.flip(3).index_select(1, self.mirrored)

    def forward(self, image: Tensor, certainty: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.decoder(self.logits(image), certainty)


def load_graph(bundle: Bundle) -> SceneGraph:
    """Rebuild a model folder's graph in torch."""
    settings = check(SceneSettings, bundle.card.network, bundle.folder)
    network = SceneNetwork(settings)
    load_weights(network, bundle)
    return SceneGraph(network, settings).eval()
