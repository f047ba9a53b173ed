import numpy as np
import pytest

from roadsight_core.backends import BackendOptions, UnavailableError, open_backend
from roadsight_core.backends.cuda.device import has_gpu
from roadsight_core.backends.onnx_runtime import OnnxRuntimeBackend
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.verify import Reference
from tests.support.toy_model import parse, write_toy_model

without_gpu = pytest.mark.skipif(has_gpu(), reason='this machine has a GPU')


@pytest.fixture
def toy(tmp_path):
    return write_toy_model(tmp_path / 'toy')


@without_gpu
def test_tensorrt_by_name_fails_with_cause_and_fix(toy):
    with pytest.raises(UnavailableError, match=r'no NVIDIA GPU.*Install the driver.*onnxruntime'):
        open_backend(toy, BackendOptions('tensorrt'))


@without_gpu
def test_auto_runs_on_the_cpu_and_says_so(toy):
    backend = open_backend(toy, BackendOptions())
    assert backend.describe() == 'onnxruntime (fp32) on the CPU. No NVIDIA GPU was found.'
    assert not backend.degraded
    reference = Reference(toy)
    assert np.allclose(backend.run(reference.inputs())['score'], reference.outputs()['score'])


@pytest.mark.parametrize('options', [{'backend': 'cuda'}, {'precision': 'half'}])
def test_an_unknown_name_lists_the_known_ones(toy, options):
    with pytest.raises(RoadsightError, match=r'Unknown.*Use one of auto, '):
        open_backend(toy, BackendOptions(**options))


def test_a_cut_off_graph_gives_one_line(toy, capfd):
    toy.graph_path.write_bytes(toy.graph_path.read_bytes()[:999])
    with pytest.raises(RoadsightError, match=r'does not load.*export the model again'):
        open_backend(toy, BackendOptions('onnxruntime'))
    assert capfd.readouterr().err == ''


def test_nan_is_never_returned_on_the_cpu_either():
    graph = parse('g (float[1] x) => (float[1] y) { y = Sqrt (x) }').SerializeToString()
    with pytest.raises(RoadsightError, match="'y' is not finite"):
        OnnxRuntimeBackend(graph).run({'x': np.float32([-1])})
