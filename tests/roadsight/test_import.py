"""Checkpoints are built here from the documented layout, not from our own networks' keys."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import roadsight
from roadsight.training.importing import import_checkpoints
from roadsight_core.errors import RoadsightError
from roadsight_core.render import Drive

VGG = {
    'model1': {0: 64, 2: 64, 5: 128, 7: 128, 10: 256, 12: 256, 14: 256, 17: 512, 19: 512, 21: 512},
    'model2': {1: 512, 3: 512, 5: 512},
}
S_NET = {
    'feat_squeeze.0.weight': (32, 512, 1, 1),
    'feat_squeeze.2.weight': (32, 32, 1, 1),
    'squeeze.0.weight': (64, 64, 1),
    'squeeze.2.weight': (1, 64, 1),
    'squeeze2.0.weight': (64, 64, 1),
    'squeeze2.2.weight': (2, 64, 1),
}


def layer(name, *shape):
    return {f'{name}.weight': shape, f'{name}.bias': shape[:1]}


def norm(name, width):
    shapes = {f'{name}.running_{part}': (width,) for part in ('mean', 'var')}
    return {**layer(name, width), **shapes, f'{name}.num_batches_tracked': ()}


def conv_norm(conv, bn, outputs, inputs, kernel):
    return {f'{conv}.weight': (outputs, inputs, kernel, kernel), **norm(bn, outputs)}


def block(name, *shape):
    return conv_norm(f'{name}.conv', f'{name}.bn', *shape)


def mwcs_layouts():
    encoder, inputs = {}, 3
    for part, widths in VGG.items():
        for index, width in widths.items():
            encoder |= layer(f'encoder.{part}.{index}', width, inputs, 3, 3)
            inputs = width
    h_net = {}
    for name, inputs in (('regression2', 2048), ('regression3', 512)):
        h_net |= layer(f'{name}.linear1', 256, inputs) | layer(f'{name}.linear2', 1, 256)
    return encoder | S_NET, encoder | h_net


def hssn_layout(nodes, leaves):
    shapes, inputs = {}, 64
    for index, sizes in ((0, (32, 3)), (3, (32, 32)), (6, (64, 32))):
        shapes |= conv_norm(f'backbone.stem.{index}', f'backbone.stem.{index + 1}', *sizes, 3)
    for stage, (count, w) in enumerate(((3, 64), (4, 128), (23, 256), (3, 512)), 1):
        name = f'backbone.layer{stage}'
        shapes |= conv_norm(f'{name}.0.downsample.1', f'{name}.0.downsample.2', 4 * w, inputs, 1)
        for b in range(count):
            for n, shape in enumerate(((w, inputs, 1), (w, w, 3), (4 * w, w, 1)), 1):
                shapes |= conv_norm(f'{name}.{b}.conv{n}', f'{name}.{b}.bn{n}', *shape)
            inputs = 4 * w
    head = block('image_pool.1', 512, 2048, 1) | block('aspp_modules.0', 512, 2048, 1)
    head |= block('bottleneck', 512, 2560, 3) | block('c1_bottleneck', 48, 256, 1)
    separable = {f'aspp_modules.{n}': 2048 for n in (1, 2, 3)}
    for name, width in {**separable, 'sep_bottleneck.0': 560, 'sep_bottleneck.1': 512}.items():
        head |= block(f'{name}.depthwise_conv', width, 1, 3)
        head |= block(f'{name}.pointwise_conv', 512, width, 1)
    head |= layer('conv_seg', nodes, 512, 1, 1) | {'step': (1,)} | norm('proj_head.proj.1', 2048)
    head |= layer('proj_head.proj.0', 2048, 2048, 1, 1) | layer('proj_head.proj.3', 256, 2048, 1, 1)
    shapes |= {f'decode_head.{key}': shape for key, shape in head.items()}
    shapes |= block('auxiliary_head.convs.0', 256, 1024, 3)
    return shapes | layer('auxiliary_head.conv_seg', leaves, 256, 1, 1)


def numbered(layout):
    """Fill each tensor with its own number. Expanded views keep the files tiny."""
    return {
        key: torch.tensor(n).float().expand(size) for n, (key, size) in enumerate(layout.items())
    }


def randomised(layout):
    torch.manual_seed(0)
    return {
        key: torch.randn(size) * (1.5 / np.prod(size[1:])) ** 0.5
        if len(size) > 1
        else torch.full(size, 0.7 if key.endswith(('weight', 'var')) else 0.0)
        for key, size in layout.items()
    }


def save(path, data, **options):
    torch.save(data, path, **options)
    return path


def save_mwcs(folder, states):
    extras = {'epoch': 3, 'val_result': {'HIoU': np.float64(0.8), 'AUC_F': np.float32(0.9)}}
    return [
        save(folder / f'checkpoint_paper_{net}_Net_SEL', {'model': state, **extras})
        for net, state in zip('SH', states, strict=True)
    ]


def roadsight_import(*arguments):
    command = [sys.executable, '-m', 'roadsight', 'import', *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_mwcs_tensors_land_in_their_places(tmp_path):
    s_net, h_net = map(numbered, mwcs_layouts())
    h_net = {key: -tensor.flatten()[0].expand(tensor.shape) for key, tensor in h_net.items()}
    paths = save_mwcs(tmp_path, [s_net | {'extra': torch.zeros(1)}, h_net])
    card, network, _, unused = import_checkpoints(paths[::-1], picks=6)
    assert sum(p.numel() for p in network.parameters()) == 14_740_480 + 15_371_074
    assert (unused, card.network['picks'], card.licence[:4]) == (['extra'], 6, 'SEL:')
    state = network.state_dict()
    for ours, theirs in {
        'trunk.backbone.net.features_24.bias': s_net['encoder.model2.1.bias'],
        'trunk.harmony_backbone.net.features_21.bias': h_net['encoder.model1.21.bias'],
        's_net.probability.0.weight': s_net['squeeze.0.weight'],
        's_net.offset.0.weight': s_net['squeeze2.0.weight'],
        'h_net.line.2.weight': h_net['regression3.linear2.weight'],
    }.items():
        assert torch.equal(state[ours], theirs)


def test_hssn_uses_all_but_the_training_heads(tmp_path):
    state = numbered(hssn_layout(26, 19))
    assert len(state) == 740
    data = {'state_dict': {f'module.{key}': value for key, value in state.items()}, 'meta': {}}
    path = save(tmp_path / 'hssn.pth', data, _use_new_zipfile_serialization=False)
    card, network, _, unused = import_checkpoints([path])
    assert sum(p.numel() for p in network.parameters()) == 60_220_906
    assert (unused, card.input_size) == ([], (2048, 1024))
    assert torch.equal(network.head.overview[1].bias, state['decode_head.image_pool.1.bn.bias'])


def test_every_faulty_key_is_named(tmp_path):
    state = numbered(hssn_layout(12, 7))
    del state['backbone.layer3.22.bn2.bias'], state['backbone.stem.7.weight']
    state['decode_head.conv_seg.bias'] = torch.zeros(3)
    with pytest.raises(RoadsightError) as error:
        import_checkpoints([save(tmp_path / 'a.pth', state)])
    assert (
        'backbone.stem.7.weight is missing; backbone.layer3.22.bn2.bias is missing; '
        'decode_head.conv_seg.bias is [3], not [12].'
    ) in str(error.value)


def test_wrong_files_are_refused_and_run_nothing(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / 'made'),)

    s_net = save(tmp_path / 's', {'model': numbered(mwcs_layouts()[0])})
    for paths, message in (
        ([save(tmp_path / 'code', {'model': MakesFolder()})], 'more than weights'),
        ([save(tmp_path / 'other', {'fc.weight': torch.zeros(1)})], 'neither'),
        ([tmp_path / 'absent'], 'not a file'),
        ([s_net], '1 S-Net and 0 H-Net'),
    ):
        with pytest.raises(RoadsightError, match=message):
            import_checkpoints(paths)
    assert not (tmp_path / 'made').exists()


@pytest.mark.slow
def test_an_imported_line_model_runs(tmp_path):
    paths = save_mwcs(tmp_path, map(randomised, mwcs_layouts()))
    roadsight_import(*paths, '--out', tmp_path / 'paper')
    with roadsight.load(tmp_path / 'paper', backend='onnxruntime') as model:
        lines = model(Drive(0)[0].rgb)
    assert lines.primary in lines.lines


@pytest.mark.slow
def test_an_imported_scene_model_gives_three_levels(tmp_path):
    path = save(tmp_path / 'lip.pth', {'state_dict': randomised(hssn_layout(25, 20))})
    roadsight_import(path, '--out', tmp_path / 'paper', '--size', '96x64')
    with roadsight.load(tmp_path / 'paper', backend='onnxruntime') as model:
        scene = model(Drive(0)[0].rgb)
    assert [len(level.names) for level in scene.hierarchy.levels] == [20, 3, 2]
    assert scene.labels('body').shape == (540, 960)
