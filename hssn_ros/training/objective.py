"""HSSN's total loss on a batch."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from hssn_ros.hierarchy import UNLABELLED, Hierarchy
from hssn_ros.training.losses import LossSettings, TreeLoss, TripletLoss
from hssn_ros.training.network import SceneNetwork
from roadsight_core.training.backbones import conv_block, upsample

_EMBEDDING = 256


class SceneObjective(nn.Module):
    """A batch's `labels` index `label_sets`; 255 is void."""

    exact_leaf: Tensor

    def __init__(
        self,
        network: SceneNetwork,
        tree: Hierarchy,
        label_sets: Sequence[Sequence[int]],
        settings: LossSettings,
    ) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        self.tree = TreeLoss(tree, label_sets, settings)
        self.triplets = TripletLoss(tree, settings)
        *_, middle, last = network.backbone.channels
        self.projection = self.auxiliary = None
        if settings.triplets and settings.beta:
            self.projection = nn.Sequential(
                conv_block(last, last, 1), nn.Conv2d(last, min(last, _EMBEDDING), 1)
            )
        if settings.auxiliary:
            self.auxiliary = nn.Sequential(
                conv_block(middle, 256), nn.Dropout2d(0.1), nn.Conv2d(256, len(tree.leaves), 1)
            )
        exact = torch.full((256,), -1)
        exact[: len(label_sets)] = torch.tensor([s[0] if len(s) == 1 else -1 for s in label_sets])
        self.register_buffer('exact_leaf', exact, persistent=False)

    def forward(self, batch: dict[str, Tensor], progress: float) -> dict[str, Tensor]:
        settings = self.settings
        logits, maps = self.network(batch['image'], batch.get('tokens'))
        labels = batch['labels'].long()
        valid = labels.flatten() != UNLABELLED
        known = labels.flatten() * valid
        weights = valid.float()
        if settings.balance:
            share = torch.bincount(known, weights) / weights.sum().clamp(min=1)
            weights = weights * (share[known] + 0.005) ** -settings.balance
        weights = weights / weights.sum().clamp(min=1)

        def per_pixel(scores: Tensor) -> Tensor:
            return (
                upsample(scores.float(), labels.shape[1:]).transpose(0, 1).flatten(1).contiguous()
            )

        nodes = per_pixel(logits)
        leaves = self.tree.without_runners_up(nodes, known) if settings.best_leaf else nodes
        terms = {
            f'cross_entropy_{level + 1}': weight
            * self.tree.cross_entropy(nodes if level else leaves, known, level)
            for level, weight in enumerate(settings.cross_entropy[: len(self.tree.levels)])
        }
        if settings.tree_min:
            terms['tree_min'] = settings.tree_min * self.tree.tree_min(nodes, known)
        if self.auxiliary:
            early = per_pixel(self.auxiliary(maps[-2]))
            terms['auxiliary'] = settings.auxiliary * self.tree.cross_entropy(early, known, 0)
        losses = {name: (term * weights).sum() for name, term in terms.items()}
        if settings.jaccard:
            losses['jaccard'] = settings.jaccard * self.tree.jaccard(leaves, known, valid)
        if self.projection:
            embeddings = functional.normalize(self.projection(maps[-1]).float(), dim=1)
            coarse = functional.interpolate(
                labels[:, None].float(), embeddings.shape[2:], mode='nearest-exact'
            )
            rows = embeddings.permute(0, 2, 3, 1).flatten(0, 2)
            triplets = self.triplets(rows, self.exact_leaf[coarse.flatten().long()])
            losses['triplets'] = settings.triplet_weight(progress) * triplets
        return losses
