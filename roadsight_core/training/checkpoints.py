"""Read other people's PyTorch checkpoints, without running anything that they hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from roadsight_core.bundle import Card
from roadsight_core.errors import RoadsightError
from roadsight_core.plain_pickle import ALLOWED


class Imported(NamedTuple):
    card: Card
    network: nn.Module
    graph: nn.Module
    unused: list[str]  # keys that the checkpoints hold but the method does not describe


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    tensors: dict[str, Tensor]

    def has(self, *prefixes: str) -> bool:
        return any(key.startswith(prefixes) for key in self.tensors)

    def copy_into(self, network: nn.Module, names: Mapping[str, str]) -> list[str]:
        """Load the tensors that `names` maps our keys to, and return the keys left over."""
        own, faults = network.state_dict(), []
        for ours, theirs in names.items():
            tensor = self.tensors.get(theirs)
            if tensor is None:
                faults.append(f'{theirs} is missing')
            elif tensor.shape != own[ours].shape:
                faults.append(f'{theirs} is {list(tensor.shape)}, not {list(own[ours].shape)}')
            elif not tensor.isfinite().all():
                faults.append(f'{theirs} holds NaN or infinity')
        if faults:
            raise RoadsightError(
                f"{self.path} does not fit the paper's network: {'; '.join(faults)}. "
                "Use a checkpoint that the authors' unchanged code saved."
            )
        state = {ours: self.tensors[theirs] for ours, theirs in names.items()}
        network.load_state_dict(state, strict=False)
        return sorted(self.tensors.keys() - set(names.values()))


def read_checkpoint(path: Path) -> Checkpoint:
    if not path.is_file():
        raise RoadsightError(f'{path} is not a file. Check the path.')
    # Scores that are saved beside the weights are often NumPy numbers, from NumPy 1 or 2.
    numbers: list[Any] = [
        (rebuilder, f'{module.replace("core", core)}.{name}')
        for (module, name), rebuilder in ALLOWED.items()
        for core in ('core', '_core')
    ]
    dtypes = [type(np.dtype(code)) for code in '?bBhHiIlLefd']
    try:
        with torch.serialization.safe_globals([*numbers, *dtypes]):
            data = torch.load(path, map_location='cpu', weights_only=True)
    except Exception as error:  # a damaged file can raise nearly anything
        raise RoadsightError(
            f'{path} is damaged, or holds more than weights and plain data. Download it again, '
            'or save its state dict alone.'
        ) from error
    state = data.get('model', data.get('state_dict', data)) if isinstance(data, dict) else None
    items = state.items() if isinstance(state, dict) else ()
    tensors = {str(k).removeprefix('module.'): v for k, v in items if isinstance(v, Tensor)}
    return Checkpoint(path, tensors)
