"""HSSN's losses. A label is a set of possible leaves, so coarse and exact labels train together."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn
from torch.nn import functional

from hssn_ros.hierarchy import Hierarchy
from roadsight_core.settings import Settings

_EXCLUDED = -1e4  # a logit that no maximum or softmax notices, and that FP16 can hold


class LossSettings(Settings):
    """The `loss` part of a scene recipe. The defaults are the paper's."""

    tree_min: NonNegativeFloat = 1.0
    gamma: NonNegativeFloat = 2.0
    reduction: Literal['node_sum', 'level_mean'] = 'node_sum'
    cross_entropy: tuple[NonNegativeFloat, ...] = ()  # a weight for each level, finest first
    jaccard: NonNegativeFloat = 0.0  # one minus the soft IoU, which gives small classes their due
    # Softmax losses count only the best leaf that a label allows. Mass that is spread over a rider
    # and a bicycle would satisfy the label, and still lose to a person when decoded.
    best_leaf: bool = False
    auxiliary: NonNegativeFloat = 0.0
    triplets: NonNegativeInt = 200
    beta: NonNegativeFloat = 0.5
    beta_schedule: Literal['cosine', 'constant'] = 'cosine'
    margin_base: NonNegativeFloat = 0.1
    margin_factor: NonNegativeFloat = 0.5
    balance: NonNegativeFloat = 0.0  # a pixel weighs (its label's share of the batch) ** -balance
    label_stride: int = 1  # score every n-th pixel

    def triplet_weight(self, progress: float) -> float:
        if self.beta_schedule == 'constant':
            return self.beta
        return self.beta * (1 - math.cos(math.pi * min(progress, 1))) / 2


class TreeLoss(nn.Module):
    """Per-pixel losses, from nodes x pixels logits and each pixel's index into `label_sets`."""

    possible: Tensor
    positive: Tensor
    negative: Tensor
    node_weights: Tensor

    def __init__(
        self, tree: Hierarchy, label_sets: Sequence[Sequence[int]], settings: LossSettings
    ) -> None:
        super().__init__()
        self.gamma = settings.gamma
        self.parents = tree.parents.tolist()
        self.levels = [level.channels.tolist() for level in tree.levels]
        possible = np.array([np.isin(range(len(tree.leaves)), leaves) for leaves in label_sets])
        under = possible.astype(int) @ tree.ancestry
        weights = np.ones(len(tree.names))
        if settings.reduction == 'level_mean':
            for channels in reversed(self.levels):
                weights[channels] = 1 / len(channels)
        tables = {
            'possible': possible.T,
            'positive': (under == possible.sum(1, keepdims=True)).T,
            'negative': (under == 0).T,
            'node_weights': weights[:, None],
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table, dtype=torch.float32), persistent=False)

    def coherent(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Return each node's least logit among its ancestors and greatest among its descendants."""
        lowest, highest = list(logits.unbind()), list(logits.unbind())
        # A parent's channel comes after its children's.
        edges = [(child, parent) for child, parent in enumerate(self.parents) if parent >= 0]
        for child, parent in reversed(edges):
            lowest[child] = torch.minimum(lowest[child], lowest[parent])
        for child, parent in edges:
            highest[parent] = torch.maximum(highest[parent], highest[child])
        return torch.stack(lowest), torch.stack(highest)

    def tree_min(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The focal tree-min loss, with the any-of term where a label allows several leaves."""
        lowest, highest = self.coherent(logits)
        positive, negative = self.positive[:, labels], self.negative[:, labels]
        margins = positive * lowest - negative * highest
        loss = (self._focal(margins) * (positive + negative) * self.node_weights).sum(0)
        possible = self.possible[:, labels]
        best = (lowest[: len(possible)] + (1 - possible) * _EXCLUDED).amax(0)
        return loss + self._focal(best) * (possible.sum(0) > 1) * self.node_weights[0]

    def cross_entropy(self, logits: Tensor, labels: Tensor, level: int) -> Tensor:
        """Minus the log of the softmax mass on the level's nodes that the label allows."""
        channels = self.levels[level]
        logits = logits[channels]
        allowed = logits + self.negative[channels][:, labels] * _EXCLUDED
        return logits.logsumexp(0) - allowed.logsumexp(0)

    def without_runners_up(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Return the leaves' logits, with all that a label allows but the best taken out."""
        possible, leaves = self.possible[:, labels], logits[: len(self.possible)]
        best = (leaves.detach() + (1 - possible) * _EXCLUDED).amax(0)
        return leaves + possible * (leaves < best) * _EXCLUDED

    def jaccard(self, logits: Tensor, labels: Tensor, valid: Tensor) -> Tensor:
        """One minus the soft IoU, averaged over the labels that the batch holds."""
        count = self.possible.shape[1]
        truth = functional.one_hot(labels, count).float() * valid[:, None]
        # Row: a label's share of the softmax. Column: the label of the pixels that it is summed on.
        mass = self.possible.T @ (logits[: len(self.possible)].softmax(0) @ truth)
        apart, pixels = self.possible.T @ self.possible == 0, truth.sum(0)
        iou = mass.diagonal() / (pixels + (mass * apart).sum(1)).clamp(min=1)
        present = pixels > 0
        return ((1 - iou) * present).sum() / present.sum().clamp(min=1)

    def _focal(self, margin: Tensor) -> Tensor:
        loss = functional.softplus(-margin)
        return loss * torch.sigmoid(-margin) ** self.gamma if self.gamma else loss


class TripletLoss(nn.Module):
    """The tree-triplet loss: pixels of classes that are near in the tree get near embeddings."""

    distances: Tensor

    def __init__(self, tree: Hierarchy, settings: LossSettings) -> None:
        super().__init__()
        self.settings = settings
        joining = np.array([leaf != tree.file.background for leaf in tree.leaves])
        self.background = np.flatnonzero(~joining).tolist()
        # A node above all the leaves that join is the root, and adds nothing to the height.
        self.height = max(tree.depth - int(tree.ancestry[joining].all(0).sum()), 1)
        edges = (tree.ancestry[:, None] != tree.ancestry[None]).sum(2)
        self.register_buffer('distances', torch.tensor(edges), persistent=False)

    def forward(self, embeddings: Tensor, leaves: Tensor) -> Tensor:
        """`embeddings` are unit rows; `leaves` holds their leaf ids, or -1 where not known."""
        losses = [
            self.hinge(embeddings, leaves, *triplets).mean()
            for leaf in leaves.unique().tolist()
            if leaf >= 0 and leaf not in self.background and (triplets := self.draw(leaves, leaf))
        ]
        # The zero keeps the embedding in the graph, or distributed training would wait for it.
        return torch.stack(losses).mean() if losses else embeddings.sum() * 0

    def hinge(
        self, embeddings: Tensor, leaves: Tensor, anchor: Tensor, near: Tensor, far: Tensor
    ) -> Tensor:
        own = leaves[anchor]
        gap = self.distances[own, leaves[far]] - self.distances[own, leaves[near]]
        margin = self.settings.margin_base + self.settings.margin_factor * gap / (2 * self.height)
        closer = (embeddings[anchor] * (embeddings[far] - embeddings[near])).sum(1)
        return functional.relu(closer + margin)

    def draw(self, leaves: Tensor, leaf: int) -> tuple[Tensor, Tensor, Tensor] | None:
        """Draw anchors of one class, and for each a pixel nearer in the tree and a farther one."""
        background = torch.tensor(self.background, dtype=leaves.dtype, device=leaves.device)
        pixels = torch.where((leaves >= 0) & ~torch.isin(leaves, background))[0]
        distances, order = self.distances[leaf, leaves[pixels]].sort()
        pixels, own = pixels[order], int((distances == 0).sum())
        radii = distances[1:].unique()[:-1]
        if not len(radii):
            return None
        anchor = torch.randperm(own, device=leaves.device)[: self.settings.triplets]
        which, near, far = torch.rand(3, len(anchor), device=leaves.device)
        inside = torch.searchsorted(distances, radii[(which * len(radii)).long()], right=True)
        near = (near * (inside - 1)).long()
        near += near >= anchor  # any pixel inside the radius but the anchor itself
        far = inside + (far * (len(pixels) - inside)).long()
        return pixels[anchor], pixels[near], pixels[far]
