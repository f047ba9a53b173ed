"""Loading, caching, verifying and running, from one engine that is built once."""

import json
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorrt

from roadsight_core.backends import TransientError, UnavailableError, auto
from roadsight_core.backends.cuda import device
from roadsight_core.backends.trt import library
from roadsight_core.backends.trt.builder import build_plan
from roadsight_core.backends.trt.engine import TensorRTBackend, UnfitPlanError
from roadsight_core.errors import RoadsightError
from roadsight_core.graph.verify import DisagreementError, Reference, digest

_built = []


@pytest.fixture
def cached(rig):
    """The rig with an engine in its cache, and no build in its journal."""
    if _built:
        shutil.copytree(_built[0], rig.engines)
    else:
        rig.open().close()
        _built.append(shutil.copytree(rig.engines, rig.folder / 'copy'))
        rig.journal.write_text('')
    return rig


def load(rig):
    plan = tensorrt._HEADER + rig.bundle.graph_path.read_bytes()
    return TensorRTBackend(library.TensorRT(0), plan, Reference(rig.bundle), 'fp32', False)


@pytest.mark.parametrize('mapped', [False, True])
def test_auto_runs_the_cached_fp16_engine_as_one_graph_a_frame(cached, libcuda, mapped):
    backend, reference = cached.open('auto', mapped_memory=mapped), Reference(cached.bundle)
    assert backend.describe() == 'tensorrt (fp16) on Placeholder GPU'
    assert cached.builds == 0 and cached.files == ['engine', 'json']
    assert cached.engines.stat().st_mode & 0o777 == 0o700
    before, cases = libcuda.placeholder_graph_launches(), 'ab' * 10
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(backend.run, map(reference.inputs, cases)))
    assert libcuda.placeholder_graph_launches() - before == len(cases)
    for case, result in zip(cases, results, strict=True):
        assert np.allclose(result['score'], reference.outputs(case)['score'], atol=1e-3)


def test_objects_are_released_in_order(cached):
    backend = cached.open()
    tensorrt._released.clear()
    backend.close()
    assert tensorrt._released == ['context', 'engine', 'runtime']


@pytest.mark.parametrize('damage', ['cut off', 'flipped bit', 'foreign', 'bad record', 'wrong'])
def test_a_bad_entry_is_rebuilt_once(cached, damage, caplog):
    (engine,), (record,) = cached.engines.glob('*.engine'), cached.engines.glob('*.json')
    plan = engine.read_bytes()
    if damage == 'cut off':
        engine.write_bytes(plan[:-100])
    elif damage == 'flipped bit':
        engine.write_bytes(plan[:3000] + bytes([plan[3000] ^ 1]) + plan[3001:])
    elif damage == 'foreign':
        engine.write_bytes(plan := plan.replace(b'10.3.0', b'10.7.0', 1))
        record.write_text(json.dumps(json.loads(record.read_text()) | {'sha256': digest(plan)}))
    elif damage == 'bad record':
        record.write_text('[')
    else:
        cached.faults('wrong@0')
    cached.open()
    cached.open()
    assert cached.builds == 1
    assert caplog.text.count('Rebuilding once') == 1


def test_another_gpu_or_setting_has_another_key(cached):
    cached.faults('parse')  # which shows that a build was started
    with pytest.raises(RoadsightError, match='cannot parse'):
        cached.open(workspace_mib=512)
    cached.setenv('PLACEHOLDER_CAPABILITY', '86')
    device.open_device.cache_clear()
    with pytest.raises(RoadsightError, match='cannot parse'):
        cached.open()


def test_a_read_only_cache_serves_its_engines(cached, monkeypatch):
    monkeypatch.setattr(tempfile, 'TemporaryFile', None)  # any attempt to write would fail
    cached.open()
    assert cached.builds == 0


def test_engines_that_others_could_have_written_are_not_loaded(cached, caplog):
    cached.engines.chmod(0o777)
    cached.open()
    assert cached.builds == 1 and 'others can write' in caplog.text


@pytest.mark.parametrize('fault', ['load_memory', 'no_context'])
def test_lack_of_memory_at_load_keeps_the_entry(cached, fault):
    cached.faults(fault)
    with pytest.raises(TransientError, match='memory'):
        cached.open()
    cached.faults()
    cached.open()
    assert cached.builds == 0


def test_auto_leaves_the_cpu_when_memory_comes_back(cached, monkeypatch, caplog):
    monkeypatch.setattr(auto, 'FIRST_RETRY_S', 0.01)
    cached.faults('load_memory')
    backend, inputs = cached.open('auto'), Reference(cached.bundle).inputs()
    assert (backend.name, backend.degraded) == ('onnxruntime', True)
    assert 'out of memory' in backend.fallback_reason and 'not on TensorRT' in caplog.text
    on_cpu = backend.run(inputs)
    cached.faults()
    backend._thread.join(60)
    assert backend.describe() == 'tensorrt (fp16) on Placeholder GPU' and not backend.degraded
    assert np.allclose(backend.run(inputs)['score'], on_cpu['score'], atol=1e-3)


def test_closing_ends_the_retries(cached):
    cached.faults('load_memory')
    backend = cached.open('auto')
    backend.close()
    assert not backend._thread.is_alive()


def test_nan_is_never_returned(cached):
    backend, inputs = cached.open(), Reference(cached.bundle).inputs()
    cached.faults('nan')
    with pytest.raises(RoadsightError, match=r'not finite in FP16. Use precision fp32'):
        backend.run(inputs)
    cached.faults()
    assert np.isfinite(backend.run(inputs)['score']).all()


def test_without_a_graph_a_refused_enqueue_gives_nothing(cached, caplog):
    cached.faults('capture')
    backend = cached.open()
    assert 'CUDA graph unavailable; continuing without it' in caplog.text
    cached.faults('enqueue')
    with pytest.raises(RoadsightError, match='did not run the frame'):
        backend.run(Reference(cached.bundle).inputs())


@pytest.mark.parametrize(
    ('fault', 'kind', 'message'),
    [
        ('no_cuda', UnavailableError, 'CUDA did not start'),
        ('format', UnfitPlanError, 'inputs and outputs'),
        ('location', UnfitPlanError, 'inputs and outputs'),
        ('bind', RoadsightError, 'Internal error in set_tensor_address'),
        ('enqueue', RoadsightError, 'did not run'),
        ('wrong', DisagreementError, r'disagrees.*limit 0.995.*TensorRT 10.3.0, CUDA 12.6'),
        ('stale', DisagreementError, 'disagrees'),
        ('nan', DisagreementError, 'not finite'),
    ],
)
def test_each_step_of_a_load_can_fail(rig, fault, kind, message):
    rig.faults(fault)
    with pytest.raises(kind, match=message):
        load(rig)


@pytest.mark.parametrize(
    ('fault', 'message'),
    [
        ('no_cuda', 'CUDA did not start'),
        ('no_network', 'no network'),
        ('no_parser', 'no ONNX parser'),
        ('parse', "Resize 'node_7': Assertion failed: mode"),
        ('no_config', 'no builder settings'),
        ('no_kernel', r'could not compile conv_3\. Raise the workspace.*any implementation'),
        ('build_memory', 'ran out of memory'),
    ],
)
def test_each_step_of_a_build_can_fail(rig, fault, message):
    rig.faults(fault)
    trt = library.TensorRT(0)
    with pytest.raises(RoadsightError, match=message) as caught, trt.device.current():
        build_plan(trt, b'graph', 1024)
    assert isinstance(caught.value, TransientError) == (fault == 'build_memory')
    assert 'chatter' not in str(caught.value) and '\n' not in str(caught.value)


@pytest.mark.parametrize(
    ('version', 'capability', 'message'),
    [
        ('8.6.2', 87, 'older than 10.3'),
        ('10.3.0', 61, 'cannot target Placeholder GPU'),
        ('10.7.0', 120, 'RTX 50'),
    ],
)
def test_unsupported_versions_are_refused(rig, monkeypatch, version, capability, message):
    monkeypatch.setattr(tensorrt, '__version__', version)
    monkeypatch.setattr(library, '_load', library._load.__wrapped__)
    rig.setenv('PLACEHOLDER_CAPABILITY', str(capability))
    with pytest.raises(UnavailableError, match=message):
        rig.open()


def test_a_newer_version_is_tried_with_a_warning(rig, monkeypatch, caplog):
    monkeypatch.setattr(tensorrt, '__version__', '12.0.1')
    monkeypatch.setattr(library, '_load', library._load.__wrapped__)
    load(rig).close()
    assert 'newer than 11.x' in caplog.text


@pytest.mark.parametrize(
    ('error', 'on_jetson', 'message'),
    [
        ("No module named 'tensorrt'", False, 'pip install tensorrt-cu12'),
        ("No module named 'tensorrt'", True, 'JetPack, not pip.*--system-site-packages'),
        ('libnvdla_compiler.so: cannot open', True, 'nvidia-l4t-dla-compiler'),
    ],
)
def test_a_failed_import_names_the_fix(rig, monkeypatch, error, on_jetson, message):
    (rig.folder / 'tensorrt.py').write_text(f'raise ImportError({error!r})')
    if on_jetson:
        (rig.folder / 'release').write_text('# R36 (release), REVISION: 4.0\n')
    monkeypatch.setattr(device, 'L4T_RELEASE', rig.folder / 'release')
    monkeypatch.syspath_prepend(rig.folder)
    monkeypatch.delitem(sys.modules, 'tensorrt')
    monkeypatch.setattr(library, '_load', library._load.__wrapped__)
    monkeypatch.setattr(auto, 'find_spec', lambda _: None)
    with pytest.raises(UnavailableError, match=message):
        rig.open()
    backend = rig.open('auto', precision='fp16')
    assert (backend.name, backend.precision, backend.degraded) == ('onnxruntime', 'fp32', True)
