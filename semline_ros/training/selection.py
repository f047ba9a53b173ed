"""Selection and removal, offset refinement and the maximal weight clique, as static tensor work."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from semline_ros.training.settings import LineSettings

_REMOVED = -1e4


class Selector(nn.Module):
    """Picks the best candidates one by one, removing the window around each."""

    lines: Tensor
    row_of: Tensor
    column_of: Tensor
    rows: Tensor
    columns: Tensor
    units: Tensor

    def __init__(self, settings: LineSettings) -> None:
        super().__init__()
        grid, radius = settings.grid, settings.removal_radius
        self.carry = settings.seam == 'carry'
        i, j = np.arange(grid.angles), np.arange(grid.offsets)
        apart = np.abs(i[:, None] - i)
        near = np.abs(j[:, None] - j) <= radius
        # A window is rows x columns on this side of the seam plus the same on the other side:
        # a product of two small tables, where one table of all windows would take megabytes.
        tables = {
            'lines': grid.lines(),
            'rows': np.stack([apart <= radius, grid.angles - apart <= radius], 2) * _REMOVED,
            'columns': np.stack([near, near[:, ::-1]], 1),
            'units': np.array([2 * grid.phi_step, 2 * grid.rho_step]),
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table).float(), persistent=False)
        cells = torch.arange(grid.size)
        self.register_buffer('row_of', cells // grid.offsets, persistent=False)
        self.register_buffer('column_of', cells % grid.offsets, persistent=False)

    def forward(self, logits: Tensor, count: int) -> Tensor:
        """Return the Bx`count` picked cells, in pick order."""
        picks = [logits.argmax(1)]
        for _ in range(count - 1):
            rows = self.rows.index_select(0, self.row_of.index_select(0, picks[-1]))
            columns = self.columns.index_select(0, self.column_of.index_select(0, picks[-1]))
            logits = logits + (rows @ columns).flatten(1)
            picks.append(logits.argmax(1))
        return torch.stack(picks, 1)

    def refine(self, cells: Tensor, offsets: Tensor) -> Tensor:
        """Return (phi, rho) of cells moved by their offsets."""
        lines = functional.embedding(cells, self.lines)
        moved = lines + offsets * self.units
        phi, rho = moved[..., 0], moved[..., 1]
        crossed = phi.abs() > 90
        beyond = -rho if self.carry else -lines[..., 1]
        folded = torch.where(phi > 0, phi - 180, phi + 180)
        return torch.stack(
            [torch.where(crossed, folded, phi), torch.where(crossed, beyond, rho)], -1
        )


class CliqueSelector(nn.Module):
    """MWCS: the set of lines, each pair in harmony above kappa, with the greatest total harmony."""

    pairs: Tensor
    square: Tensor
    has_pair: Tensor
    has_node: Tensor
    identity: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count
        first, second = np.triu_indices(count, 1)
        # Each line with itself, then each pair in pick order.
        pairs = np.concatenate([np.tile(np.arange(count), (2, 1)), [first, second]], 1)
        square = np.zeros((count, count), int)
        square[pairs[0], pairs[1]] = square[pairs[1], pairs[0]] = np.arange(pairs.shape[1])
        members = np.arange(2**count)[:, None] >> np.arange(count) & 1
        members = members[members.sum(1) > 1]
        tables = {
            'pairs': torch.tensor(pairs),
            'square': torch.tensor(square.flatten()),
            'has_pair': torch.tensor(members[:, first] * members[:, second]).float().T,
            'has_node': torch.tensor(members).float(),
            'identity': torch.eye(count),
        }
        for name, table in tables.items():
            self.register_buffer(name, table.contiguous(), persistent=False)

    def matrix(self, harmony: Tensor) -> Tensor:
        """Spread the BxQ scores of `pairs` over BxKxK."""
        return harmony.index_select(1, self.square).view(-1, self.count, self.count)

    def forward(self, harmony: Tensor, kappa: Tensor) -> Tensor:
        """Return BxK ones and zeros. With no pair in harmony, the best single line stays."""
        own, pairs = harmony[:, : self.count], harmony[:, self.count :]
        clashes = (pairs <= kappa).float() @ self.has_pair
        energy = torch.where(clashes > 0.5, -1.0, pairs @ self.has_pair)
        clique = self.has_node.index_select(0, energy.argmax(1))
        single = self.identity.index_select(0, own.argmax(1))
        return torch.where(energy.amax(1, keepdim=True) > -0.5, clique, single)
