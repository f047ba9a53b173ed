"""Make a model folder with other precisions from one that has the FP32 graph."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from roadsight_core.backends.onnx_runtime import OnnxRuntimeBackend
from roadsight_core.bundle import CARD_FILE, GRAPH_FILE, WEIGHTS_FILE, Bundle
from roadsight_core.files import atomic, refuse_occupied
from roadsight_core.graph.fp16 import large_tensors
from roadsight_core.graph.index import GraphIndex, parse_graph
from roadsight_core.graph.int8 import calibrate, to_int8
from roadsight_core.graph.precision import fastest_first, graph_in, require_offered
from roadsight_core.graph.reference import graph_inputs, write_reference
from roadsight_core.graph.rules import check_graph
from roadsight_core.graph.verify import Reference, int8_path
from roadsight_core.images import Array
from roadsight_core.render import Drive

FP16_FILE = 'model.fp16.onnx'  # for other tools; the back ends derive their own
_PEAK_FRAMES = 16


def derive_model(source: Bundle, folder: Path, calibration: Sequence[Array] = ()) -> Bundle:
    """Write a whole folder or none. With `calibration`, RGB frames, it gains an INT8 graph."""
    refuse_occupied(folder)
    model = parse_graph(source.graph_path.read_bytes(), source.graph_path)
    check_graph(model)
    folder.parent.mkdir(parents=True, exist_ok=True)
    rendered = [Drive(seed)[0].rgb for seed in (1, 2)]
    samples = calibration[:: max(len(calibration) // _PEAK_FRAMES, 1)]
    with atomic(folder) as partial:
        partial.mkdir()
        bundle = Bundle(partial, source.card)
        for name in (CARD_FILE, GRAPH_FILE, WEIGHTS_FILE, int8_path(source).name):
            if (source.folder / name).is_file():
                shutil.copyfile(source.folder / name, partial / name)
        if calibration:
            require_offered(source, 'int8')
            index = GraphIndex(model)
            # With the reference's frames among them, since the engine is verified on those.
            scales = calibrate(index, (graph_inputs(bundle, x) for x in (*calibration, *rendered)))
            large = large_tensors(index, (graph_inputs(bundle, x) for x in (*samples, *rendered)))
            int8_path(bundle).write_bytes(to_int8(index, scales, large).SerializeToString())
        write_reference(bundle, rendered, samples)
        reference = Reference(bundle)
        for precision in fastest_first(bundle)[:-1]:
            graph = graph_in(reference, precision)
            check_graph(parse_graph(graph))
            reference.verify(OnnxRuntimeBackend(graph, precision=precision).run, precision)
            if precision == 'fp16':
                (partial / FP16_FILE).write_bytes(graph)
    return Bundle(folder, source.card)
