"""The optimisers and learning-rate schedules that a recipe can name."""

import math
from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz
from torch import Tensor, nn

from roadsight_core.training.recipe import Optimiser

_MOMENTUM = 0.95
_THINNEST_MATRIX = 16
_NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)]


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum (Jordan et al., 2024) for groups marked `matrices`, else AdamW.

    torch's and timm's own work in bfloat16, which most CPUs emulate.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            if group['matrices']:
                for weight in group['params']:
                    self._move(weight, group['lr'], group['weight_decay'])
        super().step(closure)

    def _move(self, weight: Tensor, rate: float, decay: float) -> None:
        if weight.grad is None:
            return
        if not self.state[weight]:  # AdamW loads no state that lacks a step
            self.state[weight] = {'step': torch.zeros(()), 'momentum': torch.zeros_like(weight)}
        momentum = self.state[weight]['momentum']
        momentum.lerp_(weight.grad, 1 - _MOMENTUM)
        matrix = weight.grad.lerp(momentum, _MOMENTUM).flatten(1)
        update = zeropower_via_newtonschulz(matrix, 5, _NEWTON_SCHULZ, dtype=torch.float32)
        weight.mul_(1 - rate * decay)
        # This gives the update the size of AdamW's, so that one rate serves both.
        weight.sub_(update.reshape(weight.shape), alpha=rate * 0.2 * math.sqrt(max(matrix.shape)))
        weight.grad = None  # which makes AdamW pass it by


def create_optimiser(objective: nn.Module, settings: Optimiser) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float, bool], list[nn.Parameter]] = {}
    for name, parameter in objective.named_parameters():
        if parameter.requires_grad:
            rate = settings.rate * (settings.backbone_factor if 'backbone' in name else 1)
            rate *= settings.classifier_factor if 'classifier' in name else 1
            decays = parameter.ndim > 1 or settings.kind in ('adam', 'sgd')
            thickness = min(len(parameter), parameter[0].numel())
            matrix = settings.kind == 'muon' and thickness >= _THINNEST_MATRIX
            matrix &= 'classifier' not in name and parameter.shape[1:2] != (1,)
            key = rate, settings.weight_decay * decays, matrix
            groups.setdefault(key, []).append(parameter)
    listed = [
        {'params': parameters, 'full_rate': rate, 'weight_decay': decay, 'matrices': matrices}
        for (rate, decay, matrices), parameters in groups.items()
    ]
    if settings.kind == 'sgd':
        return torch.optim.SGD(listed, settings.rate, momentum=0.9)
    kind = {'adamw': torch.optim.AdamW, 'adam': torch.optim.Adam, 'muon': Muon}[settings.kind]
    return kind(listed, settings.rate, foreach=True)


def rate_factor(settings: Optimiser, step: int, steps: int) -> float:
    """Return the share of the full learning rate at a step."""
    done, floor = step / steps, settings.final_rate / settings.rate
    factor = {
        'cosine': (1 + math.cos(math.pi * done)) / 2,
        'poly': (1 - done) ** 0.9,
        'halve': 0.5 ** sum(done >= share for share in settings.halve_at),
    }[settings.schedule]
    return min((step + 1) / (settings.warmup_steps + 1), 1) * (floor + (1 - floor) * factor)
