"""Fixtures for the files here, which only test_simulated.py can give the libraries they need."""

import ctypes
import subprocess
import sys
import tempfile

import pytest

from roadsight_core.backends import BackendOptions, open_backend
from roadsight_core.backends.cuda.device import open_device
from roadsight_core.backends.trt import provider
from tests.support.toy_model import write_toy_model


class Rig:
    """A toy model, an empty cache and the switches of the fake libraries."""

    def __init__(self, bundle, folder, monkeypatch):
        self.bundle, self.folder, self.setenv = bundle, folder, monkeypatch.setenv
        self.engines = folder / 'cache' / 'engines'
        self.journal = folder / 'journal'
        self.journal.touch()
        self.setenv('ROADSIGHT_CACHE', str(folder / 'cache'))
        self.setenv('FAKE_TRT_JOURNAL', str(self.journal))
        self.setenv('TMPDIR', str(folder))
        monkeypatch.setattr(tempfile, 'tempdir', str(folder))
        monkeypatch.setattr(provider, 'RETRY_PAUSES_S', (0,))
        self.opened = []

    def faults(self, *names):
        self.setenv('FAKE_TRT', ','.join(names))

    def open(self, backend='tensorrt', **options):
        self.opened.append(open_backend(self.bundle, BackendOptions(backend, **options)))
        return self.opened[-1]

    def start(self, *arguments):
        command = [sys.executable, '-m', 'roadsight', *map(str, arguments)]
        pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.folder, text=True, **pipes)

    @property
    def builds(self):
        return self.journal.read_text().count('start')

    @property
    def files(self):
        """The kinds of file in the cache, other than locks."""
        return sorted({path.name.partition('.')[2] for path in self.engines.iterdir()} - {'lock'})


@pytest.fixture(scope='session')
def toy(tmp_path_factory):
    return write_toy_model(tmp_path_factory.mktemp('models') / 'toy')


@pytest.fixture
def libcuda():
    library = ctypes.CDLL('libcuda.so.1')
    open_device.cache_clear()
    yield library
    library.placeholder_fail(b'', 0)


@pytest.fixture
def rig(toy, tmp_path, monkeypatch, libcuda):
    rig = Rig(toy, tmp_path, monkeypatch)
    yield rig
    for backend in rig.opened:
        backend.close()
    assert libcuda.placeholder_live() == 0
