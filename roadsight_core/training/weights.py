"""A model folder's weights, which are kept to fine-tune from."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError


def save_weights(network: nn.Module, path: Path, halve: bool) -> None:
    """Save the weights. `halve` stores matrices in FP16, and rounds `network`'s own to match."""
    state = {
        key: (value.half() if halve and value.ndim > 1 else value).cpu().contiguous().clone()
        for key, value in network.state_dict().items()
    }
    network.load_state_dict(state)
    save_file(state, path)
    path.chmod(0o644)


def read_weights(bundle: Bundle) -> dict[str, Tensor]:
    try:
        return load_file(bundle.weights_path)
    except (OSError, SafetensorError) as error:
        raise RoadsightError(
            f'{bundle.weights_path} is missing or damaged. Copy the whole model folder.'
        ) from error


def load_weights(network: nn.Module, bundle: Bundle) -> None:
    try:
        network.load_state_dict(read_weights(bundle))
    except RuntimeError as error:
        raise RoadsightError(
            f'{bundle.weights_path} does not fit its card: {" ".join(str(error).split())[:300]}'
        ) from error


def inherit_weights(network: nn.Module, parent: Bundle) -> None:
    """Take each of the parent's tensors that fits; a new class tree leaves its last layer fresh."""
    own = network.state_dict()
    fitting = {
        key: value
        for key, value in read_weights(parent).items()
        if key in own and own[key].shape == value.shape
    }
    learnt = {key for key in own if '.transformer.' not in key}
    if len(learnt & set(fitting)) < len(learnt) / 2:
        raise RoadsightError(
            f'{parent.name} is another network than the recipe describes. Drop `parent`, '
            'or keep its backbone and widths.'
        )
    with torch.no_grad():
        network.load_state_dict(fitting, strict=False)
