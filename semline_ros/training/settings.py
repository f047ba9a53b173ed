"""The settings of a line model and of its losses."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from roadsight_core.settings import Settings
from roadsight_core.training.backbones import FAST_BACKBONE
from semline_ros.datasets.straight import Straight
from semline_ros.geometry import Grid


class LineSettings(Settings):
    """The `network` part of a line model's recipe and card."""

    backbone: str = FAST_BACKBONE
    # True: S-Net and H-Net share one backbone and pyramid, and H-Net sees S-Net's line features.
    # False: the paper's two backbones, with its hard-edged masks.
    shared: bool = True
    transformer: str | None = None  # a DINOv2 that guides a shared backbone
    widths: tuple[PositiveInt, ...] = (32, 64, 96)  # of the pyramid, from stride 8 up
    context: tuple[PositiveInt, ...] = ()  # dilations of extra layers on the coarsest map
    squeezed: PositiveInt = 32  # channels that are pooled along each candidate
    mixing: NonNegativeInt = 3  # convolutions over the grid of candidates
    grid: Grid = Grid()
    picks: int = Field(8, ge=2, le=12)  # K
    selection: Literal['clique', 'threshold'] = 'clique'  # MWCS, or each line by its own score
    removal_radius: PositiveInt = 2
    # What becomes of the rho offset when refinement crosses the seam.
    seam: Literal['carry', 'discard'] = 'carry'
    curve_points: NonNegativeInt = 0  # along each lane; 0 for straight lines
    calibration: tuple[PositiveFloat, float] = (1.0, 0.0)  # scale and shift of the score's logit


PAPER = LineSettings(backbone='vgg16.tv_in1k', shared=False, mixing=0, seam='discard')


class LossSettings(Settings):
    """The `loss` part of a line recipe: a weight for each term, and how to form it."""

    selection: NonNegativeFloat = 1.0
    harmony: NonNegativeFloat = 1.0
    curve: NonNegativeFloat = 1.0
    mask: NonNegativeFloat = 1.0  # of a map of where the lines are, which speeds up learning
    # 'balanced' is the paper's S-Net loss. 'focal' gives sharper peaks.
    selection_loss: Literal['focal', 'balanced'] = 'focal'
    # 'sampled' is the paper's H-Net training. 'picked' trains on what S-Net picks at that step.
    pairs: Literal['picked', 'sampled'] = 'picked'
    tolerance: PositiveFloat = 20.0  # a pick this near a true line is right (400 frame)
    # Turn a data set's lanes into straight lines, as the paper does for CULane.
    straight_lanes: Straight | None = None
    duplicate_radius: PositiveInt = 3  # 'sampled': cells this near one line are duplicates
