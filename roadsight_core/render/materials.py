"""Class ids, random choices, and the noise that textures are cut from."""

from collections.abc import Mapping
from functools import cache
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from roadsight_core.images import Array, Size

# Cityscapes' trainIds.
ROAD, SIDEWALK, BUILDING, WALL, FENCE, POLE, TRAFFIC_LIGHT, SIGN, VEGETATION, TERRAIN = range(10)
SKY, PERSON, _RIDER, CAR, TRUCK, BUS = range(10, 16)
UNLABELLED = 255

TILE = 256
TREE_SPRITES = 12
SPRITE = 160

T = TypeVar('T')


def chance(rng: Generator, probability: float) -> bool:
    return bool(rng.random() < probability)


def pick(rng: Generator, weights: Mapping[T, float]) -> T:
    totals = np.cumsum(list(weights.values()))
    return list(weights)[int(totals.searchsorted(rng.random() * totals[-1]))]


def grey(rng: Generator, low: float, high: float, tint: float = 0.03) -> Array:
    """A grey that leans a little to warm or cold."""
    return rng.uniform(low, high) * (1 + rng.normal(0, tint) * np.array([1, 0, -1.2]))


@cache
def noise_tile(roughness: float) -> Array:
    """Tiling noise of deviation 1, whose spectrum falls with frequency to the power `roughness`."""
    rng = np.random.default_rng(round(roughness * 100))
    frequency = np.hypot(np.fft.fftfreq(TILE)[:, None], np.fft.rfftfreq(TILE))
    spectrum = np.fft.rfft2(rng.normal(size=(TILE, TILE))) / (frequency + 0.01) ** roughness
    tile = np.fft.irfft2(spectrum)
    return np.pad((tile - tile.mean()) / tile.std(), (0, 1), 'wrap').astype(np.float32)


def sample_noise(roughness: float, u: Array, v: Array) -> Array:
    """Look noise up at float32 coordinates, in tiles."""
    u, v = (u - np.floor(u)) * TILE, (v - np.floor(v)) * TILE
    return cv2.remap(noise_tile(roughness), u, v, cv2.INTER_LINEAR)


def noise_patch(rng: Generator, roughness: float, cells: Size, size: Size) -> Array:
    """A random piece of noise, `cells` large, stretched to `size`."""
    x, y = (rng.integers(TILE - n + 1) for n in cells)
    return cv2.resize(noise_tile(roughness)[y : y + cells[1], x : x + cells[0]], size)


@cache
def tree_sprite(index: int) -> Array:
    """A crown as grey leaves with 128 for their mean colour. Zero is see-through."""
    rng = np.random.default_rng(index)
    sprite = np.zeros((SPRITE, SPRITE), np.uint8)
    for _ in range(70):
        height = rng.uniform(0.12, 0.88)
        is_conifer = index % 4 == 3
        reach = 0.42 * height if is_conifer else 0.37 * np.sin(np.pi * height**1.2) ** 0.6
        centre = np.array([0.5 + rng.uniform(-reach, reach), height])
        offsets = rng.normal(0, 0.04, (70, 2)).clip(-0.1, 0.1)
        shades = rng.uniform(95, 175) - 45 * height - 520 * offsets[:, 1] + rng.normal(0, 20, 70)
        for (x, y), shade in zip((centre + offsets) * SPRITE, shades.clip(25, 255), strict=True):
            cv2.circle(sprite, (int(x), int(y)), int(rng.integers(1, 3)), (int(shade),), -1)
    return sprite
