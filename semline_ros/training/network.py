"""S-Net scores every candidate line, and H-Net scores how well two lines go together."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsight_core.images import Size
from roadsight_core.training.backbones import Backbone, Pyramid, conv_block, normalise
from roadsight_core.training.transformer import Guide
from semline_ros.geometry import CENTRE, Grid
from semline_ros.training.curves import CurveHead
from semline_ros.training.selection import Selector
from semline_ros.training.settings import LineSettings

_DESCRIPTORS = 6


def take(table: Tensor, index: Tensor) -> Tensor:
    """Return BxKxC rows of a BxNxC table."""
    return table.gather(1, index[..., None].expand(-1, -1, table.shape[2]))


class Trunk(nn.Module):
    """From BxHxWx3 uint8 pixels to the maps that S-Net and H-Net read."""

    def __init__(
        self, settings: LineSettings, pretrained: bool, pretrained_guide: bool = False
    ) -> None:
        super().__init__()
        self.shared, self.guide = settings.shared, None
        if self.shared:
            strides = (8, 16, 32)[: len(settings.widths)]
            self.backbone = Backbone(settings.backbone, strides, pretrained)
            coarse = self.backbone.channels[-1]
            if settings.transformer:
                channels = self.backbone.channels[1]
                self.guide = Guide(settings.transformer, channels, pretrained_guide)
            self.context = nn.ModuleList(
                nn.Sequential(conv_block(coarse, 48, 1), conv_block(48, coarse, 3, dilation))
                for dilation in settings.context
            )
            self.pyramid = Pyramid(self.backbone.channels, settings.widths)
            self.channels = settings.widths[:2]
        else:
            self.backbone = Backbone(settings.backbone, (8, 16), pretrained)
            self.harmony_backbone = Backbone(settings.backbone, (8, 16), pretrained)
            self.channels = (self.backbone.channels[0], self.harmony_backbone.channels[0])

    def forward(
        self, image: Tensor, tokens: Tensor | None = None
    ) -> tuple[list[Tensor], list[Tensor]]:
        pixels = normalise(image)
        maps = self.backbone(pixels)
        if not self.shared:
            return maps, self.harmony_backbone(pixels)
        if self.guide:
            maps[1] = self.guide(maps[1], pixels, tokens)
        for layer in self.context:
            maps[-1] = maps[-1] + layer(maps[-1])
        fine, coarse = self.pyramid(maps)[:2]
        return [fine], [coarse]


class LineMasks(nn.Module):
    """The band along each candidate line and its two sides, on a map of one size."""

    terms: Tensor
    cells: Tensor
    distances: Tensor
    all_bands: Tensor

    def __init__(self, grid: Grid, size: Size, hard: bool) -> None:
        super().__init__()
        self.hard = hard
        terms, cells = grid.distance_terms(*size)
        # Rounded in FP64, so that a cell exactly on a line or a band's edge stays there.
        tables = {'terms': terms, 'cells': cells, 'distances': (terms @ cells).round(9)}
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table).float(), persistent=False)
        self.register_buffer('all_bands', self.bands(self.distances), persistent=False)

    def pool(self, maps: Tensor) -> Tensor:
        """Return the BxCxN means of the maps along every candidate."""
        bands = self.all_bands
        if torch.compiler.is_exporting() and not self.hard:
            bands = self.bands(self.terms @ self.cells)  # folded on loading; keeps the file small
        return maps.flatten(2) @ bands.T

    def distance(self, lines: Tensor) -> Tensor:
        """Return BxKxP distances from BxK candidates."""
        if self.hard:
            return functional.embedding(lines, self.distances)
        return functional.embedding(lines, self.terms) @ self.cells

    def bands(self, distance: Tensor) -> Tensor:
        band = (distance.abs() <= 1).float() if self.hard else (1 - distance.abs()).relu()
        return band / band.sum(-1, keepdim=True).clamp(min=1e-3)

    def sides(self, distance: Tensor) -> tuple[Tensor, Tensor]:
        if self.hard:
            return (distance > 0).float(), (distance < 0).float()
        above = (distance + 0.5).clamp(0, 1)
        return above, 1 - above


class GridMixer(nn.Module):
    """Lets each candidate see its neighbours, its own place and the whole grid."""

    descriptors: Tensor

    def __init__(self, grid: Grid, channels: int, layers: int) -> None:
        super().__init__()
        self.grid, self.layers = grid, layers
        phi, rho = np.radians(grid.lines()[:, 0]), grid.lines()[:, 1] / CENTRE
        # None of these jumps at the seam.
        sin, cos = np.sin(phi), np.cos(phi)
        terms = [np.sin(2 * phi), np.cos(2 * phi), np.cos(4 * phi), rho * sin, rho * cos, rho**2]
        self.register_buffer('descriptors', torch.tensor(np.array(terms)).float()[None], False)
        self.norm = nn.BatchNorm1d(channels)
        self.place = nn.Conv1d(_DESCRIPTORS, channels, 1, bias=False)
        self.blocks = nn.ModuleList(conv_block(channels, channels) for _ in range(layers))
        self.overview = nn.Conv1d(channels, channels, 1)

    def forward(self, pooled: Tensor) -> Tensor:
        features = self.norm(pooled) + self.place(self.descriptors)
        plane = features.unflatten(2, (-1, self.grid.offsets))
        # Rows past either end of the grid are the other end's, with rho reversed.
        before, after = plane[:, :, -self.layers :].flip(3), plane[:, :, : self.layers].flip(3)
        plane = torch.cat([before, plane, after], 2)
        for block in self.blocks:
            plane = plane + block(plane)
        features = plane[:, :, self.layers : -self.layers].flatten(2)
        return features + self.overview(features.amax(2, keepdim=True)) * 0.1


class SNet(nn.Module):
    def __init__(self, settings: LineSettings, channels: int, sizes: list[Size]) -> None:
        super().__init__()
        bias, self.width = settings.shared, settings.squeezed * len(sizes)
        self.masks = nn.ModuleList(
            LineMasks(settings.grid, size, not settings.shared) for size in sizes
        )
        self.squeeze = _two_layers(nn.Conv2d, channels, settings.squeezed, settings.squeezed, bias)
        self.mixer = (
            GridMixer(settings.grid, self.width, settings.mixing)
            if settings.mixing
            else nn.Identity()
        )
        self.probability = _two_layers(nn.Conv1d, self.width, self.width, 1, bias)
        self.offset = _two_layers(nn.Conv1d, self.width, self.width, 2, bias)
        if bias:
            nn.init.constant_(self.probability.get_parameter('2.bias'), -4.0)  # lines are rare

    def forward(self, maps: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Return BxN logits, BxNx2 offsets and BxNxC features of the candidates."""
        masks: list[LineMasks] = list(self.masks)  # type: ignore[arg-type]
        pooled = [mask.pool(self.squeeze(tap)) for mask, tap in zip(masks, maps, strict=True)]
        features = self.mixer(torch.cat(pooled, 1))
        offsets = self.offset(features).transpose(1, 2)
        return self.probability(features)[:, 0], offsets, features.transpose(1, 2)


class HNet(nn.Module):
    """Harmony: the inter-region correlation of two lines times the mean of their own scores."""

    def __init__(self, settings: LineSettings, channels: int, sizes: list[Size], hint: int) -> None:
        super().__init__()
        hidden = 64 if settings.shared else 256
        self.masks = nn.ModuleList(
            LineMasks(settings.grid, size, not settings.shared) for size in sizes
        )
        self.line = _scorer(channels + hint, hidden)
        self.correlation = _scorer(4 * channels + 2 * hint, hidden)
        if settings.shared:
            nn.init.constant_(self.correlation.get_parameter('2.bias'), 1.0)

    def forward(
        self, maps: list[Tensor], lines: Tensor, pairs: Tensor, hints: Tensor | None
    ) -> Tensor:
        """Score the 2xQ `pairs` of BxK candidates; `hints` are further BxKxC features of each."""

        def both(values: Tensor) -> tuple[Tensor, Tensor]:
            return values.index_select(1, pairs[0]), values.index_select(1, pairs[1])

        scores = []
        all_masks: list[LineMasks] = list(self.masks)  # type: ignore[arg-type]
        for masks, tap in zip(all_masks, maps, strict=True):
            cells = tap.flatten(2).transpose(1, 2)
            distance = masks.distance(lines)
            (a_i, a_j), (b_i, b_j) = map(both, masks.sides(distance))
            regions = torch.cat([a_i * a_j, b_i * b_j, a_i * b_j, b_i * a_j], 2)
            regions = regions / regions.sum(2, keepdim=True).clamp(min=1)
            pooled = regions.view(len(cells), -1, cells.shape[1]) @ cells
            own, joint = masks.bands(distance) @ cells, pooled.view(*regions.shape[:2], -1)
            if hints is not None:
                first, second = both(hints)
                own = torch.cat([own, hints], 2)
                joint = torch.cat([joint, first + second, (first - second).abs()], 2)
            g_i, g_j = both(self.line(own))
            scores.append(self.correlation(joint) * (g_i + g_j) / 2)
        return (sum(scores[1:], scores[0]) / len(scores))[..., 0]


class LineNetwork(nn.Module):
    """All the learnt parts of a line model."""

    def __init__(
        self,
        settings: LineSettings,
        input_size: Size,
        pretrained: bool = False,
        pretrained_guide: bool = False,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.trunk = Trunk(settings, pretrained, pretrained_guide)
        with torch.no_grad():
            blank = torch.zeros(1, input_size[1], input_size[0], 3, dtype=torch.uint8)
            sizes = [[(m.shape[3], m.shape[2]) for m in maps] for maps in self.trunk.eval()(blank)]
        self.trunk.train()
        self.s_net = SNet(settings, self.trunk.channels[0], sizes[0])
        self.selector = Selector(settings)
        self.curves = None
        hint = self.s_net.width + _DESCRIPTORS if settings.shared else 0
        if settings.curve_points:
            self.curves = CurveHead(self.trunk.channels[0], settings.curve_points)
            hint += self.curves.width if hint else 0
        self.h_net = HNet(settings, self.trunk.channels[1], sizes[1], hint)

    def hints(
        self, features: Tensor, logits: Tensor, picks: Tensor, lines: Tensor, curves: Tensor | None
    ) -> Tensor | None:
        """What H-Net learns of each pick from the parts that it shares a backbone with."""
        if not self.settings.shared:
            return None
        phi, rho = lines[..., 0] * (np.pi / 180), lines[..., 1] / CENTRE
        logit = logits.gather(1, picks).detach()
        place = [(2 * phi).sin(), (2 * phi).cos(), rho * phi.sin(), rho * phi.cos()]
        rank = [logit / 2, (logit - logit.amax(1, keepdim=True)) / 2]
        parts = [take(features, picks), torch.stack([2 * term for term in place] + rank, 2)]
        return torch.cat(parts if curves is None else [*parts, curves], 2)


def _two_layers(conv: type, inputs: int, hidden: int, outputs: int, bias: bool) -> nn.Sequential:
    return nn.Sequential(
        conv(inputs, hidden, 1, bias=bias), nn.ReLU(), conv(hidden, outputs, 1, bias=bias)
    )


def _scorer(inputs: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, 1), nn.Sigmoid())
