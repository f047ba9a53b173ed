"""Read a model's reference, and make a back end reproduce it before it is used."""

import hashlib
import json
import zlib
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.agreement import Expectation, Figure, Outputs

CASES = ('a', 'b')


class DisagreementError(RoadsightError):
    """A back end's outputs are not those of the reference."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def int8_path(bundle: Bundle) -> Path:
    return bundle.folder / 'model.int8.onnx'


class Reference:
    """The contents of `reference.npz`."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        try:
            with np.load(bundle.reference_path, allow_pickle=False) as file:
                self._arrays = dict(file)
            manifest = json.loads(str(self._arrays['manifest']))
            self._graphs, self._limits = manifest['graphs'], manifest['limits']
            self.large: list[str] = manifest['large']  # tensors that must stay in FP32
        except (OSError, ValueError, KeyError, EOFError, BadZipFile, zlib.error) as error:
            raise RoadsightError(
                f'{bundle.reference_path} is missing or damaged, so no engine can be verified. '
                'Copy the whole model folder, or make a new one with `roadsight export`.'
            ) from error

    def stored_graph(self, precision: str) -> bytes:
        """Read the FP32 or the INT8 graph, which must be the one that this was made from."""
        path = int8_path(self._bundle) if precision == 'int8' else self._bundle.graph_path
        graph = path.read_bytes()
        if digest(graph) != self._graphs.get(precision):
            raise RoadsightError(
                f'{path} is damaged, or was changed after its reference was written. '
                'Copy the whole model folder, or make a new one with `roadsight export`.'
            )
        return graph

    def inputs(self, case: str = CASES[0]) -> Outputs:
        return self._group(f'{case}/input/')

    def outputs(self, case: str = CASES[0]) -> Outputs:
        return self._group(f'{case}/output/')

    def verify(self, run: Callable[[Outputs], Outputs], precision: str) -> list[Figure]:
        """Run A, B and A again, so that a stale output shows. Return the figures, or raise."""
        kind = 'int8' if precision == 'int8' else 'float'
        figures = []
        for case in (*CASES, CASES[0]):
            steady, limits = self._group(f'{case}/{kind}/'), self._limits[f'{case}/{kind}']
            actual = run(self.inputs(case))
            figures += Expectation(self.outputs(case), steady, *limits).judge(actual)
        for figure in figures:
            if not figure.passed:
                remedy = 'Send' if precision == 'fp32' else 'Try precision fp32, and send'
                raise DisagreementError(
                    f'The {precision.upper()} engine disagrees with the reference ({figure}) and '
                    f'will not be used. {remedy} us the report of `roadsight doctor`.'
                )
        return figures

    def _group(self, prefix: str) -> Outputs:
        arrays = self._arrays.items()
        return {key.removeprefix(prefix): value for key, value in arrays if key.startswith(prefix)}
