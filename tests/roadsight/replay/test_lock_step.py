"""The live nodes and an offline run give the same messages, with the shipped models."""

import numpy as np
import pytest

from hssn_ros import messages as scene_messages
from hssn_ros.hierarchy import Hierarchy
from roadsight_core.render import Drive
from semline_ros import messages as line_messages
from tests.support.bags import camera_rows, read_bag, write_bag
from tests.support.camera_frames import compressed_fields, raw_fields
from tests.support.command import roadsight
from tests.support.ros import Bench

KINDS = {
    **{f'semline/{name}': x.type for name, x in line_messages.topics('lanes').items()},
    **{f'hssn/{n}': x.type for n, x in scene_messages.topics(Hierarchy.load('cityscapes')).items()},
}
TOPICS = ('semline/image_markers', 'hssn/class/labels', 'hssn/category/confidence')


@pytest.fixture(scope='module')
def bench():
    with Bench() as bench:
        for module in ('semline_ros', 'hssn_ros'):
            bench.start(module, backend='onnxruntime', frozen_after=0)
        for topic in TOPICS:
            bench.listen(topic, KINDS[topic])
        yield bench


# The JPEG is large enough to be decoded at a reduced size.
@pytest.mark.parametrize(
    ('encode', 'size'),
    [(lambda rgb: raw_fields(rgb, 'bgr8'), (480, 270)), (compressed_fields, (1280, 720))],
    ids=['raw', 'jpeg'],
)
def test_lock_step_equals_offline(tmp_path, bench, encode, size):
    drive = Drive(3, size, frames=40)
    pictures = [drive[index].rgb for index in (0, 39)]
    bag = write_bag(tmp_path / 'drive', camera_rows(pictures, encode=encode))
    chosen = [word for topic in TOPICS for word in ('--bag-topic', topic)]
    roadsight('run', bag, '--out', tmp_path / 'out', '--backend', 'onnxruntime', *chosen)
    offline = read_bag(tmp_path / 'out/results')
    bench.stop_publishing()
    for index, picture in enumerate(pictures):
        marker, *images = bench.answers(encode(picture), TOPICS)
        ours, theirs = (
            [(point.x, point.y) for point in each.points]
            for each in (offline[f'/{TOPICS[0]}'][index], marker)
        )
        assert ours
        np.testing.assert_allclose(ours, theirs, atol=0.01)
        for topic, image in zip(TOPICS[1:], images, strict=True):
            assert bytes(image.data) == bytes(offline[f'/{topic}'][index].data)
