"""Run the files in simulated/, each in a process with NVIDIA's bindings over placeholders."""

from pathlib import Path

import pytest

from tests.support.gpu.libraries import CUDA_BINDINGS, TENSORRT_BINDINGS, environment, run_tests

HERE = Path(__file__).parent
JETPACK_6 = next(iter(CUDA_BINDINGS))


@pytest.mark.parametrize('cuda', CUDA_BINDINGS)
def test_cuda_calls_on_the_real_bindings(cuda, cache, tmp_path):
    variables = environment(cache, tmp_path, cuda)
    run_tests(HERE / 'test_cuda_runner.py', variables, HERE / 'simulated' / 'driver_faults.py')


@pytest.mark.parametrize('tensorrt', TENSORRT_BINDINGS)
def test_names_and_signatures_on_the_real_bindings(tensorrt, cache, tmp_path):
    variables = environment(cache, tmp_path, JETPACK_6, tensorrt)
    run_tests(HERE / 'simulated' / 'real_bindings.py', variables)


@pytest.mark.parametrize('name', ['engines', 'builds', 'commands'])
def test_behaviour_on_a_fake_tensorrt(name, cache, tmp_path):
    run_tests(HERE / 'simulated' / f'{name}.py', environment(cache, tmp_path, JETPACK_6))
