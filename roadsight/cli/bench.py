"""`roadsight bench`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from roadsight.cli import options
from roadsight.cli.run import DEFAULT_MODELS
from roadsight.extras import require
from roadsight_core.errors import RoadsightError

SIZES = ('640x480', '1280x720', '1920x1080', '3840x2160')


def bench(
    model: Annotated[
        list[str] | None,
        typer.Option(
            help='A model, or A+B for two together. Repeatable.',
            show_default='all at hand',
        ),
    ] = None,
    backend: Annotated[
        list[str] | None, typer.Option(help='Repeatable.', show_default='all that are installed')
    ] = None,
    interface: Annotated[
        list[str] | None, typer.Option(help='python, run or node. Repeatable.', show_default='all')
    ] = None,
    size: Annotated[
        list[str] | None,
        typer.Option(metavar='WxH', help='Repeatable.', show_default=', '.join(SIZES)),
    ] = None,
    peer: Annotated[
        list[Path] | None, typer.Option(help='An ONNX file to compare with. Repeatable.')
    ] = None,
    paper: Annotated[bool, typer.Option(help="Also time the papers' networks.")] = True,
    footage: Annotated[
        Path | None, typer.Option(help='Images, a video or a bag.', show_default='rendered')
    ] = None,
    frames: Annotated[int, typer.Option(min=3, max=100_000, help='Frames for each row.')] = 100,
    seconds: Annotated[float, typer.Option(min=0.1, help='Stop timing a row after this.')] = 5,
    plot: Annotated[Path | None, typer.Option(help='A PNG or SVG file to draw.')] = None,
    as_json: Annotated[bool, typer.Option('--json', help='Print JSON, not tables.')] = False,
) -> None:
    """Time every model, back end and interface. Options narrow it down."""
    from roadsight.bench import output
    from roadsight.bench.plan import Plan, measure
    from roadsight.fetching import fetch_bundle
    from roadsight_core.bundle import find_bundle, shipped_models

    if plot:
        require('The plot', 'bench', 'matplotlib')
        if plot.suffix not in ('.png', '.svg') or not plot.parent.is_dir():
            raise RoadsightError(f'Cannot draw {plot}. Name a .png or .svg in an existing folder.')
    ready = [name for name in shipped_models() if find_bundle(name).is_ready]
    names = model or [*ready, '+'.join(DEFAULT_MODELS)]
    groups = [(name,) if Path(name).exists() else tuple(name.split('+')) for name in names]
    sizes = tuple(map(options.parse_size, size or SIZES))
    for name in dict.fromkeys(name for group in groups for name in group):
        fetch_bundle(name, options.tell)
    plan = Plan(
        groups, backend or (), interface or (), sizes, peer or (), paper, frames, seconds, footage
    )
    with options.progress('Jobs') as advance:
        results = measure(plan, advance)
    if as_json:
        print(json.dumps(output.as_json(results), indent=2))
    else:
        output.print_tables(results)
    if plot:
        output.plot(results, plot)
