"""What the launch files do. A launch argument left empty keeps the node's own default."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription  # type: ignore[attr-defined]
from roadsight_core.errors import RoadsightError
from roadsight_core.paths import shipped

PACKAGE = 'roadsight'
RESPAWN_DELAY = 2.0
SWITCH = ('true', 'false')
EXECUTABLES = {
    'semline_node': 'semline_node',
    'composition_node': 'semline_node',
    'hssn_node': 'hssn_node',
}
Values = Mapping[str, str]


class Argument(NamedTuple):
    description: str
    default: str = ''
    choices: tuple[str, ...] | None = None


COMMON = {
    'namespace': Argument('A namespace for the nodes and their topics, one for each camera.'),
    'params_file': Argument('A YAML file of node parameters.'),
    'backend': Argument('The back end of every node.'),
    'log_level': Argument('The lowest severity that is logged.', 'info'),
    'respawn': Argument('Start a node again when it dies.', 'true', SWITCH),
}
CAMERA = {
    'image': Argument("The camera's topic, raw or compressed.", 'image'),
    'camera_info': Argument('Its calibration, if that is not beside the image.', 'camera_info'),
    'use_sim_time': Argument('Take the time from /clock.', '', ('', *SWITCH)),
}
POSE = {
    'camera_height': Argument('Metres above the road, in place of TF.'),
    'camera_pitch_deg': Argument('Downward tilt, with camera_height.'),
}
MODEL = {'model': Argument("A shipped model's name, or a model folder.")}
BOTH = {
    'lines': Argument('Which lines to find.', 'lanes', ('lanes', 'composition', 'both')),
    'lanes_model': Argument('The model for lanes.'),
    'composition_model': Argument('The model for composition lines.'),
    'scene_model': Argument('The model for labels.'),
    'one_process': Argument(
        'Host all nodes together, to receive each frame once.', 'false', SWITCH
    ),
}
REPLAY = {
    'input': Argument('A bag, a video or images. Empty: a rendered drive.'),
    'topic': Argument('The camera, in a bag that has several.'),
    'speed': Argument('How fast to play. 1 is as recorded.', '1.0'),
    'rviz': Argument('Open RViz.', 'true', SWITCH),
}


def semline() -> LaunchDescription:
    return _describe(
        COMMON | CAMERA | POSE | MODEL, lambda v: [_node(v, 'semline_node', v['model'])]
    )


def hssn() -> LaunchDescription:
    return _describe(COMMON | CAMERA | MODEL, lambda v: [_node(v, 'hssn_node', v['model'])])


def both() -> LaunchDescription:
    return _describe(COMMON | CAMERA | POSE | BOTH, _nodes)


def replay() -> LaunchDescription:
    return _describe(COMMON | POSE | BOTH | REPLAY, lambda v: [*_nodes(v), *_player_and_rviz(v)])


def _describe(
    arguments: dict[str, Argument], actions: Callable[[Values], list[Node]]
) -> LaunchDescription:
    def launch(context: Any) -> list[Node]:
        return actions({name: context.launch_configurations[name] for name in arguments})

    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=one.default,
            description=one.description,
            choices=one.choices and list(one.choices),
        )
        for name, one in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=launch)])


def _nodes(values: Values) -> list[Node]:
    if values['lines'] == 'composition':
        models = {'semline_node': values['composition_model'] or 'composition-fast'}
    else:
        models = {'semline_node': values['lanes_model']}
    if values['lines'] == 'both':
        models['composition_node'] = values['composition_model']
    models['hssn_node'] = values['scene_model']
    if values['one_process'] == 'true':
        hosted = [f'{name}={model}' for name, model in models.items()]
        return [_process(values, {}, executable='roadsight_nodes', arguments=hosted)]
    return [_node(values, name, model) for name, model in models.items()]


def _node(values: Values, name: str, model: str) -> Node:
    parameters = {'model': ParameterValue(model, value_type=str)} if model else {}
    return _process(values, parameters, executable=EXECUTABLES[name], name=name)


def _process(values: Values, parameters: dict[str, Any], **options: Any) -> Node:
    files = [shipped('config') / 'composition_node.yaml']
    if values['params_file']:
        files.append(Path(values['params_file']).expanduser())
        if not files[-1].is_file():  # launch would only warn, and start without it
            raise RoadsightError(f'{files[-1]} does not exist. Check params_file.')
    given = {name: values[name] for name in ('backend', 'use_sim_time', *POSE) if values.get(name)}
    return Node(
        package=PACKAGE,
        namespace=values['namespace'] or None,
        parameters=[*files, *filter(None, [given | parameters])],
        remappings=[(x, values[x]) for x in ('image', 'camera_info') if values.get(x, x) != x],
        ros_arguments=['--log-level', values['log_level']],
        respawn=values['respawn'] == 'true',
        respawn_delay=RESPAWN_DELAY,
        output='screen',
        **options,
    )


def _player_and_rviz(values: Values) -> list[Node]:
    arguments = [f'--{name}={values[name]}' for name in ('topic', 'speed') if values[name]]
    common = {'namespace': values['namespace'] or None, 'output': 'screen'}
    player = Node(
        package=PACKAGE,
        executable='roadsight_player',
        arguments=[*filter(None, [values['input']]), *arguments],
        on_exit=Shutdown(),
        **common,
    )
    view = ['-d', str(shipped('config') / 'roadsight.rviz')]
    rviz = Node(package='rviz2', executable='rviz2', arguments=view, on_exit=Shutdown(), **common)
    return [player, rviz] if values['rviz'] == 'true' else [player]
