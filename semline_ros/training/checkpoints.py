"""The MWCS authors' checkpoints (dongkwonjin/Semantic-Line-MWCS) as our `paper` network."""

from collections.abc import Iterable, Sequence

from roadsight_core.bundle import Card
from roadsight_core.errors import RoadsightError
from roadsight_core.training.checkpoints import Checkpoint, Imported
from semline_ros.datasets.composition import SEL, SL5K
from semline_ros.training.graph import LineGraph
from semline_ros.training.network import LineNetwork
from semline_ros.training.settings import PAPER

INPUT_SIZE = (400, 400)
FIRST_OF_MODEL2 = 23  # they split torchvision's `features` here, at the fourth pooling
# Our prefix -> theirs.
S_NET_HEADS = {
    's_net.squeeze.': 'feat_squeeze.',
    's_net.probability.': 'squeeze.',
    's_net.offset.': 'squeeze2.',
}
H_NET_HEADS = {
    'h_net.correlation.0.': 'regression2.linear1.',
    'h_net.correlation.2.': 'regression2.linear2.',
    'h_net.line.0.': 'regression3.linear1.',
    'h_net.line.2.': 'regression3.linear2.',
}


def is_mwcs(checkpoint: Checkpoint) -> bool:
    return checkpoint.has('encoder.model1.')


def import_mwcs(checkpoints: Sequence[Checkpoint], picks: int = PAPER.picks) -> Imported:
    """Join an S-Net and an H-Net checkpoint, given in either order."""
    s_nets = [each for each in checkpoints if each.has(*S_NET_HEADS.values())]
    h_nets = [each for each in checkpoints if each.has(*H_NET_HEADS.values())]
    if (len(s_nets), len(h_nets), len(checkpoints)) != (1, 1, 2):
        raise RoadsightError(
            f'Got {len(s_nets)} S-Net and {len(h_nets)} H-Net checkpoints. Give one of each, '
            'such as checkpoint_paper_S_Net_SEL and checkpoint_paper_H_Net_SEL.'
        )
    settings = PAPER.model_copy(update={'picks': picks})
    network = LineNetwork(settings, INPUT_SIZE)
    keys = list(network.state_dict())
    unused = s_nets[0].copy_into(network, _names(keys, 'trunk.backbone.', S_NET_HEADS))
    unused += h_nets[0].copy_into(network, _names(keys, 'trunk.harmony_backbone.', H_NET_HEADS))
    # Only a file's name tells what it was trained on.
    names = ' '.join(each.path.name for each in checkpoints)
    origins = [origin for word, origin in (('SEL', SEL), ('SL5K', SL5K)) if word in names]
    card = Card(
        task='composition',
        description=f'S-Net, H-Net and MWCS as published, imported from {names}.',
        licence='; '.join(f'{origin.name}: {origin.terms}' for origin in origins)
        or 'The terms of the imported checkpoints and of their training data',
        training_data=[str(origin) for origin in origins],
        weak_spots=['It finds a line in any picture. Raise min_score to allow "no line".'],
        input_size=INPUT_SIZE,
        precisions=('fp32', 'fp16'),
        thresholds={'kappa': 0.5, 'min_score': -1.0},
        network=settings.model_dump(mode='json'),
    )
    return Imported(card, network, LineGraph(network), unused)


def _names(keys: Iterable[str], backbone: str, heads: dict[str, str]) -> dict[str, str]:
    names = {}
    for key in keys:
        if key.startswith(backbone):
            layer, kind = key.removeprefix(f'{backbone}net.features_').split('.')
            second, index = divmod(int(layer), FIRST_OF_MODEL2)
            names[key] = f'encoder.model{1 + second}.{index}.{kind}'
        for ours, theirs in heads.items():
            if key.startswith(ours):
                names[key] = theirs + key.removeprefix(ours)
    return names
