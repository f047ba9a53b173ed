import numpy as np
import pytest

from roadsight_core.graph.agreement import FLOAT_LIMITS, expect


def picks(order=(0, 1, 2, 3), keep=(1, 1, 1, 0)):
    rows = list(order)
    harmony = np.arange(16).reshape(4, 4) / 16
    return {
        'lines': np.array([[-40, 100], [35, 90], [80, -20], [5, 5]], np.float32)[rows],
        'score': np.array([0.9, 0.8999, 0.6, 0.1], np.float32)[rows],
        'harmony': harmony[np.ix_(rows, rows)],
        'keep': np.array(keep, np.float32)[rows],
    }


def failures(expectation, actual):
    return [figure.what for figure in expectation.judge(actual) if not figure.passed]


@pytest.fixture
def lines():
    """Three lines, of which the third sits on the edge of being kept."""
    return expect(picks(), [picks(), picks(keep=(1, 1, 0, 0))], (), FLOAT_LIMITS)


def test_near_ties_do_not_fail_a_good_engine(lines):
    assert failures(lines, picks(order=(1, 0, 3, 2))) == []
    assert failures(lines, picks(keep=(1, 1, 0, 0))) == []
    assert failures(lines, picks(keep=(1, 1, 0, 1))) == []


def test_rows_that_are_not_kept_mean_nothing(lines):
    actual = picks()
    actual['lines'][3] = 1234
    assert failures(lines, actual) == []


def test_a_lost_moved_or_extra_line_fails(lines):
    assert failures(lines, picks(keep=(0, 0, 0, 0))) == ['missing picks']
    assert failures(lines, picks(keep=(0, 1, 1, 0)))
    assert failures(lines, picks(keep=(1, 1, 1, 1))) == ['kept picks']
    for name in ('lines', 'score', 'harmony'):
        actual = picks()
        actual[name][0] += 10 if name == 'lines' else 0.1
        assert failures(lines, actual) == [f"error of '{name}'"]


def test_nan_fails_even_in_a_row_that_is_not_kept(lines):
    actual = picks()
    actual['score'][3] = np.nan
    assert failures(lines, actual) == ["values of 'score' that are not finite:"]


@pytest.mark.parametrize(
    ('name', 'wrong', 'by', 'passes'),
    [
        ('label', slice(0, 100), 1, True),  # all ties
        ('label', slice(100, 104), 1, True),
        ('label', slice(100, 105), 1, False),
        ('level', slice(None), -4, True),
        ('level', slice(None), 5, False),
    ],
)
def test_dense_outputs_are_judged_by_share(name, wrong, by, passes):
    outputs = {'label': np.full(1000, 200, np.uint8), 'level': np.full(1000, 200, np.uint8)}
    shaken = outputs | {'label': np.repeat(np.uint8([7, 200]), [100, 900])}
    actual = {key: value.copy() for key, value in outputs.items()}
    actual[name][wrong] = 200 + by
    assert (not failures(expect(outputs, [shaken], ['label'], FLOAT_LIMITS), actual)) == passes
