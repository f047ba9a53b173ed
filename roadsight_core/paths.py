"""Where the files that ship with the package are."""

from pathlib import Path

from roadsight_core.errors import RoadsightError


def shipped(folder: str) -> Path:
    """Return `models`, `config` or `launch`, in a checkout or under the install prefix."""
    package = Path(__file__).resolve().parent
    if (package.parent / 'pyproject.toml').is_file() and (package.parent / folder).is_dir():
        return package.parent / folder
    for prefix in package.parents:
        if (prefix / 'share' / 'roadsight' / folder).is_dir():
            return prefix / 'share' / 'roadsight' / folder
    raise RoadsightError(f"The package's {folder} folder is missing. Install roadsight again.")
