"""The packages that only some work needs."""

from importlib.util import find_spec

from roadsight_core.errors import RoadsightError


def require(work: str, extra: str, *packages: str) -> None:
    """Say which extra to install, before an import fails."""
    for package in packages:
        if find_spec(package) is None:
            raise RoadsightError(f"{work} needs {package}. Run: pip install '.[{extra}]'")
