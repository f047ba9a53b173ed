import getpass
import json
import socket

import pytest
from typer.testing import CliRunner

from roadsight.cli import app
from roadsight.doctor import machine
from roadsight.doctor.checks import FAIL, WARN, Check, report_of
from roadsight_core.backends.cuda.device import has_gpu
from roadsight_core.ros import dds
from tests.support.toy_model import write_toy_model


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_toy_model(tmp_path / 'toy')

    def run(*options):
        result = CliRunner().invoke(app, ['doctor', '--json', '--model', 'toy', *options])
        return result.exit_code, {x['step']: x for x in json.loads(result.stdout)['checks']}

    return run


def test_a_back_end_is_verified_and_timed(doctor, tmp_path):
    status, checks = doctor('--backend', 'onnxruntime')
    assert status == 0 and checks['Python']['status'] == checks['toy verify']['status'] == 'PASS'
    assert checks['toy time']['facts']['frames'] == 200
    assert json.loads((tmp_path / 'roadsight-report.json').read_text())['passed']


@pytest.mark.skipif(has_gpu(), reason='this machine has a GPU')
def test_no_gpu_is_a_failure_only_where_tensorrt_is_asked_for(doctor, tmp_path):
    status, checks = doctor()
    assert (status, checks['CUDA']['status']) == (0, 'SKIP')
    assert not (tmp_path / 'roadsight-report.json').exists()
    status, checks = doctor('--backend', 'tensorrt')
    assert status == 1 and 'no NVIDIA GPU' in checks['toy build']['detail']
    assert not json.loads((tmp_path / 'roadsight-report.json').read_text())['passed']


def test_a_replaced_numpy_is_named(tmp_path, monkeypatch):
    (tmp_path / 'cv2.py').write_text("raise AttributeError('_ARRAY_API not found')")
    monkeypatch.setenv('PYTHONPATH', str(tmp_path))
    status, detail, _ = machine._python()
    assert status == FAIL and 'Install `numpy<2`' in detail


def test_dds_settings_that_lose_frames_are_named(monkeypatch):
    monkeypatch.setattr(machine, 'find_spec', lambda _: True)
    monkeypatch.setenv('RMW_IMPLEMENTATION', 'rmw_fastrtps_cpp')
    for name in dds.PROFILE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(dds, 'SHARED_MEMORY_NEEDED', 1 << 60)
    assert machine._dds()[0] == WARN and '--shm-size' in machine._dds()[1]
    monkeypatch.setenv(dds.PROFILE_VARIABLES[0], 'absent.xml')
    assert 'absent.xml, which does not exist' in machine._dds()[1]


def test_the_report_names_no_user_host_or_folder(monkeypatch):
    monkeypatch.setattr(getpass, 'getuser', lambda: 'nvidia')
    monkeypatch.setattr(socket, 'gethostname', lambda: 'rover7.lab.example')
    detail = "nvidia on rover7: '/data/acme/m/card.yaml' on NVIDIA Orin, run nvidia-smi; 1/2/3"
    (check,) = report_of([Check('x', FAIL, detail, {'log': ['rover7.lab.example']})], None)[
        'checks'
    ]
    assert check['detail'] == "... on ...: '...card.yaml' on NVIDIA Orin, run nvidia-smi; 1/2/3"
    assert check['facts'] == {'log': ['...']}
