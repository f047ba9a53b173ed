"""How a node starts, waits, fails and ends."""

import numpy as np
import pytest

from roadsight_core.messages import IMAGE, Header, time_fields
from roadsight_core.ros.health import ERROR, WARN
from tests.support.paint_models import street, write_scene_model
from tests.support.ros import Bench, pixels_of
from tests.support.ros_types import INSTALLED

NODE, LABELS, TROUBLED = 'hssn_node', 'hssn/class/labels', 'tests.support.troubled_node'
RGB, IDS = street()


@pytest.fixture(scope='module')
def model(tmp_path_factory):
    return write_scene_model(tmp_path_factory.mktemp('models') / 'paint')


@pytest.fixture
def bench():
    with Bench() as bench:
        yield bench


def test_a_node_started_by_hand_says_what_is_wrong_and_ends_quietly(bench, model):
    from rclpy.qos import ReliabilityPolicy

    override = f'qos_overrides.{bench.namespace}/{LABELS}.publisher.reliability'
    parameters = {'autostart': 'false', 'use_sim_time': 'true', 'max_rat': 5}
    file = model.parent / 'parameters.yaml'
    file.write_text(f'/**:\n  ros__parameters:\n    {override}: best_effort\n')
    process = bench.start('hssn_ros', ros=['--params-file', file], model=model, **parameters)
    assert bench.state(NODE) == 'unconfigured'
    assert not bench.transition(NODE, 'activate')
    assert bench.transition(NODE, 'configure')
    assert bench.transition(NODE, 'activate')

    bench.listen(LABELS, reliable=False)
    (publisher,) = bench.node.get_publishers_info_by_topic(f'{bench.namespace}/{LABELS}')
    assert publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT

    # Simulated time stands still here, and diagnostics must come all the same.
    for topic in ('cam/depth/image_raw', 'cam/image_raw'):
        bench.publisher(topic, IMAGE)
    status = bench.says(NODE, f'Try image:={bench.namespace}/cam/image_raw')
    assert status['level'] == ERROR
    assert f'No images on {bench.namespace}/image. Publishers: none.' in status['message']
    assert ('vision_msgs is not installed' in status['message']) != INSTALLED

    bench.publisher('image', IMAGE, reliable=False)
    bench.says(NODE, f'{bench.namespace}/bench (sensor_msgs/msg/Image, best_effort)')
    bench.set(NODE, reliability='reliable')
    bench.says(NODE, 'set reliability to auto')
    bench.set(NODE, reliability='auto')

    def a_second_late():
        bench.send(RGB)
        clock = {'clock': time_fields(bench.stamp_ns + 10**9)}
        bench.publish('/clock', 'rosgraph_msgs/msg/Clock', clock)

    bench.status(NODE, lambda status: 900 < status.get('age_ms', 0) < 1200, a_second_late)
    assert process.interrupt() == 0
    assert "There is no parameter 'max_rat'. Did you mean 'max_rate'?" in process.log
    assert 'Traceback' not in process.log


@pytest.mark.parametrize(
    ('module', 'parameters', 'cause'),
    [
        ('hssn_ros', {'model': 'rode-fast'}, "Unknown model 'rode-fast'"),
        ('hssn_ros', {'backend': 'tensorrt', 'device': 63}, 'GPU'),
        ('hssn_ros', {'bit_depth': 20}, 'bit_depth: Input should be less than or equal to 16'),
        (
            'semline_ros',
            {},
            'paint is a scenes model. This node needs one for lanes or composition',
        ),
    ],
)
def test_a_bad_start_is_one_line_and_a_failure(bench, model, module, parameters, cause):
    process = bench.start(module, **{'model': model, **parameters})
    assert process.wait() == 1
    # A slow machine has time to miss the camera as well.
    (line,) = [x for x in process.log.splitlines() if '[WARN]' not in x and 'No images' not in x]
    assert cause in line


def test_it_answers_and_reports_progress_while_an_engine_builds(bench, model):
    process = bench.start(TROUBLED, 'building', model=model)
    status = bench.says(NODE, 'Building the TensorRT engine', lambda: bench.send(RGB))
    assert (status['level'], status['state']) == (WARN, 'loading')
    assert bench.state(NODE) == 'active'
    bench.set(NODE, certainty=0.9)
    assert process.interrupt() == 0
    assert 'Building the TensorRT engine' in process.log
    assert 'cancelled: True' in process.log


def test_a_lost_gpu_publishes_nothing_and_ends_the_process_for_a_respawn(bench, model):
    process = bench.start(TROUBLED, 'lost', model=model)
    heard = bench.listen(LABELS)
    bench.until(lambda: process.popen.poll() is not None, lambda: bench.send(RGB))
    assert (process.wait(), list(heard)) == (1, [])
    assert 'CUDA met an illegal address' in process.log


def test_a_failing_gpu_is_reported_and_a_hung_frame_does_not_silence_the_node(bench, model):
    process = bench.start(TROUBLED, 'failing', model=model)
    bench.listen(LABELS)
    assert np.array_equal(pixels_of(*bench.answers(RGB, [LABELS])), IDS)
    status = bench.says(NODE, 'A frame has taken over', lambda: bench.send(RGB))
    assert 'Running on onnxruntime (fp32) on the CPU' in status['message']
    assert (status['level'], status['dropped_bad'], status['processed']) == (ERROR, 1, 1)
    assert "Dropped a frame: Output 'leaf' is not finite" in process.log
    assert process.interrupt() == 0


def test_the_newest_frame_wins_with_a_camera_five_times_too_fast(bench, model):
    bench.start(TROUBLED, 'slow', model=model, frozen_after=0)
    heard = bench.listen(LABELS)
    bench.answers(RGB, [LABELS])
    sent, behind = [], []

    def camera():
        sent.append(bench.send(RGB))
        while heard:  # an age in frames, which a busy machine stretches along with the camera
            header = Header.of(heard.popleft())
            behind.extend([len(sent) - 1 - sent.index(header)] if header in sent else [])

    bench.until(lambda: len(behind) >= 6, camera, period=0.05)
    assert np.median(behind) < 3 * 5
    assert bench.status(NODE)['dropped_busy'] >= 10
