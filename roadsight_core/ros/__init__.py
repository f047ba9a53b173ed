"""The parts of a live camera node that both tasks share."""

import importlib
import importlib.util
import signal
import sys
from collections.abc import Callable


def entry_point(module: str) -> Callable[[], None]:
    """Return a program that runs the `main` of a node module, or says that ROS is missing."""

    def main() -> None:
        if importlib.util.find_spec('rclpy') is None:
            sys.exit('error: rclpy is missing. Source ROS 2 (/opt/ros/<distribution>/setup.bash).')
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback from the imports
        importlib.import_module(module).main()

    return main
