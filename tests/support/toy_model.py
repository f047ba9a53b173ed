"""A tiny model folder with dense labels and with picks, made without torch."""

import numpy as np
import onnx
from onnx import numpy_helper

from roadsight_core.bundle import CARD_FILE, Bundle, Card
from roadsight_core.graph.reference import write_reference
from roadsight_core.images import resize
from roadsight_core.settings import write_yaml

SIZE = (40, 24)
_GRAPH = """
toy (uint8[1,24,40,3] image, float[1] least)
    => (uint8[1,12,20] label, float[4] keep, float[4] score, float[4,3] place)
<int64[1] four = {4}, int64[2] flat = {8,240}, int64[1] rows = {0}, float half = {128}>
{
    pixels = Cast <to = 1> (image)
    planes = Transpose <perm = [0,3,1,2]> (pixels)
    centred = Sub (planes, half)
    scaled = Div (centred, half)
    first = Conv <pads = [1,1,1,1], strides = [2,2]> (scaled, w1)
    active = Relu (first)
    second = Conv <pads = [1,1,1,1]> (active, w2)
    features = Relu (second)
    logits = Conv (features, w3)
    best = ArgMax <axis = 1, keepdims = 0> (logits)
    number = Cast <to = 1> (best)
    label = Cast <to = 2> (number)
    table = Reshape (logits, flat)
    pooled = MatMul (table, pooling)
    summed = ReduceMax <keepdims = 0> (pooled, rows)
    chance = Sigmoid (summed)
    score, picks = TopK (chance, four)
    place = Gather (places, picks)
    sure = Greater (score, least)
    keep = Cast <to = 1> (sure)
}
"""


def parse(text, **constants):
    """Return a model from ONNX's text form, with arrays as further initializers."""
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 19]>' + text)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    return model


def toy_frame(seed):
    return resize(np.random.default_rng(seed).integers(0, 256, (3, 5, 3), np.uint8), SIZE)


def write_toy_model(folder, seed=0, gain=1.0, **card):
    """`gain` enlarges one inner tensor without changing the outputs."""
    rng = np.random.default_rng(seed)
    constants = {
        'w1': rng.normal(0, 0.3, (16, 3, 3, 3)) * gain**0.5,
        'w2': rng.normal(0, 0.15, (16, 16, 3, 3)) * gain**0.5,
        'w3': rng.normal(0, 0.4, (8, 16, 1, 1)) / gain,
        'pooling': np.repeat(np.eye(12), 20, axis=0) / 40,
        'places': rng.uniform(-100, 100, (12, 3)),
    }
    folder.mkdir(parents=True)
    facts = {'task': 'toy', 'licence': 'none', 'input_size': SIZE, 'thresholds': {'least': 0.5}}
    bundle = Bundle(folder, Card(**facts | card))
    write_yaml(folder / CARD_FILE, bundle.card.model_dump(mode='json'))
    model = parse(_GRAPH, **{name: value.astype(np.float32) for name, value in constants.items()})
    onnx.save(model, bundle.graph_path)
    write_reference(bundle, [toy_frame(1), toy_frame(2)])
    return bundle
