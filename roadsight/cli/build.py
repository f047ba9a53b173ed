"""`roadsight build`."""

from typing import Annotated

import typer

from roadsight.cli.options import tell

Precision = Annotated[str, typer.Option(help='auto, fp32, fp16 or int8.')]
Device = Annotated[int, typer.Option(min=0, help='The number of the GPU.')]
Workspace = Annotated[int, typer.Option(min=1, help="TensorRT's scratch memory, in MiB.")]
Timeout = Annotated[float, typer.Option(min=1, help='Seconds that one build may take.')]


def build(
    models: Annotated[
        list[str] | None, typer.Argument(help='Names or folders. Default: the fast models.')
    ] = None,
    more: Annotated[list[str] | None, typer.Option('--model', help='The same, as in run.')] = None,
    precision: Precision = 'auto',
    force: Annotated[
        bool, typer.Option('--force', help='Build afresh, even after a failure.')
    ] = False,
    device: Device = 0,
    workspace_mib: Workspace = 1024,
    timeout: Timeout = 1800,
) -> None:
    """Build and verify TensorRT engines ahead of time, so that the nodes start at once."""
    from roadsight.fetching import fetch_bundle
    from roadsight_core.backends import BackendOptions
    from roadsight_core.backends.trt.provider import open_tensorrt

    options = BackendOptions(
        precision=precision,
        progress=tell,
        device=device,
        workspace_mib=workspace_mib,
        build_timeout_s=timeout,
    )
    names = [*(models or ()), *(more or ())] or fast_models()
    for bundle in [fetch_bundle(name, tell) for name in names]:
        backend = open_tensorrt(bundle, options, force)
        backend.close()
        print(f'{bundle.name} is ready and verified: {backend.describe()}', flush=True)


def fast_models() -> list[str]:
    from roadsight_core.bundle import shipped_models

    return [name for name in shipped_models() if name.endswith('-fast')]
