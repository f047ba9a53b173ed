"""`roadsight fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from roadsight.cli.options import tell


def fetch(
    models: Annotated[
        list[str] | None, typer.Argument(help='Names or folders. Default: the accurate models.')
    ] = None,
    backbone: Annotated[
        Path | None, typer.Option(help="Offline: the hub's model.safetensors, brought by hand.")
    ] = None,
) -> None:
    """Download DINOv2 and assemble the accurate models ahead, for nodes or for going offline."""
    from roadsight.fetching import fetch_bundle
    from roadsight_core.bundle import shipped_models

    for name in models or [name for name in shipped_models() if name.endswith('-accurate')]:
        bundle = fetch_bundle(name, tell, backbone and backbone.expanduser())
        print(f'{bundle.name} is ready in {bundle.folder}', flush=True)
