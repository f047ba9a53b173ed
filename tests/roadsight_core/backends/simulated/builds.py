"""Builds in a child process: what is retried, what is remembered, and what is left behind."""

import os
import threading
import time
from pathlib import Path

import pytest

from roadsight_core.backends import CancelledError, TransientError
from roadsight_core.backends.trt import cache
from roadsight_core.errors import RoadsightError
from tests.support.toy_model import write_toy_model


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def builder_is_gone(rig):
    status = Path('/proc', rig.journal.read_text().split()[1], 'stat')
    try:
        return status.read_text().split()[2] == 'Z'
    except OSError:
        return True


def test_a_build_runs_elsewhere_reports_progress_and_is_retried_after_lack_of_memory(rig):
    rig.faults('build_memory@1', 'skips')
    said = []
    rig.open(progress=said.append)
    assert said[0] == 'Building the fp16 TensorRT engine of toy (0 s)'
    assert any('out of memory' in line and 'Trying again' in line for line in said)
    assert rig.builds == 2 and rig.files == ['engine', 'json']
    assert str(os.getpid()) not in rig.journal.read_text().split()


def test_a_killed_build_leaves_no_entry_and_is_not_held_against_the_next(rig):
    rig.faults('killed')
    with pytest.raises(TransientError, match='probably ran out of memory'):
        rig.open()
    assert rig.builds == 2 and rig.files == []


def test_a_wrong_engine_is_never_published_and_auto_goes_on_to_fp32(rig, caplog):
    rig.faults('wrong_fp16')
    with pytest.raises(RoadsightError, match='disagrees with the reference'):
        rig.open()
    assert rig.files == ['failed.json']
    with pytest.raises(RoadsightError, match=r'disagrees.*roadsight build --force'):
        rig.open()
    assert rig.builds == 1
    assert rig.open('auto').describe() == 'tensorrt (fp32) on Placeholder GPU'
    assert 'Trying a higher precision' in caplog.text


def test_a_crash_is_remembered_only_for_a_while(rig, monkeypatch):
    rig.faults('crash@1')
    for _ in range(2):
        with pytest.raises(TransientError, match='crashed'):
            rig.open()
    assert rig.builds == 1
    monkeypatch.setattr(cache, 'DOUBTFUL_FAILURE_S', 0)
    rig.open()
    assert rig.files == ['engine', 'json']


def test_a_build_that_takes_too_long_is_ended(rig):
    rig.faults('hang')
    with pytest.raises(TransientError, match='The build took over'):
        rig.open(build_timeout_s=0.3)
    assert rig.files == ['failed.json']


def test_a_cancelled_build_ends_its_child(rig):
    rig.faults('hang')
    cancel = threading.Event()
    threading.Thread(target=lambda: (wait_for(lambda: rig.builds), cancel.set())).start()
    with pytest.raises(CancelledError):
        rig.open('auto', cancel=cancel)
    assert builder_is_gone(rig) and rig.files == []


def test_a_killed_parent_takes_its_build_along_and_blocks_nobody(rig):
    rig.faults('hang@1')
    with rig.start('build', rig.bundle.folder) as parent:
        wait_for(lambda: rig.builds)
        parent.kill()
    wait_for(lambda: builder_is_gone(rig))
    assert rig.files == ['job']
    rig.open()
    assert rig.files == ['engine', 'json']


def test_processes_that_start_together_build_each_model_once_and_one_at_a_time(rig):
    rig.faults('slow')
    other = write_toy_model(rig.folder / 'other', seed=1)
    processes = [rig.start('build', each.folder) for each in (rig.bundle, rig.bundle, other)]
    for process in processes:
        assert 'ready and verified' in process.communicate()[0]
    assert rig.journal.read_text().split()[::2] == ['start', 'end', 'start', 'end']


def test_an_unwritable_cache_still_works(rig, caplog):
    (rig.folder / 'cache').write_text('a file, where not even root can make a folder')
    rig.open()
    rig.open()
    assert rig.builds == 1 and 'is not writable' in caplog.text
    (spare,) = rig.folder.glob('roadsight-engines-*')
    assert spare.stat().st_mode & 0o777 == 0o700
