"""The losses of S-Net, H-Net and the lanes' curves."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from semline_ros.training.curves import Chord, Curves
from semline_ros.training.network import LineNetwork, take
from semline_ros.training.selection import CliqueSelector
from semline_ros.training.settings import LossSettings
from semline_ros.training.targets import PairSampler

_POOL_PICKS = 10
_JITTER = (2.5, 5.0)  # degrees and pixels by which true lines are moved to train the curve head


def mean_over(values: Tensor, weights: Tensor) -> Tensor:
    """Return a weighted mean, which is 0 over nothing."""
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


def balanced(errors: Tensor, positive: Tensor) -> Tensor:
    return mean_over(errors, positive) + mean_over(errors, ~positive)


def balanced_selection_loss(logits: Tensor, offsets: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """The paper's S-Net loss."""
    target = batch['probability']
    entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction='none')
    return balanced(entropy + (offsets - batch['offsets']).square().sum(2), target > 0)


def focal_selection_loss(logits: Tensor, offsets: Tensor, batch: dict[str, Tensor]) -> Tensor:
    target = batch['probability']
    entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction='none')
    focal = (entropy * (logits.sigmoid() - target).square()).sum() / target.sum().clamp(min=10)
    error = functional.smooth_l1_loss(offsets, batch['offsets'], reduction='none', beta=0.1)
    return 2 * focal + mean_over(error.sum(2), target)


def nearest_truth(lines: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """Return for each of BxK lines the nearest true line, and the RMS distance of its fit."""
    truth = Chord.of(batch['lines'])
    along, _ = truth.coordinates(batch['points'][:, :, [0, -1]])
    ends = truth.start[:, :, None] + (truth.direction * truth.length)[:, :, None] * along[..., None]
    _, across = Chord.of(lines).coordinates(ends.flatten(1, 2)[:, None])
    near, far = across.unflatten(2, (-1, 2)).unbind(3)
    distance = ((near**2 + near * far + far**2) / 3).sqrt()
    return tuple(distance.masked_fill(~batch['real'][:, None], 1e4).min(2))


def right_picks(lines: Tensor, batch: dict[str, Tensor], tolerance: float) -> Tensor:
    """A pick is right if it is the first to come near its true line."""
    distance, truth = nearest_truth(lines, batch)
    near = distance < tolerance
    same = (truth[:, :, None] == truth[:, None]) & near[:, None]
    return near & ~same.tril(-1).any(2)


def curve_loss(curves: Curves, lines: Tensor, points: Tensor, matched: Tensor) -> Tensor:
    """Compare each matched curve with its true lane, given as BxKxP `points`."""
    count = curves.shifts.shape[2]
    along, across = Chord.of(lines).coordinates(points)
    along, order = along.sort(2)
    across = across.gather(2, order)
    middles = ((torch.arange(count, device=lines.device) + 0.5) / count).expand_as(curves.shifts)
    after = torch.searchsorted(along, middles.contiguous()).clamp(1, along.shape[2] - 1)
    low, high = along.gather(2, after - 1), along.gather(2, after)
    share = ((middles - low) / (high - low).clamp(min=1e-4)).clamp(-1, 2)
    shifts = torch.lerp(across.gather(2, after - 1), across.gather(2, after), share)
    # The share of each piece of the line that the lane covers.
    covered = torch.minimum(middles - along[..., :1], along[..., -1:] - middles) * count + 0.5
    covered = covered.clamp(0, 1)
    matched = matched[..., None].expand_as(covered)
    error = functional.smooth_l1_loss(curves.shifts, shifts, reduction='none', beta=1.0)
    entropy = functional.binary_cross_entropy_with_logits(curves.visible, covered, reduction='none')
    return mean_over(error, covered * matched) / 3 + 2 * mean_over(entropy, matched)


class LineObjective(nn.Module):
    """Runs the network on a batch and returns its losses."""

    def __init__(self, network: LineNetwork, settings: LossSettings) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        self.cliques = CliqueSelector(network.settings.picks)
        self.mask = nn.Conv2d(network.trunk.channels[0], 1, 1) if settings.mask else None

    def forward(self, batch: dict[str, Tensor], progress: float) -> dict[str, Tensor]:
        maps = self.network.trunk(batch['image'], batch.get('tokens'))
        # Geometry needs more digits than mixed precision has.
        with torch.autocast(batch['image'].device.type, enabled=False):
            line_maps, harmony_maps = ([tap.float() for tap in taps] for taps in maps)
            losses = self._losses(line_maps, harmony_maps, batch)
        return {name: getattr(self.settings, name) * loss for name, loss in losses.items()}

    def _losses(
        self, line_maps: list[Tensor], harmony_maps: list[Tensor], batch: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        network, settings = self.network, self.settings
        logits, offsets, features = network.s_net(line_maps)
        focal = settings.selection_loss == 'focal'
        selection_loss = focal_selection_loss if focal else balanced_selection_loss
        losses = {'selection': selection_loss(logits, offsets, batch)}
        if self.mask:
            target = batch['mask'][:, None] / 255
            losses['mask'] = 5 * functional.binary_cross_entropy_with_logits(
                self.mask(line_maps[0]) - 2.5, target
            )
        if settings.pairs == 'sampled':
            if settings.harmony:
                losses['harmony'] = self._sampled_harmony(harmony_maps, logits.detach(), batch)
            return losses
        count = network.settings.picks
        picks = network.selector(logits.detach(), count)
        lines = network.selector.refine(picks, take(offsets.detach(), picks))
        curve_features = None
        if network.curves:
            losses['curve'], curve_features = self._curves(line_maps[0], lines, batch)
        hints = network.hints(features, logits, picks, lines, curve_features)
        harmony = network.h_net(harmony_maps, picks, self.cliques.pairs, hints)
        right = right_picks(lines, batch, settings.tolerance)
        target = (right[:, self.cliques.pairs[0]] & right[:, self.cliques.pairs[1]]).float()
        entropy = functional.binary_cross_entropy(harmony, target, reduction='none')
        losses['harmony'] = entropy[:, :count].mean() + entropy[:, count:].mean()
        return losses

    def _curves(
        self, maps: Tensor, picked: Tensor, batch: dict[str, Tensor]
    ) -> tuple[Tensor, Tensor]:
        assert self.network.curves
        # True lines join the picks, so that curves are learnt before the picks are any good.
        truth = batch['lines'][:, :4]
        lines = torch.cat([picked, truth + torch.randn_like(truth) * truth.new_tensor(_JITTER)], 1)
        curves = self.network.curves(maps, lines)
        distance, nearest = nearest_truth(lines, batch)
        points = take(batch['points'].flatten(2), nearest).unflatten(2, (-1, 2))
        loss = curve_loss(curves, lines, points, distance < 1.3 * self.settings.tolerance)
        return loss, curves.features[:, : picked.shape[1]]

    def _sampled_harmony(
        self, maps: list[Tensor], logits: Tensor, batch: dict[str, Tensor]
    ) -> Tensor:
        """The paper's H-Net loss."""
        grid, losses = self.network.settings.grid, []
        for index, picks in enumerate(self.network.selector(logits, _POOL_PICKS).tolist()):
            cells = [
                grid.snap(*line) for line in batch['lines'][index, batch['real'][index]].tolist()
            ]
            truth = sorted({cell for cell in cells if cell is not None})
            seed = int(torch.randint(2**31, ()))
            drawn = PairSampler(grid, truth, picks, self.settings.duplicate_radius, seed).draw()
            table = torch.tensor(drawn, device=logits.device)
            lines, pairs = table[:, :2].long().unique(return_inverse=True)
            own_maps = [tap[index : index + 1] for tap in maps]
            harmony = self.network.h_net(own_maps, lines[None], pairs.T, None)[0]
            errors, positive = (harmony - table[:, 2]).square(), table[:, 2] > 0
            single = pairs[:, 0] == pairs[:, 1]
            losses.append(sum(balanced(errors[k], positive[k]) for k in (single, ~single)))
        return torch.stack(losses).mean()  # type: ignore[arg-type]
