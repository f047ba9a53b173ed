"""The buffer and graph code on a real GPU. test_simulated.py runs these on a placeholder too."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from roadsight_core.backends import UnavailableError
from roadsight_core.backends.cuda.device import open_device
from roadsight_core.errors import RoadsightError
from tests.support.gpu.add_one import BLANK, AddOne

pytestmark = pytest.mark.gpu


@pytest.fixture
def device():
    try:
        return open_device(0)
    except UnavailableError as error:
        pytest.skip(str(error))


def round_trip(runner, seed):
    x = np.random.default_rng(seed).integers(0, 256, BLANK.shape, np.uint8)
    y = runner.run({'x': x}, junk=True)['y']
    assert np.array_equal(y, x + 1)
    return y


def test_the_fields_of_the_cache_key_are_sane(device):
    fields = device.identity()
    assert fields['gpu'].isprintable() and fields['gpu'] == fields['gpu'].strip() != ''
    assert 5 <= float(fields['capability']) < 30
    assert fields['multiprocessors'] > 0 and fields['driver'] >= 12000
    free, total = device.memory()
    assert 0 < free <= total


@pytest.mark.parametrize('mapped', [False, True])
def test_buffers_are_aligned_and_results_are_copies(device, mapped):
    program = AddOne(device)
    runner = program.runner(mapped)
    first = round_trip(runner, 0)
    kept = first.copy()
    round_trip(runner, 1)
    runner.close()
    assert np.array_equal(first, kept)
    assert all(address % 256 == 0 for address in program.addresses.values())


def test_replay_gives_each_frame_its_own_output_like_a_plain_enqueue(device):
    program = AddOne(device)
    runner = program.runner()
    for seed in range(1000):
        round_trip(runner, seed)
    assert runner.captured and program.enqueues == 2
    runner.drop_graph()
    for seed in range(1000):
        round_trip(runner, seed)
    assert program.enqueues == 1002
    runner.close()


@pytest.mark.parametrize('fault', ['wait', 'refuse'])
def test_a_failed_capture_leaves_plain_enqueues_working(device, fault, caplog):
    runner = AddOne(device, in_capture=fault).runner()
    assert not runner.captured
    assert caplog.text.count('CUDA graph unavailable') == 1
    round_trip(runner, 0)
    runner.close()


def test_other_threads_may_call_and_are_left_without_a_context(device):
    def work(seed):
        round_trip(runner, seed)
        return int(device.call('cuCtxGetCurrent'))

    runner = AddOne(device).runner()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(200))) == {0}
        pool.submit(runner.close).result()


def test_other_threads_advance_during_the_wait(device):
    runner = AddOne(device, delay_s=0.3).runner()
    frame = threading.Thread(target=round_trip, args=(runner, 0))
    frame.start()
    turns = 0
    while frame.is_alive():
        time.sleep(0.002)
        turns += 1
    runner.close()
    assert turns > 8


def test_inputs_of_another_shape_or_type_are_refused(device):
    runner = AddOne(device).runner()
    for inputs in ({'x': BLANK[:1]}, {'x': BLANK.astype(bool)}, {}):
        with pytest.raises(RoadsightError, match='The graph takes'):
            runner.run(inputs)
    runner.close()
    runner.close()
    with pytest.raises(RoadsightError, match='closed'):
        runner.run({'x': BLANK})


def test_free_memory_is_steady_over_many_cycles(device):
    def cycle():
        runner = AddOne(device).runner()
        round_trip(runner, 0)
        runner.close()

    cycle()
    before = device.memory()[0]
    for _ in range(100):
        cycle()
    assert before - device.memory()[0] < 8 << 20


def test_an_illegal_address_is_fatal_and_says_so(device):
    code = """
from roadsight_core.backends.cuda.device import open_device
from tests.support.gpu.add_one import BLANK, AddOne
program = AddOne(open_device(0))
runner = program.runner()
runner.drop_graph()
program.addresses['y'] = 0
try:
    runner.run({'x': BLANK})
finally:
    runner.close()
    print(program.released)
"""
    done = subprocess.run([sys.executable, '-c', code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, 'True\n')
    assert 'DeviceLostError' in done.stderr.splitlines()[-1]
    assert 'CUDA_ERROR_ILLEGAL_ADDRESS' in done.stderr
