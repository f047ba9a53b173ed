"""Make confidence mean what it says."""

import torch
from torch import Tensor
from torch.nn import functional


def logit_of(score: Tensor) -> Tensor:
    """Invert the sigmoid, with operators that export."""
    score = score.clamp(1e-4, 1 - 1e-4)
    return (score / (1 - score)).log()


def fit_logit(logits: Tensor, right: Tensor) -> tuple[float, float]:
    """Return the scale and shift after which sigmoid(logit) is the chance of being right."""
    logits, right = logits.detach().cpu().double(), right.cpu().double()
    change = torch.zeros(2, dtype=torch.double, requires_grad=True)
    optimiser = torch.optim.LBFGS([change], max_iter=50, line_search_fn='strong_wolfe')

    def loss() -> Tensor:
        optimiser.zero_grad()
        fitted = logits * change[0].exp() + change[1]
        entropy = functional.binary_cross_entropy_with_logits(fitted, right, reduction='sum')
        # The prior keeps a small or faultless validation set from giving an extreme answer.
        total = (entropy + change.square().sum()) / max(len(right), 1)
        total.backward()
        return total

    with torch.enable_grad():
        optimiser.step(loss)
    return round(change[0].exp().item(), 4), round(change[1].item(), 4)
