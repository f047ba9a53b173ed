"""Where the files that ship with the package are, and those that it keeps."""

import os
from pathlib import Path

from roadsight_core.errors import RoadsightError


def cache_folder(chosen: str | Path | None = None) -> Path:
    user = Path(os.environ.get('XDG_CACHE_HOME') or '~/.cache') / 'roadsight'
    root = chosen or os.environ.get('ROADSIGHT_CACHE') or user
    # os.path, since Path.expanduser raises for a user without a home, as in many containers.
    return Path(os.path.expanduser(root)).absolute()  # noqa: PTH111


def shipped(folder: str) -> Path:
    """Return `models`, `config` or `launch`, in a checkout or under the install prefix."""
    package = Path(__file__).resolve().parent
    if (package.parent / 'pyproject.toml').is_file() and (package.parent / folder).is_dir():
        return package.parent / folder
    for prefix in package.parents:
        if (prefix / 'share' / 'roadsight' / folder).is_dir():
            return prefix / 'share' / 'roadsight' / folder
    raise RoadsightError(f"The package's {folder} folder is missing. Install roadsight again.")
