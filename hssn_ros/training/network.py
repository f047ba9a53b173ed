"""HSSN: a segmentation network with one output for each node of the class tree."""

from typing import Any, Literal, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from hssn_ros.hierarchy import Hierarchy
from hssn_ros.training.deeplab import DeepLabHead, DilatedResNet
from roadsight_core.settings import Settings
from roadsight_core.training.backbones import FAST_BACKBONE, Backbone, Pyramid, normalise
from roadsight_core.training.transformer import Guide

_GUIDED = 2  # the map at stride 16


class SceneSettings(Settings):
    """The `network` part of a scene model's recipe and card."""

    hierarchy: str | dict[str, Any] = 'cityscapes'  # a name, a path or the tree itself
    backbone: str = FAST_BACKBONE
    transformer: str | None = None  # a DINOv2 that guides the backbone
    head: Literal['pyramid', 'deeplab'] = 'pyramid'  # 'deeplab' is the paper's, on a ResNet
    # From stride 4 up.
    widths: tuple[PositiveInt, ...] = Field((32, 48, 80, 96), min_length=3, max_length=4)
    depth: NonNegativeInt = 0  # further layers at each of the pyramid's levels
    decode_stride: PositiveInt = 2  # of the label grid, in the input's pixels
    # 'softmax' is the authors' released rule. 'flat' reads the leaves alone, for baselines.
    path_scores: Literal['sigmoid', 'softmax', 'flat'] = 'sigmoid'
    # The graph averages its scores over these sizes of the picture, and over its mirror image.
    test_scales: tuple[PositiveFloat, ...] = Field((1.0,), min_length=1)
    test_flip: bool = False
    # For each level, finest first: the scale and shift of the logit that becomes its confidence.
    calibration: list[tuple[float, float]] = Field(default_factory=list)

    def tree(self) -> Hierarchy:
        if isinstance(self.hierarchy, str):
            return Hierarchy.load(self.hierarchy)
        return Hierarchy.from_data(self.hierarchy, 'network.hierarchy')


class SceneOutput(NamedTuple):
    logits: Tensor  # BxNxHxW
    maps: list[Tensor]  # the backbone's, finest first, for the heads that only training has


class PyramidHead(nn.Module):
    def __init__(self, channels: list[int], settings: SceneSettings, nodes: int) -> None:
        super().__init__()
        self.pyramid = Pyramid(channels, settings.widths, settings.depth)
        self.classifier = nn.Conv2d(settings.widths[0], nodes, 1)
        assert self.classifier.bias is not None
        nn.init.constant_(self.classifier.bias, -2.5)  # most nodes are negative at most pixels

    def forward(self, maps: list[Tensor]) -> Tensor:
        return self.classifier(self.pyramid(maps)[0])


class SceneNetwork(nn.Module):
    """From BxHxWx3 uint8 pixels to a logit for each node."""

    backbone: Backbone | DilatedResNet
    head: PyramidHead | DeepLabHead

    def __init__(
        self, settings: SceneSettings, pretrained: bool = False, pretrained_guide: bool = False
    ) -> None:
        super().__init__()
        self.guide = None
        nodes = len(settings.tree().names)
        if settings.head == 'deeplab':
            self.backbone = DilatedResNet(settings.backbone, pretrained)
            self.head = DeepLabHead(self.backbone.channels, nodes)
        else:
            strides = (4, 8, 16, 32)[: len(settings.widths)]
            self.backbone = Backbone(settings.backbone, strides, pretrained)
            self.head = PyramidHead(self.backbone.channels, settings, nodes)
            if settings.transformer:
                channels = self.backbone.channels[_GUIDED]
                self.guide = Guide(settings.transformer, channels, pretrained_guide)

    def forward(self, image: Tensor, tokens: Tensor | None = None) -> SceneOutput:
        pixels = normalise(image)
        maps = self.backbone(pixels)
        if self.guide:
            maps[_GUIDED] = self.guide(maps[_GUIDED], pixels, tokens)
        return SceneOutput(self.head(maps), maps)
