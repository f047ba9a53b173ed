"""`roadsight build` and `roadsight doctor`, and the shipped models, on the fake TensorRT."""

import json

import pytest
from typer.testing import CliRunner

from roadsight.cli import app
from roadsight.doctor import machine
from roadsight_core.bundle import open_bundle
from roadsight_core.graph.derive import derive_model
from tests.support.toy_model import toy_frame


@pytest.fixture
def command(rig, monkeypatch):
    monkeypatch.chdir(rig.folder)
    monkeypatch.setattr(machine, '_try_python', lambda _: ('4.5.4', ''))  # tested elsewhere
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)))


def steps(rig):
    report = json.loads((rig.folder / 'roadsight-report.json').read_text())
    return report, {check['step']: check for check in report['checks']}


def test_force_clears_a_recorded_failure(rig, command):
    rig.faults('no_kernel@1')
    assert 'could not compile' in str(command('build', rig.bundle.folder).exception)
    assert 'builds have failed' in command('doctor', '--model', rig.bundle.folder).output
    assert 'ready and verified' in command('build', rig.bundle.folder, '--force').output
    assert rig.files == ['engine', 'json']


def test_doctor_builds_reloads_verifies_and_times(rig, command):
    result = command('doctor', '--backend', 'tensorrt', '--model', rig.bundle.folder)
    report, checks = steps(rig)
    assert result.exit_code == 0 and report['passed'] and rig.builds == 1
    assert [check['status'] for name, check in checks.items() if 'toy' in name] == ['PASS'] * 6
    assert checks['toy time']['facts']['frames'] == 200
    assert checks['TensorRT']['facts']['tensorrt'] == '10.3.0'
    assert str(rig.folder) not in json.dumps(report) and rig.files == []


def test_doctor_reports_a_wrong_engine(rig, command):
    rig.faults('wrong')
    result = command('doctor', '--backend', 'tensorrt', '--model', rig.bundle.folder)
    report, checks = steps(rig)
    assert result.exit_code == 1 and not report['passed']
    assert 'disagrees with the reference' in checks['toy build']['detail']


def test_a_calibrated_folder_runs_in_int8(rig):
    rig.bundle = derive_model(rig.bundle, rig.folder / 'int8', [toy_frame(n) for n in range(8)])
    assert rig.open('auto').describe() == 'tensorrt (int8) on Placeholder GPU'


def test_a_shipped_model_builds_and_verifies(rig):
    rig.bundle = open_bundle('lanes-fast')
    assert rig.open('auto').name == 'tensorrt'
