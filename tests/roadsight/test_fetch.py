"""The first use of an accurate model."""

import os
import shutil
import subprocess
import sys

import pytest
from huggingface_hub import hf_hub_download

from roadsight import RoadsightError, load
from roadsight.fetching import fetch_bundle
from roadsight_core.bundle import find_bundle, open_bundle
from roadsight_core.graph.verify import Reference
from tests.support.command import roadsight

NAME = 'composition-accurate'


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv('ROADSIGHT_CACHE', str(tmp_path / 'cache'))
    return tmp_path / 'cache'


@pytest.fixture(scope='module')
def backbone():
    return hf_hub_download('timm/vit_small_patch14_dinov2.lvd142m', 'model.safetensors')


def offline_without_torch(tmp_path, *arguments):
    script = 'import sys; sys.modules["torch"] = None; from roadsight.cli import main; main()'
    environment = os.environ | {'HF_HUB_OFFLINE': '1', 'HF_HUB_CACHE': str(tmp_path / 'hub')}
    command = [sys.executable, '-c', script, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_first_use_makes_an_ordinary_folder(cache, tmp_path):
    said = []
    load(NAME, 'onnxruntime', progress=said.append).close()
    shutil.move(fetch_bundle(NAME, said.append).folder, tmp_path / 'robot')
    assert len(said) == 1 and 'DINOv2' in said[0]
    shutil.rmtree(cache)
    with load(tmp_path / 'robot', 'onnxruntime') as model:
        assert Reference(model.bundle).verify(model.backend.run, 'fp32')
    assert not cache.exists()


def test_nodes_and_listings_never_download(cache):
    with pytest.raises(RoadsightError, match=f'roadsight fetch {NAME}'):
        open_bundle(NAME)
    assert 'first use: downloads' in roadsight('models', NAME).out
    assert not cache.exists()


def test_offline_it_says_what_to_do_and_that_works(backbone, tmp_path):
    refused = offline_without_torch(tmp_path, 'fetch', NAME)
    assert refused.returncode == 1
    assert f'roadsight fetch {NAME} --backbone' in refused.stderr.splitlines()[-1]
    assert not find_bundle(NAME).is_ready
    assert offline_without_torch(tmp_path, 'fetch', NAME, '--backbone', backbone).returncode == 0
    assert open_bundle(NAME).graph_path.is_file()


def test_another_backbone_is_refused(tmp_path):
    (tmp_path / 'other').write_bytes(b'cut off')
    refused = roadsight('fetch', NAME, '--backbone', tmp_path / 'other')
    assert refused.status == 1 and 'SHA-256' in refused.err
    assert not find_bundle(NAME).is_ready


@pytest.mark.parametrize('file', ['heads.onnx', 'heads.safetensors', 'reference.npz'])
def test_damaged_heads_leave_nothing(file, tmp_path, cache):
    copy = shutil.copytree(find_bundle(NAME).folder, tmp_path / 'mine')
    (copy / file).write_bytes((copy / file).read_bytes()[:5000])
    with pytest.raises(RoadsightError, match='damaged'):
        fetch_bundle(copy)
    assert not list(cache.glob('models/*/*/'))


def test_heads_can_be_taken_out_again(tmp_path):
    roadsight('export', NAME, '--heads', '--out', tmp_path / 'heads')
    shipped, made = (
        {file.name: file.read_bytes() for file in folder.iterdir()}
        for folder in (find_bundle(NAME).folder, tmp_path / 'heads')
    )
    assert made == shipped
    refused = roadsight('export', 'road-fast', '--heads', '--out', tmp_path / 'none')
    assert 'Share its whole folder' in refused.error
