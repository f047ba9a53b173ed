"""What the launch files do."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription  # type: ignore[attr-defined]
from roadsight.ros.arguments import FILES
from roadsight_core.errors import RoadsightError
from roadsight_core.paths import shipped

PACKAGE = 'roadsight'
RESPAWN_DELAY = 2.0
EXECUTABLES = {
    'semline_node': 'semline_node',
    'composition_node': 'semline_node',
    'hssn_node': 'hssn_node',
}
PARAMETER_TYPES = {
    'model': str,
    'backend': str,
    'use_sim_time': bool,
    'camera_height': float,
    'camera_pitch_deg': float,
}
Values = Mapping[str, str]


def semline() -> LaunchDescription:
    return _describe('semline', lambda values: [_node(values, 'semline_node', values['model'])])


def hssn() -> LaunchDescription:
    return _describe('hssn', lambda values: [_node(values, 'hssn_node', values['model'])])


def both() -> LaunchDescription:
    return _describe('roadsight', _nodes)


def replay() -> LaunchDescription:
    return _describe('replay', lambda values: [*_nodes(values), *_player_and_rviz(values)])


def _describe(file: str, actions: Callable[[Values], list[Node]]) -> LaunchDescription:
    arguments = FILES[file]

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
        return [_process(values, executable='roadsight_nodes', arguments=hosted)]
    return [_node(values, name, model) for name, model in models.items()]


def _node(values: Values, name: str, model: str) -> Node:
    return _process({**values, 'model': model}, executable=EXECUTABLES[name], name=name)


def _process(values: Values, **options: Any) -> Node:
    files = [shipped('config') / 'composition_node.yaml']
    if values['params_file']:
        files.append(Path(values['params_file']).expanduser())
        if not files[-1].is_file():  # launch would only warn, and start without it
            raise RoadsightError(f'{files[-1]} does not exist. Check params_file.')
    given = {
        name: ParameterValue([TextSubstitution(text=values[name])], value_type=kind)
        for name, kind in PARAMETER_TYPES.items()
        if values.get(name)
    }
    return Node(
        package=PACKAGE,
        namespace=values['namespace'] or None,
        parameters=[*files, given] if given else files,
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
