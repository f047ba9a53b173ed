import numpy as np
import pytest

from hssn_ros.hierarchy import UNLABELLED, Hierarchy
from roadsight_core.errors import RoadsightError


def load(tmp_path, text, encoding='utf-8'):
    (tmp_path / 'tree.yaml').write_text(text, encoding)
    return Hierarchy.load(tmp_path / 'tree.yaml')


@pytest.mark.parametrize(
    ('name', 'sizes'),
    [
        ('cityscapes', [19, 7]),
        ('mapillary_vistas_v2', [124, 16, 4]),
        ('pascal_person_part', [7, 3, 2]),
        ('lip', [20, 3, 2]),
    ],
)
def test_shipped_trees(name, sizes):
    tree = Hierarchy.load(name)
    assert [len(level.names) for level in tree.levels] == sizes
    assert len(tree.names) == sum(sizes)


def test_cityscapes_ids_are_train_ids():
    tree = Hierarchy.load('cityscapes')
    assert [tree.leaves[n] for n in (0, 10, 13, 18)] == ['road', 'sky', 'car', 'bicycle']
    assert tree.names[19:] == (
        'flat',
        'construction',
        'object',
        'nature',
        'sky',
        'human',
        'vehicle',
    )
    assert tree.level('category').of_leaf[[1, 12, 19, 255]].tolist() == [0, 5, 255, 255]


def test_a_shallow_leaf_stands_for_itself_at_finer_levels(tmp_path):
    tree = load(tmp_path, 'tree:\n  ground:\n    paved: [road, path]\n    grass:\n  sky:\n')
    assert [(level.name, level.names) for level in tree.levels] == [
        ('class', ('road', 'path', 'grass', 'sky')),
        ('category', ('paved', 'grass', 'sky')),
        ('level3', ('ground', 'sky')),
    ]


@pytest.mark.parametrize('encoding', ['utf-8-sig', 'utf-16'])
def test_a_file_from_windows_and_words_that_look_like_booleans(tmp_path, encoding):
    tree = load(tmp_path, 'tree:\r\n  light: [on, off]\r\n  straße:\r\n', encoding)
    assert tree.leaves == ('on', 'off', 'straße')


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('tree: {a: [x, y], b: [x, z]}', "'x' is there twice"),
        ('tree: {a: {b: [a, c]}}', 'a cycle'),
        ('tree: &t {a: *t}', 'cycle'),
        ('tree:\n  a: [x]\n  a: [y]', 'duplicate key'),
        ('tree: [' + ','.join(f'c{n}' for n in range(256)) + ']', '256 classes'),
        ('tree:\n  a: x, y', 'several classes'),
        ('tree: [1, 2]', 'not a class name'),
        ('tree: [a, b]\norder: [a]', 'each leaf once. Check b'),
        ('tree: [a, b]\nlevels: [x, y]', '1 different names'),
        ('tree: [a, b]\nlevels: [../x]', 'levels.0'),
        ('tree: [a, b]\ncolors: {c: [1, 2, 3]}', "'c' is not in"),
        ('tree: [a, b]\ncolours: {}', 'colours'),
        ('', 'top level'),
    ],
)
def test_a_faulty_tree_is_named(tmp_path, text, cause):
    with pytest.raises(RoadsightError, match=cause) as error:
        load(tmp_path, text)
    assert 'tree.yaml' in str(error.value)


def test_levels_of_random_trees_nest():
    rng, names = np.random.default_rng(0), (f'n{n}' for n in range(10**6))

    def branch(depth):
        deeper = rng.random(rng.integers(2, 4)) < 0.6 * (depth < 4)
        return {next(names): branch(depth + 1) if go else None for go in deeper}

    for _ in range(30):
        tree = Hierarchy.from_data({'tree': branch(1)}, 'random')
        count = len(tree.leaves)
        assert all(parent == -1 or parent > child for child, parent in enumerate(tree.parents))
        for level in tree.levels:
            assert tree.ancestry[range(count), level.channels[level.of_leaf[:count]]].all()
            assert (tree.ancestry[:, level.channels].sum(1) == 1).all()
            assert (level.of_leaf[count:] == UNLABELLED).all()
