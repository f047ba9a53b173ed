"""Call the command line in this process, through its real entry point."""

import json
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

import cv2

from roadsight.cli import main


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def error(self):
        """The one line of a refusal."""
        assert self.status == 1, self
        assert self.err.startswith('Error: ') and self.err.count('\n') == 1, self.err
        return self.err


def roadsight(*arguments):
    out, err = StringIO(), StringIO()
    handler = signal.getsignal(signal.SIGTERM)
    argv = ['roadsight', *map(str, arguments)]
    with patch.object(sys, 'argv', argv), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
        finally:
            signal.signal(signal.SIGTERM, handler)
    if isinstance(status, str):  # which Python prints on its way out
        return Finished(1, out.getvalue(), f'{err.getvalue()}{status}\n')
    return Finished(status, out.getvalue(), err.getvalue())


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels[..., ::-1] if pixels.ndim == 3 else pixels)
    return path


def rows_of(path):
    return [json.loads(row) for row in path.read_text().splitlines()]
