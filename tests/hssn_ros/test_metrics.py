import json
import pickle

import numpy as np
import pytest

from hssn_ros.datasets import MaskClass
from hssn_ros.hierarchy import Hierarchy
from hssn_ros.metrics import SceneMetrics
from roadsight_core.errors import RoadsightError
from roadsight_core.tally import interval

TREE = Hierarchy.from_data({'tree': {'A': ['a1', 'a2'], 'B': ['b1', 'b2'], 'c': None}}, 'test')
A1, A2, B1, B2, C = range(5)


def scored(truth, leaves, classes=None, confidence=()):
    metrics = SceneMetrics(TREE, classes)
    sureness = [np.uint8([row]) for row in confidence]
    metrics.add('frame', np.uint8([truth]), np.uint8([leaves]), sureness)
    return metrics


def ious(level):
    return dict(zip(level.names, level.iou / 100, strict=True))


def test_cityscapes_rules():
    metrics = scored([A1, A1, A1, B1, B1, 255], [A1, A1, A2, B1, 255, C])
    expected = {'a1': 2 / 3, 'a2': 0, 'b1': 1 / 2, 'b2': np.nan, 'c': np.nan}
    assert ious(metrics.level()) == pytest.approx(expected, nan_ok=True)
    assert metrics.scores() == pytest.approx({'class mIoU': 700 / 18, 'category mIoU': 75})
    assert metrics.level('category').confusion.tolist() == [[3, 0, 0, 0], [0, 1, 0, 1], [0] * 4]


def test_any_leaf_of_a_true_set_is_right():
    classes = {7: MaskClass('left', (A1, A2)), 9: MaskClass('b1', (B1,))}
    metrics = scored([7, 7, 9, 9], [A1, A2, B1, B2], classes)
    assert ious(metrics.level()) == {'left': 1, 'b1': 0.5}
    assert ious(metrics.level('category')) == {'A': 1, 'B': 1}


def test_truth_that_spans_two_groups_only_counts_against_a_third():
    sets = [(A1,), (B1,), (C,), (A2, B2)]
    classes = {value: MaskClass(str(value), leaves) for value, leaves in enumerate(sets)}
    metrics = scored([0, 1, 2, 3, 3], [A1, B1, C, A2, C], classes)
    assert ious(metrics.level('category')) == {'A': 1, 'B': 1, 'c': 0.5}


def test_accuracy_against_coverage_and_calibration():
    confidence = [[255, 255, 51, 51, 9], [255] * 5]
    metrics = scored([A1] * 4 + [255], [A1, A1, A1, A2, A1], confidence=confidence)
    level = metrics.level()
    assert level.coverage[[51, 52]].tolist() == [100, 50]
    assert level.accuracy[[51, 52]].tolist() == [75, 100]
    assert level.calibration_error == pytest.approx(100 * 0.5 * (0.5 - 0.2))
    assert metrics.level('category').calibration_error == 0


def test_parts_merge_exactly_and_bracket_the_score():
    rng = np.random.default_rng(0)
    whole, parts = SceneMetrics(TREE), [SceneMetrics(TREE), SceneMetrics(TREE)]
    for index in range(30):
        truth, leaves, *confidence = rng.integers(0, 5, (4, 6, 8), np.uint8)
        for metrics in (whole, parts[index % 2]):
            metrics.add(str(index), truth, leaves, confidence)
    merged = SceneMetrics(TREE).merge(pickle.loads(pickle.dumps(parts[1])))
    merged.merge_counts(json.loads(json.dumps(parts[0].to_dict())))
    assert merged.to_dict() == whole.to_dict()
    low, high = interval(merged.resampled()['category mIoU'])
    assert low < whole.scores()['category mIoU'] < high < low + 8


def test_mismatches_are_refused():
    with pytest.raises(RoadsightError, match='one size'):
        scored([A1, A1], [A1])
    with pytest.raises(RoadsightError, match='other classes'):
        SceneMetrics(TREE).merge(SceneMetrics(Hierarchy.load('cityscapes')))
