"""Open a model, and assemble it on first use. Nodes never download, so this is not in the core."""

from collections.abc import Callable
from pathlib import Path

from roadsight.extras import require
from roadsight_core.bundle import Bundle, find_bundle


def fetch_bundle(
    model: str | Path, progress: Callable[[str], None] | None = None, backbone: Path | None = None
) -> Bundle:
    bundle = find_bundle(model)
    if not bundle.is_ready:
        require(f'Assembling {bundle.name}', 'accurate', 'onnx', 'safetensors', 'huggingface_hub')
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
