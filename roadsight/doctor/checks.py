"""The result of one step, and the report of them all."""

import getpass
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from roadsight_core.errors import RoadsightError

PASS, WARN, FAIL, SKIP = 'PASS', 'WARN', 'FAIL', 'SKIP'
REPORT_FORMAT = 1


@dataclass(frozen=True)
class Check:
    step: str
    status: str
    detail: str
    facts: dict[str, Any] = field(default_factory=dict)


Finding = tuple[str, str, dict[str, Any]]  # a check without its step


def attempt(step: str, look: Callable[[], Finding], if_refused: str = FAIL) -> Check:
    """Run a step. Whatever goes wrong in it belongs in the report."""
    try:
        return Check(step, *look())
    except RoadsightError as error:
        return Check(step, if_refused, str(error))
    except Exception as error:
        return Check(step, FAIL, ' '.join(f'{type(error).__name__}: {error}'.split()))


def report_of(checks: list[Check], backend: str | None) -> dict[str, Any]:
    """Return the report, without the names of the user, the host and their folders."""
    names = {socket.gethostname(), socket.gethostname().partition('.')[0]}
    with suppress(OSError, KeyError, RuntimeError):  # a container's user may have no name
        names |= {getpass.getuser(), Path.home().name}
    words = '|'.join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))
    private = re.compile(rf'(?<![\w.])(?:/[^/\s]+)+/|(?<![\w-])(?:{words})(?![\w-])')

    def anonymous(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: anonymous(item) for key, item in value.items()}
        if isinstance(value, list):
            return [anonymous(item) for item in value]
        return private.sub('...', value) if isinstance(value, str) else value

    return {
        'format': REPORT_FORMAT,
        'backend': backend,
        'passed': all(check.status != FAIL for check in checks),
        'checks': [anonymous(asdict(check)) for check in checks],
    }
