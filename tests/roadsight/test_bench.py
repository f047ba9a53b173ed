import importlib.util

import pytest

from roadsight_core.bundle import open_bundle
from tests.support.command import roadsight

QUICK = ('--backend', 'onnxruntime', '--size', '320x180', '--frames', 3, '--seconds', 1)


def bench(*arguments):
    finished = roadsight('bench', *QUICK, '--no-paper', *arguments)
    assert finished.status == 0, finished.err
    return finished


def test_python_is_split_by_stage_and_set_against_a_peer(tmp_path):
    bundle = open_bundle('road-fast')
    asked = '--model', 'lanes-fast+road-fast', '--interface', 'python', '--peer', bundle.graph_path
    peer, raw, jpeg = bench(*asked, '--json', '--plot', tmp_path / 'plot.svg').json['rows']
    assert peer['size'] == '{}x{}'.format(*bundle.card.input_size)
    assert (raw['input'], jpeg['input'], raw['frames']) == ('raw', 'jpeg', 3)
    assert list(raw['stages_ms']) == ['decode', 'resize', 'graph', 'result']
    assert 0 < raw['stages_ms']['graph'] <= raw['median_ms'] <= raw['p99_ms']
    assert raw['times_as_fast'] == {'model.onnx': peer['median_ms'] / raw['median_ms']}
    assert raw['startup_s'] > 0 and raw['memory_mb'] > 0
    assert 'lanes-fast+road-fast' in (tmp_path / 'plot.svg').read_text()


def test_run_is_timed_on_every_kind_of_input():
    table = bench('--model', 'lanes-fast', '--interface', 'run').out
    for feed in ('images', 'video', 'raw bag', 'jpeg bag'):
        assert f'320x180 {feed}' in table


@pytest.mark.skipif(not importlib.util.find_spec('rclpy'), reason='needs rclpy')
def test_live_nodes_answer_over_dds():
    models = 'lanes-fast+composition-fast+road-fast'
    rows = bench('--model', models, '--interface', 'node', '--json').json['rows']
    assert [(row['input'], row['frames']) for row in rows] == [('raw', 3), ('jpeg', 3)]
    assert all(0 < row['median_ms'] <= row['p99_ms'] for row in rows)


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        (['--model', 'lanes-fast+nothing'], "Unknown model 'nothing'"),
        (['--interface', 'radio'], "Unknown interface 'radio'"),
        (['--size', '720p'], 'not a size'),
        (['--peer', 'absent.onnx'], 'not a file'),
        (['--plot', 'plot.doc'], 'Cannot draw'),
    ],
)
def test_bad_options_are_refused_before_any_timing(arguments, message):
    assert message in roadsight('bench', *arguments).error
