"""DINOv2, frozen, as a second opinion for a small CNN: the `accurate` models' trunk."""

from typing import Any

import torch
from torch import Tensor, nn

from roadsight_core.errors import RoadsightError
from roadsight_core.training.backbones import conv_block, create_network, upsample

STRIDE = 16  # of the CNN's map that the tokens join; pictures are shrunk to one patch a cell
_TAPS = (1 / 2, 3 / 4, 1)  # the blocks that are read, as shares of the depth
_HIDDEN = 192


class Transformer(nn.Module):
    """From normalised pixels to a map of tokens at stride 16. It never learns."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.net: Any = create_network(name, pretrained, num_classes=0).requires_grad_(False)
        if 'dinov2' not in name or self.net.num_prefix_tokens != 1:
            raise RoadsightError(f"transformer: '{name}' is not a DINOv2 without registers.")
        self._taps = [round(share * len(self.net.blocks)) for share in _TAPS]
        self.channels = self.net.embed_dim * len(_TAPS)

    def forward(self, pixels: Tensor) -> Tensor:
        net, patch = self.net, self.net.patch_embed.patch_size[0]
        rows, columns = (-(-side // STRIDE) for side in pixels.shape[2:])
        patches = net.patch_embed.proj(upsample(pixels, (rows * patch, columns * patch)))
        patches = (patches + self._positions(rows, columns)).flatten(2).transpose(1, 2)
        first = (net.cls_token + net.pos_embed[:, :1]).expand(len(pixels), -1, -1)
        tokens, taps = torch.cat([first, patches], 1), []
        for depth, block in enumerate(net.blocks, 1):
            tokens = block(tokens)
            if depth in self._taps:
                taps.append(net.norm(tokens))
        return torch.cat(taps, 2)[:, 1:].transpose(1, 2).unflatten(2, (rows, columns))

    def _positions(self, rows: int, columns: int) -> Tensor:
        """Resized in the graph, which then holds no weights but the hub's own."""
        table = self.net.pos_embed[:, 1:].transpose(1, 2)
        return upsample(table.unflatten(2, self.net.patch_embed.grid_size), (rows, columns))


class Guide(nn.Module):
    """Adds what the transformer sees to a CNN's map at stride 16."""

    def __init__(self, name: str, channels: int, pretrained: bool) -> None:
        super().__init__()
        self.transformer = Transformer(name, pretrained)
        self.project = nn.Sequential(
            nn.Dropout2d(0.1),
            conv_block(self.transformer.channels, _HIDDEN, 1),
            nn.Conv2d(_HIDDEN, channels, 1),
        )

    def forward(self, maps: Tensor, pixels: Tensor, tokens: Tensor | None) -> Tensor:
        """`tokens` are the transformer's output, where training has it already."""
        tokens = self.transformer(pixels) if tokens is None else tokens.float().permute(0, 3, 1, 2)
        return maps + self.project(tokens)
