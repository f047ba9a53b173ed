"""`roadsight doctor`."""

import json
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from roadsight.cli.build import Device, Precision, Timeout, Workspace
from roadsight.cli.options import tell
from roadsight_core.errors import RoadsightError

_TESTABLE = ('tensorrt', 'torch', 'onnxruntime')
_COLOURS = {'PASS': 'green', 'WARN': 'yellow', 'FAIL': 'red', 'SKIP': None}


def doctor(
    backend: Annotated[
        str | None,
        typer.Option(help='Also build, verify and time this back end, and write a report.'),
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option('--model', help='Default: the fast models.')
    ] = None,
    precision: Precision = 'auto',
    out: Annotated[
        Path | None, typer.Option(help='The report. Default with --backend: roadsight-report.json.')
    ] = None,
    as_json: Annotated[bool, typer.Option('--json', help='Print the report as JSON.')] = False,
    device: Device = 0,
    workspace_mib: Workspace = 1024,
    timeout: Timeout = 1800,
) -> None:
    """Check Python, ROS 2, DDS, CUDA, TensorRT and the models on this machine."""
    from roadsight.doctor.checks import FAIL, report_of
    from roadsight.doctor.machine import check_machine
    from roadsight.doctor.models import check_models
    from roadsight_core.files import atomic

    if backend and backend not in _TESTABLE:
        raise RoadsightError(f"Cannot test '{backend}'. Use one of {', '.join(_TESTABLE)}.")
    out = out or (Path('roadsight-report.json') if backend else None)
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise RoadsightError(f'Cannot write {out}. Give --out a file in a folder that exists.')
    settings = {
        'precision': precision,
        'progress': tell,
        'device': device,
        'workspace_mib': workspace_mib,
        'build_timeout_s': timeout,
    }
    checks = []
    for check in chain(
        check_machine(device, needs_tensorrt=backend == 'tensorrt'),
        check_models(models, backend, settings),
    ):
        checks.append(check)
        status = typer.style(check.status, fg=_COLOURS[check.status], bold=True)
        typer.echo(f'{status}  {check.step}: {check.detail}', err=as_json)
    report = json.dumps(report_of(checks, backend), indent=2)
    if as_json:
        print(report)
    if out:
        with atomic(out) as partial_report:
            partial_report.write_text(report + '\n')
        typer.echo(f'Wrote {out}. Please attach it to an issue, pass or fail.', err=as_json)
    raise typer.Exit(int(any(check.status == FAIL for check in checks)))
