"""Judge outputs against a reference, without knowing the task and without tripping on near ties.

A graph's outputs are of two kinds. If it has an output `keep` of shape [K], every output whose
first axis is K describes K *picks*, in no fixed order, of which only the kept ones count. All
other outputs are *dense*, and are compared element by element.

What a near tie decides is found by experiment: the reference is run again with noise well above
the rounding error, and only the picks and elements that stay *steady* are demanded of an engine.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roadsight_core.images import Array

KEEP = 'keep'
Outputs = dict[str, Array]

_SAME_PICK = 0.05  # of each output's range, beyond which two rows are different picks


class Limits(NamedTuple):
    share: float  # of the steady elements of a dense output that must agree
    error: float  # the least tolerance for a quantity, as a part of its range


FLOAT_LIMITS, INT8_LIMITS = Limits(0.995, 0.02), Limits(0.98, 0.08)


class Figure(NamedTuple):
    """One measurement of agreement, and its limit."""

    what: str
    value: float
    limit: float
    passed: bool

    def __str__(self) -> str:
        return f'{self.what} {self.value:.4g}, limit {self.limit:.4g}'


@dataclass(frozen=True)
class Expectation:
    """What one input must give."""

    outputs: Outputs
    steady: Outputs  # a mask for each dense output, and under `keep` one for the picks
    tolerances: dict[str, float]  # under `keep`: the most picks that may be kept
    share: float

    def judge(self, actual: Outputs) -> list[Figure]:
        for name, value in actual.items():
            if value.dtype.kind == 'f' and (broken := int((~np.isfinite(value)).sum())):
                return [Figure(f"values of '{name}' that are not finite:", broken, 0, False)]
        return [*self._judge_dense(actual), *self._judge_picks(actual)]

    def _judge_dense(self, actual: Outputs) -> Iterator[Figure]:
        for name in _dense(self.outputs):
            close = _gap(actual[name], self.outputs[name]) <= self.tolerances[name]
            share = float(close[self.steady[name]].mean()) if self.steady[name].any() else 1.0
            yield Figure(f"agreeing share of '{name}'", share, self.share, share >= self.share)

    def _judge_picks(self, actual: Outputs) -> Iterator[Figure]:
        if not _of_picks(self.outputs):
            return
        kept, most = len(_kept(actual)), self.tolerances[KEEP]
        yield Figure('kept picks', kept, most, kept <= most)
        wanted = np.flatnonzero(self.steady[KEEP])
        pairs = _pair_up(self.outputs, wanted, actual)
        yield Figure('missing picks', len(wanted) - len(pairs), 0, len(pairs) == len(wanted))
        for name, error in _pick_errors(self.outputs, actual, pairs).items():
            limit = self.tolerances[name]
            yield Figure(f"error of '{name}'", error, limit, error <= limit)


def expect(
    outputs: Outputs, shaken: list[Outputs], labels: Collection[str], limits: Limits
) -> Expectation:
    """Derive what to demand from the true outputs and from those of runs with noise."""
    steady, tolerances = {}, {}
    for name in _dense(outputs):
        tolerances[name] = 0.0 if name in labels else limits.error * _range(outputs[name])
        gaps = [_gap(run[name], outputs[name]) for run in shaken]
        steady[name] = np.max(gaps, axis=0) <= tolerances[name]
    if _of_picks(outputs):
        firm = set(_kept(outputs))
        for run in shaken:
            firm &= set(_pair_up(outputs, _kept(outputs), run, _SAME_PICK))
        steady[KEEP] = np.isin(np.arange(len(outputs[KEEP])), sorted(firm))
        tolerances[KEEP] = max(len(_kept(run)) for run in (outputs, *shaken))
        errors = [_pick_errors(outputs, run, _pair_up(outputs, firm, run)) for run in shaken]
        for name in _of_picks(outputs):
            seen = max(error.get(name, 0.0) for error in errors)
            tolerances[name] = max(limits.error * _range(outputs[name]), 2 * seen)
    return Expectation(outputs, steady, tolerances, limits.share)


def _of_picks(outputs: Outputs) -> list[str]:
    if KEEP not in outputs or outputs[KEEP].ndim != 1:
        return []
    count = outputs[KEEP].shape
    return [name for name, value in outputs.items() if name != KEEP and value.shape[:1] == count]


def _dense(outputs: Outputs) -> list[str]:
    picks = _of_picks(outputs)
    return [name for name in outputs if name not in picks and not (picks and name == KEEP)]


def _relates_picks(value: Array) -> bool:
    return value.ndim == 2 and value.shape[0] == value.shape[1]


def _kept(outputs: Outputs) -> list[int]:
    return np.flatnonzero(outputs[KEEP] > 0.5).tolist()


def _gap(a: Array, b: Array) -> Array:
    return np.abs(np.asarray(a, np.float64) - b)


def _range(value: Array) -> float:
    return max(float(np.abs(value).max()), 1.0)


def _pair_up(
    expected: Outputs, rows: Collection[int], actual: Outputs, within: float = np.inf
) -> dict[int, int]:
    """Pair rows of `expected` with kept rows of `actual`, the closest first."""
    names = [name for name in _of_picks(expected) if not _relates_picks(expected[name])]

    def distance(row: int, other: int) -> float:
        gaps = (
            _gap(expected[n][row], actual[n][other]).mean() / _range(expected[n]) for n in names
        )
        return max(gaps, default=0.0)

    pairs: dict[int, int] = {}
    for gap, row, other in sorted((distance(i, j), i, j) for i in rows for j in _kept(actual)):
        if gap <= within and row not in pairs and other not in pairs.values():
            pairs[row] = other
    return pairs


def _pick_errors(expected: Outputs, actual: Outputs, pairs: dict[int, int]) -> dict[str, float]:
    """Return, for each output, the mean error of its worst pick."""
    if not pairs:
        return {}
    rows, others = list(pairs), list(pairs.values())
    errors = {}
    for name in _of_picks(expected):
        wanted, got = expected[name][rows], actual[name][others]
        if _relates_picks(expected[name]):
            wanted, got = wanted[:, rows], got[:, others]
        errors[name] = float(_gap(wanted, got).reshape(len(rows), -1).mean(1).max())
    return errors
