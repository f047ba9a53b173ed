import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from roadsight.cli import app
from roadsight.cli.export import _read_frames
from roadsight_core.bundle import open_bundle
from roadsight_core.graph.precision import fastest_first
from tests.support.bags import CAMERA_TOPIC, camera_rows, write_bag
from tests.support.toy_model import SIZE, toy_frame, write_toy_model


@pytest.fixture
def export(tmp_path):
    model = write_toy_model(tmp_path / 'toy').folder
    start = ['export', model, '--out', tmp_path / 'out']
    return lambda *options: CliRunner().invoke(app, list(map(str, [*start, *options])))


def write_pictures(folder, pictures):
    folder.mkdir()
    for number, rgb in enumerate(pictures):
        cv2.imwrite(str(folder / f'{number}.png'), rgb[..., ::-1])
    return folder


def test_one_option_calibrates_int8_past_blank_and_damaged_frames(export, tmp_path):
    folder = write_pictures(tmp_path / 'in', [toy_frame(3), toy_frame(4), toy_frame(5) * 0])
    (folder / 'broken.jpg').write_bytes(b'no')
    result = export('--int8', folder)
    assert 'Calibrating on 2 frames' in result.output and 'Skipped frame broken' in result.output
    assert fastest_first(open_bundle(tmp_path / 'out')) == ['int8', 'fp16', 'fp32']
    assert 'exists already' in str(export().exception)


def test_export_renews_the_reference_of_a_changed_graph(export, tmp_path):
    (tmp_path / 'toy' / 'reference.npz').unlink()
    assert 'with fp16, fp32' in export().output
    names = {path.name for path in (tmp_path / 'out').iterdir()}
    assert names == {'card.yaml', 'model.onnx', 'model.fp16.onnx', 'reference.npz'}


def test_an_input_without_usable_frames_writes_nothing(export, tmp_path):
    result = export('--int8', write_pictures(tmp_path / 'in', [toy_frame(5) * 0]))
    assert 'no frame to calibrate on (they are blank)' in str(result.exception)
    assert {path.name for path in tmp_path.iterdir()} == {'in', 'toy'}


def test_frames_are_spread_over_the_whole_input(tmp_path):
    pictures = [toy_frame(seed) for seed in range(12)]
    chosen = _read_frames(write_pictures(tmp_path / 'in', pictures), None, 4, SIZE)
    assert np.array_equal(chosen, pictures[::3])


def test_a_bag_calibrates_like_its_pictures(export, tmp_path):
    pictures = [toy_frame(seed) for seed in range(6)]
    write_bag(tmp_path / 'bag', camera_rows(pictures))
    assert np.array_equal(_read_frames(tmp_path / 'bag', CAMERA_TOPIC, 3, SIZE), pictures[::2])
    assert 'TensorRT will use int8' in export('--int8', tmp_path / 'bag').output
