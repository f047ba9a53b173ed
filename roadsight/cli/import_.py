"""`roadsight import`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from roadsight.cli.options import parse_size
from roadsight.extras import require


def import_(
    checkpoints: Annotated[
        list[Path], typer.Argument(help="MWCS's S-Net and H-Net files, or one file of HSSN.")
    ],
    out: Annotated[Path, typer.Option(help='The model folder to make.')],
    size: Annotated[
        str | None, typer.Option(metavar='WxH', help="HSSN's input size. Default: the authors'.")
    ] = None,
    picks: Annotated[
        int | None, typer.Option(min=2, max=12, help="MWCS's K, the lines it weighs. Default: 8.")
    ] = None,
) -> None:
    """Turn the papers' checkpoints into a model folder that runs without torch."""
    require('Importing', 'train', 'torch', 'timm', 'onnxscript', 'safetensors')
    input_size = parse_size(size) if size else None
    from roadsight.training.importing import import_checkpoints
    from roadsight_core.training.export import refuse_occupied, write_model

    folder = out.expanduser().resolve()
    refuse_occupied(folder)
    card, network, graph, unused = import_checkpoints(checkpoints, input_size, picks)
    if unused:
        print(f'Warning: left out unknown keys: {", ".join(unused)}', file=sys.stderr)
    write_model(folder, card, network, graph, halve=False)
    print(f'Wrote {out}. Licence: {card.licence}.')
