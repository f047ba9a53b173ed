"""Seeded road scenes with exact lanes, labels and camera: for the demo, tests and training."""

from roadsight_core.render.drive import Drive, training_frame
from roadsight_core.render.frame import RenderedFrame, RenderedLane

__all__ = ['Drive', 'RenderedFrame', 'RenderedLane', 'training_frame']
