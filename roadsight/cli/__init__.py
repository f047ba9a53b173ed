"""The `roadsight` command. Each command imports what is heavy only when it runs."""

import errno
import signal
import sys

import typer

from roadsight.cli import bench, build, doctor, evaluate, export, fetch, import_, models, run, train
from roadsight.cli.options import printable
from roadsight_core.errors import RoadsightError

app = typer.Typer(
    name='roadsight',
    help='Lanes, composition lines and hierarchical scene labels from a camera.',
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

app.command('run')(run.run)
app.command('eval')(evaluate.evaluate)
app.command('bench')(bench.bench)
app.command('models')(models.models)
app.command('fetch')(fetch.fetch)
app.command('train')(train.train)
app.command('import')(import_.import_)
app.command('export')(export.export)
app.command('build')(build.build)
app.command('doctor')(doctor.doctor)


def main() -> None:
    """Run a command, and turn a fault that the user can mend into one line and status 1."""
    # Leave by an exception, so that unfinished files are cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name='roadsight')
    except RoadsightError as error:
        sys.exit(printable(f'Error: {error}'))
    except OSError as error:
        sys.exit(printable(f'Error: {_explain(error)}'))


def _explain(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return 'The disk is full. Free some space, or write less.'
    place = f'{error.filename}: ' if error.filename else ''
    return f'{place}{error.strerror or error}. Check the path and its permissions.'
