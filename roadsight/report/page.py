"""The parts of a page, and the page made of them. All text is escaped."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

# The plot's area in the template's SVG.
LEFT, RIGHT, TOP, BOTTOM = 44, 504, 10, 130


class Figure(NamedTuple):
    label: str
    value: float | None
    interval: Sequence[float] | None = None


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


class Picture(NamedTuple):
    caption: str
    images: Sequence[bytes]  # JPEG


class Chart:
    """A line through some points, with round ticks."""

    def __init__(self, title: str, x_label: str, points: Sequence[tuple[float, float]]) -> None:
        self.title, self.x_label = title, x_label
        xs, ys = _ticks([x for x, _ in points]), _ticks([y for _, y in points])
        self.points = [(_place(x, xs, LEFT, RIGHT), _place(y, ys, BOTTOM, TOP)) for x, y in points]
        self.x_ticks = [(_place(x, xs, LEFT, RIGHT), f'{x:.10g}') for x in xs]
        self.y_ticks = [(_place(y, ys, BOTTOM, TOP), f'{y:.10g}') for y in ys]


@dataclass
class Section:
    """Everything about one model."""

    name: str
    subtitle: str
    figures: list[Figure]
    charts: list[Chart] = field(default_factory=list)
    gallery_title: str = ''
    pictures: list[Picture] = field(default_factory=list)
    key: list[tuple[str, Sequence[int]]] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    matrix: Table | None = None


@dataclass
class Page:
    title: str
    facts: list[str]
    warnings: list[str]
    tables: list[Table]
    models: list[Section]
    video: bytes = b''  # MP4
    preview: bytes = b''  # JPEG
    overlay: str = ''  # relative path

    def html(self) -> bytes:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.Undefined,
            trim_blocks=True,
        )
        environment.filters.update(cell=cell, data=_data_url)
        # File names need not be valid Unicode.
        return (
            environment.get_template('report.html.j2').render(vars(self)).encode(errors='replace')
        )


def cell(value: Any) -> str:
    """Spell a value for a table."""
    if value is None:
        return '-'
    if isinstance(value, float):
        return f'{value:.2f}' if abs(value) < 10 else f'{value:.1f}'
    return f'{value:,}' if isinstance(value, int) else str(value)


def _data_url(data: bytes, kind: str) -> str:
    return f'data:{kind};base64,{base64.b64encode(data).decode()}'


def _ticks(values: Sequence[float]) -> list[float]:
    low, high = min(values), max(values)
    rough = (high - low if high - low > 1e-6 else 1) / 4
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    first = math.floor(low / step)
    return [step * n for n in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _place(value: float, ticks: Sequence[float], start: int, end: int) -> float:
    return round(start + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (end - start), 1)
