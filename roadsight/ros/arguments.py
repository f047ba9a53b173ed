"""The arguments of each launch file. One left empty keeps the node's own default."""

from typing import NamedTuple

SWITCH = ('true', 'false')


class Argument(NamedTuple):
    description: str
    default: str = ''
    choices: tuple[str, ...] | None = None


_COMMON = {
    'namespace': Argument('A namespace for the nodes and their topics, one for each camera.'),
    'params_file': Argument('A YAML file of node parameters.'),
    'backend': Argument('The back end of every node.'),
    'log_level': Argument('The lowest severity that is logged.', 'info'),
    'respawn': Argument('Start a node again when it dies.', 'true', SWITCH),
}
_CAMERA = {
    'image': Argument("The camera's topic, raw or compressed.", 'image'),
    'camera_info': Argument('Its calibration, if that is not beside the image.', 'camera_info'),
    'use_sim_time': Argument('Take the time from /clock.', '', ('', *SWITCH)),
}
_POSE = {
    'camera_height': Argument('Metres above the road, in place of TF.'),
    'camera_pitch_deg': Argument('Downward tilt, with camera_height.'),
}
_MODEL = {'model': Argument("A shipped model's name, or a model folder.")}
_BOTH = {
    'lines': Argument('lanes, composition or both.', 'lanes', ('lanes', 'composition', 'both')),
    'lanes_model': Argument('The model for lanes.'),
    'composition_model': Argument('The model for composition lines.'),
    'scene_model': Argument('The model for labels.'),
    'one_process': Argument(
        'Host all nodes together, to receive each frame once.', 'false', SWITCH
    ),
}
_REPLAY = {
    'input': Argument('A bag, a video or images. Empty: a rendered drive.'),
    'topic': Argument('The camera, in a bag that has several.'),
    'speed': Argument('How fast to play. 1 is as recorded.', '1.0'),
    'rviz': Argument('Open RViz.', 'true', SWITCH),
}
FILES = {
    'semline': _COMMON | _CAMERA | _POSE | _MODEL,
    'hssn': _COMMON | _CAMERA | _MODEL,
    'roadsight': _COMMON | _CAMERA | _POSE | _BOTH,
    'replay': _COMMON | _POSE | _BOTH | _REPLAY,
}
