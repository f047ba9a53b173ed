"""What frozen networks make of training pictures: worked out once, and kept on disk."""

import copy
import hashlib
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from roadsight_core.backends import Backend, BackendOptions, open_backend
from roadsight_core.bundle import Bundle
from roadsight_core.files import atomic
from roadsight_core.graph.verify import digest
from roadsight_core.images import Array, Size, resize, size_of
from roadsight_core.training.backbones import normalise
from roadsight_core.training.transformer import STRIDE, Transformer


def kept(folder: Path, key: bytes, make: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    path = folder / f'{hashlib.sha256(key).hexdigest()}.safetensors'
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with atomic(path) as partial:
            save_file({name: value.contiguous() for name, value in make().items()}, partial)
    return load_file(path)


class KeptTokens:
    """A transformer's tokens for each picture, which then follow the picture's random warps."""

    def __init__(self, transformer: Transformer, folder: Path) -> None:
        self._transformer = copy.deepcopy(transformer).eval()  # stays on the CPU, for workers
        self._folder = folder

    def warped(self, rgb: Array, seen_at: Size, warp: Array, size: Size) -> Array:
        """Return HxWxC tokens for `rgb` after `warp` into `size`. They are made at `seen_at`."""
        tokens = self.of(resize(rgb, seen_at))
        grid = np.array(tokens.shape[1::-1])
        rows, columns = (
            STRIDE * (np.arange(-(-side // STRIDE)) + 0.5) - 0.5 for side in size[::-1]
        )
        centres = np.dstack(np.meshgrid(columns, rows))
        places = (cv2.transform(centres, cv2.invertAffineTransform(warp)) + 0.5) / size_of(rgb)
        places = (places * grid - 0.5).clip(0, grid - 1).reshape(-1, 1, 2)
        corners = np.floor(places) + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
        weights = torch.tensor((1 - abs(places - corners)).prod(2)).half()
        cells = torch.tensor(corners.clip(0, grid - 1) @ (1, grid[0])).long()
        mixed = functional.embedding_bag(
            cells, tokens.flatten(0, 1), mode='sum', per_sample_weights=weights
        )
        return mixed.view(len(rows), len(columns), -1).numpy()

    def of(self, rgb: Array) -> Tensor:
        def make() -> dict[str, Tensor]:
            maps = self._transformer(normalise(torch.tensor(rgb[None])))
            return {'tokens': maps[0].permute(1, 2, 0).half()}

        return kept(self._folder, repr(rgb.shape).encode() + rgb.tobytes(), make)['tokens']


class KeptBackend(Backend):
    """Runs a teacher on each picture once, however often the training is resumed."""

    def __init__(self, teacher: Bundle, folder: Path) -> None:
        self._backend = open_backend(teacher, BackendOptions(threads=torch.get_num_threads()))
        self._folder = folder / digest(teacher.graph_path.read_bytes())
        self.name, self.precision = self._backend.name, self._backend.precision

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        def make() -> dict[str, Tensor]:
            return {name: torch.tensor(value) for name, value in self._backend.run(inputs).items()}

        key = b''.join(value.tobytes() for value in inputs.values())
        return {name: value.numpy() for name, value in kept(self._folder, key, make).items()}

    def close(self) -> None:
        self._backend.close()
