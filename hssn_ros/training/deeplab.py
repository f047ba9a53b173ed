"""The HSSN paper's network: DeepLabV3+ on a ResNet V1d at stride 8."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from roadsight_core.errors import RoadsightError
from roadsight_core.training.backbones import conv_block, create_network, upsample

PAPER_BACKBONE = 'resnet101d.ra2_in1k'
WIDTH = 512
DETAIL_WIDTH = 48
DILATIONS = (12, 24, 36)


class DilatedResNet(nn.Module):
    """Returns the maps of the four stages, at strides 4, 8, 8 and 8."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        if not name.startswith('resnet'):
            raise RoadsightError(f'The deeplab head needs a ResNet. Try {PAPER_BACKBONE}.')
        self.net = create_network(
            name, pretrained, features_only=True, output_stride=8, out_indices=(1, 2, 3, 4)
        )
        self.channels = self.net.feature_info.channels()
        # timm keeps a 2x2 pool on the shortcuts that no longer stride. The paper has none.
        for stage in (self.net.layer3, self.net.layer4):
            if not isinstance(stage[0].downsample[0], nn.Conv2d):
                stage[0].downsample[0] = nn.Identity()

    def forward(self, image: Tensor) -> list[Tensor]:
        return self.net(image)


class DeepLabHead(nn.Module):
    def __init__(self, channels: list[int], nodes: int) -> None:
        super().__init__()
        self.overview = conv_block(channels[-1], WIDTH, 1)
        self.branches = nn.ModuleList(
            [conv_block(channels[-1], WIDTH, 1), *(_separable(channels[-1], d) for d in DILATIONS)]
        )
        self.join = conv_block((len(self.branches) + 1) * WIDTH, WIDTH)
        self.detail = conv_block(channels[0], DETAIL_WIDTH, 1)
        self.refine = nn.Sequential(_separable(WIDTH + DETAIL_WIDTH), _separable(WIDTH))
        self.dropout = nn.Dropout2d(0.1)
        self.classifier = nn.Conv2d(WIDTH, nodes, 1)
        nn.init.normal_(self.classifier.weight, std=0.01)
        nn.init.zeros_(self.classifier.get_parameter('bias'))

    def forward(self, maps: list[Tensor]) -> Tensor:
        fine, coarse = maps[0], maps[-1]
        overview = upsample(self.overview(coarse.mean((2, 3), keepdim=True)), coarse.shape[2:])
        context = self.join(torch.cat([overview, *(branch(coarse) for branch in self.branches)], 1))
        joined = torch.cat([upsample(context, fine.shape[2:]), self.detail(fine)], 1)
        return self.classifier(self.dropout(self.refine(joined)))


def _separable(inputs: int, dilation: int = 1) -> nn.Sequential:
    depthwise = nn.Sequential(
        nn.Conv2d(inputs, inputs, 3, 1, dilation, dilation, groups=inputs, bias=False),
        nn.BatchNorm2d(inputs),
        nn.ReLU(inplace=True),
    )
    return nn.Sequential(OrderedDict(depthwise=depthwise, pointwise=conv_block(inputs, WIDTH, 1)))
