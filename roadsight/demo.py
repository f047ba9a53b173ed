"""`make demo`: both default models on the user's footage, or on a drive that is rendered here."""

import sys
from pathlib import Path

from roadsight.cli import main as command_line
from roadsight.cli import options
from roadsight.cli.run import DEFAULT_MODELS
from roadsight.replay.models import Parameters
from roadsight.replay.outputs import Wanted
from roadsight.replay.recording import mount_parameters, record
from roadsight.replay.start import open_run
from roadsight_core.errors import RoadsightError
from roadsight_core.render import Drive

NOTICE = (
    'This drive is rendered, not filmed, so it says little about accuracy on a real camera. '
    'For your own footage: make demo INPUT=drive.mp4'
)


def rendered_demo(out: Path, drive: Drive) -> Path:
    """Record the drive as a bag with its calibration, replay it, and return the report."""
    bag = record(out / 'rendered-drive', (frame.rgb for frame in drive), drive.mount, drive.fps)
    parameters = Parameters(mount_parameters(drive.mount))
    with (
        open_run(bag, DEFAULT_MODELS, Wanted(), parameters, tell=options.tell) as (job, source),
        options.progress('Frames') as advance,
    ):
        return job.write_to(out, lambda: advance(source.count), [NOTICE])


def main(out: str, footage: str = '') -> None:
    if footage:
        sys.argv[1:] = [
            'run',
            '--out',
            str(Path(out, 'own')),
            '--',
            str(Path(footage).expanduser()),
        ]
        command_line()
    print(NOTICE, flush=True)
    try:
        report = rendered_demo(Path(out, 'rendered'), Drive())
    except (RoadsightError, OSError) as error:
        sys.exit(f'Error: {error}')
    print(f'Open this in a browser: {report.resolve().as_uri()}')


if __name__ == '__main__':
    main(*sys.argv[1:])
