"""Lanes, composition lines and hierarchical scene labels from a camera.

>>> model = roadsight.load('lanes-fast')
>>> lines = model(rgb)
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from roadsight_core.errors import RoadsightError

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from roadsight_core.model import Model

__all__ = ['RoadsightError', 'load']


def load(
    model: str | Path,
    backend: str = 'auto',
    precision: str = 'auto',
    threads: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Model[Any]:
    """Open a shipped model by name, or a model folder by path.

    Call the result with an HxWx3 uint8 RGB array. A line model gives `semline_ros.lines.Lines`,
    a scene model `hssn_ros.scene.Scene`. `progress` is told what a slow start is doing.
    The first use of an `accurate` model downloads its backbone.
    """
    # Imported here so that `roadsight --help` does not wait for NumPy and OpenCV.
    import hssn_ros.model
    import semline_ros.model
    from roadsight.fetching import fetch_bundle
    from roadsight_core.backends import BackendOptions, open_backend

    kinds: dict[str, Any] = {
        **dict.fromkeys(semline_ros.model.TASKS, semline_ros.model.LineModel),
        **dict.fromkeys(hssn_ros.model.TASKS, hssn_ros.model.SceneModel),
    }
    bundle = fetch_bundle(model, progress)
    if bundle.card.task not in kinds:
        raise RoadsightError(
            f"{bundle.folder} has the task '{bundle.card.task}'. Use one of {', '.join(kinds)}."
        )
    options = BackendOptions(
        backend=backend, precision=precision, threads=threads, progress=progress
    )
    return kinds[bundle.card.task](bundle, open_backend(bundle, options))
