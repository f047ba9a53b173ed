"""A model that ships as its heads alone: take the hub's DINOv2 out of a folder, and put it back."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
from safetensors.numpy import load, save

from roadsight_core.bundle import CARD_FILE, HEADS_GRAPH_FILE, REFERENCE_FILE, Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.files import atomic, refuse_occupied
from roadsight_core.graph.compact import PREFIX
from roadsight_core.graph.verify import Reference, digest
from roadsight_core.images import Array

_HEADS_WEIGHTS_FILE = 'heads.safetensors'
_REPOSITORY = 'timm/vit_small_patch14_dinov2.lvd142m'
_FILE = 'model.safetensors'
_SHA256 = '04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081'
_URL = f'https://huggingface.co/{_REPOSITORY}/resolve/main/{_FILE}'
_MARK = 'transformer.net.'  # in a weight's key, before the hub's own


def assemble(heads: Bundle, folder: Path, backbone: Path | None = None) -> None:
    """Write the whole model folder or none. `backbone` is the hub's file, if it is at hand."""
    hub = _read_backbone(backbone or _download(heads.name))
    try:
        model = onnx.load_model_from_string((heads.folder / HEADS_GRAPH_FILE).read_bytes())
        weights = load((heads.folder / _HEADS_WEIGHTS_FILE).read_bytes())
        holes = [tensor for tensor in model.graph.initializer if tensor.name.startswith(PREFIX)]
        place = next(hole.name for hole in holes if _MARK in hole.name).partition(_MARK)[0]
        weights |= {place.removeprefix(PREFIX) + _MARK + key: x for key, x in hub.items()}
        for hole in holes:
            hole.raw_data = weights[hole.name.removeprefix(PREFIX)].tobytes()
    except Exception as error:  # the two parsers' errors share no narrower base class
        raise RoadsightError(f'{heads.folder} is damaged. Install roadsight again.') from error
    folder.parent.mkdir(parents=True, exist_ok=True)
    with atomic(folder) as partial:
        whole = _copy_card(heads, partial)
        whole.graph_path.write_bytes(model.SerializeToString())
        whole.weights_path.write_bytes(save(weights))
        Reference(whole).stored_graph('fp32')  # the very graph that was scored, or an error


def write_heads(whole: Bundle, folder: Path) -> None:
    """Write what `assemble` needs."""
    refuse_occupied(folder)
    if f'timm/{whole.card.network.get("transformer")}' != _REPOSITORY:
        raise RoadsightError(f'{whole.name} does not use {_REPOSITORY}. Share its whole folder.')
    model = onnx.load_model_from_string(Reference(whole).stored_graph('fp32'))
    for tensor in model.graph.initializer:
        if tensor.name.startswith(PREFIX):
            tensor.ClearField('raw_data')
    own = {key: x for key, x in load(whole.weights_path.read_bytes()).items() if _MARK not in key}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with atomic(folder) as partial:
        _copy_card(whole, partial)
        (partial / HEADS_GRAPH_FILE).write_bytes(model.SerializeToString())
        (partial / _HEADS_WEIGHTS_FILE).write_bytes(save(own))


def _copy_card(source: Bundle, folder: Path) -> Bundle:
    folder.mkdir()
    for name in (CARD_FILE, REFERENCE_FILE):
        shutil.copyfile(source.folder / name, folder / name)
    return Bundle(folder, source.card)


def _download(model: str) -> Path:
    os.environ['HF_HUB_DISABLE_TELEMETRY'] = '1'  # read at import
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(_REPOSITORY, _FILE, token=False))
    except Exception as error:  # its HTTP library's errors come through as they are
        raise RoadsightError(
            f"Cannot download {model}'s backbone ({type(error).__name__}). Get {_URL} (88 MB) on "
            f'another machine, and run: roadsight fetch {model} --backbone {_FILE}'
        ) from error


def _read_backbone(path: Path) -> dict[str, Array]:
    data = path.read_bytes()
    if digest(data) != _SHA256:
        raise RoadsightError(
            f'{path} is not the backbone that the model was trained with: its SHA-256 differs. '
            f'Delete it, and get {_URL} again.'
        )
    # Rounded as in every weights file.
    return {key: x.astype(np.float16) if x.ndim > 1 else x for key, x in load(data).items()}
