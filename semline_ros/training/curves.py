"""A lane's ends and its curve, read from a strip of features along its straight line."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from semline_ros.geometry import CENTRE

_ACROSS = (-32, -22, -14, -8, -4, 0, 4, 8, 14, 22, 32)  # where a strip is sampled, in the 400 frame
_CHANNELS = 12
_SHIFT_UNIT = 8.0


class Chord(NamedTuple):
    """A line's stretch inside the frame, from the bottom up. Points are ...x2."""

    start: Tensor
    direction: Tensor
    normal: Tensor
    length: Tensor

    @classmethod
    def of(cls, lines: Tensor) -> 'Chord':
        phi, rho = lines[..., :1] * (math.pi / 180), lines[..., 1:]
        sin, cos = phi.sin(), phi.cos()
        foot = torch.cat([-rho * sin, rho * cos], -1)
        upward = torch.where(sin > 0, -1.0, 1.0)
        direction = torch.cat([cos, sin], -1) * upward
        # Each axis allows an interval about `middle`; the chord is what the two share.
        speed = direction.abs().clamp(min=1e-3)
        middle = -foot * torch.where(direction > 0, 1.0, -1.0) / speed
        first = (middle - CENTRE / speed).amax(-1, keepdim=True)
        last = (middle + CENTRE / speed).amin(-1, keepdim=True)
        normal = torch.cat([-sin, cos], -1) * upward
        return cls(
            CENTRE + foot + first * direction, direction, normal, (last - first).clamp(min=1)
        )

    def coordinates(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Return BxKxP points as a share along the chord and a distance across it."""
        relative = points - self.start[:, :, None]
        along = (relative * self.direction[:, :, None]).sum(3) / self.length
        return along, (relative * self.normal[:, :, None]).sum(3)


class Curves(NamedTuple):
    points: Tensor  # BxKxMx2
    shifts: Tensor  # BxKxM, across the line
    visible: Tensor  # BxKxM logits
    features: Tensor  # BxKxC


class CurveHead(nn.Module):
    width = 48
    along: Tensor
    across: Tensor

    def __init__(self, channels: int, points: int) -> None:
        super().__init__()
        self.register_buffer('along', (torch.arange(points) + 0.5) / points, persistent=False)
        self.register_buffer('across', torch.tensor(_ACROSS).float(), persistent=False)
        self.squeeze = nn.Conv2d(channels, _CHANNELS, 1)
        # A picture's row and column follow the features: a lane ends near the horizon.
        self.read = _layer(_CHANNELS * len(_ACROSS) + 2, self.width, 1)
        self.blocks = nn.ModuleList(_layer(self.width, self.width, step) for step in (1, 2, 4))
        self.overview = nn.Conv1d(self.width, self.width, 1)
        self.last = _layer(self.width, self.width, 1)
        self.output = nn.Conv1d(self.width, 2, 1)

    def forward(self, maps: Tensor, lines: Tensor) -> Curves:
        batch, count, points = *lines.shape[:2], len(self.along)
        start, direction, normal, length = (part[:, :, None] for part in Chord.of(lines))
        middles = start + direction * length * self.along[:, None]
        places = middles[:, :, :, None] + normal[:, :, None] * self.across[:, None]
        grid = (places / CENTRE - 1).view(batch, count * points, -1, 2)
        strips = functional.grid_sample(self.squeeze(maps), grid, align_corners=True)
        strips = strips.permute(0, 2, 1, 3).reshape(batch * count, points, -1)
        position = (middles / CENTRE - 1).view(batch * count, points, 2)
        features = self.read(torch.cat([strips, position], 2).transpose(1, 2))
        for block in self.blocks:
            features = features + block(features)
        summary = features.mean(2, keepdim=True)
        output = self.output(self.last(features + self.overview(summary)))
        shifts = output[:, 0].reshape(batch, count, points) * _SHIFT_UNIT
        visible = output[:, 1].reshape(batch, count, points)
        curve = middles + normal * shifts[..., None]
        return Curves(curve, shifts, visible, summary.view(batch, count, -1))


def _layer(inputs: int, outputs: int, dilation: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv1d(inputs, outputs, 3, padding=dilation, dilation=dilation, bias=False),
        nn.BatchNorm1d(outputs),
        nn.ReLU(),
    )
