"""The papers' networks in eager torch, with random weights: a baseline for speed alone."""

from collections.abc import Callable

import torch
from torch import nn

from hssn_ros.training.deeplab import PAPER_BACKBONE
from hssn_ros.training.network import SceneNetwork, SceneSettings
from roadsight_core.images import Size
from roadsight_core.machine import cores
from semline_ros.training.network import Trunk
from semline_ros.training.settings import PAPER

Baseline = tuple[Size, Callable[[], object]]


def _eager(network: nn.Module, size: Size) -> Baseline:
    torch.set_num_threads(cores())
    image = torch.randint(256, (1, size[1], size[0], 3), dtype=torch.uint8)
    network.eval().requires_grad_(False)
    return size, lambda: network(image)


PAPER_NETWORKS: dict[str, Callable[[], Baseline]] = {
    'two VGG16s': lambda: _eager(Trunk(PAPER, pretrained=False), (400, 400)),
    'DeepLabV3+': lambda: _eager(
        SceneNetwork(SceneSettings(backbone=PAPER_BACKBONE, head='deeplab')), (1024, 512)
    ),
}
