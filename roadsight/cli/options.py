"""Options and output that the commands share."""

import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from roadsight_core.errors import RoadsightError

_FRAMES = 'Which frames'

Backend = Annotated[str, typer.Option(help='auto, tensorrt, torch or onnxruntime.')]
Set = Annotated[
    list[str] | None,
    typer.Option(
        '--set',
        metavar='NAME=VALUE',
        help='A parameter of the nodes, such as min_score=0.6 or region=0,0.3,1,0.9. Repeatable.',
    ),
]
Topic = Annotated[
    str | None, typer.Option(help="A bag's camera, if it has several.", rich_help_panel=_FRAMES)
]
Start = Annotated[
    float,
    typer.Option(help='Seconds into the recording at which to start.', rich_help_panel=_FRAMES),
]
End = Annotated[
    float | None,
    typer.Option(help='Seconds into the recording at which to stop.', rich_help_panel=_FRAMES),
]
Every = Annotated[int, typer.Option(help='Take every n-th frame.', rich_help_panel=_FRAMES)]


def selection(start: float, end: float | None, every: int) -> Any:
    from roadsight_core.sources import Selection

    return Selection(start, math.inf if end is None else end, every)


def parameters(settings: list[str] | None) -> dict[str, Any]:
    """Split `name=value`, or ROS's `name:=value`. The nodes' settings check the values."""
    values: dict[str, Any] = {}
    for setting in settings or ():
        name, equals, value = setting.partition('=')
        if not equals:
            raise RoadsightError(f"--set '{setting}' has no value. Write it as NAME=VALUE.")
        values[name.rstrip(':')] = value.strip('[]').split(',') if ',' in value else value
    return values


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r'(\d{2,4})[xX](\d{2,4})', text)
    if not match or min(map(int, match.groups())) < 32:
        raise RoadsightError(f"'{text}' is not a size. Write it like 1280x720, from 32 to 9999.")
    return int(match[1]), int(match[2])


def printable(text: str) -> str:
    """Keep names from files and bags from steering the terminal."""
    return ''.join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextmanager
def progress(unit: str) -> Iterator[Callable[[int], None]]:
    """Yield a function to call after each step, with the number of steps. Only terminals see it."""
    if not sys.stderr.isatty():
        yield lambda total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(unit, total=None)
        yield lambda total: bar.update(task, total=total or None, advance=1)
