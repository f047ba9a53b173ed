"""Large images between processes. These need a machine that is not overloaded."""

import signal

import pytest

from roadsight_core.ros.dds import profile_environment
from tests.support.paint_models import street, write_scene_model
from tests.support.ros import Bench

pytestmark = pytest.mark.slow
NODE, LABELS, PEER = 'hssn_node', 'hssn/class/labels', 'tests.support.peer'
FRAMES, RATE = 60, 10


@pytest.fixture
def bench(tmp_path):
    with Bench() as bench:
        bench.start('hssn_ros', model=write_scene_model(tmp_path / 'paint'), frozen_after=0)
        bench.listen(LABELS)
        bench.status(NODE, lambda status: status['state'] == 'running')
        yield bench


@pytest.mark.parametrize(
    ('reliability', 'our_profile', 'share'), [('best_effort', True, 0.98), ('reliable', False, 0.9)]
)
def test_1080p_frames_come_out(bench, reliability, our_profile, share):
    environment = profile_environment() if our_profile else {}
    camera = bench.start(PEER, 'camera', reliability, FRAMES, RATE, environment=environment)
    bench.until(lambda: camera.popen.poll() is not None)
    print(f'{reliability}: {len(bench.heard[LABELS])} of {FRAMES}', bench.status(NODE))
    assert len(bench.heard[LABELS]) >= share * FRAMES


def test_a_stock_best_effort_cameras_loss_is_named_with_its_fix(bench):
    bench.start(PEER, 'camera', 'best_effort', 1000, 20)
    ((variable, path),) = profile_environment().items()
    assert f'{variable}={path}' in bench.says(NODE, 'lost in transport')['message']


def test_a_stalled_viewer_holds_up_no_labels(bench):
    viewer = bench.start(PEER, 'viewer', 'hssn/overlay', 'hssn/class/color')
    bench.until(lambda: 'seen' in viewer.log, lambda: bench.send(street()[0]))
    bench.stop_publishing()
    viewer.popen.send_signal(signal.SIGSTOP)
    environment = profile_environment()
    camera = bench.start(PEER, 'camera', 'reliable', FRAMES, RATE, environment=environment)
    bench.until(lambda: camera.popen.poll() is not None)
    answered = [image for image in bench.heard[LABELS] if image.width == 1920]
    print(f'stalled viewer: {len(answered)} of {FRAMES}', bench.status(NODE))
    assert len(answered) >= 0.9 * FRAMES
