"""One process for several nodes, which then receive and decode each frame only once."""

import argparse
from collections.abc import Callable

from rclpy.parameter import Parameter
from rclpy.utilities import remove_ros_args

from hssn_ros.node import HssnNode
from roadsight_core.ros.node import CameraNode
from roadsight_core.ros.process import run_nodes
from semline_ros.node import SemlineNode

KINDS: dict[str, Callable[..., CameraNode]] = {
    'semline_node': SemlineNode,
    'composition_node': SemlineNode,
    'hssn_node': HssnNode,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog='roadsight_nodes', description=__doc__)
    parser.add_argument(
        'nodes',
        nargs='*',
        default=['semline_node', 'hssn_node'],
        metavar='NODE[=MODEL]',
        help=f'any of {", ".join(KINDS)}; the first one subscribes for all',
    )
    models = dict(one.partition('=')[::2] for one in parser.parse_args(remove_ros_args()[1:]).nodes)
    for name in models.keys() - KINDS.keys():
        parser.error(f"unknown node '{name}'. Use {', '.join(KINDS)}.")

    def create() -> list[CameraNode]:
        nodes: list[CameraNode] = []
        for name, model in models.items():
            overrides = [Parameter('model', value=model)] if model else []
            feed = nodes[0].feed if nodes else None
            nodes.append(KINDS[name](name, feed, parameter_overrides=overrides))
        return nodes

    run_nodes(create)


if __name__ == '__main__':
    main()
