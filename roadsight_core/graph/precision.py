"""Choose a precision that a model offers, and get its graph in that precision."""

from importlib.util import find_spec

from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.verify import Reference, int8_path


def fastest_first(bundle: Bundle) -> list[str]:
    """Return the precisions that a model can run in. INT8 is one only once it is calibrated."""
    reduced = ['int8', 'fp16'] if int8_path(bundle).is_file() else ['fp16']
    return [*(name for name in reduced if name in bundle.card.precisions), 'fp32']


def choose_precision(bundle: Bundle, wanted: str, fast: tuple[str, ...] = ()) -> str:
    """Check `wanted`. For `auto`, take the best of `fast` that the model can run in, or FP32."""
    if wanted == 'auto':
        return next(name for name in fastest_first(bundle) if name in (*fast, 'fp32'))
    require_offered(bundle, wanted)
    if wanted not in fastest_first(bundle):
        raise RoadsightError(
            f'{bundle.name} is not calibrated for INT8. Run `roadsight export MODEL '
            '--int8 BAG_OR_IMAGES --out DIR`, and use DIR as the model.'
        )
    return wanted


def require_offered(bundle: Bundle, precision: str) -> None:
    offered = list(dict.fromkeys(['fp32', *bundle.card.precisions]))
    if precision not in offered:
        raise RoadsightError(
            f"{bundle.name} does not offer the precision '{precision}'. Use {' or '.join(offered)}."
        )


def graph_in(reference: Reference, precision: str) -> bytes:
    """Return ONNX bytes. FP16 is derived anew each time, and always comes out the same."""
    if precision == 'int8':
        return reference.stored_graph(precision)
    if not find_spec('onnx'):
        raise RoadsightError('This back end or precision needs onnx. Run `pip install onnx`.')
    # Imported here to keep onnx off the start of a run on the CPU.
    from roadsight_core.graph.fp16 import to_fp16
    from roadsight_core.graph.index import GraphIndex, parse_graph

    model = parse_graph(reference.stored_graph('fp32'))
    if precision == 'fp16':
        model = to_fp16(GraphIndex(model), reference.large)
    return model.SerializeToString(deterministic=True)
