"""hssn_node as a process, over real DDS."""

import cv2
import numpy as np
import pytest

from roadsight_core.messages import COMPRESSED_IMAGE, LABEL_INFO, Header
from roadsight_core.paths import shipped
from roadsight_core.ros.health import ERROR, OK
from roadsight_core.settings import read_yaml
from tests.support.camera_frames import compressed_fields, raw_fields
from tests.support.paint_models import PALETTE, TREE, street, write_scene_model
from tests.support.ros import Bench, pixels_of
from tests.support.ros_types import generated_types

NODE = 'hssn_node'
LABELS = 'hssn/class/labels'
RGB, IDS = street()


@pytest.fixture(scope='module')
def shared_bench(tmp_path_factory):
    model = write_scene_model(tmp_path_factory.mktemp('models') / 'paint')
    with Bench() as bench:
        bench.start('hssn_ros', model=model, frozen_after=0)
        yield bench


@pytest.fixture
def bench(shared_bench):
    shared_bench.listen(LABELS)
    yield shared_bench
    shared_bench.stop_listening()
    shared_bench.stop_publishing()


def labels_for(bench, frame, **sending):
    return pixels_of(*bench.answers(frame, [LABELS], **sending))


def test_every_level_has_labels_colours_and_confidence_under_the_inputs_header(bench):
    kinds = ('labels', 'color', 'confidence')
    topics = [f'hssn/{level.name}/{kind}' for level in TREE.levels for kind in kinds]
    for topic in topics:
        bench.listen(topic)
    images = bench.answers(RGB, topics)
    assert {Header.of(image) for image in images} == {bench.answered}
    assert [image.encoding for image in images] == ['mono8', 'rgb8', 'mono8'] * 2
    assert [image.step for image in images] == [128, 384, 128] * 2
    for index, level in enumerate(TREE.levels):
        labels, colors, confidence = map(pixels_of, images[3 * index : 3 * index + 3])
        assert np.array_equal(labels, level.of_leaf[IDS])
        assert np.array_equal(colors, level.palette[labels])
        assert np.array_equal(confidence, np.full_like(IDS, 255))


def test_certain_backs_off_to_the_parent_at_a_threshold_set_while_running(bench):
    unsure = RGB.copy()
    unsure[TREE.leaves.index('car') == IDS] += np.uint8([0, 20, 0])
    bench.listen('hssn/certain/labels')
    found = {}
    for certainty in (0.99, 0.5):
        bench.set(NODE, certainty=certainty)
        labels = pixels_of(*bench.answers(unsure, ['hssn/certain/labels']))
        found[certainty] = TREE.names[labels[20, 10]], TREE.names[labels[60, 10]]
    assert found == {0.99: ('vehicle', 'road'), 0.5: ('car', 'road')}


def test_overlays_show_the_chosen_level_raw_and_as_jpeg(bench):
    topics = ['hssn/overlay', 'hssn/overlay/compressed']
    bench.listen(topics[0])
    bench.listen(topics[1], COMPRESSED_IMAGE)
    bench.set(NODE, overlay_level='category')
    raw, jpeg = bench.answers(RGB, topics)
    bench.set(NODE, overlay_level='')
    category = TREE.level('category')
    expected = (RGB / 2) + category.palette[category.of_leaf[IDS]] / 2
    assert np.abs(pixels_of(raw) - expected).max() <= 1
    decoded = cv2.imdecode(np.frombuffer(jpeg.data, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    assert jpeg.format == 'rgb8; jpeg compressed bgr8'
    assert np.abs(decoded - expected).mean() < 5


def test_it_follows_a_camera_that_restarts_as_best_effort_or_compressed(bench):
    for frame, sending, topic, reliability in [
        (RGB, {'reliable': False}, 'image', 'best_effort'),
        (compressed_fields(street((512, 256))[0]), {}, 'image/compressed', 'reliable'),
    ]:
        labels = labels_for(bench, frame, **sending)
        assert np.array_equal(labels, street(labels.shape[::-1])[1])
        status = bench.status(NODE)
        assert status['image_topic'] == f'{bench.namespace}/{topic}'
        assert status['reliability'] == reliability
        bench.stop_publishing()
    assert labels.shape == (256, 512)


def test_transport_chooses_between_a_cameras_two_topics(bench):
    bench.send(RGB)
    bench.set(NODE, transport='compressed')
    flipped = compressed_fields(RGB[::-1].copy(), 'PNG', 'png')
    assert np.array_equal(labels_for(bench, flipped), IDS[::-1])
    bench.set(NODE, transport='auto')
    assert np.array_equal(labels_for(bench, RGB), IDS)


def test_size_and_encoding_may_change_with_every_frame(bench):
    for size, encoding in [((64, 200), 'bgr8'), ((400, 8), 'nv12'), ((256, 128), 'bayer_grbg16')]:
        rgb, ids = street(size)
        labels = labels_for(bench, raw_fields(rgb, encoding, padding=5, big_endian=True))
        assert labels.shape == ids.shape
        assert (labels == ids).mean() > 0.74


def test_encoding_and_bit_depth_mend_a_driver_that_misleads(bench):
    frame = raw_fields(RGB, 'bgr16', bits=10) | {'encoding': 'rgb16'}
    bench.says(NODE, 'Samples use 10 of 16 bits', lambda: bench.send(frame))
    bench.set(NODE, encoding='bgr16', bit_depth=10)
    labels = labels_for(bench, frame)
    bench.set(NODE, encoding='', bit_depth=16)
    assert np.array_equal(labels, IDS)


def test_pixels_outside_the_region_are_unlabelled(bench):
    bench.set(NODE, region=[0.25, 0.25, 0.75, 0.75])
    labels = labels_for(bench, RGB)
    bench.set(NODE, region=[0, 0, 1, 1])
    expected = np.full_like(IDS, 255)
    expected[16:48, 32:96] = IDS[16:48, 32:96]
    assert np.array_equal(labels, expected)


GOOD, JPEG = raw_fields(RGB), compressed_fields(RGB)
BAD_FRAMES = {
    'too short': GOOD | {'data': GOOD['data'][:-1]},
    'The step is 128': GOOD | {'step': 128},
    'zero size': GOOD | {'width': 0},
    'depth image': raw_fields(RGB, 'mono16') | {'encoding': '16UC1'},
    "Unknown encoding 'mono12p'": GOOD | {'encoding': 'mono12p'},
    'over the limit': GOOD | {'width': 20_000, 'height': 20_000, 'step': 60_000},
    'JPEG data is corrupt': JPEG | {'data': JPEG['data'][:-100]},
}


@pytest.mark.parametrize('cause', BAD_FRAMES)
def test_a_bad_frame_is_dropped_with_its_cause_and_the_next_is_answered(bench, cause):
    bad = BAD_FRAMES[cause]
    good = JPEG if 'format' in bad else GOOD
    labels_for(bench, good)
    sent = []
    status = bench.says(NODE, cause, lambda: sent.append(bench.send(bad)))
    assert (status['level'], status['dropped_bad'] > 0) == (ERROR, True)
    assert (labels_for(bench, good) == IDS).mean() > 0.95
    assert not set(sent) & {Header.of(image) for image in bench.heard[LABELS]}


def test_a_covered_lens_is_an_error_and_is_never_road(bench):
    covered = np.broadcast_to(PALETTE[0], RGB.shape)  # the very colour of road
    assert (labels_for(bench, covered) == 255).all()
    assert bench.says(NODE, 'blank', lambda: bench.send(covered))['level'] == ERROR


def test_a_frozen_camera_is_an_error_until_it_moves(bench):
    bench.set(NODE, frozen_after=0.2)
    assert bench.says(NODE, 'frozen', lambda: bench.send(RGB))['level'] == ERROR
    noise = np.random.default_rng(0)
    bench.status(
        NODE,
        lambda status: 'frozen' not in status['message'],
        lambda: bench.send(RGB + noise.integers(0, 2, RGB.shape, np.uint8)),
    )
    bench.set(NODE, frozen_after=0)


def test_nothing_is_computed_without_a_subscriber(bench):
    bench.stop_listening()
    before = bench.status(NODE, lambda status: status['state'] == 'idle: no subscribers')
    after = bench.status(
        NODE, lambda status: status['received'] > before['received'] + 2, lambda: bench.send(RGB)
    )
    assert after['processed'] == before['processed']


def test_the_rate_limit_drops_frames_and_counts_them(bench):
    labels_for(bench, RGB)
    bench.set(NODE, max_rate=0.01)
    before = bench.status(NODE)
    limited = before['dropped_rate_limit'] + 5
    after = bench.status(
        NODE, lambda status: status['dropped_rate_limit'] >= limited, lambda: bench.send(RGB)
    )
    bench.set(NODE, max_rate=0)
    assert after['processed'] <= before['processed'] + 1


@pytest.mark.parametrize(
    ('name', 'value', 'reason'),
    [
        ('certainty', 1.5, 'out of range'),
        ('certainty', float('nan'), 'out of range'),
        ('max_rate', -1, 'greater than or equal to 0'),
        ('max_rate', 'fast', 'valid number'),
        ('max_rate', None, 'cannot be unset'),
        ('region', [0.5, 0.0, 0.2, 1.0], 'empty or outside'),
        ('encoding', 'rgb9', 'Unknown encoding'),
        ('transport', 'theora', 'compressed'),
        ('overlay_level', 'klass', "no level 'klass'"),
        ('model', 'other', 'Clean it up first'),
    ],
)
def test_a_bad_parameter_is_refused_with_the_reason(bench, name, value, reason):
    result = bench.try_set(NODE, name, value)
    assert not result.successful
    assert reason in result.reason


def test_the_lifecycle_stops_and_restarts_it_with_another_prefix(bench):
    assert bench.state(NODE) == 'active'
    assert bench.transition(NODE, 'deactivate')
    bench.status(NODE, lambda status: status['state'] == 'inactive')
    bench.heard[LABELS].clear()
    bench.spin(0.3, lambda: bench.send(RGB))
    assert not bench.heard[LABELS]
    for prefix in ('other', 'hssn'):
        assert bench.transition(NODE, 'cleanup')
        bench.set(NODE, prefix=prefix)
        assert bench.transition(NODE, 'configure')
        assert bench.transition(NODE, 'activate')
        bench.listen(f'{prefix}/class/labels')
        assert np.array_equal(pixels_of(*bench.answers(RGB, [f'{prefix}/class/labels'])), IDS)
        assert bench.transition(NODE, 'deactivate')
    assert bench.transition(NODE, 'activate')


def test_it_meets_the_contract_of_nav2s_semantic_layer(tmp_path):
    costmap = read_yaml(shipped('config') / 'nav2_semantic_layer.yaml')
    costmap = costmap['local_costmap']['local_costmap']['ros__parameters']
    layer = costmap['semantic_layer']
    source = layer[layer['observation_sources']]
    topics = [source[f'{kind}_topic'][1:] for kind in ('segmentation', 'confidence', 'labels')]
    environment = generated_types()
    with Bench() as bench:
        bench.start('hssn_ros', model=write_scene_model(tmp_path / 'm'), environment=environment)
        for topic in topics[:2]:
            bench.listen(topic, reliable=False)
        labels, confidence = bench.answers(RGB, topics[:2])
        # Joined late, as a costmap does.
        infos = {
            level.name: bench.listen(f'hssn/{level.name}/label_info', LABEL_INFO, latched=True)
            for level in (*TREE.levels, TREE.certain)
        }
        bench.until(lambda: all(infos.values()))
        assert bench.status('hssn_node')['level'] == OK
        info = bench.heard[topics[2]][0]

    for name, heard in infos.items():
        named = [(one.class_id, one.class_name) for one in heard[0].class_map]
        assert named == list(enumerate(TREE.level(name).names))
    assert infos['certain'][0].threshold == 0.5
    assert Header.of(labels) == Header.of(confidence) == bench.answered
    assert pixels_of(labels).shape == pixels_of(confidence).shape == IDS.shape
    cost = {
        name: min(source[kind]['base_cost'], source[kind]['max_cost'])
        for kind in source['class_types']
        for name in source[kind]['classes']
    }
    names = {one.class_id: one.class_name for one in info.class_map}
    assert set(cost) == set(names.values())
    assert {name for name in cost if cost[name] == 0} == {'road'}
    assert cost['flat'] >= cost['sidewalk']
    assert {names[label] for label in labels.data} == {'sky', 'car', 'person', 'road', 'sidewalk'}
    # The layer skips ids that LabelInfo lacks, which leaves a cell free unless unknown is tracked.
    assert 255 not in names
    assert costmap['track_unknown_space'] is True
