import json
import pickle

import numpy as np
import pytest

from roadsight_core.tally import interval
from semline_ros.metrics import LineMetrics, chords, ea_score, harmony_iou, lane_hits, line_iou

SIZE = (400, 400)
CULANE = (1640, 590)
SLOPED = np.array([[0, 150], [399, 260]])


def flat(y):
    return np.array([[0, y], [399, y]])


def upright(x, bottom=399):
    return np.array([[x, bottom], [x, 0]])


FIRST = [flat(110), flat(130)], [flat(100)]
SECOND = [SLOPED], [flat(200), upright(300)]


def scored(*frames, size=SIZE, lanes=False, start=0):
    metrics = LineMetrics(lanes)
    for index, (predicted, truth) in enumerate(frames, start):
        metrics.add(str(index), predicted, truth, size)
    return metrics


def random_frames(count):
    rng = np.random.default_rng(0)
    return [
        [list(rng.uniform(0, 399, (n, 2, 2))) for n in rng.integers(0, 4, 2)] for _ in range(count)
    ]


@pytest.mark.parametrize(
    ('predicted', 'truth', 'expected'),
    [
        (flat(100), flat(200), (0.583333, 0.562500, 0.582776)),
        (flat(110), flat(100), (0.937879, 0.950625, 0.937823)),
        (flat(130), flat(100), (0.834615, 0.855625, 0.834448)),
        (upright(200), flat(200), (0.333333, 0, 0.332777)),
        (SLOPED, flat(200), (0.869825, 0.669755, 0.869868)),
    ],
)
def test_two_lines(predicted, truth, expected):
    pair = chords([predicted], SIZE), chords([truth], SIZE)
    found = line_iou(*pair).item(), ea_score(*pair).item(), harmony_iou(*pair)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ('frames', 'hiou', 'auc', 'unmatched', 'matched'),
    [
        (
            [FIRST],
            0.736212,
            (0.493056, 0.986111, 0.657407),
            (0.909091, 0.959596, 0.925926),
            (0.479798, 0.959596, 0.639731),
        ),
        (
            [SECOND],
            0.526374,
            (0.908333, 0.454167, 0.605556),
            (0.666667, 0.338384, 0.447811),
            (0.666667, 0.333333, 0.444444),
        ),
        ([FIRST, SECOND], 0.631293, [0.631481] * 3, (0.828283, 0.545455, 0.654321), [0.542088] * 3),
    ],
)
@pytest.mark.parametrize('size', [SIZE, (1283, 721)])
def test_sets_of_frames_at_any_size(frames, hiou, auc, unmatched, matched, size):
    scale = np.subtract(size, 1) / 399
    frames = [[[line * scale for line in lines] for lines in frame] for frame in frames]
    found = np.array(list(scored(*frames, size=size).scores().values())) / 100
    assert found == pytest.approx([hiou, *auc, *unmatched, *matched], abs=1e-5)


def test_abstaining_is_a_miss():
    scores = scored(([], [flat(199.5)])).scores()
    assert (scores['HIoU'], scores['AUC_R'], scores['EA_R matched']) == (50, 0, 0)
    assert scored(([], [])).scores()['HIoU'] == 100


def test_many_lines_match_themselves():
    lines = list(np.random.default_rng(1).uniform(0, 399, (40, 2, 2)))
    assert scored((lines, lines)).scores()['HIoU'] == 100


def test_lanes_match_within_a_third_of_their_width():
    truth = [upright(800, 589)]
    assert [lane_hits([upright(800 + dx, 589)], truth, CULANE) for dx in (9, 12)] == [1, 0]
    assert lane_hits([upright(800, 200)], truth, CULANE) == 0
    assert lane_hits([upright(809, 589) / 2], [truth[0] / 2], (820, 295)) == 1
    assert lane_hits([upright(812, 589) / 2], [truth[0] / 2], (820, 295)) == 0


def test_a_lane_is_found_once():
    twice = [upright(800, 589), upright(802, 589)]
    scores = scored((twice, twice[:1]), size=CULANE, lanes=True).scores()
    assert list(scores.values())[:3] == pytest.approx([200 / 3, 50, 100])


def test_parts_merge_exactly_through_json_and_pickle():
    frames = random_frames(12)
    whole = scored(*frames, lanes=True)
    late = pickle.loads(pickle.dumps(scored(*frames[5:], lanes=True, start=5)))
    late.merge_counts(json.loads(json.dumps(scored(*frames[:5], lanes=True).to_dict())))
    assert late.to_dict() == whole.to_dict()
    assert late.scores() == whole.scores()


def test_the_interval_matches_the_standard_error():
    metrics = LineMetrics()
    each = [metrics.add(str(n), *frame, SIZE) for n, frame in enumerate(random_frames(60))]
    low, high = interval(metrics.resampled()['HIoU'])
    assert low < np.mean(each) < high
    assert high - low == pytest.approx(2 * 1.96 * np.std(each) / np.sqrt(60), rel=0.2)


def test_resampling_one_group_gives_the_scores_themselves():
    metrics = LineMetrics()
    for frame in random_frames(10):
        metrics.add('all', *frame, SIZE)
    for name in ('HIoU', 'AUC_F'):
        assert np.nanmedian(metrics.resampled()[name]) == pytest.approx(metrics.scores()[name])
