"""Write a model's reference: two inputs, their FP32 outputs, and how closely to match them."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from roadsight_core.bundle import IMAGE_INPUT, Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.files import atomic
from roadsight_core.graph.agreement import FLOAT_LIMITS, INT8_LIMITS, Outputs, expect
from roadsight_core.graph.fp16 import large_tensors
from roadsight_core.graph.index import FP32, MOVES, GraphIndex, parse_graph
from roadsight_core.graph.trunk import subgraph, trunk_ends
from roadsight_core.graph.verify import CASES, digest, int8_path
from roadsight_core.images import Array, resize

_RUNS = 24
_LEAST_NOISE = 0.01  # of a tensor's RMS: twenty times one FP16 rounding
_INT8_MARGIN = 2  # the noise for INT8, in multiples of the error that its simulation shows


def graph_inputs(bundle: Bundle, rgb: Array, threshold_factor: float = 1) -> dict[str, Array]:
    thresholds = {
        name: np.array([value * threshold_factor], np.float32)
        for name, value in bundle.card.thresholds.items()
    }
    return {IMAGE_INPUT: resize(rgb, bundle.card.input_size)[None], **thresholds}


def write_reference(
    bundle: Bundle, frames: Sequence[Array], real_frames: Iterable[Array] = ()
) -> None:
    """Write `reference.npz` from two different RGB frames, which it stores.

    `real_frames` are not stored. They only help to find tensors that are too large for FP16.
    """
    if len(frames) != len(CASES) or np.array_equal(frames[0], frames[1]):
        raise RoadsightError('A reference needs two different frames.')
    graph = bundle.graph_path.read_bytes()
    index = GraphIndex(parse_graph(graph, bundle.graph_path))
    # Lower thresholds in the second case keep more picks, and prove that thresholds are read.
    cases = [graph_inputs(bundle, frames[0]), graph_inputs(bundle, frames[1], 0.5)]
    others = (graph_inputs(bundle, rgb) for rgb in real_frames)
    manifest: dict[str, Any] = {
        'graphs': {'fp32': digest(graph)},
        'large': large_tensors(index, chain(cases, others)),
        'limits': {},
    }
    ends = trunk_ends(index)
    trunks = {'float': subgraph(index, index.inputs, [*ends, IMAGE_INPUT])}
    if int8_path(bundle).is_file():
        graph = int8_path(bundle).read_bytes()
        manifest['graphs']['int8'] = digest(graph)
        quantised = GraphIndex(parse_graph(graph, int8_path(bundle)))
        trunks['int8'] = subgraph(quantised, index.inputs, [*ends, IMAGE_INPUT], 'int8')
    tail = subgraph(index, [*index.inputs, *ends], index.outputs)

    arrays: dict[str, Any] = {}
    rng = np.random.default_rng(0)
    labels = [name for name in index.outputs if _holds_labels(index, name)]
    for case, inputs in zip(CASES, cases, strict=True):
        features = {kind: trunk.run(inputs) for kind, trunk in trunks.items()}
        outputs = tail.run(inputs | features['float'])
        arrays |= {f'{case}/input/{name}': value for name, value in inputs.items()}
        arrays |= {f'{case}/output/{name}': value for name, value in outputs.items()}
        for kind, rounded in features.items():
            shaken = [
                tail.run(inputs | _shake(features['float'], rounded, rng)) for _ in range(_RUNS)
            ]
            wanted = expect(
                outputs, shaken, labels, INT8_LIMITS if kind == 'int8' else FLOAT_LIMITS
            )
            arrays |= {f'{case}/{kind}/{name}': mask for name, mask in wanted.steady.items()}
            manifest['limits'][f'{case}/{kind}'] = [wanted.tolerances, wanted.share]
    with atomic(bundle.reference_path) as partial, partial.open('wb') as file:
        np.savez_compressed(file, manifest=json.dumps(manifest), **arrays)


def _shake(exact: Outputs, rounded: Outputs, rng: np.random.Generator) -> Outputs:
    """Disturb the trunk's features in the way that reduced precision does, only more."""
    shaken = dict(exact)
    drift = np.float32(rng.uniform(0, _INT8_MARGIN))
    for name, value in exact.items():
        if value.dtype != np.float32:
            continue
        error = rounded[name] - value
        size = max(_LEAST_NOISE * _rms(value), _INT8_MARGIN * _rms(error))
        # Rounded weights shift a whole channel, which pooling does not average away.
        channels = (value.shape[1], 1, 1) if value.ndim == 4 else value.shape[-1:]
        noise = rng.standard_normal(value.shape, np.float32)
        noise += rng.standard_normal(channels, np.float32) / 2
        shaken[name] = value + drift * error + np.float32(size) * noise
    return shaken


def _rms(value: Array) -> float:
    return float(np.sqrt(np.mean(np.square(value))))


def _holds_labels(index: GraphIndex, name: str) -> bool:
    """Tell ids from quantities, which reach an integer output through Round."""
    if index.types[name] == FP32:
        return False
    while index.maker(name) in MOVES | {'Cast', 'Clip', 'Concat'}:
        name = index.producers[name].input[0]
    return index.maker(name) != 'Round'
