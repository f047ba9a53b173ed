"""The time of day, the season and the sky."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from roadsight_core.images import Array
from roadsight_core.render.materials import SKY, chance, grey, noise_patch, pick
from roadsight_core.render.view import View


@dataclass(frozen=True, eq=False)
class Light:
    zenith: Array
    haze: Array  # the sky at the horizon, which far things fade to
    visibility: float
    clouds: float
    sun: float  # the share of light that a shadow takes away
    soil: Array
    leaves: Array
    is_night: bool = False
    is_wet: bool = False


def fair_light() -> Light:
    zenith, haze = np.array([[110.0, 160, 225], [210, 222, 235]])
    soil, leaves = np.array([[100.0, 122, 66], [66, 92, 48]])
    return Light(zenith, haze, 700, 0.4, 0.0, soil, leaves)


def random_light(rng: Generator) -> Light:
    kind = pick(rng, {'sun': 4.5, 'overcast': 2.8, 'dusk': 0.7, 'night': 1.6, 'fog': 0.4})
    haze = grey(rng, 190, 255, 0.02)
    zenith = haze * rng.uniform(0.75, 1.05)
    if kind == 'sun':
        zenith += (np.array([70, 130, 215]) - zenith) * rng.uniform(0.2, 1)
    elif kind == 'dusk':
        haze, zenith = haze * (1, rng.uniform(0.7, 0.9), 0.6), zenith * (0.45, 0.5, 0.7)
    elif kind == 'night':
        haze, zenith = grey(rng, 15, 90, 0.2), grey(rng, 0, 40, 0.2)
    soils = {(95, 118, 60): 4, (160, 140, 100): 3, (105, 90, 70): 2, (130, 130, 128): 2}
    soil = np.array(pick(rng, {**soils, (225, 228, 235): 0.4})) * rng.uniform(0.6, 1.15)
    leaves = np.array(
        pick(rng, {(60, 88, 42): 5, (40, 55, 42): 3, (115, 135, 50): 2, (115, 90, 60): 1})
    )
    return Light(
        zenith,
        haze,
        visibility=rng.uniform(70, 160) if kind == 'fog' else rng.uniform(250, 1200),
        clouds=rng.uniform(0, 1) * (kind != 'night'),
        sun=float(rng.uniform(0.3, 0.75)) if kind == 'sun' else 0.0,
        soil=soil,
        leaves=leaves * rng.uniform(0.6, 1.3),
        is_night=kind == 'night',
        is_wet=kind != 'sun' and chance(rng, 0.22),
    )


def draw_sky(view: View, light: Light, rng: Generator) -> Array:
    """Return a new canvas: RGB, and the label as a fourth channel."""
    width, height = view.mount.size
    rows = (np.arange(36) + 0.5) / 36 * height
    up = ((view.vanishing_point[1] - rows) / view.mount.focal_length * 2.5).clip(0, 1)
    sky = light.haze + (light.zenith - light.haze) * up[:, None, None] ** 0.7
    cover = ((noise_patch(rng, 1.8, (64, 100), (64, 36)) + light.clouds - 0.7) * 0.6).clip(0, 1)
    sky = sky + (light.haze.max() * 1.05 - sky) * cover[..., None] * light.clouds
    small = np.dstack([sky.clip(0, 255), np.full((36, 64), SKY)]).astype(np.uint8)
    return cv2.resize(small, (width, height))
