"""Put NVIDIA's real Python bindings over placeholder libraries, for a process of their own.

A placeholder driver cannot be unloaded, and would make every later test see a GPU.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from roadsight_core.files import atomic

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
CUDA_BINDINGS = {'cuda-bindings==12.9.10': 12060, 'cuda-bindings==13.4.4': 13000}  # with a driver
TENSORRT_BINDINGS = (
    'tensorrt-cu12-bindings==10.3.0',
    'tensorrt-cu13-bindings==10.16.1.11',
    'tensorrt-cu13-bindings==11.4.0.106',
)
_TENSORRT_SYMBOLS = (
    'createInferBuilder_INTERNAL createInferRefitter_INTERNAL createInferRuntime_INTERNAL '
    'createNvOnnxParser_INTERNAL createNvOnnxParserRefitter_INTERNAL getBuilderPluginRegistry '
    'getPluginRegistry getNvOnnxParserVersion initLibNvInferPlugins'
)


def _installed(cache, requirement, *options):
    """Install a wheel into pytest's cache. NVIDIA's terms keep these out of the repository."""
    folder = cache.mkdir('nvidia') / f'{requirement}-{sys.implementation.cache_tag}'
    if not folder.exists():
        with atomic(folder) as partial:
            pip = [sys.executable, '-m', 'pip', 'install', '--only-binary=:all:', '--no-compile']
            subprocess.run(
                [*pip, '-q', '--no-warn-conflicts', '--target', partial, *options, requirement],
                check=True,
            )
    return folder


def _compile(source, library):
    command = ['gcc', '-shared', '-fPIC', f'-Wl,-soname,{library.name}', '-o', library, '-xc', '-']
    subprocess.run([*command, '-ldl'], input=source, text=True, check=True)


def environment(cache, scratch, cuda, tensorrt=None):
    """Return the variables for these bindings. Without `tensorrt`, the fake one is used."""
    if (sys.platform, platform.machine()) != ('linux', 'x86_64'):
        pytest.skip("NVIDIA's TensorRT bindings for these checks exist only for x86-64 Linux")
    _compile((HERE / 'libcuda.c').read_text(), scratch / 'libcuda.so.1')
    search = [_installed(cache, cuda), ROOT]
    if tensorrt:
        major = tensorrt.partition('==')[2].partition('.')[0]
        stubs = ''.join(f'void *{name}(void) {{ return 0; }}' for name in _TENSORRT_SYMBOLS.split())
        for name in ('nvinfer', 'nvinfer_plugin', 'nvonnxparser'):
            _compile(stubs, scratch / f'lib{name}.so.{major}')
        (scratch / 'tensorrt.py').write_text(
            'from tensorrt_bindings import *\nfrom tensorrt_bindings import __version__\n'
        )
        search += [scratch, _installed(cache, tensorrt, '--no-deps')]
    else:
        search.append(HERE / 'fake_tensorrt')
    folders = {'PYTHONPATH': search, 'LD_LIBRARY_PATH': [scratch]}
    paths = {
        name: os.pathsep.join(filter(None, [*map(str, first), os.environ.get(name)]))
        for name, first in folders.items()
    }
    return os.environ | paths | {'PLACEHOLDER_CUDA': str(CUDA_BINDINGS[cuda])}


def run_tests(path, variables, *options):
    """Run a file of tests in a process of its own. Every one of them must run and pass."""
    command = [
        sys.executable,
        '-m',
        'pytest',
        '-qx',
        '--tb=short',
        '-p',
        'no:cacheprovider',
        path,
        *options,
    ]
    variables = variables | {'PYTEST_DISABLE_PLUGIN_AUTOLOAD': '1'}
    done = subprocess.run(command, env=variables, cwd=ROOT, capture_output=True, text=True)
    summary = done.stdout.strip().rpartition('\n')[2]
    if done.returncode or 'passed' not in summary or 'skipped' in summary:
        pytest.fail(done.stdout + done.stderr, pytrace=False)
