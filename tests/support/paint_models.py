"""Tiny real model folders whose right answer is known, and pictures for them.

The scene model names the class whose colour is nearest. The lane model finds one lane for each of
four colours of paint.
"""

import cv2
import numpy as np
import onnx
from onnx import numpy_helper

from hssn_ros.hierarchy import Hierarchy
from roadsight_core.camera import Camera, Lens, mounted
from roadsight_core.settings import write_yaml

TREE = Hierarchy.load('cityscapes')
PALETTE = TREE.levels[0].palette
PAINTS = np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)])
ASPHALT = 60
SIZE = (320, 192)
K = np.array([[260.0, 0, 159.5], [0, 260, 95.5], [0, 0, 1]])
CAMERA = Camera(Lens.pinhole(K, SIZE), mounted(1.5, np.radians(8)))

_NEARNESS = """
    pixels = Cast<to=1>(image)
    squares = Mul(pixels, pixels)
    terms = Concat<axis=3>(pixels, squares)
    products = MatMul(terms, weights)
    squared = Add(products, lengths)
    distance = Sqrt(squared)
"""
_SCENE = f"""
scene (uint8[1,32,64,3] image, float[1] certainty)
    => (uint8[1,32,64] leaf, uint8[1,32,64] certain, uint8[1,2,32,64] confidence) {{
    {_NEARNESS}
    nearest = ArgMin<axis=3, keepdims=0>(distance)
    leaf = Cast<to=2>(nearest)
    least = ReduceMin<keepdims=0>(distance, axis3)
    raw = Sub(full, least)
    sure = Max(raw, zero)
    needed = Mul(certainty, full)
    enough = GreaterOrEqual(sure, needed)
    parent = Gather(parents, nearest)
    deepest = Where(enough, nearest, parent)
    certain = Cast<to=2>(deepest)
    fine = Unsqueeze(sure, axis1)
    coarse = Max(fine, full)
    both = Concat<axis=1>(fine, coarse)
    confidence = Cast<to=2>(both)
}}"""
_LANES = f"""
lanes (uint8[1,96,160,3] image, float[1] kappa, float[1] min_score)
    => (float[4,2] lines, float[4] keep, float[4] score, float[4,4] harmony,
        float[4,96,2] points, float[4,96] visible) {{
    {_NEARNESS}
    raw = Sub(reach, distance)
    paint = Relu(raw)
    by_lane = Transpose<perm=[3,1,0,2]>(paint)
    sums = MatMul(by_lane, columns)
    moment, mass = Split<axis=3, num_outputs=2>(sums)
    some = Max(mass, one)
    across = Div(moment, some)
    pairs = Concat<axis=3>(across, rows)
    points = Squeeze(pairs, axis2)
    flat = Squeeze(mass, axes23)
    painted = Greater(flat, reach)
    seen = Cast<to=1>(painted)
    visible = Mul(seen, barely)
    present = ReduceMax<keepdims=0>(seen, axis1)
    score = Mul(present, scores)
    kept = Greater(score, min_score)
    keep = Cast<to=1>(kept)
    harmony = Identity(eye)
    lines = Identity(straight)
}}"""


def write_scene_model(folder):
    constants = {**_nearness(PALETTE[:19]), 'parents': TREE.parents, 'full': 255.0, 'zero': 0.0}
    card = {
        'task': 'scenes',
        'input_size': [64, 32],
        'thresholds': {'certainty': 0.5},
        'network': {'hierarchy': TREE.file.model_dump(mode='json')},
    }
    return _write(folder, _SCENE, constants, card)


def write_lane_model(folder, task='lanes'):
    def centres(count):
        return (np.arange(count) * 2 + 0.5) / (2 * count - 1) * 399

    constants = {
        **_nearness(PAINTS),
        'columns': np.column_stack([centres(160), np.ones(160)]),
        'rows': np.tile(centres(96)[:, None, None], (4, 1, 1, 1)),
        'scores': [0.9, 0.8, 0.7, 0.6],
        'straight': [[0.0, 50], [-90, 0], [30, 0], [-30, 0]],
        'eye': np.eye(4),
        'reach': 150.0,
        'one': 1.0,
        'barely': 0.5001,  # so that a lane ends on its last painted row
        'axes23': [2, 3],
        'axis2': [2],
    }
    graph = _LANES
    if task == 'composition':
        graph = graph.replace(',\n        float[4,96,2] points, float[4,96] visible', '')
    card = {'task': task, 'input_size': [160, 96], 'thresholds': {'kappa': 0.5, 'min_score': 0.5}}
    return _write(folder, graph, constants, card)


def _nearness(colors):
    """The constants of |pixel - colour| as one matrix product."""
    colors = colors.astype(float)
    return {
        'weights': np.vstack([-2 * colors.T, np.ones_like(colors.T)]),
        'lengths': (colors**2).sum(1),
    }


def _write(folder, graph, constants, card):
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 19]>' + graph)
    for name, value in (constants | {'axis1': [1], 'axis3': [3]}).items():
        value = np.asarray(value)
        value = value.astype(np.float32 if value.dtype.kind == 'f' else np.int64)
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    folder.mkdir(parents=True)
    onnx.save(model, folder / 'model.onnx')
    write_yaml(folder / 'card.yaml', {'licence': 'Apache-2.0', 'precisions': ['fp32'], **card})
    return folder


def street(size=(128, 64)):
    """Return a picture of sky, a car, a person, a sidewalk and road, and its class ids."""
    names = [['sky'] * 4, ['car', 'car', 'person', 'sky'], *[['road'] * 3 + ['sidewalk']] * 2]
    ids = np.array([[TREE.leaves.index(name) for name in row] for row in names], np.uint8)
    ids = cv2.resize(ids, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return PALETTE[ids], ids


def lane_pixels(offset, camera=CAMERA, curvature=0.0, ahead=None):
    """Return where a lane `offset` metres to the left lies in an undistorted picture."""
    ahead = np.geomspace(2, 60, 60) if ahead is None else ahead
    road = np.stack([ahead, offset + curvature * ahead**2 / 2, 0 * ahead, 0 * ahead + 1])
    pixels = camera.lens.k @ np.linalg.solve(camera.pose, road)[:3]
    return (pixels[:2] / pixels[2]).T


def painted_road(offsets, camera=CAMERA, curvature=0.0):
    """Return a picture with a lane at each offset, under a pale sky."""
    rgb = np.full((*SIZE[::-1], 3), ASPHALT, np.uint8)
    rgb[:30] = 200
    for offset, paint in zip(offsets, PAINTS.tolist(), strict=False):
        curve = lane_pixels(offset, camera, curvature, np.geomspace(2, 25, 40))
        cv2.polylines(rgb, [np.round(curve * 16).astype(np.int32)], False, paint, 3, cv2.LINE_AA, 4)
    return rgb
