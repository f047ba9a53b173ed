"""`roadsight run`."""

from pathlib import Path
from typing import Annotated

import typer

from roadsight.cli import options

DEFAULT_MODELS = ('lanes-fast', 'road-fast')
_WRITTEN = 'What is written'


def run(
    path: Annotated[
        Path, typer.Argument(metavar='INPUT', help='An image, a folder of them, a video or a bag.')
    ],
    out: Annotated[Path, typer.Option(help='The folder for the results.')],
    model: Annotated[
        list[str] | None,
        typer.Option(
            help='A name or a folder. Repeatable.', show_default=', '.join(DEFAULT_MODELS)
        ),
    ] = None,
    backend: options.Backend = 'auto',
    precision: Annotated[str, typer.Option(help='auto, fp32, fp16 or int8.')] = 'auto',
    settings: options.Set = None,
    topic: options.Topic = None,
    start: options.Start = 0,
    end: options.End = None,
    every: options.Every = 1,
    overlay: Annotated[
        bool, typer.Option(help='Results drawn on the frames.', rich_help_panel=_WRITTEN)
    ] = True,
    masks: Annotated[
        bool, typer.Option(help='A label image for each frame and level.', rich_help_panel=_WRITTEN)
    ] = True,
    level: Annotated[
        list[str] | None,
        typer.Option(help='Only this level, or certain. Repeatable.', rich_help_panel=_WRITTEN),
    ] = None,
    confidence: Annotated[
        bool, typer.Option('--confidence', help='Confidence images too.', rich_help_panel=_WRITTEN)
    ] = False,
    bag: Annotated[
        bool, typer.Option('--bag', help="A bag of the nodes' topics.", rich_help_panel=_WRITTEN)
    ] = False,
    bag_topic: Annotated[
        list[str] | None,
        typer.Option(
            help="A bag of only these topics, such as 'semline/*'. Repeatable.",
            rich_help_panel=_WRITTEN,
        ),
    ] = None,
) -> None:
    """Run models on an image, a folder, a video or a bag."""
    from roadsight.replay.models import Parameters
    from roadsight.replay.outputs import Wanted
    from roadsight.replay.start import open_run

    parameters = Parameters(options.parameters(settings))
    wanted = Wanted(
        overlay, masks, level or (), confidence, bag or bool(bag_topic), bag_topic or ()
    )
    selection = options.selection(start, end, every)
    names = model or DEFAULT_MODELS
    opened = open_run(
        path, names, wanted, parameters, backend, precision, selection, topic, options.tell
    )
    with opened as (job, source), options.progress('Frames') as advance:
        report = job.write_to(out, lambda: advance(source.count))
    for warning in job.outcome.warnings():
        options.tell(f'Warning: {warning}')
    for review in job.reviews:
        print(options.printable(f'{review.name}: {review.backend}'))
    print(f'Frames: {job.outcome.frames:,} in {job.seconds:.1f} s.')
    print(options.printable(f'Report: {report}'))
