"""The HSSN authors' checkpoints (qhanghu/HSSN_pytorch) as our `paper` network."""

import re
from collections.abc import Sequence

from hssn_ros.datasets.published import CITYSCAPES, LIP, PERSON_PART
from hssn_ros.hierarchy import Hierarchy
from hssn_ros.training.deeplab import PAPER_BACKBONE
from hssn_ros.training.graph import SceneGraph
from hssn_ros.training.network import SceneNetwork, SceneSettings
from roadsight_core.bundle import Card
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Size
from roadsight_core.training.checkpoints import Checkpoint, Imported

CLASSIFIER = 'decode_head.conv_seg.weight'
# By the number of outputs: the tree, the data, and the size that the authors test at.
RELEASED = {
    26: ('cityscapes', CITYSCAPES, (2048, 1024)),
    12: ('pascal_person_part', PERSON_PART, (480, 480)),
    25: ('lip', LIP, (480, 480)),
}
TRAINING_ONLY = ('auxiliary_head.', 'decode_head.proj_head.', 'decode_head.step')
# Applied in turn to our keys, they give the authors'.
RENAMES = (
    (r'^backbone\.net\.conv1\.', 'backbone.stem.'),
    (r'^backbone\.net\.bn1\.', 'backbone.stem.7.'),
    (r'^backbone\.net\.', 'backbone.'),
    (r'^(head\..*)\.0\.weight$', r'\1.conv.weight'),
    (r'^(head\..*)\.1\.(\w+)$', r'\1.bn.\2'),
    (r'wise\.', 'wise_conv.'),
    (r'^head\.overview', 'decode_head.image_pool.1'),
    (r'^head\.branches', 'decode_head.aspp_modules'),
    (r'^head\.join', 'decode_head.bottleneck'),
    (r'^head\.detail', 'decode_head.c1_bottleneck'),
    (r'^head\.refine', 'decode_head.sep_bottleneck'),
    (r'^head\.classifier', 'decode_head.conv_seg'),
)


def is_hssn(checkpoint: Checkpoint) -> bool:
    return checkpoint.has('decode_head.')


def import_hssn(checkpoints: Sequence[Checkpoint], size: Size | None = None) -> Imported:
    """The number of outputs tells which data set, and so which tree, a checkpoint is for."""
    if len(checkpoints) != 1:
        raise RoadsightError('An HSSN model is one checkpoint. Import them one at a time.')
    (checkpoint,) = checkpoints
    shape = checkpoint.tensors[CLASSIFIER].shape if CLASSIFIER in checkpoint.tensors else ()
    outputs = shape[0] if shape else min(RELEASED)  # if it is missing, the copy will say so
    if outputs not in RELEASED:
        known = ', '.join(f'{count} ({origin.name})' for count, (_, origin, _) in RELEASED.items())
        raise RoadsightError(f'{checkpoint.path}: {CLASSIFIER} has {outputs} outputs, not {known}.')
    tree, origin, tested_size = RELEASED[outputs]
    settings = SceneSettings(
        hierarchy=Hierarchy.load(tree).file.model_dump(mode='json'),
        backbone=PAPER_BACKBONE,
        head='deeplab',
        decode_stride=1,
        path_scores='softmax',  # the released scores rest on this rule
    )
    network = SceneNetwork(settings)
    left = checkpoint.copy_into(network, {key: _their_name(key) for key in network.state_dict()})
    card = Card(
        task='scenes',
        description=f'HSSN on DeepLabV3+ as published, imported from {checkpoint.path.name}.',
        licence=f'{origin.name}: {origin.terms}',
        training_data=[str(origin)],
        weak_spots=[
            f"The authors' code trains unlabelled pixels as {settings.tree().leaves[0]}.",
            'Its confidence is not calibrated.',
        ],
        input_size=size or tested_size,
        precisions=('fp32', 'fp16'),
        thresholds={'certainty': 0.5},
        network=settings.model_dump(mode='json'),
    )
    unused = [key for key in left if not key.startswith(TRAINING_ONLY)]
    return Imported(card, network, SceneGraph(network, settings), unused)


def _their_name(key: str) -> str:
    for ours, theirs in RENAMES:
        key = re.sub(ours, theirs, key)
    return key
