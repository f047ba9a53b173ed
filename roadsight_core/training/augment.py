"""Random changes of view, light and sensor."""

import cv2
import numpy as np

from roadsight_core.images import Array, Size
from roadsight_core.training.recipe import Augmentation, Range

_LUMA = np.array([0.299, 0.587, 0.114])


def random_view(rng: np.random.Generator, limits: Augmentation) -> Array:
    """Return a 2x2 matrix that mirrors, shears, stretches, rolls and zooms."""
    zoom, stretch = _log_uniform(rng, limits.scale), np.sqrt(_log_uniform(rng, limits.aspect))
    mirror = -1 if rng.random() < limits.flip else 1
    # Most cameras are nearly level, and a few are far from it.
    roll = np.radians(limits.roll * rng.uniform(-1, 1) ** 3)
    turn = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
    lean = np.array([[1, limits.shear * rng.triangular(-1, 0, 1)], [0, 1]])
    return turn @ np.diag([mirror * zoom * stretch, zoom / stretch]) @ lean


def centred(linear: Array, point: Array, size: Size) -> Array:
    """Return the 2x3 warp that applies `linear` and puts `point` in the middle of `size`."""
    return np.column_stack([linear, (np.array(size) - 1) / 2 - linear @ point])


def change_light(rgb: Array, rng: np.random.Generator, limits: Augmentation) -> Array:
    """Return the picture as another camera on another day might have taken it."""
    strength = limits.color
    if strength:
        gain = np.exp(strength * (rng.normal(0, 0.2) + rng.normal(0, 0.05, 3)))
        gamma, contrast = np.exp(strength * rng.normal(0, (0.25, 0.18)))
        curve = (np.linspace(0, 1, 256)[:, None] ** gamma - 0.4) * contrast + 0.4
        rgb = cv2.LUT(rgb, (255 * curve * gain).clip(0, 255).astype(np.uint8)[:, None])
    saturation = 0 if rng.random() < limits.grey else np.exp(strength * rng.normal(0.05, 0.3))
    rgb = cv2.transform(rgb, saturation * np.eye(3) + (1 - saturation) * _LUMA)
    if rng.random() < limits.blur:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.2))
    if rng.random() < limits.noise:
        grain = rng.integers(0, 256, rgb.shape, np.uint8)
        amount = rng.uniform(0.02, 0.1)
        rgb = cv2.addWeighted(rgb, 1, grain, amount, -127.5 * amount)
    return rgb


def _log_uniform(rng: np.random.Generator, limits: Range) -> float:
    return float(np.exp(rng.uniform(*np.log(limits))))
