from roadsight.demo import NOTICE, rendered_demo
from roadsight_core.render import Drive
from tests.support.command import rows_of


def test_the_demo_says_that_it_is_rendered_and_runs_twice(tmp_path):
    for frames in (3, 2):
        report = rendered_demo(tmp_path, Drive(size=(320, 180), frames=frames))
        assert NOTICE in report.read_text()
        assert len(rows_of(tmp_path / 'lanes-fast' / 'lines.jsonl')) == frames
        assert len(list(tmp_path.glob('road-fast/class/*.png'))) == frames
