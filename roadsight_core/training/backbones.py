"""Pretrained trunks from timm, and the feature pyramid that the small models put on them."""

import logging
import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

os.environ['HF_HUB_DISABLE_TELEMETRY'] = '1'  # read at import

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsight_core.errors import RoadsightError

FAST_BACKBONE = 'mobilenetv4_conv_small.e2400_r224_in1k'
_MEAN = (123.675, 116.28, 103.53)
_DEVIATION = (58.395, 57.12, 57.375)

# timm warns about the classifier weights that a trunk has no use for.
logging.getLogger('timm.models._builder').setLevel(logging.ERROR)


def normalise(image: Tensor) -> Tensor:
    """Turn BxHxWx3 uint8 RGB into the Bx3xHxW floats that ImageNet trunks expect."""
    mean, deviation = (
        torch.tensor(values, device=image.device).view(1, 3, 1, 1) for values in (_MEAN, _DEVIATION)
    )
    return (image.float().permute(0, 3, 1, 2) - mean) * (1 / deviation)


def create_network(name: str, pretrained: bool, **options: Any) -> Any:
    if not timm.is_model(name.split('.')[0]):
        raise RoadsightError(f"timm has no backbone '{name}'. Try {FAST_BACKBONE}.")
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except OSError as error:
        raise RoadsightError(
            f"Cannot download the backbone '{name}' from huggingface.co. "
            'Go online once, or start from a model folder.'
        ) from error


class Backbone(nn.Module):
    """A timm network that returns its maps at the given strides, finest first."""

    def __init__(self, name: str, strides: Sequence[int], pretrained: bool = False) -> None:
        super().__init__()
        self.net = create_network(name, pretrained, features_only=True)
        reductions = self.net.feature_info.reduction()
        if not set(strides) <= set(reductions):
            raise RoadsightError(f"'{name}' has maps at strides {reductions}, not {list(strides)}.")
        self._taps = [reductions.index(stride) for stride in strides]
        self._drop_unused_stages()
        self.eval()
        with torch.no_grad():
            self.channels = [tap.shape[1] for tap in self(torch.zeros(1, 3, 64, 64))]
        self.train()

    def forward(self, image: Tensor) -> list[Tensor]:
        if hasattr(self.net, 'blocks'):
            maps = [self.net.act1(self.net.bn1(self.net.conv_stem(image)))]
            for stage in self.net.blocks:
                maps.append(stage(maps[-1]))
            maps = list({tap.shape[-1]: tap for tap in maps}.values())  # the last of each size
        else:
            maps = self.net(image)
        return [maps[tap] for tap in self._taps]

    def _drop_unused_stages(self) -> None:
        stages = self.net.feature_info.get('module')
        if hasattr(self.net, 'blocks'):
            # A MobileNet's last stage only widens the map for its classifier.
            last = int(stages[self._taps[-1]].split('.')[1])
            self.net.blocks = self.net.blocks[: min(last + 1, len(self.net.blocks) - 1)]
        else:
            names = list(self.net.keys())
            for name in names[names.index(stages[self._taps[-1]].replace('.', '_')) + 1 :]:
                del self.net[name]


def conv_block(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=padding, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def upsample(maps: Tensor, size: Sequence[int]) -> Tensor:
    if tuple(maps.shape[-2:]) == tuple(size):
        return maps
    return functional.interpolate(maps, tuple(size), mode='bilinear', align_corners=False)


class Residual(nn.Module):
    """A further layer that starts as no change, so that it can join a trained network."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolve = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(width)
        nn.init.zeros_(self.norm.weight)

    def forward(self, maps: Tensor) -> Tensor:
        return (maps + self.norm(self.convolve(maps))).relu_()


class Pyramid(nn.Module):
    """Passes context from coarse maps down to fine ones. Maps go in and out finest first."""

    def __init__(self, channels: Sequence[int], widths: Sequence[int], depth: int = 0) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(
            conv_block(inputs, width, 1) for inputs, width in zip(channels, widths, strict=True)
        )
        self.narrow = nn.ModuleList(
            nn.Conv2d(coarse, fine, 1, bias=False) for fine, coarse in pairwise(widths)
        )
        self.mix = nn.ModuleList(
            nn.Sequential(*conv_block(width, width), *(Residual(width) for _ in range(depth)))
            for width in widths
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        merged = [self.mix[-1](self.lateral[-1](maps[-1]))]
        for index in reversed(range(len(maps) - 1)):
            context = upsample(self.narrow[index](merged[0]), maps[index].shape[-2:])
            merged.insert(0, self.mix[index](self.lateral[index](maps[index]) + context))
        return merged
