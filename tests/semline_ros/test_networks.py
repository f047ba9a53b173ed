from itertools import combinations

import numpy as np
import pytest
import torch

from semline_ros.geometry import Grid, endpoints, fit_line
from semline_ros.training.curves import Chord, Curves
from semline_ros.training.losses import (
    LineObjective,
    balanced_selection_loss,
    curve_loss,
    right_picks,
)
from semline_ros.training.network import HNet, LineMasks, LineNetwork
from semline_ros.training.selection import CliqueSelector, Selector
from semline_ros.training.settings import PAPER, LineSettings, LossSettings
from semline_ros.training.targets import PairSampler, line_targets, selection_targets

GRID = Grid()


def batch_of(curves, settings=PAPER, size=(64, 64)):
    targets = line_targets(settings, [np.array(curve, float) for curve in curves], size)
    return {name: torch.tensor(value[None]) for name, value in targets.items()}


@pytest.mark.parametrize(
    ('side', 'counts', 'total'),
    [
        (50, [(100, 2300, 200), (100, 1250, 1250), (115, 1392, 1108)], 125_376),
        (25, [(50, 575, 50), (75, 300, 300), (57, 348, 277)], 63_288),
    ],
)
def test_mask_cell_counts(side, counts, total):
    masks = LineMasks(GRID, (side, side), hard=True)
    distance = masks.distance(torch.tensor([[0, 647, 859]]))[0]
    parts = torch.stack([masks.bands(distance) > 0, *masks.sides(distance)], 1)
    assert [tuple(row) for row in parts.sum(2).int().tolist()] == counts
    assert (masks.all_bands > 0).sum() == total


@pytest.mark.parametrize(
    ('ends', 'cell', 'offset'),
    [((0, 150, 399, 260), 753, (0.0413, -0.2349)), ((230, 0, 236, 399), 20, (-0.0862, 0))],
)
def test_selection_targets(ends, cell, offset):
    probability, offsets = selection_targets(PAPER, [fit_line(np.reshape(ends, (2, 2)) * 1.0)])
    around = probability[[cell, cell + 35, cell + 1, cell + 36]]
    assert around == pytest.approx([1, 0.6065, 0.7165, 0.4346], abs=1e-4)
    assert (probability > 0).sum() == 9
    assert offsets[cell] == pytest.approx(offset, abs=1e-4)


@pytest.mark.parametrize(
    ('cell', 'offset', 'ends'),
    [
        (652, (0.2, -0.25), (0, 237.561, 399, 251.494)),
        (20, (-0.2, 0.5), (222.552, 0, 236.485, 399)),
    ],
)
def test_refinement(cell, offset, ends):
    line = Selector(PAPER).refine(torch.tensor(cell), torch.tensor(offset))
    assert endpoints(*line.tolist()).ravel() == pytest.approx(ends, abs=1e-3)


def test_our_offsets_lead_back_to_the_true_line_across_the_seam_too():
    settings = LineSettings()
    selector, rng = Selector(settings), np.random.default_rng(0)
    for line in [(89.2, 41), (-89.5, -63), *rng.uniform((-90, -160), (90, 160), (50, 2))]:
        probability, offsets = selection_targets(settings, [line])
        cells = np.flatnonzero(probability)
        refined = selector.refine(torch.tensor(cells), torch.tensor(offsets[cells]))
        assert refined.numpy() == pytest.approx(np.tile(line, (9, 1)), abs=1e-3)


def test_selection_equals_picking_and_removing_one_by_one():
    logits = torch.randn(20, GRID.size, generator=torch.Generator().manual_seed(0))
    logits[:, :70] += 1  # near the seam
    for left, picks in zip(logits.clone(), Selector(PAPER)(logits, 12).tolist(), strict=True):
        for pick in picks:
            assert pick == left.argmax()
            left[GRID.window(pick, 2)[0]] = -np.inf


def choose(matrix, kappa=0.5):
    cliques = CliqueSelector(len(matrix))
    harmony = torch.tensor(matrix, dtype=torch.float32)[tuple(cliques.pairs)]
    return set(cliques(harmony[None], torch.tensor([kappa]))[0].nonzero().flatten().tolist())


@pytest.mark.parametrize(
    ('pairs', 'chosen'),
    [
        ({(0, 1): 0.6, (0, 2): 0.6, (1, 2): 0.6, (3, 4): 0.99}, {0, 1, 2}),
        ({(0, 1): 0.6, (0, 2): 0.6, (1, 2): 0.5, (3, 4): 0.99}, {3, 4}),
        ({(0, 3): 0.75, (1, 2): 0.75}, {1, 2}),
        ({(0, 1): 0.5}, {3}),
    ],
)
def test_cliques(pairs, chosen):
    matrix = np.full((8, 8), 0.1)
    np.fill_diagonal(matrix, (0.2, 0.3, 0.4, 0.9, 0.1, 0.1, 0.1, 0.1))
    for pair, value in pairs.items():
        matrix[pair] = value
    assert choose(matrix) == chosen


@pytest.mark.parametrize('count', [4, 6, 9])
def test_the_clique_is_the_best_of_all_subsets(count):
    for matrix in np.random.default_rng(count).random((10, count, count)):
        energies = {(int(matrix.diagonal().argmax()),): 0}
        for subset in (s for n in range(2, count + 1) for s in combinations(range(count), n)):
            pairs = [matrix[pair] for pair in combinations(subset, 2)]
            if min(pairs) > 0.5:
                energies[subset] = sum(pairs)
        assert choose(matrix) == set(max(energies, key=energies.get))


@torch.no_grad()
def test_batched_harmony_follows_the_formula():
    torch.manual_seed(0)
    net, features = HNet(PAPER, 6, [(25, 25)], 0), torch.randn(6, 625)
    lines, pairs = torch.tensor([[859, 20, 647]]), CliqueSelector(3).pairs
    distance = net.masks[0].distance(lines)[0]
    expected = []
    for i, j in pairs.T:
        a, b = distance > 0, distance < 0
        regions = [a[i] & a[j], b[i] & b[j], a[i] & b[j], b[i] & a[j]]
        joint = torch.cat([features[:, r].sum(1) for r in regions]) / sum(map(torch.sum, regions))
        own = [net.line(features[:, distance[k].abs() <= 1].mean(1)) for k in (i, j)]
        expected.append(float(net.correlation(joint) * sum(own) / 2))
    harmony = net([features.view(1, 6, 25, 25)], lines, pairs, None)[0]
    assert harmony.tolist() == pytest.approx(expected, abs=1e-6)


def test_the_papers_loss_averages_positives_and_negatives_apart():
    batch = batch_of([[(0, 199.5), (399, 199.5)]])
    loss = balanced_selection_loss(torch.zeros(1, 1260), batch['offsets'] + 0.5, batch)
    assert float(loss) == pytest.approx(2 * np.log(2) + 4 * 0.25, abs=1e-5)


def test_drawn_pairs_have_the_papers_targets():
    truth = [647, 859]
    near = [set(GRID.window(cell, 2)[0]) for cell in truth]
    drawn = PairSampler(GRID, truth, [3, 500], 3, 0).draw()
    assert {(i == j, h > 0) for i, j, h in drawn} == {(a, b) for a in (0, 1) for b in (0, 1)}
    for i, j, harmony in drawn:
        on_both = any(i in a and j in b for a, b in (near, near[::-1]))
        if i != j:
            assert (harmony > 0) == on_both
        else:
            assert harmony > 0.513 if i in near[0] | near[1] else harmony == 0
    assert {h for *_, h in PairSampler(GRID, [], [3], 3, 0).draw()} == {0}


def test_only_the_first_pick_near_a_line_is_right():
    picks = torch.tensor([[[40.0, 0], [1, 4], [0, 0], [-90, 30]]])
    batch = batch_of([[(0, 199.5), (399, 199.5)], [(228, 0), (230, 399)]])
    assert right_picks(picks, batch, 10)[0].tolist() == [False, True, False, True]


def test_a_chord_runs_upward_between_the_endpoints():
    lines = torch.tensor(GRID.lines()).float()
    chord = Chord.of(lines)
    ends = torch.stack([chord.start, chord.start + chord.direction * chord.length], 1).numpy()
    assert (ends[:, 0, 1] >= ends[:, 1, 1]).all()
    for line, found in zip(GRID.lines(), ends, strict=True):
        expected = endpoints(*line)
        assert min(np.abs(found - e).max() for e in (expected, expected[::-1])) < 0.01


def test_the_true_curve_has_no_loss():
    lane = batch_of([[(204.5, 399), (204.5, 199.5)]])['points'][:, :1]
    visible = torch.tensor([[[30.0, 30, -30, -30]]])

    def loss(shift):
        curves = Curves(None, torch.full((1, 1, 4), shift), visible, None)
        return float(curve_loss(curves, torch.tensor([[[-90.0, 0]]]), lane, torch.ones(1, 1) > 0))

    assert loss(5.0) < 1e-3 < 1 < loss(-5.0)


@pytest.mark.parametrize('curves', [[], [[(0, 100), (399, 120)], [(50, 399), (200, 150)]]])
@pytest.mark.parametrize(
    ('settings', 'loss'),
    [
        (LineSettings(curve_points=8, widths=(16, 16), context=(2,)), LossSettings()),
        (PAPER, LossSettings(selection_loss='balanced', pairs='sampled', mask=0)),
    ],
    ids=['fast', 'paper'],
)
def test_every_weight_gets_a_finite_gradient(settings, loss, curves):
    torch.manual_seed(0)
    objective = LineObjective(LineNetwork(settings, (64, 64)), loss)
    image = torch.randint(0, 255, (1, 64, 64, 3), dtype=torch.uint8)
    sum(objective(batch_of(curves, settings) | {'image': image}, 0).values()).backward()
    for name, parameter in objective.named_parameters():
        assert parameter.grad is not None and parameter.grad.isfinite().all(), name
