"""A line model as one static graph: pixels to decided lines."""

import torch
from torch import Tensor, nn

from roadsight_core.bundle import Bundle
from roadsight_core.settings import check
from roadsight_core.training.calibration import logit_of
from roadsight_core.training.weights import load_weights
from semline_ros.training.network import LineNetwork, take
from semline_ros.training.selection import CliqueSelector
from semline_ros.training.settings import LineSettings


class LineGraph(nn.Module):
    def __init__(self, network: LineNetwork) -> None:
        super().__init__()
        self.network = network
        self.cliques = CliqueSelector(network.settings.picks)
        curves = ('points', 'visible') if network.curves else ()
        self.output_names = ('lines', 'keep', 'score', 'harmony', *curves)

    def forward(self, image: Tensor, kappa: Tensor, min_score: Tensor) -> tuple[Tensor, ...]:
        network = self.network
        line_maps, harmony_maps = ([tap.float() for tap in maps] for maps in network.trunk(image))
        logits, offsets, features = network.s_net(line_maps)
        picks = network.selector(logits, network.settings.picks)
        lines = network.selector.refine(picks, take(offsets, picks))
        curves = network.curves(line_maps[0], lines) if network.curves else None
        hints = network.hints(features, logits, picks, lines, curves and curves.features)
        harmony = network.h_net(harmony_maps, picks, self.cliques.pairs, hints)
        keep, score = self.decide(harmony, kappa, min_score)
        outputs = [lines, keep, score, self.cliques.matrix(harmony)]
        if curves:
            outputs += [curves.points, curves.visible.sigmoid()]
        return tuple(output[0] for output in outputs)

    def decide(self, harmony: Tensor, kappa: Tensor, min_score: Tensor) -> tuple[Tensor, Tensor]:
        """Return which picks stay, and their scores. `min_score` allows the answer "no line"."""
        score = harmony[:, : self.cliques.count]
        scale, shift = self.network.settings.calibration
        if (scale, shift) != (1, 0):
            score = torch.sigmoid(logit_of(score) * scale + shift)
        if self.network.settings.selection == 'threshold':
            return (score > torch.maximum(kappa, min_score)).float(), score
        return self.cliques(harmony, kappa) * (score > min_score).float(), score


def load_graph(bundle: Bundle) -> LineGraph:
    """Rebuild a model folder's graph in torch."""
    settings = check(LineSettings, bundle.card.network, bundle.folder)
    network = LineNetwork(settings, bundle.card.input_size)
    load_weights(network, bundle)
    return LineGraph(network).eval()
