"""Both nodes in one process for 20,000 frames, through camera restarts and lifecycle cycles."""

import psutil
import pytest

from roadsight_core.messages import CAMERA_INFO, IMAGE
from semline_ros.messages import topics
from tests.support import paint_models as paint
from tests.support.camera_frames import raw_fields
from tests.support.ros import Bench

CYCLES, FRAMES, WARM_UP_CYCLES = 20, 1000, 3
OUTPUTS = {'hssn/class/labels': IMAGE, 'semline/lanes': topics('lanes')['lanes'].type}


def run_in_step(bench, frames):
    heard = [bench.listen(topic, kind) for topic, kind in OUTPUTS.items()]
    bench.answers(frames[0], [*OUTPUTS])
    for index in range(FRAMES):
        for messages in heard:
            messages.clear()
        frame = frames[index % len(frames)]
        bench.until(lambda: all(heard), lambda frame=frame: bench.send(frame), period=1)
    assert heard[1][0].width


@pytest.mark.slow
def test_memory_stays_level(tmp_path):
    nodes = {
        'hssn_node': paint.write_scene_model(tmp_path / 'scene'),
        'semline_node': paint.write_lane_model(tmp_path / 'lanes'),
    }
    roads = (paint.painted_road((1.7 + shift, -1.9 + shift)) for shift in (0, 0.2, 0.4))
    frames, memory = [raw_fields(road[::2, ::2]) for road in roads], []
    with Bench() as bench:
        process = bench.start(
            'roadsight.ros.host',
            *(f'{name}={folder}' for name, folder in nodes.items()),
            camera_height=1.5,
            camera_pitch_deg=8,
            threads=1,
        )
        for cycle in range(CYCLES):
            bench.stop_publishing()
            for node in nodes:
                for label in ('deactivate', 'cleanup', 'configure', 'activate'):
                    assert bench.transition(node, label)
            bench.publish('camera_info', CAMERA_INFO, paint.CAMERA.lens.info_fields(), latched=True)
            bench.publisher('image', IMAGE, reliable=cycle % 2 == 0)
            run_in_step(bench, frames)
            memory.append(psutil.Process(process.popen.pid).memory_info().rss)
            print(f'{(cycle + 1) * FRAMES} frames: {memory[-1] / 2**20:.1f} MiB', flush=True)
        assert all(bench.status(node)['processed'] >= CYCLES * FRAMES for node in nodes)
        assert process.interrupt() == 0
    assert max(memory[WARM_UP_CYCLES:]) < 1.05 * memory[WARM_UP_CYCLES - 1]
