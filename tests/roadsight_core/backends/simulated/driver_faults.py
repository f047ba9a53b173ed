"""Each CUDA call fails in turn."""

import pytest

from roadsight_core.backends import DeviceLostError, TransientError, UnavailableError
from roadsight_core.backends.cuda.device import has_gpu, open_device
from roadsight_core.errors import RoadsightError
from tests.support.gpu.add_one import BLANK, AddOne


@pytest.mark.parametrize(
    'call',
    ['cuStreamCreate', 'cuEventCreate', 'cuMemHostAlloc', 'cuMemAlloc', 'cuMemcpyDtoHAsync'],
)
def test_a_half_finished_load_frees_everything(libcuda, call):
    program, before = AddOne(open_device(0)), libcuda.placeholder_live()
    libcuda.placeholder_fail(call.encode(), 2)
    with pytest.raises(TransientError, match=f'out of memory .{call}'):
        program.runner()
    assert program.released and libcuda.placeholder_live() == before


@pytest.mark.parametrize(
    'call', ['cuStreamBeginCapture', 'cuStreamEndCapture', 'cuGraphInstantiateWithFlags']
)
def test_a_graph_is_not_required(libcuda, call):
    before = libcuda.placeholder_live()
    libcuda.placeholder_fail(call.encode(), 900)
    runner = AddOne(open_device(0)).runner()
    assert not runner.captured and (runner.run({'x': BLANK})['y'] == 1).all()
    runner.close()
    assert libcuda.placeholder_live() == before


@pytest.mark.parametrize('call', ['cuGraphLaunch', 'cuEventRecord', 'cuEventSynchronize'])
@pytest.mark.parametrize('status', [400, 700, 702, 716, 719])
def test_a_failed_frame_gives_nothing(libcuda, call, status):
    runner = AddOne(open_device(0)).runner()
    libcuda.placeholder_fail(call.encode(), status)
    with pytest.raises(RoadsightError, match=call) as caught:
        runner.run({'x': BLANK})
    assert isinstance(caught.value, DeviceLostError) == (status != 400)
    assert ('please report it' in str(caught.value)) == (status == 400)
    libcuda.placeholder_fail(b'', 0)
    assert (runner.run({'x': BLANK + 5})['y'] == 6).all()
    runner.close()


def test_close_goes_on_past_an_error(libcuda):
    before = libcuda.placeholder_live()
    runner = AddOne(open_device(0)).runner()
    libcuda.placeholder_fail(b'cuGraphExecDestroy', 400)
    runner.close()
    assert libcuda.placeholder_live() == before + 1


@pytest.mark.parametrize(
    ('name', 'value', 'kind', 'message'),
    [
        ('INIT', 100, UnavailableError, 'no NVIDIA GPU'),
        ('INIT', 803, UnavailableError, r'CUDA did not start.*offers CUDA 1[23]\.'),
        ('INIT', 35, UnavailableError, 'CUDA did not start'),
        ('INIT', 802, TransientError, 'not ready'),
        ('CUDA', 11040, UnavailableError, 'JetPack 6.1'),
        ('CUDA', 14000, UnavailableError, r"pip install 'cuda-bindings>=12.9.1,==14.\*'"),
    ],
)
def test_a_driver_that_does_not_start(libcuda, monkeypatch, name, value, kind, message):
    monkeypatch.setenv(f'PLACEHOLDER_{name}', str(value))
    with pytest.raises(kind, match=message):
        open_device(0)
    assert has_gpu() == (value != 100)


def test_a_gpu_that_is_not_there(libcuda):
    with pytest.raises(UnavailableError, match='no GPU 1'):
        open_device(1)
