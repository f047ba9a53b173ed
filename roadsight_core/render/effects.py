"""What comes between the road and the file: night, rain, the bonnet, glare and the sensor."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from roadsight_core.images import Array, Size, size_of
from roadsight_core.render.light import Light
from roadsight_core.render.materials import (
    ROAD,
    SIDEWALK,
    SKY,
    UNLABELLED,
    chance,
    grey,
    noise_patch,
    pick,
)
from roadsight_core.render.view import View

COARSE = (64, 36)  # smooth light is worked out at this size
_X, _Y = np.meshgrid(*((np.arange(n, dtype=np.float32) + 0.5) / n for n in COARSE))


def spoil(
    rgb: Array, labels: Array, lamps: Array, view: View, light: Light, rng: Generator
) -> Array:
    """Return the picture as a dashcam might record it. The bonnet is struck from `labels`."""
    horizon = float(view.vanishing_point[1])
    if light.is_wet:
        _mirror_in_road(rgb, labels, horizon, rng)
    if light.sun and chance(rng, 0.4):  # against the sun, all that stands up is in its own shade
        upright = np.isin(labels, (ROAD, SIDEWALK, SKY), invert=True).view(np.uint8)
        cv2.copyTo(cv2.convertScaleAbs(rgb, alpha=rng.uniform(0.2, 0.7)), upright, rgb)
    if chance(rng, 0.45):
        _bonnet(rgb, labels, horizon, rng)
    rgb = _expose(rgb, view, light, rng)
    if light.is_night:
        rgb = _glow(rgb, lamps, horizon, light, rng)
    if light.is_wet and chance(rng, 0.6):
        _raindrops(rgb, rng)
    if chance(rng, 0.15):
        text = '{}/{:02}/{:02} {:02}:{:02}  {} km/h'.format(*rng.integers(1, 60, 6))
        corner = int(rng.uniform(0, 0.6) * rgb.shape[1]), int(rng.choice([0.05, 0.98]) * len(rgb))
        cv2.putText(rgb, text, corner, cv2.FONT_HERSHEY_SIMPLEX, len(rgb) / 900, (240, 240, 240))
    sigma = rng.uniform(0.45, 0.8) if chance(rng, 0.8) else rng.uniform(0.8, 1.6)
    rgb = cv2.GaussianBlur(rgb, (3, 3) if sigma < 0.8 else (5, 5), sigma)
    return add_grain(rgb, rng, rng.uniform(0.5, 7 if light.is_night else 4))


def behind_windscreen(rgb: Array, rng: Generator, probability: float) -> Array:
    """Return any picture with perhaps a bonnet across its foot, and perhaps a smear of glare."""
    if chance(rng, probability):
        rgb = rgb.copy()
        _bonnet(rgb, np.zeros(rgb.shape[:2], np.uint8), 0.45 * len(rgb), rng)
    if chance(rng, probability):
        smear = _blob(rng.uniform(0, 1), rng.uniform(0.3, 0.9), *rng.uniform(0.05, 0.3, 2))
        dust = 1 + 0.3 * noise_patch(rng, 1.2, COARSE, COARSE)[..., None]
        rgb = _veiled(rgb, smear * dust * grey(rng, 40, 200, 0.06))
    return rgb


def add_grain(rgb: Array, rng: Generator, deviation: float) -> Array:
    (width, height), (x, y) = size_of(rgb), rng.integers(32, size=2)
    grain = _grain((width + 32, height + 32))[y : y + height, x : x + width]
    return cv2.addWeighted(rgb, 1, grain, deviation / 32, -4 * deviation)


@cache
def _grain(size: Size) -> Array:
    rng = np.random.default_rng(0)
    grain = rng.normal(128, 29, (size[1], size[0], 1)) + rng.normal(0, 13, (size[1], size[0], 3))
    return grain.clip(0, 255).astype(np.uint8)


def _blob(x: float, y: float, width: float, height: float) -> Array:
    return np.exp(-(((_X - x) / width) ** 2) - ((_Y - y) / height) ** 2)[..., None]


def _expose(rgb: Array, view: View, light: Light, rng: Generator) -> Array:
    """Multiply by the light that falls on the scene, and add what the windscreen scatters."""
    x, y = view.vanishing_point / view.mount.size
    gain = rng.uniform(0.7, 1.25) * (1 - rng.uniform(0, 0.4) * (1 - _blob(0.5, 0.5, 0.6, 0.7)))
    cast = 1 + rng.normal(0, 0.035, 3)
    veil = np.full((*COARSE[::-1], 3), rng.uniform(0, 25) * chance(rng, 0.4))
    if light.is_night:
        beam = _blob(
            x, y + rng.uniform(0.15, 0.4), rng.uniform(0.12, 0.35), rng.uniform(0.12, 0.25)
        )
        pools = noise_patch(rng, 2.5, (40, 60), COARSE).clip(0)[..., None] * rng.uniform(0, 0.3)
        gain = rng.uniform(0.06, 0.4) + beam * rng.uniform(0.2, 0.9) + pools
        cast *= pick(rng, {(1.0, 1.0, 1.0): 2, (1.2, 0.9, 0.5): 2, (1.0, 1.0, 0.35): 0.6})
        veil *= 0.3
    elif chance(rng, 0.12):
        gain, cast = gain * rng.uniform(0.35, 0.7), cast * (rng.uniform(0.6, 1), 1, 1.1)
    if chance(rng, 0.2):  # low sun, or headlights
        spot = rng.uniform(0.1, 0.9), y + rng.normal(0, 0.15), *rng.uniform(0.05, 0.3, 2)
        veil += _blob(*spot) * grey(rng, 60, 230, 0.06)
    if chance(rng, 0.3):  # the dashboard, mirrored in the glass
        ghost = (noise_patch(rng, 1.8, (30, 45), COARSE) * 1.5).clip(0, 1) * (y < _Y)
        veil += ghost[..., None] * grey(rng, 8, 25 if light.is_night else 55, 0.08)
    gains = cv2.resize((gain * cast * 128).clip(0, 255).astype(np.uint8), size_of(rgb))
    rgb = cv2.multiply(rgb, gains, scale=1 / 128)
    return _veiled(rgb, veil) if veil.any() else rgb


def _veiled(rgb: Array, veil: Array) -> Array:
    return cv2.add(rgb, cv2.resize(veil.clip(0, 255).astype(np.uint8), size_of(rgb)))


def _glow(rgb: Array, lamps: Array, horizon: float, light: Light, rng: Generator) -> Array:
    width, height = size_of(rgb)
    count = rng.integers(25)
    far = rng.uniform((0, horizon - 0.2 * height, 1), (width, horizon, 3), (count, 3))
    lamps = np.concatenate([lamps, np.hstack([far, rng.uniform(120, 255, (count, 3))])])
    halos = np.zeros((height // 4 + 1, width // 4 + 1, 3), np.uint8)
    bloom = rng.uniform(0.2, 0.6)
    for x, y, radius, *color in lamps.tolist():
        radius = min(radius, width / 60)
        core = [min(1.2 * part + 70, 255) for part in color]
        cv2.circle(rgb, (int(x), int(y)), int(radius * 0.6 + 1), core, -1)
        cv2.circle(halos, (int(x / 4), int(y / 4)), int(radius * bloom + 1), color, -1)
        if light.is_wet:
            start = max(y, horizon) + 0.04 * height
            streak = (int(x / 4), int(start / 4)), (int(x / 4), int(start / 4 + 3 * radius + 8))
            cv2.line(halos, *streak, [0.6 * part for part in color], int(radius / 4 + 1))
    return cv2.add(rgb, cv2.resize(cv2.GaussianBlur(halos, (0, 0), 2), (width, height)))


def _mirror_in_road(rgb: Array, labels: Array, horizon: float, rng: Generator) -> None:
    top = int(np.clip(horizon, 1, len(rgb) - 1))
    below, size = rgb[top:], (rgb.shape[1], len(rgb) - top)
    above = cv2.resize(rgb[:top], (96, 24), interpolation=cv2.INTER_NEAREST)[::-1]
    mirrored = cv2.resize(cv2.blur(above, (2, 7)), size)
    share = rng.uniform(0.15, 0.4)
    wet = cv2.addWeighted(below, 0.9 - share, mirrored, share, 0)
    cv2.copyTo(wet, (labels[top:] == ROAD).view(np.uint8), below)


def _bonnet(rgb: Array, labels: Array, horizon: float, rng: Generator) -> None:
    width, height = size_of(rgb)
    depth = int(min(rng.uniform(0.05, 0.33) * height, 0.58 * (height - horizon)))
    if depth < 4:
        return
    top, x = height - depth, np.linspace(0, width, 17)
    arch = ((x / width - rng.uniform(0.35, 0.65)) * 2) ** 2 * depth * rng.uniform(0.15, 0.9)

    def below(drop: float) -> Array:
        return np.array([*zip(x, arch + drop, strict=True), (width, height), (0, height)], np.int32)

    color = (
        grey(rng, 15, 70, 0.12)
        if chance(rng, 0.7)
        else rng.uniform(60, 220) * rng.uniform(0.7, 1, 3)
    )
    mirrored = cv2.resize(rgb[top - 1 :: -4, ::4], (width, depth))
    gloss = rng.uniform(0.05, 0.4)
    paint = cv2.transform(mirrored, np.column_stack([gloss * np.eye(3), color * (1 - gloss)]))
    if chance(rng, 0.6):  # the dashboard and wipers
        cv2.fillPoly(paint, [below(depth * rng.uniform(0.35, 0.8))], grey(rng, 8, 50).tolist())
        for _ in range(rng.integers(2, 7)):
            start = rng.integers(10)
            trim = below(depth * rng.uniform(0.15, 0.9))[
                start : min(start + rng.integers(3, 12), 17)
            ]
            shade = grey(rng, 5, 140).tolist()
            cv2.polylines(paint, [trim], False, shade, int(rng.integers(1, 2 + height // 80)))
    mask = np.zeros((depth, width), np.uint8)
    cv2.fillPoly(mask, [below(0)], (1,))
    cv2.copyTo(paint, mask, rgb[top:])
    labels[top:][mask > 0] = UNLABELLED


def _raindrops(rgb: Array, rng: Generator) -> None:
    """Each drop is a small lens that turns its surroundings upside down."""
    width, height = size_of(rgb)
    for x, y, size in rng.uniform((0, 0, 0.008), (width, height, 0.035), (rng.integers(8, 40), 3)):
        x, y, radius = int(x), int(y), int(size * height) + 1
        spot = rgb[y : y + 2 * radius, x : x + 2 * radius]
        mask = np.zeros(spot.shape[:2], np.uint8)
        cv2.circle(mask, (radius, radius), radius - 1, (1,), -1)
        cv2.copyTo(cv2.convertScaleAbs(cv2.blur(spot[::-1], (5, 5)), beta=10), mask, spot)
