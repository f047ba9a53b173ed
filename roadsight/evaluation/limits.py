"""Hold figures to limits, for a CI job."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from roadsight_core.errors import RoadsightError


@dataclass(frozen=True)
class Limit:
    figure: str  # empty: the headline score
    value: float
    is_floor: bool

    @classmethod
    def parse(cls, text: str, is_floor: bool) -> 'Limit':
        figure, _, number = text.rpartition('=')
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise RoadsightError(f"'{text}' is not a limit. Write 60, or 'class mIoU=60'.")
        return cls(figure.strip(), value, is_floor)

    def breaches(self, models: list[dict[str, Any]]) -> Iterator[str]:
        """Check every model that has the figure. A figure that none has is an error."""
        offered: dict[str, None] = {}
        checked = False
        for model in models:
            figures = {
                k: v for k, v in (model['scores'] | model['observed']).items() if v is not None
            }
            offered |= dict.fromkeys(figures)
            wanted = self.figure or next(iter(model['scores']), '')
            for name, value in figures.items():
                if _plain(name) == _plain(wanted):
                    checked = True
                    if value < self.value if self.is_floor else value > self.value:
                        side = 'under' if self.is_floor else 'over'
                        yield f'{model["name"]}: {name} is {value:.2f}, {side} {self.value:g}.'
        if not checked:
            missing = f"figure '{self.figure}'" if self.figure else 'score without labels'
            raise RoadsightError(f'There is no {missing}. Set a limit on {", ".join(offered)}.')


def _plain(name: str) -> str:
    return name.lower().replace('_', ' ')
