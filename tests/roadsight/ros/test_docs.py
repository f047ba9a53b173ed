"""The nodes' manual says what the code does."""

import json
import re
from pathlib import Path

from hssn_ros import messages as scene_messages
from hssn_ros.settings import HssnSettings
from roadsight.ros.arguments import FILES
from roadsight_core.ros.settings import READ_AT_CONFIGURE
from roadsight_core.settings import read_yaml
from semline_ros import messages as line_messages
from semline_ros.settings import SemlineSettings
from tests.support.paint_models import TREE

ROOT = Path(__file__).parents[3]
MANUAL = (ROOT / 'docs' / 'nodes.md').read_text()
SETTINGS = {'semline': SemlineSettings, 'hssn': HssnSettings}
TOPICS = {
    f'{module.PREFIX}/{name}': topic
    for module, model in ((line_messages, 'lanes'), (scene_messages, TREE))
    for name, topic in module.topics(model).items()
}


def parameter_rows():
    for name, field in (SemlineSettings.model_fields | HssnSettings.model_fields).items():
        defaults = {
            node: kind.model_fields[name].default
            for node, kind in SETTINGS.items()
            if name in kind.model_fields
        }
        shown = [
            'unset' if x is None else f'`{json.dumps(x)}`' for x in dict.fromkeys(defaults.values())
        ]
        bounds = [
            f'{getattr(x, k):g}' for x in field.metadata for k in ('ge', 'le') if hasattr(x, k)
        ]
        nodes = 'both' if len(defaults) == 2 else next(iter(defaults))
        star = '*' * (name in READ_AT_CONFIGURE)
        cells = f'`{name}`{star}', nodes, ', '.join(shown), ' to '.join(bounds), field.description
        yield f'| {" | ".join(cells)} |'


def argument_rows():
    arguments = {name: one for file in FILES.values() for name, one in file.items()}
    for name, one in arguments.items():
        files = [file for file in FILES if name in FILES[file]]
        where = 'all' if len(files) == len(FILES) else ', '.join(files)
        yield f'| `{name}` | {where} | {one.default and f"`{one.default}`"} | {one.description} |'


def test_every_parameter_and_launch_argument_is_listed_as_it_is_declared():
    listed = [
        line for line in MANUAL.partition('## Parameters')[2].splitlines() if line[:3] == '| `'
    ]
    assert listed == [*parameter_rows(), *argument_rows()]


def test_every_output_topic_is_listed_with_its_type():
    listed = set(re.findall(r'^\| `((?:semline|hssn)/\S+)` \| (\w+) ', MANUAL, re.MULTILINE))
    assert listed == {
        (re.sub('/(class|category)/', '/<level>/', name), topic.type.rpartition('/')[2])
        for name, topic in TOPICS.items()
    }


def test_rviz_shows_topics_that_exist_in_displays_of_their_type():
    displays = read_yaml(ROOT / 'config' / 'roadsight.rviz')['Visualization Manager']['Displays']
    shown = {one['Topic']['Value']: one['Class'] for one in displays if 'Topic' in one}
    for name, display in shown.items():
        topic = TOPICS[name.replace('composition/', 'semline/')]
        assert display.rpartition('/')[2] == topic.type.rpartition('/')[2]
    assert {f'hssn/{level.name}/color' for level in TREE.levels} <= set(shown)
