"""`roadsight export`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roadsight.cli import options
from roadsight.extras import require
from roadsight_core.errors import RoadsightError

if TYPE_CHECKING:
    from roadsight_core.images import Array, Size

_ENOUGH_FRAMES = 20


def export(
    model: Annotated[str, typer.Argument(help='A name or a model folder.')],
    out: Annotated[Path, typer.Option(help='The model folder to make.')],
    int8: Annotated[
        Path | None,
        typer.Option(metavar='INPUT', help='Calibrate INT8 on this bag, video or image folder.'),
    ] = None,
    topic: Annotated[str | None, typer.Option(help="The bag's camera topic.")] = None,
    frames: Annotated[
        int, typer.Option(min=1, max=2000, help='How many frames to calibrate on, evenly spread.')
    ] = 200,
    heads: Annotated[
        bool, typer.Option('--heads', help='Instead, leave DINOv2 out: a small folder to share.')
    ] = False,
) -> None:
    """Make a model folder with FP32 and FP16 graphs, and with --int8 an INT8 one."""
    require('Exporting', 'tensorrt', 'onnx')
    from roadsight.fetching import fetch_bundle
    from roadsight_core.files import refuse_occupied
    from roadsight_core.graph.derive import derive_model
    from roadsight_core.graph.precision import fastest_first, require_offered

    bundle, folder = fetch_bundle(model, options.tell), out.expanduser().resolve()
    refuse_occupied(folder)
    if heads:
        if int8:
            raise RoadsightError('--heads keeps no INT8 graph. Leave out one of the two options.')
        from roadsight_core.heads import write_heads

        write_heads(bundle, folder)
        print(f'Wrote {out}. Its first use downloads the backbone.')
        return
    calibration = []
    if int8:
        require_offered(bundle, 'int8')
        calibration = _read_frames(int8.expanduser(), topic, frames, bundle.card.input_size)
        print(f'Calibrating on {len(calibration)} frames of {int8}.', flush=True)
        if len(calibration) < _ENOUGH_FRAMES:
            print(f'That is few: {_ENOUGH_FRAMES} or more, from all your conditions, are better.')
    elif topic:
        raise RoadsightError('--topic chooses the frames for --int8. Give --int8 BAG as well.')
    precisions = fastest_first(derive_model(bundle, folder, calibration))
    print(f'Wrote {out} with {", ".join(precisions)}. TensorRT will use {precisions[0]}.')
    if int8:
        print(f'Score it with: roadsight eval DATA --model {out} --precision fp32 --precision int8')


def _read_frames(path: Path, topic: str | None, most: int, size: 'Size') -> list['Array']:
    """Return up to `most` frames from all over a recording, without blank or damaged ones."""
    from roadsight_core.images import is_blank, resize
    from roadsight_core.sources import open_source

    pictures, cause = [], 'they are blank'
    with open_source(path, topic=topic) as source:
        every = max(math.ceil(source.count / most), 1)
        for number, frame in enumerate(source.frames()):
            if number % every:
                continue
            try:
                rgb = resize(frame.read(None).rgb, size).copy()
            except RoadsightError as error:
                cause = str(error).rstrip('.')
                options.tell(f'Skipped frame {frame.name}: {error}')
                continue
            if not is_blank(rgb):
                pictures.append(rgb)
            if len(pictures) > most:  # the recording is longer than it said
                pictures, every = pictures[::2], every * 2
    if not pictures:
        raise RoadsightError(f'{path} has no frame to calibrate on ({cause}). Give another input.')
    return pictures
