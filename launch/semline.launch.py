"""semline_node alone."""

from roadsight.ros import launching

generate_launch_description = launching.semline
