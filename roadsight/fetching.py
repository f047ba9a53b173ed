"""Open a model, and assemble it on first use. Nodes never download, so this is not in the core."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from roadsight_core.bundle import Bundle, find_bundle
from roadsight_core.errors import RoadsightError


def fetch_bundle(
    model: str | Path, progress: Callable[[str], None] | None = None, backbone: Path | None = None
) -> Bundle:
    bundle = find_bundle(model)
    if not bundle.is_ready:
        for package in ('onnx', 'safetensors', 'huggingface_hub'):
            if not find_spec(package):
                raise RoadsightError(
                    f"Assembling {bundle.name} needs {package}. Run: pip install '.[accurate]'"
                )
        from filelock import FileLock

        from roadsight_core.heads import assemble

        folder = bundle.whole_folder
        if progress:
            progress(f'Assembling {bundle.name} with DINOv2 (88 MB), once, in {folder}.')
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / '.lock'):
            if not bundle.is_ready:
                assemble(bundle, folder, backbone)
    return bundle.whole()
