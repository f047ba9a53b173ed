import numpy as np
import pytest
import torch

from hssn_ros.hierarchy import Hierarchy
from hssn_ros.training.graph import PathDecoder, SceneGraph
from hssn_ros.training.losses import LossSettings, TreeLoss, TripletLoss
from hssn_ros.training.network import SceneNetwork, SceneSettings
from hssn_ros.training.objective import SceneObjective

FILE = {'tree': {'A': ['a1', 'a2'], 'B': ['b1', 'b2'], 'c': None}}
TREE = Hierarchy.from_data(FILE, 'test')
LOGITS = torch.tensor(
    [
        [1, -1, 2.5, -2, -0.5, 0.8, -1.5],
        [-0.2, -0.4, -2, -3, -1, 2, -2],
        [0, -1, -2, -2, 1.5, 0, -1],
    ]
).T
LABEL_SETS = [(0,), (0, 1), (1, 4)]


@pytest.mark.parametrize(
    ('gamma', 'pixels', 'mean'),
    [
        (0, [6.814247, 0.742633 + 0.798139, 1.260265 + 0.201413], 3.272233),
        (2, [4.568313, 0.028178 + 0.241291, 0.199552 + 0.006703], 1.681346),
    ],
)
def test_tree_min_loss_with_partial_labels(gamma, pixels, mean):
    loss = TreeLoss(TREE, LABEL_SETS, LossSettings(gamma=gamma)).tree_min(LOGITS, torch.arange(3))
    assert loss.tolist() == pytest.approx(pixels, abs=1e-5)
    assert float(loss.mean()) == pytest.approx(mean, abs=1e-5)


def test_coherent_scores():
    lowest, highest = TreeLoss(TREE, LABEL_SETS, LossSettings()).coherent(LOGITS[:, 0])
    plus = [0.689974, 0.268941, 0.182426, 0.119203, 0.377541, 0.689974, 0.182426]
    minus = [0.731059, 0.268941, 0.924142, 0.119203, 0.377541, 0.731059, 0.924142]
    assert lowest.sigmoid().tolist() == pytest.approx(plus, abs=1e-5)
    assert highest.sigmoid().tolist() == pytest.approx(minus, abs=1e-5)


def test_cross_entropy_sums_the_allowed_classes():
    loss = TreeLoss(TREE, LABEL_SETS, LossSettings())
    mass = LOGITS[:5].softmax(0)
    expected = [-np.log(mass[list(leaves), n].sum().item()) for n, leaves in enumerate(LABEL_SETS)]
    assert loss.cross_entropy(LOGITS, torch.arange(3), 0).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ('near', 'far', 'expected'), [(1, 2, 0.55), (0, 2, 0.8), (0, 1, 0.55), (1, 4, 0.425)]
)
def test_triplet_margins(near, far, expected):
    embeddings = torch.tensor([[1, 0], [0.6, 0.8], [0.8, 0.6]])
    leaves, pixels = torch.tensor([0, near, far]), torch.arange(3)[:, None]
    loss = TripletLoss(TREE, LossSettings()).hinge(embeddings, leaves, *pixels)
    assert float(loss) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ('name', 'height'),
    [('cityscapes', 2), ('mapillary_vistas_v2', 3), ('pascal_person_part', 2), ('lip', 2)],
)
def test_drawn_triplets_respect_the_tree(name, height):
    torch.manual_seed(0)
    tree = Hierarchy.load(name)
    loss = TripletLoss(tree, LossSettings(triplets=20))
    leaves = torch.randint(-1, len(tree.leaves), (4000,))
    anchor, near, far = loss.draw(leaves, 2)
    assert loss.height == height
    assert len(anchor) == 20 and (leaves[anchor] == 2).all() and (anchor != near).all()
    assert (loss.distances[2, leaves[near]] < loss.distances[2, leaves[far]]).all()
    assert not {-1, *loss.background} & set(leaves[torch.cat([near, far])].tolist())


def test_beta_rises_on_a_cosine():
    betas = [LossSettings().triplet_weight(share) for share in (0, 0.25, 0.5, 0.75, 1, 2)]
    assert betas == pytest.approx([0, 0.073223, 0.25, 0.426777, 0.5, 0.5], abs=1e-6)


@pytest.mark.parametrize(
    ('certainty', 'nodes'),
    [(0, [0, 0, 4]), (0.5, [0, 5, 4]), (0.7, [255, 5, 4]), (0.85, [255, 5, 255])],
)
def test_decoding_and_backing_off(certainty, nodes):
    decoder = PathDecoder(TREE, SceneSettings())
    leaf, certain, confidence = decoder(LOGITS[None, :, None], torch.tensor([certainty * 1.0]))
    assert leaf.flatten().tolist() == [0, 0, 4]
    assert certain.flatten().tolist() == nodes
    assert confidence[0, :, 0].tolist() == [[176, 115, 208], [176, 225, 208]]


@pytest.mark.parametrize('rule', ['softmax', 'flat'])
def test_other_rules_follow_the_largest_leaf(rule):
    decoder = PathDecoder(TREE, SceneSettings(path_scores=rule))
    assert decoder.best_path(LOGITS[None, :, None])[0].flatten().tolist() == [2, 0, 4]


def test_confidence_never_rises_with_depth():
    tree = Hierarchy.load('lip')
    settings = SceneSettings(calibration=[(2, 3), (1, 0), (0.5, -1)])
    logits = 3 * torch.randn(1, 25, 20, 20, generator=torch.Generator().manual_seed(0))
    leaf, certain, confidence = PathDecoder(tree, settings)(logits, torch.tensor([0.3]))
    assert (confidence.int().diff(dim=1) >= 0).all()
    known = certain != 255
    assert tree.ancestry[leaf[known].numpy(), certain[known].numpy()].all()


@torch.no_grad()
def test_testing_with_flips_gives_mirrored_scores_for_a_mirrored_picture():
    settings = SceneSettings(hierarchy='lip', test_scales=(1, 1.5), test_flip=True)
    graph = SceneGraph(SceneNetwork(settings), settings).eval()
    image = torch.randint(0, 255, (1, 64, 64, 3), dtype=torch.uint8)
    mirrored = graph.logits(image.flip(2)).flip(3)[:, graph.mirrored]
    assert np.flatnonzero(graph.mirrored.numpy() != np.arange(25)).tolist() == list(range(14, 20))
    assert torch.allclose(graph.logits(image), mirrored, atol=1e-3)


def test_a_void_batch_gives_zero_with_a_gradient_for_every_weight():
    settings = LossSettings(cross_entropy=(1, 1), auxiliary=0.4, balance=0.3)
    network = SceneNetwork(SceneSettings(hierarchy=FILE))
    objective = SceneObjective(network, TREE, LABEL_SETS, settings)
    labels = torch.full((2, 64, 64), 255, dtype=torch.uint8)
    image = torch.randint(0, 255, (2, 64, 64, 3), dtype=torch.uint8)
    total = sum(objective({'image': image, 'labels': labels}, 0.5).values())
    total.backward()
    assert total == 0 and (labels == 255).all()
    assert all(parameter.grad is not None for parameter in objective.parameters())
